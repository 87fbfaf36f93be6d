//! Volcano.

use jobset_api::keys;
use jobset_syntax::gang::VOLCANO_GROUP;
use serde_json::{Value, json};

use crate::child::gang::spelling::{Sized, set};
use crate::model::gang::Part;

pub(super) const SCHEDULER_NAME: &str = "volcano";

pub(super) fn mark(pod: &mut Value, group: &str) {
    set(pod, "annotations", VOLCANO_GROUP, group);
}

pub(super) fn group(sized: &Sized<'_>) -> Value {
    let mut spec = json!({
        "minMember": sized.size(),
        "minResources": sized.resources(),
        "queue": sized.first(|needs| &needs.queue),
        "priorityClassName": sized.first(|needs| &needs.priority_class),
    });
    if sized.has_quorum() {
        spec["subGroupPolicy"] = sized.gang.parts.iter().map(|part| sub_group(sized, part)).collect();
    }
    json!({"spec": spec})
}

/// Says which pods make up the count: whole Jobs of a stage with a quorum, and all of any other.
fn sub_group(sized: &Sized<'_>, part: &Part) -> Value {
    let stage = sized.stage_name(part);
    let mut policy = json!({
        "name": stage,
        "labelSelector": {"matchLabels": {keys::REPLICATED_JOB_NAME: stage}},
        "subGroupSize": part.pods(),
        "minSubGroups": 1,
    });
    if let Some(quorum) = part.quorum {
        policy["matchLabelKeys"] = json!([keys::JOB_INDEX]);
        policy["subGroupSize"] = json!(part.jobs.iter().map(|(_, pods)| pods).min());
        policy["minSubGroups"] = quorum.into();
    }
    policy
}
