//! What the API server does with the CRD's schema, for use without a cluster.

use std::collections::{HashSet, VecDeque};

use jobset_syntax::json::{items, text};
use jobset_syntax::quantity::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use crate::{Verdict, schema};
use jobset_syntax::names as syntax;

const METADATA_FIELDS: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Drops nulls, then fills in the schema's defaults.
pub(crate) fn apply_schema_defaults(object: &mut Value, schema: &Value) {
    schema::walk_mut(object, schema, &mut |value, schema| {
        let Value::Object(fields) = value else { return };
        fields.retain(|_, child| !child.is_null());
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            if let Some(default) = property.get("default") {
                fields.entry(key).or_insert_with(|| default.clone());
            }
        }
    });
}

/// The API server reads a label or an annotation with no value as an empty one, where it drops other nulls.
pub(crate) fn fill_empty_marks(manifest: &mut Value) {
    for marks in ["/metadata/labels", "/metadata/annotations"] {
        let values = manifest.pointer_mut(marks).and_then(Value::as_object_mut).into_iter().flatten();
        for (_, value) in values.filter(|(_, value)| value.is_null()) {
            *value = "".into();
        }
    }
}

/// Checks a whole manifest. Its `status` is passed over, as it is on creation.
pub(crate) fn check(manifest: &Value, verdict: &mut Verdict) {
    for (key, value) in manifest.as_object().into_iter().flatten() {
        match key.as_str() {
            "status" | "metadata" => {}
            _ => check_field(key, value, schema::root(), "", verdict),
        }
    }
    check_metadata(&manifest["metadata"], verdict);
}

fn check_metadata(metadata: &Value, verdict: &mut Verdict) {
    for key in metadata.as_object().into_iter().flat_map(serde_json::Map::keys) {
        if !METADATA_FIELDS.contains(&key.as_str()) {
            verdict.refuse(format!("metadata.{key}"), unknown(similar(key, METADATA_FIELDS.into_iter())));
        }
    }
    match serde_path_to_error::deserialize::<_, Option<ObjectMeta>>(metadata).map(Option::unwrap_or_default) {
        Err(error) => verdict.refuse(format!("metadata.{}", error.path()), "has the wrong type; text needs quotes"),
        Ok(ObjectMeta { name: None, generate_name: None, .. }) => verdict.refuse("metadata.name", "is required"),
        Ok(ObjectMeta { name: Some(name), .. }) if !syntax::is_subdomain(&name) => {
            verdict.refuse("metadata.name", format!("{name:?} {}", syntax::SUBDOMAIN));
        }
        Ok(_) => {}
    }
    for (field, problem) in syntax::metadata_problems(metadata) {
        verdict.refuse(format!("metadata.{field}"), problem);
    }
}

fn check_field(key: &str, value: &Value, parent: &Value, parent_path: &str, verdict: &mut Verdict) {
    let schema = schema::field(parent, key);
    let path = schema::path_to(parent_path, parent, key);
    if !schema.is_null() {
        return check_value(value, schema, &path, verdict);
    }
    let siblings = parent["properties"].as_object().into_iter().flat_map(serde_json::Map::keys).map(String::as_str);
    let elsewhere = || home_of(key, parent, parent_path).or_else(|| home_of(key, schema::root(), ""));
    let same_but_for_case = siblings.clone().find(|sibling| sibling.eq_ignore_ascii_case(key));
    let hint = (same_but_for_case.map(|sibling| format!("did you mean {sibling}?")))
        .or_else(|| elsewhere().map(|home| format!("it belongs under {home}")))
        .or_else(|| similar(key, siblings));
    verdict.refuse(path, unknown(hint));
}

/// It does not repeat the value, which may be a password in a pod's environment.
fn needs_quotes(value: &Value) -> String {
    let kind = if value.is_boolean() { "true or false" } else { "a number" };
    format!("must be a string, but reads as {kind}; put it in quotes")
}

fn unknown(hint: Option<String>) -> String {
    hint.map_or_else(|| "unknown field".to_owned(), |hint| format!("unknown field; {hint}"))
}

