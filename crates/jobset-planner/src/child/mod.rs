//! Rendering: one file for each kind of child, and for each record that a Job carries.

pub(crate) mod budget;
mod claim;
pub mod companion;
pub(crate) mod gang;
pub mod identity;
pub mod job;
pub(crate) mod object;
pub(crate) mod resolve;
pub mod resume;
pub(crate) mod scheduling_fields;
pub(crate) mod service;
pub(crate) mod template_digest;
