//! What an update may change in a ReplicatedJob.

use jobset_api::{Feature, FeatureGates};
use jobset_syntax::pod::CONTAINER_LISTS;
use serde_json::Value;

use crate::defaults::list_at;

pub(crate) const POD: &str = "/template/spec/template";

/// What a queue sets in a pod template when it admits a JobSet, and takes away when it evicts one.
pub(crate) const SCHEDULING: [(&str, &str); 5] = [
    ("metadata", "labels"),
    ("metadata", "annotations"),
    ("spec", "nodeSelector"),
    ("spec", "tolerations"),
    ("spec", "schedulingGates"),
];

/// The parts that one update may change.
#[derive(Clone, Copy)]
pub(crate) struct Editable {
    scheduling: bool,
    resources: bool,
    pub(crate) pod_counts: bool,
}

impl Editable {
    /// `suspended` is whether the old or the new spec is.
    pub(crate) fn of(stage: &Value, suspended: bool, gates: FeatureGates) -> Self {
        let is_indexed = stage["template"]["spec"]["completionMode"] == "Indexed";
        Self {
            scheduling: suspended,
            resources: suspended && gates.enabled(Feature::MutablePodResourcesForSuspendedJobSets),
            pod_counts: is_indexed && gates.enabled(Feature::ElasticJobSet),
        }
    }

    /// The ReplicatedJob without those parts.
    pub(crate) fn fixed_part(self, stage: &Value) -> Value {
        let mut stage = stage.clone();
        if self.scheduling {
            for (part, key) in SCHEDULING {
                remove(&mut stage, &format!("{POD}/{part}"), key);
            }
        }
        if self.resources {
            for list in CONTAINER_LISTS {
                for container in list_at(&mut stage, &format!("{POD}/spec/{list}")) {
                    remove(container, "/resources", "requests");
                    remove(container, "/resources", "limits");
                }
            }
        }
        if self.pod_counts {
            remove(&mut stage, "/template/spec", "parallelism");
            remove(&mut stage, "/template/spec", "completions");
        }
        stage
    }
}

pub(crate) fn remove(value: &mut Value, pointer: &str, key: &str) {
    if let Some(Value::Object(fields)) = value.pointer_mut(pointer) {
        fields.remove(key);
    }
}
