//! Exclusive placement: removing followers that a leader has left behind in another domain.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Action, Child, Draft};

pub(super) fn repair(draft: &mut Draft<'_>) {
    let Some(pods) = &draft.observed.pods else { return };
    let live = pods.values().filter(|pod| !pod.deleting && !pod.failed && !pod.succeeded);
    let placed = live.filter_map(|pod| Some((pod, pod.placement.as_deref()?)));
    let leaders: BTreeMap<&str, &Arc<str>> = (placed.clone().filter(|(_, placement)| placement.is_leader))
        .filter_map(|(_, placement)| Some((&*placement.job_uid, placement.node.as_ref()?)))
        .collect();

    let mut unknown = BTreeSet::new();
    for (pod, placement) in placed.filter(|(_, placement)| !placement.is_leader) {
        let Some(node) = leaders.get(&*placement.job_uid) else { continue };
        let lookup = (Arc::clone(node), Arc::clone(&placement.topology_key));
        match draft.observed.domains.get(&lookup) {
            None => drop(unknown.insert(lookup)),
            Some(domain @ Some(_)) if *domain != placement.selected => {
                draft
                    .plan
                    .actions
                    .push(Action::EvictPod(Child { name: Arc::clone(&pod.name), uid: Arc::clone(&pod.uid) }));
            }
            Some(_) => {}
        }
    }
    draft.plan.actions.extend(unknown.into_iter().map(|(node, label)| Action::ReadNode { node, label }));
}
