//! Each Job's record, in an annotation, of the rest of the template that it was made from.
//!
//! The record is a stored format: a digest of all that [`scheduling_hash`](crate::child::scheduling_fields) leaves out
//! but the pod counts, a slash, and then `parallelism` and `completions`.

use jobset_syntax::json::object_at;
use jobset_syntax::pod::CONTAINER_LISTS;
use serde_json::Value;

use crate::child::scheduling_fields::{LISTS, MAPS};
use crate::model::key::digest;

pub(super) const ANNOTATION: &str = "jobset-rs/template-digest";

pub(crate) fn record(template: &Value) -> String {
    let mut rest = template.clone();
    let job = object_at(&mut rest, &["spec"]);
    let [parallelism, completions] = ["parallelism", "completions"].map(|count| job.remove(count).unwrap_or_default());
    for (part, field) in MAPS.into_iter().chain(LISTS.map(|list| ("spec", list))) {
        object_at(&mut rest, &["spec", "template", part]).remove(field);
    }
    for list in CONTAINER_LISTS {
        let containers =
            object_at(&mut rest, &["spec", "template", "spec"]).get_mut(list).and_then(Value::as_array_mut);
        for container in containers.into_iter().flatten() {
            object_at(container, &["resources"]).retain(|field, _| field != "requests" && field != "limits");
        }
    }
    drop_empty(&mut rest);
    format!("{}/{parallelism},{completions}", digest(&rest.to_string(), 12))
}

/// A Go client adds and drops these as it writes a JobSet back, and that is no edit.
fn drop_empty(value: &mut Value) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(drop_empty),
        Value::Object(fields) => {
            fields.values_mut().for_each(drop_empty);
            fields.retain(|_, child| !is_empty(child));
        }
        _ => {}
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(list) => list.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
