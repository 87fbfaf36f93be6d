//! Kubernetes' own PodGroups, from 1.37. The default scheduler places them.

use serde_json::{Value, json};

use crate::child::gang::spelling::Sized;

pub(super) fn mark(pod: &mut Value, group: &str) {
    pod["spec"]["schedulingGroup"] = json!({"podGroupName": group});
}

pub(super) fn group(sized: &Sized<'_>) -> Value {
    let mut group = sized.template();
    group["spec"]["schedulingPolicy"] = json!({"gang": {"minCount": sized.size()}});
    group
}
