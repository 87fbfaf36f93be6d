//! A restart must not run pods whose quota Kueue has taken back.
//!
//! Kueue gives the quota of succeeded Jobs to others, and cannot take in a count of them that falls. So a
//! restart keeps the stages that have wholly succeeded. If a succeeded Job must run again all the same, the
//! admission is given back first, and the JobSet queues for its whole size.

use jobset_api::{Reason, queue};

use crate::facts::all::Facts;
use crate::feature::{PlannerFeature, Source};
use crate::model::plan::Action;
use crate::model::resolved::ResolvedSpec;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

pub(crate) struct Kueue;

impl PlannerFeature for Kueue {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        let is_queued = queue::is_queued(source.jobset);
        for stage in &mut resolved.stages {
            stage.is_kept_once_complete = is_queued && stage.options.on_restart.is_none();
        }
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if facts.has_ended || !facts.recovery().is_some_and(|recovery| recovery.returns_admission) {
            return;
        }
        let note =
            "waiting for Kueue to queue it again, because Kueue has taken back the quota of Jobs that must run again";
        let wait = Wait::saying(Reason::WaitingForQueue, note).blocking(Blocks::Creations);
        steps.wait(Wait { is_pause: true, stops_clocks: true, ..wait });
        // The quota stays ours for as long as the old pods use it.
        if !steps.has_old_pods && !is_returned(facts) {
            steps.actions.push(Action::ReturnAdmission);
        }
    }

    /// Jobs wait until this is stored. That write fails unless we have seen Kueue's suspension, which came first.
    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        if is_returned(facts) {
            draft.recovery().returns_admission = false;
        }
    }
}

fn is_returned(facts: &Facts<'_>) -> bool {
    facts.observed.admission_returned_in == Some(facts.status.restarts)
}
