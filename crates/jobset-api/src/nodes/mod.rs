//! Bad nodes: those that a health agent has marked, and those on which many JobSets have failed.

mod record;
mod rules;

pub use self::record::{NodeFailure, NodeRecord, RecordKeeper, Suspect};
pub use self::rules::{HealthRule, HealthRules, InvalidRule, NodeMark};
