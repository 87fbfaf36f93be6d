//! KAI Scheduler. It adds up a group's resources itself.

use jobset_syntax::gang::{KAI_GROUP, KAI_NODE_POOL, KAI_QUEUE};
use serde_json::{Value, json};

use crate::child::gang::spelling::{Sized, set};
use crate::model::gang::Part;

pub(super) const SCHEDULER_NAME: &str = "kai-scheduler";
/// Without it, KAI's own grouper moves the pods to a group of its making.
pub(super) const SKIP_GROUPER: &str = "kai.scheduler/skip-podgrouper";
pub(super) const SUB_GROUP: &str = "kai.scheduler/subgroup-name";
/// Where KAI's own grouper puts a workload that names no queue.
const DEFAULT_QUEUE: &str = "default-queue";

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
    let queue = sized.first(|needs| &needs.queue).unwrap_or(DEFAULT_QUEUE);
    let mut labels = json!({KAI_QUEUE: queue});
    if let Some(pool) = sized.first(|needs| &needs.node_pool) {
        labels[KAI_NODE_POOL] = pool.into();
    }
    let mut spec = json!({"queue": queue, "priorityClassName": sized.first(|needs| &needs.priority_class)});
    if sized.has_quorum() {
        spec["minSubGroup"] = sized.gang.parts.len().into();
        spec["subGroups"] = sized.gang.parts.iter().flat_map(sub_groups).collect();
    } else {
        spec["minMember"] = sized.size().into();
    }
    json!({"metadata": {"labels": labels}, "spec": spec})
}

fn sub_groups(part: &Part) -> Vec<Value> {
    let stage = sub_group_name(part.stage, None);
    let Some(quorum) = part.quorum else { return vec![json!({"name": stage, "minMember": part.pods()})] };
    let mut groups = vec![json!({"name": stage, "minSubGroup": quorum})];
    for (index, pods) in &part.jobs {
        groups.push(json!({"name": sub_group_name(part.stage, Some(*index)), "parent": stage, "minMember": pods}));
    }
    groups
}
