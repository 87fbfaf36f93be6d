//! The CustomResourceDefinition, derived from the types.

mod markers;
mod newer;

use k8s_openapi::Resource;
use schemars::SchemaGenerator;
use serde_json::{Map, Value, json};

use crate::{JobSet, JobSetSpec, JobSetStatus};
use jobset_syntax::json::{items, text};

/// The JobSet CustomResourceDefinition, as JSON.
///
/// Its pod schema is that of the `k8s-openapi` version in your build, with the fields that 1.37 added.
pub fn crd() -> Value {
    let columns = [
        ("TerminalState", "string", ".status.terminalState"),
        ("Restarts", "string", ".status.restarts"),
        ("Completed", "string", ".status.conditions[?(@.type==\"Completed\")].status"),
        ("Suspended", "string", ".spec.suspend"),
        ("Age", "date", ".metadata.creationTimestamp"),
        ("Phase", "string", ".status.phase"),
        ("Ready", "integer", ".status.readyJobs"),
        ("Succeeded", "integer", ".status.succeededJobs"),
        ("Total", "integer", ".status.totalJobs"),
    ];
    let mut columns =
        columns.map(|(name, type_, path)| json!({"name": name, "type": type_, "jsonPath": path})).to_vec();
    columns.push(json!({"name": "Step", "type": "integer", "jsonPath": ".status.progress.step", "priority": 1}));
    columns.push(json!({"name": "Message", "type": "string", "jsonPath": ".status.message", "priority": 1}));
    columns.push(json!({"name": "StartTime", "type": "date", "jsonPath": ".status.startTime", "priority": 1}));
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{}", JobSet::URL_PATH_SEGMENT, JobSet::GROUP)},
        "spec": {
            "group": JobSet::GROUP,
            "names": {"kind": JobSet::KIND, "listKind": "JobSetList", "plural": JobSet::URL_PATH_SEGMENT, "singular": "jobset"},
            "scope": "Namespaced",
            "versions": [{
                "name": JobSet::VERSION,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns,
                "selectableFields": [{"jsonPath": ".status.phase"}],
            }],
        },
    });
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema();
    crd
}

/// The structural schema of a JobSet.
fn schema() -> Value {
    let mut generator = SchemaGenerator::default();
    let root = json!({
        "description": "A group of Jobs that run as one workload.",
        "type": "object",
        "properties": {
            "apiVersion": {"type": "string", "description": "jobset.x-k8s.io/v1alpha2"},
            "kind": {"type": "string", "description": "JobSet"},
            "metadata": {"type": "object"},
            "spec": generator.subschema_for::<JobSetSpec>(),
            "status": generator.subschema_for::<JobSetStatus>(),
        },
    });
    let mut definitions = generator.take_definitions(false);
    for (name, definition) in &mut definitions {
        if name.starts_with("io.k8s.") {
            // With them, the CRD is too big for the annotation that `kubectl apply` keeps.
            drop_descriptions(definition);
            let short_name = name.rsplit('.').next().unwrap_or_default();
            newer::add_fields(short_name, definition);
            markers::restore(short_name, definition);
        }
    }
    structural(&root, &definitions)
}

fn children(schema: &mut Value) -> impl Iterator<Item = &mut Value> {
    schema.as_object_mut().into_iter().flatten().flat_map(|(key, value)| match (key.as_str(), value) {
        ("properties", Value::Object(properties)) => properties.values_mut().collect(),
        ("items" | "additionalProperties", child) => vec![child],
        _ => Vec::new(),
    })
}

fn drop_descriptions(schema: &mut Value) {
    if let Some(fields) = schema.as_object_mut() {
        fields.remove("description");
    }
    children(schema).for_each(drop_descriptions);
}

/// `schema` with references inlined, and without the nulls and unions that a CRD cannot have.
fn structural(schema: &Value, definitions: &Map<String, Value>) -> Value {
    let mut own = schema.clone();
    for child in children(&mut own) {
        *child = structural(child, definitions);
    }
    let Value::Object(mut own) = own else { return own };
    if let Some(Value::Array(types)) = own.get("type") {
        own.insert("type".to_owned(), types.first().cloned().unwrap_or_default());
    }
    if let Some(variants) = own.remove("oneOf") {
        own.insert("type".to_owned(), "string".into());
        own.insert("enum".to_owned(), items(&variants).iter().map(|variant| variant["const"].clone()).collect());
    }
    if let Some(Value::String(description)) = own.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    // The API server drops an empty list too, after which an apply of the same file would conflict.
    own.retain(|_, value| !value.is_null() && *value != json!([]));

    let reference = own.remove("$ref").or_else(|| Some(own.remove("anyOf")?[0]["$ref"].clone())).unwrap_or_default();
    let target = text(&reference).strip_prefix("#/$defs/").and_then(|name| definitions.get(name));
    if let Some(Value::Object(inlined)) = target.map(|target| structural(target, definitions)) {
        for (key, value) in inlined {
            own.entry(key).or_insert(value);
        }
    }
    if own.contains_key("x-kubernetes-int-or-string") {
        own.insert("anyOf".to_owned(), json!([{"type": "integer"}, {"type": "string"}]));
    }
    own.into()
}
