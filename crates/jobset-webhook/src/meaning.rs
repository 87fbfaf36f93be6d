//! Comparing objects by what they mean.
//!
//! A Go client that reads and writes an object back drops zero values, adds empty objects and
//! respells quantities. None of that is a change.

use jobset_syntax::quantity::Quantity;
use serde_json::Value;

use crate::schema;

/// Fields where an empty value says something that absence does not.
const MEANINGFUL_WHEN_EMPTY: [&str; 11] = [
    "all",
    "basic",
    "gang",
    "job",
    "single",
    "downwardAPI",
    "emptyDir",
    "labelSelector",
    "namespaceSelector",
    "selector",
    "storageClassName",
];

/// Fields where false or 0 is the same as absence. Elsewhere, as in `backoffLimit`, it is not.
const ZERO_MEANS_UNSET: [&str; 22] = [
    "chapAuthDiscovery",
    "chapAuthSession",
    "divisor",
    "failureThreshold",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "jobIndex",
    "maxRestarts",
    "partition",
    "periodSeconds",
    "podIndex",
    "readOnly",
    "sslEnabled",
    "stdin",
    "stdinOnce",
    "successThreshold",
    "suspend",
    "timeoutSeconds",
    "tty",
];

/// A form of `value` that is equal for all its spellings. Null stands for nothing.
pub(crate) fn of(value: &Value, schema: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let of_entry = |key: &str, child: &Value| {
                let child_schema = schema::field(schema, key);
                match child {
                    Value::Null => None,
                    _ if schema::is_map(schema) => Some(of(child, child_schema)),
                    _ => of_field(key, child, child_schema),
                }
            };
            let kept: serde_json::Map<_, _> =
                fields.iter().filter_map(|(key, child)| Some((key.clone(), of_entry(key, child)?))).collect();
            if kept.is_empty() { Value::Null } else { kept.into() }
        }
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Array(items) => items.iter().map(|item| of(item, &schema["items"])).collect(),
        _ if schema::is_quantity(schema) => {
            Quantity::from_json(value).map_or_else(|| value.clone(), |quantity| quantity.nanos().to_string().into())
        }
        _ => value.clone(),
    }
}

/// The meaning of an object's field, or `None` if leaving it out would mean the same.
pub(crate) fn of_field(key: &str, value: &Value, schema: &Value) -> Option<Value> {
    let meaning = of(value, schema);
    if MEANINGFUL_WHEN_EMPTY.contains(&key) && !value.is_null() {
        return Some(if meaning.is_null() { "".into() } else { meaning });
    }
    let is_zero = meaning == false || meaning == 0 || meaning == "0";
    let is_unset = meaning.is_null() || meaning == "" || (is_zero && ZERO_MEANS_UNSET.contains(&key));
    if is_unset { None } else { Some(meaning) }
}

/// The paths at which two results of [`of`] differ.
pub(crate) fn differences(old: &Value, new: &Value, schema: &Value, path: &str) -> Vec<String> {
    let has_fields = |value: &Value| value.is_object() || value.is_null();
    match (old, new) {
        _ if old == new => Vec::new(),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => (old.iter().zip(new).enumerate())
            .flat_map(|(index, (old, new))| differences(old, new, &schema["items"], &format!("{path}[{index}]")))
            .collect(),
        _ if has_fields(old) && has_fields(new) => {
            let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(serde_json::Map::keys);
            (keys.collect::<std::collections::BTreeSet<_>>().into_iter())
                .flat_map(|key| {
                    differences(&old[key], &new[key], schema::field(schema, key), &schema::path_to(path, schema, key))
                })
                .collect()
        }
        _ => vec![path.to_owned()],
    }
}
