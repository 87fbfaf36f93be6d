//! A supervised run that has failed for good leaves its evidence behind.

use std::sync::Arc;

use jobset_api::CauseKind;

use crate::facts::all::Facts;
use crate::facts::roll::Crew;
use crate::model::plan::{Action, Child};
use crate::steps::Steps;

/// The pod that caused the failure outlasts its Job, for its log. After a stall that is rank 0's, unless one is blamed.
pub(super) fn keep_the_cause(facts: &Facts<'_>, steps: &mut Steps) {
    let Some(last) = facts.status.attempts.last().filter(|_| facts.has_ended) else { return };
    let of_rank_0 =
        || facts.roll.crews.first()?.members.iter().find(|member| member.pod.completion_index.unwrap_or(0) == 0);
    let member = match &last.cause.pod {
        Some(name) => facts.roll.crews.iter().flat_map(Crew::everyone).find(|member| *member.pod.name == **name),
        None => of_rank_0().filter(|_| last.cause.kind == Some(CauseKind::Stalled)),
    };
    let exists = |name: &str| facts.observed.pods.contains_key(name);
    let Some(pod) = member.map(|member| member.pod).filter(|pod| pod.deletion.is_none() && exists(&pod.name)) else {
        return;
    };
    let action = Action::KeepPod { pod: Child::of_pod(pod), attempt: last.number };
    if !facts.observed.settled_pods.contains(&action) {
        steps.spared_jobs.push(Arc::clone(&pod.job_uid));
        steps.actions.push(action);
    }
}
