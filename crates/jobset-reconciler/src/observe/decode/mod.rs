//! Decoding only the fields that are kept.

mod companion;
pub(crate) mod culprit;
mod job;
mod jobset;
mod messages;
pub(crate) mod metadata;
mod pod;
