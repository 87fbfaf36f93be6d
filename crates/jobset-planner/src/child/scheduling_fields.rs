//! Each Job's record, in an annotation, of which scheduling fields came from the template.
//!
//! The record is a stored format: a JSON object with the keys of `labels`, `annotations` and
//! `nodeSelector`, the items of `tolerations` and `schedulingGates`, and digests under `values` and
//! `resources`. Empty lists are left out.

use jobset_syntax::json::items;
use jobset_syntax::pod::CONTAINER_LISTS;
use jobset_syntax::quantity::Quantity;
use serde_json::{Value, json};

use crate::model::key;

pub(crate) const ANNOTATION: &str = "jobset-rs/from-template";

pub(super) const MAPS: [(&str, &str); 3] =
    [("metadata", "labels"), ("metadata", "annotations"), ("spec", "nodeSelector")];
pub(super) const LISTS: [&str; 2] = ["tolerations", "schedulingGates"];

/// The annotation for a Job made from this pod template.
pub(crate) fn record(pod: &Value) -> String {
    let maps = MAPS.map(|(part, field)| pod[part][field].as_object().filter(|map| !map.is_empty()));
    let resources: Vec<Value> = containers(pod).map(|(_, container)| amounts(&container["resources"])).collect();
    let mut record = json!({"values": digest(&json!(maps)), "resources": digest(&resources.into())});
    for ((_, field), map) in MAPS.iter().zip(maps) {
        if let Some(map) = map {
            record[field] = map.keys().cloned().collect();
        }
    }
    for field in LISTS.into_iter().filter(|field| !items(&pod["spec"][field]).is_empty()) {
        record[field] = items(&pod["spec"][field]).iter().map(as_stored).collect();
    }
    record.to_string()
}

/// The API server drops a toleration's empty fields.
pub(super) fn as_stored(item: &Value) -> Value {
    let fields = item.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null() && *value != "");
    fields.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Each container, with its path under the pod spec.
pub(super) fn containers(pod: &Value) -> impl Iterator<Item = (String, &Value)> {
    let list = move |list: &'static str| {
        items(&pod["spec"][list])
            .iter()
            .enumerate()
            .map(move |(index, container)| (format!("{list}/{index}"), container))
    };
    CONTAINER_LISTS.into_iter().flat_map(list)
}

/// Requests and limits, however they are spelt.
pub(super) fn amounts(resources: &Value) -> Value {
    let amounts = |kind: &str| -> Value {
        let amount = |value| Quantity::from_json(value).map(|quantity| quantity.nanos().to_string());
        resources[kind].as_object().into_iter().flatten().map(|(name, value)| (name.clone(), amount(value))).collect()
    };
    json!([amounts("requests"), amounts("limits")])
}

fn digest(value: &Value) -> String {
    key::digest(&value.to_string(), 12)
}
