//! Suspension, under both suspend policies.

use jobset_api::Reason;

use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::{Blocks, Hold};

/// Under `KeepJobs` the Jobs are made, suspended. Under `DeleteJobs` the gang comes back whole, so
/// none of it returns while any of the old one is left.
pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    if facts.spec.is_suspended() {
        let blocks = if facts.resolved.deletes_jobs_on_suspend { Blocks::Everything } else { Blocks::Nothing };
        vec![Hold::saying(Reason::Suspended, "suspended until spec.suspend is false").blocking(blocks)]
    } else if facts.is_clearing {
        vec![Hold::silent(Blocks::Everything)]
    } else {
        Vec::new()
    }
}
