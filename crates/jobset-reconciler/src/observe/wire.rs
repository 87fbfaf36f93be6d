//! Decoding only the fields that are kept.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jobset_api::{JobSet, JobSetSpec, JobSetStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Key, Seen, StoredJobSet};

pub(crate) trait Decode: Sized {
    fn decode(json: &str) -> serde_json::Result<Seen<Self>>;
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
    generation: Option<i64>,
    pub(crate) creation_timestamp: Option<Time>,
    pub(crate) deletion_timestamp: Option<Time>,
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
    fn decode(json: &str) -> serde_json::Result<Seen<()>> {
        let Partial::<IgnoredAny> { metadata } = serde_json::from_str(json)?;
        Ok(Seen { key: Key::new(&metadata.namespace, &metadata.name), version: metadata.version(), object: () })
    }
}

impl Decode for StoredJobSet {
    fn decode(json: &str) -> serde_json::Result<Seen<Self>> {
        let error = match serde_json::from_str::<SlimJobSet<'_>>(json) {
            Ok(slim) => return Ok(slim.seen()),
            Err(error) => error.to_string(),
        };
        // What was expected, but not what was found, which may be a pod's environment.
        let expected = error.rsplit_once("expected ").map(|(_, expected)| format!("expected {expected}"));
        let Seen { key, version, .. } = <()>::decode(json)?;
        Ok(Seen { key, version, object: Err(expected.unwrap_or(error)) })
    }
}

/// A JobSet without other tools' bookkeeping, which is often larger than the spec.
#[derive(Deserialize)]
struct SlimJobSet<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a, IgnoredAny, BTreeMap<String, String>>,
    #[serde(default)]
    spec: JobSetSpec,
    status: Option<JobSetStatus>,
}

impl SlimJobSet<'_> {
    fn seen(self) -> Seen<StoredJobSet> {
        let Self { metadata, spec, status } = self;
        let (key, version) = (Key::new(&metadata.namespace, &metadata.name), metadata.version());
        let is_ours =
            |(key, _): &(String, String)| key.starts_with("jobset-rs/") || key.contains("jobset.sigs.k8s.io/");
        let mut jobset = Box::<JobSet>::default();
        jobset.metadata = ObjectMeta {
            name: Some(metadata.name.into()),
            namespace: Some(metadata.namespace.into()),
            uid: Some(metadata.uid.into()),
            generation: metadata.generation,
            deletion_timestamp: metadata.deletion_timestamp,
            annotations: Some(metadata.annotations.into_iter().filter(is_ours).collect()),
            ..ObjectMeta::default()
        };
        (jobset.spec, jobset.status) = (spec, status);
        jobset.spec.replicated_jobs.shrink_to_fit();
        if let Some(status) = &mut jobset.status {
            status.conditions.shrink_to_fit();
            status.replicated_jobs_status.shrink_to_fit();
        }
        Seen { key, version, object: Ok(jobset) }
    }
}
