//! `jobset-rs/avoid-failed-nodes`: keeping new pods off the nodes on which its own failures began, and
//! off the suspects, on which several other JobSets have failed.

use std::collections::BTreeSet;

use jobset_api::{Cause, FailedNode, gangs};
use jobset_syntax::json::{append, object_at};
use serde_json::{Value, json};

use crate::child::job::JobRenderer;
use crate::child::object::not_on_node;
use crate::facts::all::Facts;
use crate::facts::stage::Slot;
use crate::feature::{PlannerFeature, Source};
use crate::model::resolved::ResolvedSpec;
use crate::recovery::history;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

const MAX_FAILED_NODES: usize = 64;
const MAX_AVOIDED_NODES: usize = 16;
const MAX_SUSPECTS: usize = 48;

pub(crate) struct AvoidNodes;

impl PlannerFeature for AvoidNodes {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        let options = &resolved.options;
        resolved.ignores_preferences = options.avoid_failed_nodes.is_some()
            && gangs::why_preferences_are_ignored(source.jobset, options.gang_scheduler).is_some();
    }

    /// Jobs are made from the status, so the suspects are stored first.
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let stored = facts.recovery().map_or(&[][..], |recovery| &recovery.suspect_nodes);
        let is_unread = facts.observed.nodes.suspects_are_unread && facts.resolved.options.avoid_failed_nodes.is_some();
        if is_unread || suspects(facts).is_some_and(|suspects| suspects != stored) {
            steps.wait(Wait::silent(Blocks::Creations));
        }
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        count_failures(draft);
        let threshold = facts.resolved.failures_to_avoid_a_node();
        if let Some(suspects) = suspects(facts) {
            draft.recovery().suspect_nodes = suspects.to_vec();
        }
        let mut avoided = 0;
        for node in draft.recovery().failed_nodes.iter_mut().rev() {
            node.avoided = avoided < MAX_AVOIDED_NODES && threshold.is_some_and(|threshold| node.failures >= threshold);
            avoided += usize::from(node.avoided);
        }
    }

    /// It is only a preference, so that it can never strand a run.
    fn add_to_job(&self, renderer: &JobRenderer<'_>, _: i32, job: &mut Value) {
        let Some(recovery) = renderer.jobset.status.as_ref().and_then(|status| status.recovery.as_ref()) else {
            return;
        };
        let avoided = recovery.failed_nodes.iter().filter(|node| node.avoided).map(|node| &node.name);
        let names: BTreeSet<&String> = avoided.chain(&recovery.suspect_nodes).collect();
        let requirements: Vec<Value> = names.into_iter().map(|name| not_on_node(name)).collect();
        if !requirements.is_empty() {
            let term = json!({"weight": 100, "preference": {"matchFields": requirements}});
            let affinity = object_at(job, &["spec", "template", "spec", "affinity", "nodeAffinity"]);
            append(affinity, "preferredDuringSchedulingIgnoredDuringExecution", term);
        }
    }
}

fn count_failures(draft: &mut Draft) {
    let causes = draft.causes_of_restarts();
    let failed_nodes = &mut draft.recovery().failed_nodes;
    for name in causes.iter().filter_map(Cause::blamed_node) {
        let known = failed_nodes.iter().position(|node| node.name == name);
        let mut node = known.map_or_else(FailedNode::default, |position| failed_nodes.remove(position));
        name.clone_into(&mut node.name);
        node.failures = node.failures.saturating_add(1);
        history::push_within(failed_nodes, node, MAX_FAILED_NODES);
    }
}

/// What `suspectNodes` should be. It is left as it is while there is no Job to make, which saves writes.
fn suspects<'a>(facts: &Facts<'a>) -> Option<&'a [String]> {
    if facts.resolved.failures_to_avoid_a_node().is_none() {
        return Some(&[]);
    }
    let nodes = &facts.observed.nodes;
    let mut slots = facts.stages.iter().flat_map(|stage| &stage.slots);
    let is_due = !nodes.suspects_are_unread && slots.any(|slot| matches!(slot, Slot::Missing | Slot::Outdated));
    is_due.then(|| &nodes.suspects[..nodes.suspects.len().min(MAX_SUSPECTS)])
}
