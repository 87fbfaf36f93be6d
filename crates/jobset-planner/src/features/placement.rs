//! Exclusive placement: removing followers that a leader has left behind in another domain.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jobset_api::keys;
use serde_json::Value;

use crate::facts::all::Facts;
use crate::feature::{PlannerFeature, Source};
use crate::model::plan::{Action, Child};
use crate::model::pod::Placement;
use crate::model::resolved::ResolvedSpec;
use crate::steps::Steps;

pub(crate) struct ExclusivePlacement;

impl PlannerFeature for ExclusivePlacement {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        let names_a_topology =
            |template: &Value| !template["metadata"]["annotations"][keys::EXCLUSIVE_TOPOLOGY].is_null();
        let of_a_stage =
            |template: &Value| names_a_topology(template) || names_a_topology(&template["spec"]["template"]);
        resolved.uses_exclusive_placement =
            source.jobset.annotation(keys::EXCLUSIVE_TOPOLOGY).is_some() || source.templates.iter().any(of_a_stage);
    }

    /// A node can move or go. So it is read again for each new leader, and before any follower is evicted
    /// that has come since it was last read.
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if !facts.resolved.uses_exclusive_placement || !facts.may_have_pods() {
            return;
        }
        steps.follows_pods = true;
        let jobs: HashSet<&str> = facts.jobs.unfinished.iter().map(|job| &*job.uid).collect();
        let own = facts.observed.pods.values().filter(|pod| jobs.contains(&*pod.job_uid));
        let live = own.filter(|pod| pod.deletion.is_none() && !pod.has_ended());
        let placed = live.filter_map(|pod| Some((pod, pod.placement.as_deref()?)));
        let leaders: HashMap<&str, (&Placement, Option<&Arc<str>>)> = placed
            .clone()
            .filter(|(_, placement)| placement.is_leader)
            .map(|(pod, leader)| (&*pod.job_uid, (leader, pod.node.as_ref())))
            .collect();

        let mut to_read = BTreeSet::new();
        for (pod, follower) in placed.filter(|(_, placement)| !placement.is_leader) {
            let Some(&(Placement { since, .. }, Some(node))) = leaders.get(&*pod.job_uid) else { continue };
            let lookup = (Arc::clone(node), Arc::clone(&follower.topology_key));
            match facts.observed.domains.get(&lookup).filter(|domain| domain.as_of >= *since) {
                Some(domain) if domain.value == follower.selected => {}
                Some(domain) if domain.as_of >= follower.since => {
                    if domain.value.is_some() {
                        steps.actions.push(Action::EvictPod(Child::of_pod(pod)));
                    }
                }
                _ => {
                    to_read.insert(lookup);
                }
            }
        }
        steps.actions.extend(to_read.into_iter().map(|(node, label)| Action::ReadNode { node, label }));
    }
}
