//! Removing the pods that no kubelet will ever confirm to have stopped: those on a node that is unreachable, and under
//! `jobset-rs/force-delete-after` any that outstay their grace period.

use std::collections::HashSet;

use jobset_agent_core::machine::PAUSED_WITHIN;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::feature::PlannerFeature;
use crate::features::overlap::killed_by;
use crate::model::key::fingerprint;
use crate::model::plan::{Action, Child};
use crate::model::pod::{Deletion, ObservedPod};
use crate::steps::Steps;

pub(crate) struct StuckPods;

impl PlannerFeature for StuckPods {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let timeout = facts.resolved.options.force_delete_after;
        let gives_up = facts.resolved.gives_up_lost_pods(facts.spec);
        steps.watches_nodes |= gives_up && facts.observed.pods.values().any(|pod| !pod.has_ended());
        if timeout.is_none() && (!gives_up || facts.observed.nodes.unreachable.is_empty()) {
            return;
        }
        let jobs: HashSet<&str> = facts.own_jobs().map(|job| &*job.uid).collect();
        // A pod can outlast its Job. Then its label, and the name of the Job that it had, say whose it is.
        let uid = Some(fingerprint(facts.uid()));
        for pod in facts.observed.pods.values().filter(|pod| jobs.contains(&*pod.job_uid) || pod.jobset_uid == uid) {
            let Some(Deletion { due: Some(due), is_forced, .. }) = pod.deletion else { continue };
            // Only finalizers hold it, and those are not ours to remove.
            if is_forced && pod.has_ended() {
                continue;
            }
            let by_option = timeout.map(|timeout| clocks::after(due, timeout));
            let limit = by_option.into_iter().chain(time_to_give_up(facts, pod).filter(|_| gives_up)).min();
            let limit = limit.map(|limit| paused_by(facts, pod, due).map_or(limit, |paused| paused.max(limit)));
            if limit.is_some_and(|limit| steps.has_reached(limit, facts.now)) {
                steps.actions.push(Action::ForceDeletePod(Child::of_pod(pod)));
            }
        }
    }
}

/// When a pod that is being deleted holds nothing up any more, if its node is unreachable.
fn time_to_give_up(facts: &Facts<'_>, pod: &ObservedPod) -> Option<Timestamp> {
    // A pod that has ended counts too, because the first of the two requests ends it.
    facts.observed.nodes.unreachable.get(pod.node.as_ref()?)?;
    let has_no_worker = facts.observed.agents.get(&pod.uid).is_some_and(|agent| agent.report.has_no_worker);
    if has_no_worker { Some(facts.now) } else { killed_by(pod) }
}

/// When an agent that has not heard of its pod's deletion is sure to have paused its worker.
fn paused_by(facts: &Facts<'_>, pod: &ObservedPod, due: Timestamp) -> Option<Timestamp> {
    let silent_since = match facts.observed.agents.get(&pod.uid) {
        Some(agent) => Some(agent.heard_at).filter(|at| *at < due && agent.report.leaving.is_none()),
        None => facts.observed.first_seen.filter(|_| facts.is_supervised(pod) && pod.has_started && !pod.has_ended()),
    };
    Some(clocks::after(silent_since?, PAUSED_WITHIN))
}
