//! Decoding only the fields that are kept.

mod companion;
mod job;
pub mod jobset;
mod messages;
pub mod metadata;
pub mod node;
mod pod;
mod pod_status;
