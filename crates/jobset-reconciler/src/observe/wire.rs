//! Decoding only the fields that are kept.

use std::borrow::Cow;

use jobset_api::JobSet;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Key, Seen, StoredJobSet};

pub(crate) trait Decode: Sized {
    fn decode(json: &[u8]) -> serde_json::Result<Seen<Self>>;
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
    pub(crate) creation_timestamp: Option<k8s_openapi::apimachinery::pkg::apis::meta::v1::Time>,
    pub(crate) deletion_timestamp: Option<k8s_openapi::apimachinery::pkg::apis::meta::v1::Time>,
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
}

/// Any object, or a `Status`, as its metadata.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Partial<'a, L: Default = IgnoredAny> {
    #[serde(borrow)]
    pub(crate) metadata: Metadata<'a, L>,
}

impl Decode for () {
    fn decode(json: &[u8]) -> serde_json::Result<Seen<()>> {
        let Partial::<IgnoredAny> { metadata } = serde_json::from_slice(json)?;
        Ok(Seen { key: Key::new(&metadata.namespace, &metadata.name), version: metadata.version(), object: () })
    }
}

impl Decode for StoredJobSet {
    fn decode(json: &[u8]) -> serde_json::Result<Seen<Self>> {
        let Seen { key, version, .. } = <()>::decode(json)?;
        // The position, but not the text there, which may be a pod's environment.
        let object = serde_json::from_slice(json).map(slimmed).map_err(|error| {
            let text = error.to_string();
            let expected = text.rsplit_once("expected ").map(|(_, expected)| format!("expected {expected}"));
            expected.unwrap_or(text)
        });
        Ok(Seen { key, version, object })
    }
}

/// Other tools' bookkeeping is often larger than the spec.
fn slimmed(mut jobset: Box<JobSet>) -> Box<JobSet> {
    let metadata = &mut jobset.metadata;
    (metadata.managed_fields, metadata.labels, metadata.owner_references) = (None, None, None);
    let ours = |(key, _): &(String, String)| key.starts_with("jobset-rs/") || key.contains("jobset.sigs.k8s.io/");
    metadata.annotations = metadata.annotations.take().map(|all| all.into_iter().filter(ours).collect());
    jobset.spec.replicated_jobs.shrink_to_fit();
    if let Some(status) = &mut jobset.status {
        status.conditions.shrink_to_fit();
        status.replicated_jobs_status.shrink_to_fit();
    }
    jobset
}
