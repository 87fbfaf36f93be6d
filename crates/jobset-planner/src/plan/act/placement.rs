//! Exclusive placement: removing followers that a leader has left behind in another domain.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::model::plan::Watch;
use crate::model::plan::{Action, Child};
use crate::model::pod::Placement;
use crate::plan::act::effects::Effects;
use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::Holds;

/// A node can move or go. So it is read again for each new leader, and before any follower is evicted
/// that has come since it was last read.
pub(crate) fn act(facts: &Facts<'_>, _: &Holds) -> Effects {
    let mut effects = Effects::default();
    if !facts.resolved.uses_exclusive_placement || !facts.may_have_pods() {
        return effects;
    }
    effects.watch(Watch::Pods);
    let jobs: HashSet<&str> = facts.jobs.unfinished.iter().map(|job| &*job.uid).collect();
    let own = facts.observed.pods.values().filter(|pod| jobs.contains(&*pod.job_uid));
    let live = own.filter(|pod| pod.deletion.is_none() && !pod.has_ended());
    let placed = live.filter_map(|pod| Some((pod, pod.placement.as_deref()?)));
    let leaders: HashMap<&str, &Placement> = placed
        .clone()
        .filter(|(_, placement)| placement.is_leader)
        .map(|(pod, leader)| (&*pod.job_uid, leader))
        .collect();

    let mut to_read = BTreeSet::new();
    for (pod, follower) in placed.filter(|(_, placement)| !placement.is_leader) {
        let Some(Placement { node: Some(node), since, .. }) = leaders.get(&*pod.job_uid) else { continue };
        let lookup = (Arc::clone(node), Arc::clone(&follower.topology_key));
        match facts.observed.domains.get(&lookup).filter(|domain| domain.as_of >= *since) {
            Some(domain) if domain.value == follower.selected => {}
            Some(domain) if domain.as_of >= follower.since => {
                if domain.value.is_some() {
                    effects.actions.push(Action::EvictPod(Child::of_pod(pod)));
                }
            }
            _ => {
                to_read.insert(lookup);
            }
        }
    }
    effects.actions.extend(to_read.into_iter().map(|(node, label)| Action::ReadNode { node, label }));
    effects
}
