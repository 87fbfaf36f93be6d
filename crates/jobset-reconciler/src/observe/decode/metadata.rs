//! The metadata that every kind has.

use std::borrow::Cow;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::model::key::Key;
use crate::model::update::Seen;
use crate::transport::reply::Reply;

pub(crate) trait Decode: Sized {
    fn decode(json: &str) -> serde_json::Result<Seen<Self>>;

    /// The object of a success.
    fn from_reply(reply: &Reply) -> Option<Seen<Self>> {
        Self::decode(reply.json()?).ok()
    }
}

/// Metadata, with only the labels and annotations that `L` and `A` pick out.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata<'a, L: Default = IgnoredAny, A: Default = IgnoredAny> {
    #[serde(borrow)]
    pub(crate) name: Cow<'a, str>,
    #[serde(borrow)]
    pub(crate) namespace: Cow<'a, str>,
    #[serde(borrow)]
    pub(crate) uid: Cow<'a, str>,
    #[serde(borrow)]
    resource_version: Cow<'a, str>,
    pub(crate) generation: Option<i64>,
    pub(crate) creation_timestamp: Option<Time>,
    pub(crate) deletion_timestamp: Option<Time>,
    pub(crate) deletion_grace_period_seconds: Option<i64>,
    #[serde(borrow)]
    owner_references: Vec<Owner<'a>>,
    pub(crate) labels: L,
    pub(crate) annotations: A,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Owner<'a> {
    #[serde(borrow)]
    pub(crate) kind: Cow<'a, str>,
    #[serde(borrow)]
    pub(crate) name: Cow<'a, str>,
    #[serde(borrow)]
    pub(crate) uid: Cow<'a, str>,
    controller: bool,
}

impl<L: Default, A: Default> Metadata<'_, L, A> {
    /// The versions of one resource are ordered numbers, for built-in and custom resources alike.
    pub(crate) fn version(&self) -> u64 {
        self.resource_version.parse().unwrap_or(0)
    }

    pub(crate) fn controller(&self) -> Option<&Owner<'_>> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    pub(crate) fn controller_of_kind(&self, kind: &str) -> Option<&Owner<'_>> {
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

/// The version of the object in a reply; 0 if it has none.
pub(crate) fn version_in(reply: &Reply) -> u64 {
    <()>::from_reply(reply).map_or(0, |seen| seen.version)
}
