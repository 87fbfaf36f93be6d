//! The API server's protobuf envelope. For a Job, the server spends a fraction of what JSON costs it.
//!
//! Each message declares only the fields that are read. Text is declared as bytes, because the server does not
//! check that what a protobuf client stored is UTF-8.

use std::borrow::Cow;

use bytes::Bytes;
use http::HeaderMap;
use prost::{DecodeError, Message};
use serde_json::json;

pub(crate) const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";
const MAGIC: &[u8] = b"k8s\0";

pub(crate) fn is_declared_by(headers: &HeaderMap) -> bool {
    headers.get(http::header::CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(MEDIA_TYPE.as_bytes()))
}

pub(crate) fn text(bytes: &Bytes) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// What every object is wrapped in, but for the items of a list.
#[derive(Message)]
pub(crate) struct Envelope {
    #[prost(message, required, tag = "1")]
    type_: Type,
    #[prost(bytes = "bytes", tag = "2")]
    pub(crate) object: Bytes,
}

#[derive(Message)]
struct Type {
    #[prost(string, tag = "2")]
    kind: String,
}

#[derive(Message)]
struct Status {
    #[prost(bytes = "bytes", tag = "3")]
    message: Bytes,
    #[prost(bytes = "bytes", tag = "4")]
    reason: Bytes,
    #[prost(message, required, tag = "5")]
    details: Details,
}

#[derive(Message)]
struct Details {
    #[prost(bytes = "bytes", tag = "1")]
    name: Bytes,
    #[prost(bytes = "bytes", tag = "3")]
    kind: Bytes,
}

#[derive(Message)]
struct AnyObject {
    #[prost(message, required, tag = "1")]
    metadata: Versioned,
}

#[derive(Message)]
struct Versioned {
    #[prost(string, tag = "6")]
    resource_version: String,
}

impl Envelope {
    pub(crate) fn open(bytes: &Bytes) -> Result<Self, DecodeError> {
        Self::decode(bytes.slice_ref(bytes.strip_prefix(MAGIC).unwrap_or(bytes)))
    }

    /// As JSON, what a `Status` says or else the object's version.
    pub(crate) fn summary(self) -> Result<String, DecodeError> {
        if self.type_.kind != "Status" {
            let version = AnyObject::decode(self.object)?.metadata.resource_version;
            return Ok(json!({"metadata": {"resourceVersion": version}}).to_string());
        }
        let Status { message, reason, details } = Status::decode(self.object)?;
        let details = json!({"name": text(&details.name), "kind": text(&details.kind)});
        Ok(json!({"message": text(&message), "reason": text(&reason), "details": details}).to_string())
    }
}
