//! Finding one's way around the CRD's schema.

use std::sync::LazyLock;

use serde_json::Value;

static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| jobset_api::crd()["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take());

pub(crate) fn root() -> &'static Value {
    &SCHEMA
}

pub(crate) fn spec() -> &'static Value {
    field(root(), "spec")
}

pub(crate) fn replicated_job() -> &'static Value {
    &field(spec(), "replicatedJobs")["items"]
}

/// The schema of an object's field or a map's entry; null if it has none.
pub(crate) fn field<'a>(schema: &'a Value, key: &str) -> &'a Value {
    schema["properties"].get(key).unwrap_or(&schema["additionalProperties"])
}

/// Whether the keys are the user's, as labels are.
pub(crate) fn is_map(schema: &Value) -> bool {
    schema.get("additionalProperties").is_some()
}

pub(crate) fn is_quantity(schema: &Value) -> bool {
    schema.get("x-kubernetes-int-or-string").is_some() && schema.get("pattern").is_some()
}

/// The path of `key` under `parent`, as the API server would write it.
pub(crate) fn path_to(parent: &str, schema: &Value, key: &str) -> String {
    match parent {
        "" => key.to_owned(),
        _ if is_map(schema) => format!("{parent}[{key}]"),
        _ => format!("{parent}.{key}"),
    }
}

/// Calls `visit` on `value`, then on everything in it that the schema describes.
pub(crate) fn walk_mut(value: &mut Value, schema: &Value, visit: &mut impl FnMut(&mut Value, &Value)) {
    if schema.is_null() {
        return;
    }
    visit(value, schema);
    match value {
        Value::Object(fields) => {
            for (key, child) in fields {
                walk_mut(child, field(schema, key), visit);
            }
        }
        Value::Array(items) => {
            for item in items {
                walk_mut(item, &schema["items"], visit);
            }
        }
        _ => {}
    }
}
