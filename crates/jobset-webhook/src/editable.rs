//! What an update may change in a ReplicatedJob.

use jobset_api::options::Options;
use jobset_api::{Feature, FeatureGates, SuspendPolicy};
use jobset_syntax::pod::CONTAINER_LISTS;
use jobset_syntax::queue::SCHEDULING_FIELDS;
use serde_json::Value;

use crate::defaults::list_at;

pub(crate) const POD: &str = "/template/spec/template";

/// Under `DeleteJobs`, a suspended JobSet has no unfinished Job to disagree with its templates.
/// Under `on-edit`, a restart replaces the Jobs that do.
pub(crate) fn has_free_templates(options: &Options, suspended: bool) -> bool {
    options.on_edit.is_some() || (suspended && options.suspend_policy == Some(SuspendPolicy::DeleteJobs))
}

/// The parts that one update may change under any policy.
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
            for (part, key) in SCHEDULING_FIELDS {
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
