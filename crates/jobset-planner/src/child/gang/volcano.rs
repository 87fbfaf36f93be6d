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
    let mut group = sized.template();
    let spec = &mut group["spec"];
    spec["minMember"] = sized.size().into();
    spec["minResources"] = sized.resources();
    if sized.has_sub_groups() {
        spec["subGroupPolicy"] = sized.gang.parts.iter().map(|part| sub_group(sized, part)).collect();
    }
    group
}

/// Says which pods make up the count: whole Jobs of a stage with a quorum, and all of any other.
fn sub_group(sized: &Sized<'_>, part: &Part) -> Value {
    let stage = sized.stage_name(part);
    let mut policy = json!({
        "name": stage,
        "labelSelector": {"matchLabels": {keys::REPLICATED_JOB_NAME: stage}},
        // Volcano puts no pod under a policy that has no key to match.
        "matchLabelKeys": [keys::REPLICATED_JOB_NAME],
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
