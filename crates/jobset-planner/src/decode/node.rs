//! A node, reduced to whether it is unhealthy.

use bytes::Bytes;
use jobset_api::nodes::{HealthRules, NodeMark};
use k8s_openapi::api::core::v1::Node;
use prost::Message;

use crate::decode::messages::{ObjectMeta, Time, text};
use crate::decode::metadata::{DecodeError, Encoded, Seen};
use crate::model::key::Key;
use crate::model::nodes::Unhealthy;

#[derive(Message)]
struct Protobuf {
    #[prost(message, required, tag = "1")]
    metadata: ObjectMeta,
    #[prost(message, required, tag = "2")]
    spec: Spec,
    #[prost(message, required, tag = "3")]
    status: Status,
}

#[derive(Message)]
struct Spec {
    #[prost(message, repeated, tag = "5")]
    taints: Vec<Taint>,
}

#[derive(Message)]
struct Taint {
    #[prost(bytes = "bytes", tag = "1")]
    key: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    value: Bytes,
}

#[derive(Message)]
struct Status {
    #[prost(message, repeated, tag = "4")]
    conditions: Vec<Condition>,
}

#[derive(Message)]
struct Condition {
    #[prost(bytes = "bytes", tag = "1")]
    type_: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    status: Bytes,
    #[prost(message, required, tag = "4")]
    last_transition_time: Time,
}

/// The key has the node's name, and no namespace.
pub fn decode(encoded: Encoded, rules: &HealthRules) -> Result<Seen<Option<Unhealthy>>, DecodeError> {
    let (name, version, object) = match encoded {
        Encoded::Json(bytes) => {
            let node: Node = serde_json::from_slice(&bytes)?;
            let health = Unhealthy::of(&node, rules);
            (node.metadata.name.unwrap_or_default(), node.metadata.resource_version.unwrap_or_default(), health)
        }
        Encoded::Protobuf(bytes) => {
            let node = Protobuf::decode(bytes)?;
            let health = health_of_message(&node, rules);
            (node.metadata.name, node.metadata.resource_version, health)
        }
    };
    Ok(Seen { key: Key::new("", &name), version: version.parse().unwrap_or(0), object })
}

fn health_of_message(node: &Protobuf, rules: &HealthRules) -> Option<Unhealthy> {
    let signal = |mark, key: &Bytes, value: &Bytes| rules.signal(mark, &text(key), &text(value));
    let conditions = node.status.conditions.iter();
    let conditions = conditions
        .map(|each| (signal(NodeMark::Condition, &each.type_, &each.status), each.last_transition_time.get()));
    let labels = node.metadata.labels.iter().map(|each| (signal(NodeMark::Label, &each.key, &each.value), None));
    let taints = node.spec.taints.iter().map(|each| (signal(NodeMark::Taint, &each.key, &each.value), None));
    conditions.chain(labels).chain(taints).find_map(Unhealthy::by_signal)
}
