//! What the controller and the agent share, and the agent's decisions.
//!
//! Nothing here does I/O or reads a clock, so the simulator runs the same agent that a pod does.
//! The crate has no stable API.
#![expect(missing_docs, reason = "it is internal, so a name that explains itself needs no comment")]

pub mod dialing;
pub mod launchers;
pub mod machine;
pub mod protocol;
pub mod reading;
pub mod setup;
pub mod stacks;
