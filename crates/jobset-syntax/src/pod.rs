//! The parts of pods and Jobs that several crates read.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::json::items;
use crate::quantity::Quantity;

/// The taint of a node whose kubelet has stopped answering.
pub const UNREACHABLE_TAINT: &str = "node.kubernetes.io/unreachable";
/// The annotation in which the Job controller numbers an Indexed Job's pods; also a label.
pub const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";

/// The label that holds the UID of a pod's Job.
pub const JOB_UID: &str = "batch.kubernetes.io/controller-uid";

/// The fields of a pod spec that hold containers.
pub const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

/// The init containers of a pod spec, then the others.
pub fn containers(pod_spec: &Value) -> impl Iterator<Item = &Value> {
    CONTAINER_LISTS.iter().flat_map(|list| items(&pod_spec[list]))
}

/// Whether a container of this pod spec mounts the volume.
pub fn mounts(pod_spec: &Value, volume: &str) -> bool {
    containers(pod_spec).flat_map(|container| items(&container["volumeMounts"])).any(|mount| mount["name"] == volume)
}

/// How many pods a Job runs at once.
pub fn pods_at_once(parallelism: Option<i32>, completions: Option<i32>) -> i32 {
    parallelism.unwrap_or(1).min(completions.unwrap_or(i32::MAX))
}

/// Whether a resource is a device such as a GPU, which a node hands out whole.
pub fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

/// What a scheduler sets aside for a pod, by resource.
pub fn requests(pod_spec: &Value) -> BTreeMap<String, Quantity> {
    let mut running = BTreeMap::new();
    let mut peak = BTreeMap::new();
    for container in items(&pod_spec["initContainers"]) {
        let mut beside_sidecars = running.clone();
        add(&mut beside_sidecars, requests_of(container));
        raise(&mut peak, &beside_sidecars);
        if container["restartPolicy"] == "Always" {
            running = beside_sidecars;
        }
    }
    for container in items(&pod_spec["containers"]) {
        add(&mut running, requests_of(container));
    }
    raise(&mut peak, &running);
    peak.extend(amounts(&pod_spec["resources"]["requests"]));
    add(&mut peak, amounts(&pod_spec["overhead"]));
    peak
}

/// Adds amounts to a total, resource by resource.
pub fn add(total: &mut BTreeMap<String, Quantity>, more: impl IntoIterator<Item = (String, Quantity)>) {
    for (resource, amount) in more {
        total.entry(resource).and_modify(|sum| *sum = sum.plus(amount)).or_insert(amount);
    }
}

fn raise(peak: &mut BTreeMap<String, Quantity>, amounts: &BTreeMap<String, Quantity>) {
    for (resource, amount) in amounts {
        if peak.get(resource).is_none_or(|highest| highest.nanos() < amount.nanos()) {
            peak.insert(resource.clone(), *amount);
        }
    }
}

/// A limit stands in for a request that is not given.
pub fn requests_of(container: &Value) -> BTreeMap<String, Quantity> {
    let resources = &container["resources"];
    amounts(&resources["limits"]).chain(amounts(&resources["requests"])).collect()
}

fn amounts(list: &Value) -> impl Iterator<Item = (String, Quantity)> {
    crate::json::fields(list).filter_map(|(resource, amount)| Some((resource.clone(), Quantity::from_json(amount)?)))
}

/// Whether a label selector, as the API server has stored it, selects an object with these labels.
pub fn is_selected(selector: &Value, labels: &Value) -> bool {
    let holds = |requirement: &Value| {
        let value = &labels[crate::json::text(&requirement["key"])];
        let is_listed = items(&requirement["values"]).contains(value);
        match crate::json::text(&requirement["operator"]) {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => !value.is_null(),
            _ => value.is_null(),
        }
    };
    selector.is_object()
        && crate::json::fields(&selector["matchLabels"]).all(|(key, value)| labels[key] == *value)
        && items(&selector["matchExpressions"]).iter().all(holds)
}
