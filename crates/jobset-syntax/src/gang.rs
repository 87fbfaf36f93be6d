//! The labels and annotations of gang schedulers, and what a gang cannot stand beside.

/// The annotation in which a pod names its Volcano group.
pub const VOLCANO_GROUP: &str = "scheduling.k8s.io/group-name";
/// The label in which a pod names its Coscheduling group.
pub const COSCHEDULING_GROUP: &str = "scheduling.x-k8s.io/pod-group";
/// The annotation in which a pod names its KAI group.
pub const KAI_GROUP: &str = "pod-group-name";

const EXCLUSIVE_TOPOLOGY: &str = "alpha.jobset.sigs.k8s.io/exclusive-topology";
const NODE_SELECTOR_STRATEGY: &str = "alpha.jobset.sigs.k8s.io/node-selector";

/// Why a gang cannot stand beside exclusive placement by webhook.
pub const PLACEMENT_CONFLICT: &str =
    "exclusive placement holds followers back until their leader is placed, and it would wait for them";

/// `has_annotation` is about the JobSet, and `template` is a Job template as compact JSON.
pub fn is_placed_by_webhook(has_annotation: impl Fn(&str) -> bool, template: &str) -> bool {
    let is_set = |key: &str| has_annotation(key) || has_key(template, key);
    is_set(EXCLUSIVE_TOPOLOGY) && !is_set(NODE_SELECTOR_STRATEGY)
}

/// Why a JobSet with these Job templates cannot have gangs, if it cannot.
pub fn conflict<'a>(has_annotation: impl Fn(&str) -> bool, templates: impl Iterator<Item = &'a str>) -> Option<String> {
    for template in templates {
        if is_placed_by_webhook(&has_annotation, template) {
            return Some(PLACEMENT_CONFLICT.to_owned());
        }
        if let Some(key) = named_group(template) {
            return Some(format!("a template already names a group, in {key}"));
        }
    }
    None
}

/// The key by which a Job template names a group of its own, as those of Kubeflow Trainer can.
pub fn named_group(template: &str) -> Option<&'static str> {
    [VOLCANO_GROUP, COSCHEDULING_GROUP, KAI_GROUP, "schedulingGroup"].into_iter().find(|key| has_key(template, key))
}

/// Only a key is followed by a colon, and the quotes within a string are escaped.
fn has_key(json: &str, key: &str) -> bool {
    json.contains(&format!("\"{key}\":"))
}
