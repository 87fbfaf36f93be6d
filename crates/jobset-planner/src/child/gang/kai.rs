//! KAI Scheduler. It adds up a group's resources itself.

use jobset_syntax::gang::KAI_GROUP;
use jobset_syntax::grouper::KAI_QUEUE;
use jobset_syntax::json::object_at;
use serde_json::{Value, json};

use crate::child::gang::spelling::{Sized, set};
use crate::model::gang::Part;

/// Without it, KAI's own grouper moves the pods to a group of its making.
pub(super) const SKIP_GROUPER: &str = "kai.scheduler/skip-podgrouper";
pub(super) const SUB_GROUP: &str = "kai.scheduler/subgroup-name";
/// Where KAI's own grouper puts a workload that names no queue.
const DEFAULT_QUEUE: &str = "default-queue";
/// KAI evicts a group that has had any subgroup below its size for a minute, even one that a quorum can do
/// without. A negative period turns that off.
const NEVER_STALE: &str = "-1s";

pub(super) fn mark(pod: &mut Value, group: &str, sub_group: Option<String>) {
    set(pod, "annotations", KAI_GROUP, group);
    set(pod, "annotations", SKIP_GROUPER, "true");
    if let Some(sub_group) = sub_group {
        set(pod, "labels", SUB_GROUP, &sub_group);
    }
}

/// A stage's subgroup, or with an index one Job's. Positions keep any two names apart.
pub(super) fn sub_group_name(stage: usize, index: Option<i32>) -> String {
    index.map_or_else(|| format!("stage-{stage}"), |index| format!("stage-{stage}-job-{index}"))
}

pub(super) fn group(sized: &Sized<'_>) -> Value {
    let mut group = sized.template();
    let queue = object_at(&mut group, &["spec"]).entry("queue").or_insert(DEFAULT_QUEUE.into()).clone();
    group["metadata"]["labels"][KAI_QUEUE] = queue;
    let parts = &sized.gang.parts;
    let spec = &mut group["spec"];
    if sized.has_sub_groups() {
        spec["minSubGroup"] = parts.len().into();
        spec["subGroups"] = parts.iter().flat_map(|part| sub_groups(sized, part)).collect();
    } else {
        spec["minMember"] = sized.size().into();
        // Here the whole group is one Job.
        if let Some(topology) = job_topology(sized, &parts[0]) {
            spec["topologyConstraint"] = topology.clone();
        }
    }
    if parts.iter().any(|part| part.quorum.is_some()) && spec["stalenessGracePeriod"].is_null() {
        spec["stalenessGracePeriod"] = NEVER_STALE.into();
    }
    group
}

fn job_topology<'a>(sized: &Sized<'a>, part: &Part) -> Option<&'a Value> {
    sized.resolved.needs[part.stage].settings.job_topology.as_ref()
}

fn sub_groups(sized: &Sized<'_>, part: &Part) -> Vec<Value> {
    let stage = sub_group_name(part.stage, None);
    if !sized.resolved.layout.stages[part.stage].has_job_groups {
        return vec![json!({"name": stage, "minMember": part.pods()})];
    }
    let mut groups = vec![json!({"name": stage, "minSubGroup": part.quorum.unwrap_or(part.jobs.len())})];
    for (index, pods) in &part.jobs {
        let mut group = json!({"name": sub_group_name(part.stage, Some(*index)), "parent": stage, "minMember": pods});
        if let Some(topology) = job_topology(sized, part) {
            group["topologyConstraint"] = topology.clone();
        }
        groups.push(group);
    }
    groups
}
