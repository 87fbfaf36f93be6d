//! `jobset-rs/min-replicas`: a stage that runs, and carries on after a failure, with only some of its Jobs.

use jobset_api::FailurePolicyAction;

use crate::facts::all::Facts;
use crate::feature::{Feature, Source};
use crate::model::incident::Incident;
use crate::model::resolved::ResolvedSpec;

pub(crate) struct Quorum;

impl Feature for Quorum {
    fn resolve(&self, _: &Source<'_>, resolved: &mut ResolvedSpec) {
        for stage in &mut resolved.stages {
            stage.jobs_needed = stage.options.min_replicas;
        }
    }

    /// While at least `min-replicas` Jobs are ready, a failure replaces only the Job that failed.
    fn adjust(
        &self,
        facts: &Facts<'_>,
        incident: &Incident,
        action: FailurePolicyAction,
    ) -> Option<(FailurePolicyAction, &'static str)> {
        let (stage, _) = incident.place?;
        let alone = match action {
            FailurePolicyAction::RestartJobSet => FailurePolicyAction::RestartJob,
            FailurePolicyAction::RestartJobSetAndIgnoreMaxRestarts => {
                FailurePolicyAction::RestartJobAndIgnoreMaxRestarts
            }
            _ => return None,
        };
        facts.stages[stage].has_enough_jobs().then_some((alone, "with a quorum left that is only this Job"))
    }
}
