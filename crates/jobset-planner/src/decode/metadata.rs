//! The metadata that every kind has.

use std::borrow::Cow;

use bytes::Bytes;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde::de::value::{BorrowedStrDeserializer, Error, MapDeserializer};

use crate::decode::messages::{self, Entry, ObjectMeta, text};
use crate::model::key::Key;

pub type DecodeError = Box<dyn std::error::Error + Send + Sync>;

/// One version of an object. The key is that of the JobSet which it concerns, or a companion's own.
#[derive(Clone, Debug)]
pub struct Seen<T> {
    pub key: Key,
    pub version: u64,
    pub object: T,
}

/// One object of a list or a watch.
#[derive(Debug)]
pub enum Encoded {
    Json(Bytes),
    Protobuf(Bytes),
}

impl Encoded {
    /// An error quotes nothing of the object, which may hold a pod's environment.
    pub fn decode<T: Decode>(self) -> Result<Seen<T>, DecodeError> {
        match self {
            Self::Json(bytes) => {
                let decoded = T::decode(std::str::from_utf8(&bytes)?);
                decoded.map_err(|error| format!("unexpected JSON at column {}", error.column()).into())
            }
            Self::Protobuf(bytes) => T::decode_protobuf(bytes),
        }
    }
}

pub trait Decode: Sized {
    fn decode(json: &str) -> serde_json::Result<Seen<Self>>;

    fn decode_protobuf(_: Bytes) -> Result<Seen<Self>, DecodeError> {
        Err("this kind is read only as JSON".into())
    }
}

/// Metadata, with only the labels and annotations that `L` and `A` pick out.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata<'a, L: Default = IgnoredAny, A: Default = IgnoredAny> {
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    #[serde(borrow)]
    pub namespace: Cow<'a, str>,
    #[serde(borrow)]
    pub uid: Cow<'a, str>,
    #[serde(borrow)]
    resource_version: Cow<'a, str>,
    pub generation: Option<i64>,
    pub creation_timestamp: Option<Time>,
    pub deletion_timestamp: Option<Time>,
    pub deletion_grace_period_seconds: Option<i64>,
    #[serde(borrow)]
    owner_references: Vec<Owner<'a>>,
    pub labels: L,
    pub annotations: A,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Owner<'a> {
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    #[serde(borrow)]
    pub uid: Cow<'a, str>,
    controller: bool,
}

impl<'a, Marks: Default + Deserialize<'a>> Metadata<'a, Marks, Marks> {
    /// It has no generation.
    pub(super) fn of_message(message: &'a ObjectMeta) -> Result<Self, Error> {
        let owners = message.owner_references.iter().map(|owner| Owner {
            kind: text(&owner.kind),
            name: text(&owner.name),
            uid: text(&owner.uid),
            controller: owner.controller,
        });
        Ok(Self {
            name: Cow::from(&message.name),
            namespace: Cow::from(&message.namespace),
            uid: Cow::from(&message.uid),
            resource_version: Cow::from(&message.resource_version),
            creation_timestamp: message.creation_timestamp.and_then(messages::Time::get),
            deletion_timestamp: message.deletion_timestamp.and_then(messages::Time::get),
            deletion_grace_period_seconds: message.deletion_grace_period_seconds,
            owner_references: owners.collect(),
            labels: pick(&message.labels)?,
            annotations: pick(&message.annotations)?,
            ..Self::default()
        })
    }
}

/// Picks out labels or annotations as from JSON. One that is not text is none of ours.
fn pick<'a, Marks: Deserialize<'a>>(entries: &'a [Entry]) -> Result<Marks, Error> {
    let as_text = |bytes: &'a Bytes| std::str::from_utf8(bytes).ok().map(BorrowedStrDeserializer::new);
    let pairs = entries.iter().filter_map(|entry| as_text(&entry.key).zip(as_text(&entry.value)));
    Marks::deserialize(MapDeserializer::new(pairs))
}

impl<L: Default, A: Default> Metadata<'_, L, A> {
    /// The versions of one resource are ordered numbers, for built-in and custom resources alike.
    pub fn version(&self) -> u64 {
        self.resource_version.parse().unwrap_or(0)
    }

    pub fn controller(&self) -> Option<&Owner<'_>> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    pub fn controller_of_kind(&self, kind: &str) -> Option<&Owner<'_>> {
        self.controller().filter(|owner| owner.kind == kind)
    }
}

/// Any object, or a `Status`, as its metadata.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Partial<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
}

impl Decode for () {
    fn decode(json: &str) -> serde_json::Result<Seen<()>> {
        let Partial { metadata } = serde_json::from_str(json)?;
        Ok(Seen { key: Key::new(&metadata.namespace, &metadata.name), version: metadata.version(), object: () })
    }
}
