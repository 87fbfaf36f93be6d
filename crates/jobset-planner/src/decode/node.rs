//! A node, reduced to whether it is unhealthy or unreachable.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use jobset_api::nodes::{HealthRules, NodeMark};
use jobset_syntax::pod::UNREACHABLE_TAINT;
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::jiff::Timestamp;
use prost::Message;
use serde::Deserialize;

use crate::decode::messages::{Entry, Time, text};
use crate::decode::metadata::{DecodeError, Encoded, Seen};
use crate::model::key::Key;
use crate::model::nodes::{NodeHealth, Unhealthy, Unreachable};
use crate::model::observed::Observed;

#[derive(Message)]
struct Wire {
    #[prost(message, required, tag = "1")]
    metadata: Metadata,
    #[prost(message, required, tag = "2")]
    spec: Spec,
    #[prost(message, required, tag = "3")]
    status: Status,
}

#[derive(Message)]
struct Metadata {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "6")]
    resource_version: String,
    #[prost(message, repeated, tag = "11")]
    labels: Vec<Entry>,
    #[prost(message, repeated, tag = "17")]
    managed_fields: Vec<ManagedFields>,
}

#[derive(Message)]
struct ManagedFields {
    #[prost(message, required, tag = "4")]
    time: Time,
    /// It holds the fields' names as JSON.
    #[prost(bytes = "bytes", tag = "7")]
    fields: Bytes,
}

#[derive(Deserialize, Message)]
#[serde(default)]
struct Spec {
    #[prost(message, repeated, tag = "5")]
    taints: Vec<Taint>,
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
struct Taint {
    #[prost(bytes = "bytes", tag = "1")]
    key: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    value: Bytes,
    #[prost(bytes = "bytes", tag = "3")]
    effect: Bytes,
    #[prost(message, required, tag = "4")]
    time_added: Time,
}

#[derive(Deserialize, Message)]
#[serde(default)]
struct Status {
    #[prost(message, repeated, tag = "4")]
    conditions: Vec<Condition>,
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    #[prost(bytes = "bytes", tag = "1")]
    #[serde(rename = "type")]
    type_: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    status: Bytes,
    #[prost(message, required, tag = "4")]
    last_transition_time: Time,
}

/// The key has the node's name, and no namespace.
pub fn decode(encoded: Encoded, rules: &HealthRules) -> Result<Seen<NodeHealth>, DecodeError> {
    let node = match encoded {
        Encoded::Json(bytes) => Wire::of(&serde_json::from_slice(&bytes)?),
        Encoded::Protobuf(bytes) => Wire::decode(bytes)?,
    };
    let version = node.metadata.resource_version.parse().unwrap_or(0);
    Ok(Seen { key: Key::new("", &node.metadata.name), version, object: node.health(rules) })
}

impl NodeHealth {
    /// What `rules` and its `Ready` condition say of a node.
    pub fn of(node: &Node, rules: &HealthRules) -> Self {
        Wire::of(node).health(rules)
    }
}

impl Observed {
    /// Adds a node. Only its name is kept, unless it is unreachable or `rules` find it unhealthy.
    pub fn add_node(&mut self, node: &Node, rules: &HealthRules) {
        let name = node.metadata.name.as_deref().unwrap_or_default();
        Arc::make_mut(&mut self.nodes).set(name, NodeHealth::of(node, rules));
    }
}

impl Wire {
    fn of(Node { metadata, spec, status }: &Node) -> Self {
        let labels = metadata.labels.iter().flatten();
        let managed_fields = metadata.managed_fields.iter().flatten().map(|each| ManagedFields {
            time: Time { seconds: each.time.as_ref().map(|time| time.0.as_second()) },
            fields: serde_json::json!(each.fields_v1).to_string().into(),
        });
        Self {
            metadata: Metadata {
                name: metadata.name.clone().unwrap_or_default(),
                resource_version: metadata.resource_version.clone().unwrap_or_default(),
                labels: labels
                    .map(|(key, value)| Entry { key: key.clone().into(), value: value.clone().into() })
                    .collect(),
                managed_fields: managed_fields.collect(),
            },
            spec: Spec::deserialize(serde_json::json!(spec)).unwrap_or_default(),
            status: Status::deserialize(serde_json::json!(status)).unwrap_or_default(),
        }
    }

    fn health(&self, rules: &HealthRules) -> NodeHealth {
        NodeHealth { unhealthy: self.unhealthy(rules), unreachable: self.unreachable() }
    }

    fn unreachable(&self) -> Option<Unreachable> {
        let silent = self.status.conditions.iter().find(|each| each.type_ == "Ready" && each.status == "Unknown")?;
        Some(Unreachable {
            since: silent.last_transition_time.get().map_or(Timestamp::UNIX_EPOCH, |time| time.0),
            is_evicting: self
                .spec
                .taints
                .iter()
                .any(|each| each.key == UNREACHABLE_TAINT && each.effect == "NoExecute"),
        })
    }

    /// Of several marks, a notice comes first.
    fn unhealthy(&self, rules: &HealthRules) -> Option<Unhealthy> {
        let conditions = self.status.conditions.iter();
        let conditions = conditions.map(|it| (NodeMark::Condition, &it.type_, &it.status, it.last_transition_time));
        let labels = self.metadata.labels.iter().map(|it| (NodeMark::Label, &it.key, &it.value, Time::default()));
        let taints = self.spec.taints.iter().map(|it| (NodeMark::Taint, &it.key, &it.value, it.time_added));
        let marks = conditions.chain(labels).chain(taints).filter_map(|(mark, key, value, time)| {
            let (key, value) = (text(key), text(value));
            Some(Unhealthy {
                signal: rules.signal(mark, &key, &value)?,
                since: time.get().map(|time| time.0).or_else(|| self.last_write_of(mark, key.clone())),
                is_a_notice: HealthRules::is_a_notice(mark, &key, &value),
                is_doubted: false,
            })
        });
        marks.min_by_key(|mark| !mark.is_a_notice)
    }

    /// Labels and most taints have no time, but the API server notes when their writer last wrote.
    fn last_write_of(&self, mark: NodeMark, key: Cow<'_, str>) -> Option<Timestamp> {
        let field = match mark {
            NodeMark::Label => key,
            NodeMark::Taint => "taints".into(),
            _ => return None,
        };
        let field = format!("\"f:{field}\"");
        let writers = self.metadata.managed_fields.iter().filter(|each| text(&each.fields).contains(&field));
        writers.filter_map(|each| Some(each.time.get()?.0)).min()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mark_is_as_old_as_the_node_says() {
        let then = "2026-01-01T00:00:00Z";
        let (label, notice) = ("autopilot.ibm.com/gpuhealth", "node.coreweave.cloud/evict");
        let writers = json!([{"time": then, "fieldsV1": {"f:metadata": {"f:labels": {format!("f:{label}"): {}}}}}]);
        let table = [
            (json!({"spec": {"taints": [{"key": notice, "effect": "NoExecute", "timeAdded": then}]}}), true),
            (json!({"metadata": {"labels": {label: "EVICT"}, "managedFields": writers}}), false),
            (
                json!({"status": {"conditions": [{"type": "KernelReady", "status": "False", "lastTransitionTime": then}]}}),
                false,
            ),
        ];
        for (node, is_a_notice) in table {
            let mark = NodeHealth::of(&Node::deserialize(&node).unwrap(), &HealthRules::default()).unhealthy.unwrap();
            assert_eq!((mark.since, mark.is_a_notice), (then.parse().ok(), is_a_notice), "{node}");
        }
    }
}
