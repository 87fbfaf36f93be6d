//! The reconciler's Prometheus series. Only those in `ends` and `runs` have a label for each JobSet.

pub(crate) mod all;
pub(crate) mod ends;
mod namespaces;
pub(crate) mod runs;
pub(crate) mod states;
