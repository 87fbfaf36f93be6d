//! Jobs whose pods have yet to be ready.

use jobset_api::Reason;

use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::Hold;

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let Some(names) = facts.unready_jobs() else { return Vec::new() };
    vec![Hold::saying(Reason::JobsNotReady, format!("not ready: {names}"))]
}
