//! `status.executionAttempts`, which counts the starts, resumes and restarts.

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::feature::PlannerFeature;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

pub(crate) struct Executions;

pub(super) fn count_one_more(draft: &mut Draft, facts: &Facts<'_>) {
    if facts.observed.settings.tracks_executions() {
        draft.status.execution_attempts = Some(executions_so_far(facts).unwrap_or(0).saturating_add(1));
    }
}

impl PlannerFeature for Executions {
    /// Jobs carry the number, so it is stored before one is made or resumed.
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if execution_attempts(facts).unwrap_or(0) != facts.status.execution_attempts.unwrap_or(0) {
            steps.wait(Wait::silent(Blocks::Everything));
        }
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        draft.status.execution_attempts = execution_attempts(facts);
    }
}

/// What `status.executionAttempts` should be: one more for a resume that it has yet to count.
fn execution_attempts(facts: &Facts<'_>) -> Option<i32> {
    if !facts.observed.settings.tracks_executions() || facts.has_ended {
        return facts.status.execution_attempts;
    }
    match executions_so_far(facts) {
        so_far if facts.spec.is_suspended() => so_far,
        Some(so_far) if clocks::suspension_is_stored(facts) => Some(so_far.saturating_add(1)),
        so_far => Some(so_far.unwrap_or(0)),
    }
}

/// The stored number, or where it was erased or never written, what the Jobs and restarts show.
fn executions_so_far(facts: &Facts<'_>) -> Option<i32> {
    facts.status.execution_attempts.or_else(|| {
        let carried =
            facts.own_jobs().filter_map(|job| job.execution.filter(|execution| job.started || *execution > 0));
        carried.chain(Some(facts.status.restarts).filter(|restarts| *restarts > 0)).max()
    })
}
