//! Jobs and metadata in protobuf, with the field numbers of Kubernetes' `generated.proto` files. Other fields are skipped.

use std::borrow::Cow;

use bytes::Bytes;
use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use k8s_openapi::jiff::Timestamp;
use prost::Message;
use serde::Deserialize;

#[derive(Message)]
pub(super) struct Job {
    #[prost(message, required, tag = "1")]
    pub(super) metadata: ObjectMeta,
    #[prost(message, required, tag = "2")]
    pub(super) spec: JobSpec,
    #[prost(message, required, tag = "3")]
    pub(super) status: JobStatus,
}

#[derive(Message)]
pub(super) struct ObjectMeta {
    #[prost(string, tag = "1")]
    pub(super) name: String,
    #[prost(string, tag = "3")]
    pub(super) namespace: String,
    #[prost(string, tag = "5")]
    pub(super) uid: String,
    #[prost(string, tag = "6")]
    pub(super) resource_version: String,
    #[prost(message, optional, tag = "8")]
    pub(super) creation_timestamp: Option<Time>,
    #[prost(message, optional, tag = "9")]
    pub(super) deletion_timestamp: Option<Time>,
    #[prost(int64, optional, tag = "10")]
    pub(super) deletion_grace_period_seconds: Option<i64>,
    #[prost(message, repeated, tag = "11")]
    pub(super) labels: Vec<Entry>,
    #[prost(message, repeated, tag = "12")]
    pub(super) annotations: Vec<Entry>,
    #[prost(message, repeated, tag = "13")]
    pub(super) owner_references: Vec<OwnerReference>,
}

/// Of a map.
#[derive(Message)]
pub(super) struct Entry {
    #[prost(bytes = "bytes", tag = "1")]
    pub(super) key: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    pub(super) value: Bytes,
}

#[derive(Message)]
pub(super) struct OwnerReference {
    #[prost(bytes = "bytes", tag = "1")]
    pub(super) kind: Bytes,
    #[prost(bytes = "bytes", tag = "3")]
    pub(super) name: Bytes,
    #[prost(bytes = "bytes", tag = "4")]
    pub(super) uid: Bytes,
    #[prost(bool, tag = "6")]
    pub(super) controller: bool,
}

/// It is the same in JSON.
#[derive(Clone, Copy, Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct JobSpec {
    #[prost(int32, optional, tag = "1")]
    pub(super) parallelism: Option<i32>,
    #[prost(int32, optional, tag = "2")]
    pub(super) completions: Option<i32>,
    #[prost(int32, optional, tag = "8")]
    pub(super) ttl_seconds_after_finished: Option<i32>,
    #[prost(bool, tag = "10")]
    pub(super) suspend: bool,
}

#[derive(Message)]
pub(super) struct JobStatus {
    #[prost(message, repeated, tag = "1")]
    pub(super) conditions: Vec<JobCondition>,
    #[prost(message, optional, tag = "2")]
    pub(super) start_time: Option<Time>,
    #[prost(int32, tag = "4")]
    pub(super) active: i32,
    #[prost(int32, tag = "5")]
    pub(super) succeeded: i32,
    #[prost(int32, tag = "6")]
    pub(super) failed: i32,
    #[prost(message, required, tag = "8")]
    pub(super) uncounted_terminated_pods: UncountedPods,
    #[prost(int32, tag = "9")]
    pub(super) ready: i32,
    #[prost(string, tag = "10")]
    pub(super) failed_indexes: String,
    #[prost(int32, tag = "11")]
    pub(super) terminating: i32,
}

#[derive(Message)]
pub(super) struct JobCondition {
    #[prost(bytes = "bytes", tag = "1")]
    pub(super) type_: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    pub(super) status: Bytes,
    #[prost(message, optional, tag = "4")]
    pub(super) last_transition_time: Option<Time>,
    #[prost(bytes = "bytes", tag = "5")]
    pub(super) reason: Bytes,
    #[prost(bytes = "bytes", tag = "6")]
    pub(super) message: Bytes,
}

#[derive(Message)]
pub(super) struct UncountedPods {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub(super) succeeded: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub(super) failed: Vec<Bytes>,
}

#[derive(Clone, Copy, Message)]
pub(super) struct Time {
    #[prost(int64, optional, tag = "1")]
    pub(super) seconds: Option<i64>,
}

impl Time {
    /// An empty message is what JSON gives as null.
    pub(super) fn get(self) -> Option<meta::Time> {
        Timestamp::from_second(self.seconds?).ok().map(meta::Time)
    }
}

/// The API server does not check that what a protobuf client stored is UTF-8.
pub(super) fn text(bytes: &Bytes) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time = Option::<meta::Time>::deserialize(deserializer)?;
        Ok(Self { seconds: time.map(|time| time.0.as_second()) })
    }
}
