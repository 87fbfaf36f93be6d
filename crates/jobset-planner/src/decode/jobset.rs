//! The fields that are kept of a JobSet.

use std::collections::BTreeMap;

use jobset_api::{JobSet, JobSetSpec, JobSetStatus, options};
use jobset_syntax::{grouper, queue};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde::Deserialize;

use crate::decode::metadata::Seen;
use crate::decode::metadata::{Decode, Metadata};
use crate::model::key::Key;

/// A stored JobSet, or why it cannot be decoded.
pub type StoredJobSet = Result<Box<JobSet>, String>;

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
    metadata: Metadata<'a, BTreeMap<String, String>, BTreeMap<String, String>>,
    #[serde(default)]
    spec: JobSetSpec,
    status: Option<JobSetStatus>,
}

impl SlimJobSet<'_> {
    fn seen(self) -> Seen<StoredJobSet> {
        let Self { metadata, spec, status } = self;
        let key = Key::new(&metadata.namespace, &metadata.name);
        let version = metadata.version();
        let is_ours = |key: &str| key.starts_with(options::PREFIX) || key.contains("jobset.sigs.k8s.io/");
        let is_read = |key: &str| grouper::is_read(key) || key.starts_with(queue::KUEUE_PREFIX);
        // Kueue may have admitted the JobSet through its owner.
        let owner = metadata.controller().map(|owner| OwnerReference {
            uid: owner.uid.to_string(),
            controller: Some(true),
            ..OwnerReference::default()
        });
        let annotations = metadata.annotations.into_iter().filter(|(key, _)| is_ours(key) || is_read(key));
        let mut jobset = Box::<JobSet>::default();
        jobset.metadata = ObjectMeta {
            name: Some(metadata.name.into()),
            namespace: Some(metadata.namespace.into()),
            uid: Some(metadata.uid.into()),
            generation: metadata.generation,
            deletion_timestamp: metadata.deletion_timestamp,
            annotations: Some(annotations.collect()),
            labels: Some(metadata.labels.into_iter().filter(|(key, _)| is_read(key)).collect()),
            owner_references: owner.map(|owner| vec![owner]),
            ..ObjectMeta::default()
        };
        jobset.spec = spec;
        jobset.status = status;
        jobset.spec.replicated_jobs.shrink_to_fit();
        if let Some(status) = &mut jobset.status {
            status.conditions.shrink_to_fit();
            status.attempts.shrink_to_fit();
            status.replicated_jobs_status.shrink_to_fit();
        }
        Seen { key, version, object: Ok(jobset) }
    }
}
