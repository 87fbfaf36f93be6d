//! `jobset-rs/on-disruption: Restart`: the run leaves a node that a health agent has marked, and keeps off it.

use std::collections::BTreeMap;

use jobset_api::options::OnDisruption;
use jobset_api::{CauseKind, MAX_JOB_COUNTERS, Reason, queue};
use jobset_syntax::json::{append, items, object_at};
use serde_json::{Value, json};

use crate::child::job::JobRenderer;
use crate::child::object::not_on_node;
use crate::facts::all::Facts;
use crate::facts::stage::Slot;
use crate::feature::{PlannerFeature, Source};
use crate::model::incident::{Blame, Cure, Incident, IncidentKind, JobId, Site};
use crate::model::job::ObservedJob;
use crate::model::nodes::Unhealthy;
use crate::model::pod::ObservedPod;
use crate::model::resolved::ResolvedSpec;
use crate::recovery::detect::disruption;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Prominence, Steps, Wait};

/// Each takes a requirement in every pod.
const MAX_EXCLUDED_NODES: usize = 64;

pub(crate) struct UnhealthyNode;

impl PlannerFeature for UnhealthyNode {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        resolved.has_pinned_pods = queue::has_pinned_pods(source.jobset);
    }

    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        if !disruption::is_on(facts) || is_failing_for_another_reason(facts) {
            return Vec::new();
        }
        let mut incidents = BTreeMap::new();
        let must_leave =
            |(_, pod, node): &(JobId, &ObservedPod, &Unhealthy)| reason_to_stay(facts, pod, node).is_none();
        for (id, pod, node) in pods_on_unhealthy_nodes(facts).into_iter().filter(must_leave) {
            incidents.entry(id).or_insert_with(|| Incident {
                // The Jobs on other nodes can keep their pods.
                cure: Cure::NewProcesses,
                reason: CauseKind::NodeUnhealthy.to_string(),
                ..disruption::incident(id, CauseKind::NodeUnhealthy, Blame::on(pod, &node.signal))
            });
        }
        if incidents.is_empty() { stranded_jobs(facts) } else { incidents.into_values().collect() }
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if !is_asked_for(facts) || !facts.may_have_pods() {
            return;
        }
        let nodes = &facts.observed.nodes;
        steps.follows_pods |= !nodes.unhealthy.is_empty() || !stored(facts).is_empty();
        // Jobs are made from the status, so the nodes to keep off are stored first.
        if is_about_to_make_jobs(facts) && (nodes.are_unlisted || to_exclude(facts) != stored(facts)) {
            steps.wait(Wait::silent(Blocks::Creations));
        }
        if let Some(note) = why_it_stays(facts) {
            steps.wait(Wait::saying(Reason::NodeUnhealthy, note).shown_as(Prominence::Aside));
        }
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        // Otherwise each change of any node would cost every running JobSet a write.
        if is_about_to_make_jobs(facts) && !facts.observed.nodes.are_unlisted || !is_asked_for(facts) {
            draft.recovery().unhealthy_nodes = to_exclude(facts);
        }
    }

    /// A preference would not do: the unhealthy node is often the only one with free accelerators.
    fn add_to_job(&self, renderer: &JobRenderer<'_>, _: i32, job: &mut Value) {
        let recovery = renderer.jobset.status.as_ref().and_then(|status| status.recovery.as_ref());
        let Some(nodes) = recovery.map(|recovery| &recovery.unhealthy_nodes).filter(|nodes| !nodes.is_empty()) else {
            return;
        };
        let path =
            ["spec", "template", "spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"];
        let terms = object_at(job, &path).entry("nodeSelectorTerms").or_insert(Value::Null);
        if items(terms).is_empty() {
            *terms = json!([{}]);
        }
        // A node may match any one of the terms, so each must rule it out.
        for term in terms.as_array_mut().into_iter().flatten() {
            for node in nodes {
                append(object_at(term, &[]), "matchFields", not_on_node(node));
            }
        }
    }
}

/// Whether the pod is on a node that its run keeps off.
pub(crate) fn must_be_left(facts: &Facts<'_>, pod: &ObservedPod) -> bool {
    let node = pod.node.as_ref().and_then(|node| facts.observed.nodes.unhealthy.get(node));
    disruption::is_on(facts) && node.is_some_and(|node| reason_to_stay(facts, pod, node).is_none())
}

