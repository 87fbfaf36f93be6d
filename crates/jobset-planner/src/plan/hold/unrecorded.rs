//! What the status must say before a Job is made.

use jobset_api::options::OnScale;

use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::hold::holds::{Blocks, Hold};

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let mut holds = Vec::new();
    // Jobs carry this number.
    if clocks::execution_attempts(facts).unwrap_or(0) != facts.status.execution_attempts.unwrap_or(0) {
        holds.push(Hold::silent(Blocks::Everything));
    }
    // Groups are named for this one.
    if !facts.gang_epoch_is_stored() {
        holds.push(Hold::silent(Blocks::Everything));
    }
    // A later change of `replicas` could not be told from the size that the first Jobs were numbered for.
    let recorded = facts.status.replicated_jobs_status.iter().filter(|counts| counts.replicas.is_some());
    if facts.options.on_scale == Some(OnScale::Restart) && recorded.count() < facts.stages.len() {
        holds.push(Hold::silent(Blocks::Creations));
    }
    // Such a count could later be taken to account for a Job that never ran.
    if facts.jobs.lost_successes {
        holds.push(Hold::silent(Blocks::Creations));
    }
    holds
}
