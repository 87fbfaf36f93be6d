//! What a queue such as Kueue writes into a JobSet.

use serde_json::Value;

use crate::json::fields;

/// What every key of Kueue's begins with.
pub const KUEUE_PREFIX: &str = "kueue.x-k8s.io/";
/// The label that puts a JobSet in a queue.
pub const KUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

/// What a queue sets in a pod template when it admits a JobSet, and takes away when it evicts one.
pub const SCHEDULING_FIELDS: [(&str, &str); 5] = [
    ("metadata", "labels"),
    ("metadata", "annotations"),
    ("spec", "nodeSelector"),
    ("spec", "tolerations"),
    ("spec", "schedulingGates"),
];

/// Whether Kueue writes this label or annotation, rather than its user.
pub fn is_added(key: &str) -> bool {
    const ADDED: [&str; 8] = [
        "workload",
        "podset",
        "tas",
        "local-queue-name",
        "cluster-queue-name",
        "workload-slice-name",
        "prebuilt-workload-name",
        "multikueue-origin",
    ];
    key.strip_prefix(KUEUE_PREFIX).is_some_and(|name| ADDED.contains(&name))
}

/// Whether a pod template has the marks of an admission.
pub fn has_admitted(pod: &Value) -> bool {
    let mut marks = fields(&pod["metadata"]["labels"]).chain(fields(&pod["metadata"]["annotations"]));
    marks.any(|(key, _)| is_added(key))
}

/// The label on a Workload that holds the UID of the object that it was made for.
pub const WORKLOAD_OWNER_LABEL: &str = "kueue.x-k8s.io/job-uid";
/// The versions of Kueue's API, newest first. They agree on all that is read of a Workload.
pub const KUEUE_VERSIONS: [&str; 2] = ["v1beta2", "v1beta1"];

/// Whether Kueue's topology-aware scheduling chooses the node of each pod of this template.
pub fn pins_pods(pod: &Value) -> bool {
    let is_its_gate = |gate: &Value| gate["name"] == "kueue.x-k8s.io/topology";
    crate::json::items(&pod["spec"]["schedulingGates"]).iter().any(is_its_gate)
}
