//! A supervised run that has failed for good leaves its evidence behind.

use std::sync::Arc;

use jobset_api::CauseKind;

use crate::facts::all::Facts;
use crate::facts::workers::JobWorkers;
use crate::feature::PlannerFeature;
use crate::model::plan::{Action, Child};
use crate::steps::Steps;

/// It comes early in the list, before the Jobs are deleted.
pub(crate) struct KeepTheCause;

impl PlannerFeature for KeepTheCause {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        keep_the_cause(facts, steps);
    }
}

/// The pod that caused the failure outlasts its Job, for its log. After a stall that is rank 0's, unless one is blamed.
fn keep_the_cause(facts: &Facts<'_>, steps: &mut Steps) {
    let Some(last) = facts.status.attempts.last().filter(|_| facts.has_ended) else { return };
    let of_rank_0 =
        || facts.workers.jobs.first()?.present.iter().find(|worker| worker.pod.completion_index.unwrap_or(0) == 0);
    let worker = match &last.cause.pod {
        Some(name) => facts.workers.jobs.iter().flat_map(JobWorkers::all).find(|worker| *worker.pod.name == **name),
        None => of_rank_0().filter(|_| last.cause.kind == Some(CauseKind::Stalled)),
    };
    let exists = |name: &str| facts.observed.pods.contains_key(name);
    let Some(pod) = worker.map(|worker| worker.pod).filter(|pod| pod.deletion.is_none() && exists(&pod.name)) else {
        return;
    };
    let action = Action::KeepPod { pod: Child::of_pod(pod), attempt: last.number };
    if !facts.observed.settled_pods.contains(&action) {
        steps.spared_jobs.push(Arc::clone(&pod.job_uid));
        steps.actions.push(action);
    }
}
