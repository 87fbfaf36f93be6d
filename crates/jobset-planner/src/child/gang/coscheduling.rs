//! The Coscheduling plugin of scheduler-plugins. Its groups have no queue and no priority.

use jobset_syntax::gang::COSCHEDULING_GROUP;
use serde_json::{Value, json};

use crate::child::gang::spelling::{Sized, set};

pub(super) const SCHEDULER_NAME: &str = "scheduler-plugins-scheduler";

pub(super) fn mark(pod: &mut Value, group: &str) {
    set(pod, "labels", COSCHEDULING_GROUP, group);
}

pub(super) fn group(sized: &Sized<'_>) -> Value {
    json!({"spec": {"minMember": sized.size(), "minResources": sized.resources()}})
}
