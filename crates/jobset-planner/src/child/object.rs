//! What every child has.

use jobset_api::{JobSet, keys};
use jobset_syntax::json::object_at;
use serde_json::{Value, json};

/// An object in the JobSet's namespace, with the labels, annotations and spec of `template`.
pub(super) fn from_template(jobset: &JobSet, api_version: &str, kind: &str, name: &str, mut template: Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    if let Some(namespace) = &jobset.metadata.namespace {
        object["metadata"]["namespace"] = namespace.as_str().into();
    }
    for marks in ["labels", "annotations"] {
        if let Some(taken) = object_at(&mut template, &["metadata"]).remove(marks) {
            object["metadata"][marks] = taken;
        }
    }
    object["spec"] = template["spec"].take();
    object
}

/// Makes the object go when the JobSet does.
pub(super) fn set_owner(object: &mut Value, jobset: &JobSet) {
    let Some(uid) = &jobset.metadata.uid else { return };
    object["metadata"]["ownerReferences"] = json!([{
        "apiVersion": <JobSet as k8s_openapi::Resource>::API_VERSION,
        "kind": "JobSet",
        "name": jobset.name(),
        "uid": uid,
        "controller": true,
        "blockOwnerDeletion": true,
    }]);
}

pub(super) fn set_name_label(object: &mut Value, jobset: &JobSet) {
    object_at(object, &["metadata", "labels"]).insert(keys::JOBSET_NAME.to_owned(), jobset.name().into());
}

/// A node affinity's requirement that rules out one node. A requirement on a field takes only one value.
pub(crate) fn not_on_node(name: &str) -> Value {
    json!({"key": "metadata.name", "operator": "NotIn", "values": [name]})
}