fn reason_to_stay(facts: &Facts<'_>, pod: &ObservedPod, node: &Unhealthy) -> Option<&'static str> {
    if node.is_doubted {
        return Some("over a fifth of the nodes were marked within ten minutes, so the health agent is suspected");
    }
    if facts.resolved.has_pinned_pods {
        return Some("Kueue's topology-aware scheduling would put it there again");
    }
    let would_lose_work = facts.job_of(pod).is_some_and(ObservedJob::is_midway_through_a_queue);
    would_lose_work.then_some("only a new Job could keep off it, and that would repeat the finished indexes")
}

fn is_asked_for(facts: &Facts<'_>) -> bool {
    facts.resolved.options.on_disruption == Some(OnDisruption::Restart)
}

/// A failure is excused by an unhealthy node only if it began there.
fn is_failing_for_another_reason(facts: &Facts<'_>) -> bool {
    if facts.jobs.failed.is_empty() {
        return false;
    }
    let on_such_nodes = pods_on_unhealthy_nodes(facts);
    let failed_at = facts.jobs.failed.iter().filter_map(|failed| failed.failure.at).min();
    let was_marked_first = |node: &Unhealthy| node.since.is_none_or(|since| Some(since) <= failed_at);
    !on_such_nodes.iter().any(|(_, pod, node)| pod.failed || was_marked_first(node))
}

fn stored<'a>(facts: &Facts<'a>) -> &'a [String] {
    facts.recovery().map_or(&[], |recovery| &recovery.unhealthy_nodes)
}

fn is_about_to_make_jobs(facts: &Facts<'_>) -> bool {
    let released = facts.stages.iter().filter(|stage| stage.awaited.is_empty());
    let lacks_a_job =
        released.flat_map(|stage| &stage.slots).any(|slot| matches!(slot, Slot::Missing | Slot::Outdated));
    lacks_a_job && !facts.spec.is_suspended()
}

/// If there are too many, those that the run has met come first.
fn to_exclude(facts: &Facts<'_>) -> Vec<String> {
    if !is_asked_for(facts) || facts.resolved.has_pinned_pods {
        return Vec::new();
    }
    let causes = facts
        .status
        .attempts
        .iter()
        .flat_map(|attempt| attempt.changes.iter().map(|change| &change.cause).chain([&attempt.cause]));
    let met: Vec<&str> = causes.filter_map(|cause| cause.node.as_deref()).collect();
    let mut nodes: Vec<&str> = facts.observed.nodes.believed().map(|(name, _)| &**name).collect();
    nodes.sort_by_key(|name| !met.contains(name));
    nodes.into_iter().take(MAX_EXCLUDED_NODES).map(str::to_owned).collect()
}

fn pods_on_unhealthy_nodes<'a>(facts: &Facts<'a>) -> Vec<(JobId, &'a ObservedPod, &'a Unhealthy)> {
    let unhealthy = &facts.observed.nodes.unhealthy;
    if unhealthy.is_empty() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (id, job) in facts.current_jobs().filter(|(_, job)| !job.has_succeeded()) {
        let pods = facts.pods_of(job).iter().filter(|pod| !pod.has_ended() || (pod.failed && job.failure().is_some()));
        let workers = facts.workers.of_job(id).map_or(&[][..], |job| &job.present);
        let has_finished =
            |pod: &ObservedPod| workers.iter().any(|worker| worker.is_done() && worker.pod.uid == pod.uid);
        let on_such_nodes = pods.filter_map(|pod| Some((id, *pod, unhealthy.get(pod.node.as_ref()?)?)));
        found.extend(on_such_nodes.filter(|(_, pod, _)| !has_finished(pod)));
    }
    found
}

/// A Job's affinity cannot change. So one whose pod has no node is made again once a node that it keeps off is healthy.
fn stranded_jobs(facts: &Facts<'_>) -> Vec<Incident> {
    let nodes = &facts.observed.nodes;
    let has_recovered = |name: &&String| nodes.exists(name) && !nodes.unhealthy.contains_key(name.as_str());
    let Some(recovered) = stored(facts).iter().find(has_recovered).filter(|_| !facts.resolved.has_pinned_pods) else {
        return Vec::new();
    };
    let stranded = facts.current_jobs().filter(|((_, index), job)| {
        *index < MAX_JOB_COUNTERS
            && !job.is_midway_through_a_queue()
            && facts.pods_of(job).iter().any(|pod| pod.complaint.is_some() && pod.deletion.is_none())
    });
    let incident = |(id, _)| Incident {
        kind: IncidentKind::Replacement,
        site: Site::Job(id),
        ..Incident::request(CauseKind::NodeUnhealthy, format!("it keeps off {recovered}, which is healthy again"))
    };
    stranded.map(incident).collect()
}

fn why_it_stays(facts: &Facts<'_>) -> Option<String> {
    if let Some(trouble) = &facts.observed.nodes.trouble {
        return Some(format!("an unhealthy node would go unnoticed, because the nodes cannot be watched: {trouble}"));
    }
    let mut pods = pods_on_unhealthy_nodes(facts).into_iter();
    let (pod, node, why) = pods.find_map(|(_, pod, node)| Some((pod, node, reason_to_stay(facts, pod, node)?)))?;
    Some(format!("it stays on the unhealthy node {} ({}), because {why}", pod.node.as_deref()?, node.signal))
}
