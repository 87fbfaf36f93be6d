//! `jobset-rs/force-delete-after`.

use std::collections::HashSet;

use crate::model::plan::Watch;
use crate::model::plan::{Action, Child};
use crate::model::pod::{Deletion, ObservedPod};
use crate::plan::act::effects::Effects;
use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::hold::holds::Holds;

pub(crate) fn act(facts: &Facts<'_>, _: &Holds) -> Effects {
    let Some(timeout) = facts.options.force_delete_after else { return Effects::default() };
    let jobs: HashSet<&str> = facts.own_jobs().map(|job| &*job.uid).collect();
    let mut effects = Effects::default();
    if !jobs.is_empty() || facts.may_have_pods() || !facts.observed.pods.is_empty() {
        effects.watch(Watch::Pods);
    }
    // A pod can outlast its Job, and then its label says whose it is.
    let is_own = |pod: &&ObservedPod| {
        jobs.contains(&*pod.job_uid) || (!pod.job_uid.is_empty() && *pod.jobset_uid == *facts.uid())
    };
    for pod in facts.observed.pods.values().filter(is_own) {
        let Some(Deletion { due: Some(due), is_forced }) = pod.deletion else { continue };
        let limit = clocks::after(due, timeout);
        if is_forced && pod.has_ended() {
            // Only finalizers hold it, and those are not ours to remove.
        } else if facts.now < limit {
            effects.wake_by(Some(limit));
        } else {
            effects.actions.push(Action::ForceDeletePod(Child::of_pod(pod)));
        }
    }
    effects
}
