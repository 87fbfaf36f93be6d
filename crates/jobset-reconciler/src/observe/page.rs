//! One page of a list, in JSON or protobuf.

use bytes::Bytes;
use prost::Message;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::transport::protobuf::Envelope;
use jobset_planner::decode::metadata::{DecodeError, Encoded};

pub(super) struct Page {
    pub(super) version: u64,
    /// What to ask for the next page with, if there is one.
    pub(super) token: Option<String>,
    pub(super) items: Vec<Encoded>,
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
struct ListMeta {
    #[prost(string, tag = "2")]
    resource_version: String,
    #[prost(string, optional, tag = "3")]
    r#continue: Option<String>,
}

impl Page {
    pub(super) fn of_json(body: &Bytes) -> Result<Self, DecodeError> {
        #[derive(Deserialize)]
        struct List<'a> {
            metadata: ListMeta,
            #[serde(borrow)]
            items: Option<Vec<&'a RawValue>>,
        }
        let List { metadata, items } = serde_json::from_slice(body)?;
        let items = items.into_iter().flatten().map(|item| Encoded::Json(body.slice_ref(item.get().as_bytes())));
        Self::new(metadata, items.collect())
    }

    pub(super) fn of_protobuf(body: &Bytes) -> Result<Self, DecodeError> {
        #[derive(Message)]
        struct List {
            #[prost(message, required, tag = "1")]
            metadata: ListMeta,
            #[prost(bytes = "bytes", repeated, tag = "2")]
            items: Vec<Bytes>,
        }
        let List { metadata, items } = List::decode(Envelope::open(body)?.object)?;
        Self::new(metadata, items.into_iter().map(Encoded::Protobuf).collect())
    }

    fn new(metadata: ListMeta, items: Vec<Encoded>) -> Result<Self, DecodeError> {
        let token = metadata.r#continue.filter(|token| !token.is_empty());
        Ok(Self { version: metadata.resource_version.parse()?, token, items })
    }
}