fn similar<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    let key = &key[..key.floor_char_boundary(64)];
    let (distance, nearest) = known.map(|each| (strsim::damerau_levenshtein(key, each), each)).min()?;
    (distance <= (key.len() / 3).max(1)).then(|| format!("did you mean {nearest}?"))
}

/// The shallowest place at or below `start` that has a field called `key`.
fn home_of(key: &str, start: &Value, path: &str) -> Option<String> {
    let mut queue = VecDeque::from([(start, path.to_owned())]);
    while let Some((schema, path)) = queue.pop_front() {
        for (name, child) in schema["properties"].as_object().into_iter().flatten() {
            let below = schema::path_to(&path, schema, name);
            match child.get("items") {
                _ if name == key => return Some(if path.is_empty() { "the top level".to_owned() } else { path }),
                _ if below == "status" => {}
                Some(item) => queue.push_back((item, below + "[]")),
                None => queue.push_back((child, below)),
            }
        }
    }
    None
}

fn check_value(value: &Value, schema: &Value, path: &str, verdict: &mut Verdict) {
    match (text(&schema["type"]), value) {
        ("object", Value::Object(fields)) => {
            for (key, child) in fields {
                check_field(key, child, schema, path, verdict);
            }
            for missing in items(&schema["required"]).iter().map(text).filter(|key| !fields.contains_key(*key)) {
                verdict.refuse(format!("{path}.{missing}"), "is required");
            }
        }
        ("array", Value::Array(list)) => check_list(list, schema, path, verdict),
        ("string", Value::String(_)) => {
            if let Some(allowed) = schema["enum"].as_array().filter(|allowed| !allowed.contains(value)) {
                let allowed: Vec<&str> = allowed.iter().map(text).collect();
                verdict.refuse(path, format!("{value} is not one of {}", allowed.join(", ")));
            }
        }
        ("integer", Value::Number(number)) if number.is_i64() => {
            let (low, high) =
                if schema["format"] == "int32" { (i32::MIN.into(), i32::MAX.into()) } else { (i64::MIN, i64::MAX) };
            let low = schema["minimum"].as_i64().unwrap_or(low);
            if !number.as_i64().is_some_and(|number| (low..=high).contains(&number)) {
                verdict.refuse(path, format!("{number} is not between {low} and {high}"));
            }
        }
        ("", _) if schema::is_quantity(schema) => {
            if Quantity::from_json(value).is_none() {
                verdict.refuse(path, format!("{value} is not a quantity, such as 500m or 2Gi"));
            }
        }
        ("boolean", Value::Bool(_)) | ("", Value::String(_)) => {}
        ("", Value::Number(number)) if number.is_i64() => {}
        ("string", Value::Bool(_) | Value::Number(_)) => verdict.refuse(path, needs_quotes(value)),
        ("", _) => verdict.refuse(path, "must be an integer or a string"),
        ("array", _) => verdict.refuse(path, "must be a list"),
        (wanted, _) => verdict.refuse(path, format!("must be of type {wanted}")),
    }
}

fn check_list(list: &[Value], schema: &Value, path: &str, verdict: &mut Verdict) {
    if let Some(limit) = schema["maxItems"].as_u64().filter(|limit| list.len() as u64 > *limit) {
        verdict.refuse(path, format!("has {} items, and may have at most {limit}", list.len()));
    }
    let keys = items(&schema["x-kubernetes-list-map-keys"]);
    let must_be_unique = schema.get("x-kubernetes-list-type").is_some();
    let mut seen = HashSet::new();
    for (index, item) in list.iter().enumerate() {
        let path = format!("{path}[{index}]");
        check_value(item, &schema["items"], &path, verdict);
        if must_be_unique {
            let identity: Vec<String> = keys.iter().map(|key| format!("{} {}", text(key), item[text(key)])).collect();
            let identity = if keys.is_empty() { item.to_string() } else { identity.join(" and ") };
            let repeated = seen.replace(identity);
            if let Some(repeated) = repeated {
                verdict.refuse(path, format!("repeats {repeated}"));
            }
        }
    }
}
