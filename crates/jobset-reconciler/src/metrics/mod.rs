//! The reconciler's Prometheus series. Only those in `ends` have a label for each JobSet.

pub(crate) mod all;
pub(crate) mod ends;
pub(crate) mod standing;
