//! The only writers of the status.
//!
//! `transition` applies a verdict. Then `status` brings everything else up to date, through the other files.

mod attempts;
mod conditions;
mod counters;
mod draft;
mod message;
mod phase;
mod recovery;
pub(super) mod status;
pub(super) mod transition;
