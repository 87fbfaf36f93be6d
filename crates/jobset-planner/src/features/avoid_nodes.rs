//! `jobset-rs/avoid-failed-nodes`: keeping new pods off the nodes on which failures began.

use jobset_api::{CauseKind, FailedNode, gangs};
use jobset_syntax::json::{append, object_at};
use serde_json::{Value, json};

use crate::child::job::JobRenderer;
use crate::facts::all::Facts;
use crate::feature::{Feature, Source};
use crate::model::incident::Remedy;
use crate::model::resolved::ResolvedSpec;
use crate::recovery::history;
use crate::status::draft::Draft;
use crate::steps::Steps;

const MAX_FAILED_NODES: usize = 64;
const MAX_AVOIDED_NODES: usize = 16;

pub(crate) struct AvoidNodes;

impl Feature for AvoidNodes {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        let options = &resolved.options;
        resolved.ignores_preferences = options.avoid_failed_nodes.is_some()
            && gangs::why_preferences_are_ignored(source.jobset, options.gang_scheduler).is_some();
    }

    fn note_restart(&self, _: &Facts<'_>, remedy: &Remedy, draft: &mut Draft) {
        let failed_nodes = &mut draft.recovery().failed_nodes;
        // A disruption is no fault of the node.
        let causes = remedy.decisions().iter().map(|decision| &decision.cause);
        for name in causes
            .filter(|cause| !cause.kind.is_some_and(CauseKind::is_disruption))
            .filter_map(|cause| cause.node.as_ref())
        {
            let known = failed_nodes.iter().position(|node| node.name == *name);
            let mut node = known.map_or_else(FailedNode::default, |position| failed_nodes.remove(position));
            node.name.clone_from(name);
            node.failures = node.failures.saturating_add(1);
            history::push_within(failed_nodes, node, MAX_FAILED_NODES);
        }
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        let threshold = facts.resolved.options.avoid_failed_nodes.filter(|_| !facts.resolved.ignores_preferences);
        let mut avoided = 0;
        for node in draft.recovery().failed_nodes.iter_mut().rev() {
            node.avoided = avoided < MAX_AVOIDED_NODES && threshold.is_some_and(|threshold| node.failures >= threshold);
            avoided += usize::from(node.avoided);
        }
    }

    /// It is only a preference, so that it can never strand a run. A requirement on a field takes one value.
    fn add_to_job(&self, renderer: &JobRenderer<'_>, job: &mut Value) {
        let Some(recovery) = renderer.jobset.status.as_ref().and_then(|status| status.recovery.as_ref()) else {
            return;
        };
        let avoided = recovery.failed_nodes.iter().filter(|node| node.avoided);
        let requirements: Vec<Value> =
            avoided.map(|node| json!({"key": "metadata.name", "operator": "NotIn", "values": [node.name]})).collect();
        if !requirements.is_empty() {
            let term = json!({"weight": 100, "preference": {"matchFields": requirements}});
            let affinity = object_at(job, &["spec", "template", "spec", "affinity", "nodeAffinity"]);
            append(affinity, "preferredDuringSchedulingIgnoredDuringExecution", term);
        }
    }
}
