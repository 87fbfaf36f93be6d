//! `jobset-rs/min-replicas`: a stage that runs, and carries on after a failure, with only some of its Jobs.

use std::collections::BTreeSet;
use std::time::Duration;

use jobset_api::{CauseKind, FailurePolicyAction};

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::stage::Stage;
use crate::feature::{Feature, Source};
use crate::model::incident::{FailureDecision, Place};
use crate::model::resolved::ResolvedSpec;

/// Failures that bring a quorum down within this time are one restart, and are charged once.
const ONE_FAILURE: Duration = Duration::from_secs(30);
/// One Job's failure that would exhaust the budget first waits five seconds, to see whether the quorum
/// falls. Its time is rounded down to the second, so this has one more.
const WAIT_FOR_PEERS: Duration = Duration::from_secs(6);

pub(crate) struct Quorum;

impl Feature for Quorum {
    fn resolve(&self, _: &Source<'_>, resolved: &mut ResolvedSpec) {
        for stage in &mut resolved.stages {
            stage.jobs_needed = stage.options.min_replicas;
        }
    }

    fn adjust(&self, facts: &Facts<'_>, decision: &mut FailureDecision) {
        let Some(stage) = decision.incident.place.map(|(stage, _)| &facts.stages[stage]) else { return };
        let alone = match decision.action {
            _ if stage.resolved.jobs_needed.is_none() || decision.incident.cause == CauseKind::Stalled => return,
            FailurePolicyAction::RestartJobSet => FailurePolicyAction::RestartJob,
            FailurePolicyAction::RestartJobSetAndIgnoreMaxRestarts => {
                FailurePolicyAction::RestartJobAndIgnoreMaxRestarts
            }
            _ => return,
        };
        if Some(stage.standing() - decision.incident.up_jobs_lost) >= stage.resolved.jobs_needed {
            // While at least `min-replicas` Jobs are ready, a failure replaces only the Job that failed.
            decision.action = alone;
            decision.explanation += ", and with a quorum left that is only this Job";
            decision.is_final_from = decision.incident.at.map(|at| clocks::after(at, WAIT_FOR_PEERS));
        } else if decision.action.is_charged() {
            decision.supersedes = just_replaced(facts, stage);
        }
    }
}

/// The Jobs whose failures have brought the quorum down, and were charged one by one.
fn just_replaced(facts: &Facts<'_>, stage: &Stage<'_>) -> Vec<Place> {
    let recent = stage.counts.replacements.iter().filter(|each| {
        each.charged && each.time.as_ref().is_some_and(|time| facts.now <= clocks::after(time.0, ONE_FAILURE))
    });
    let indexes: BTreeSet<usize> = recent.filter_map(|each| usize::try_from(each.index).ok()).collect();
    let is_still_charged =
        |index: &usize| stage.counts.job_restarts_count_towards_max.get(*index).is_some_and(|count| *count > 0);
    indexes.into_iter().filter(is_still_charged).map(|index| (stage.position, index)).collect()
}
