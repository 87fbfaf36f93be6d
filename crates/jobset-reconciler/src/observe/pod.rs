//! A pod, reduced to what exclusive placement and in-place restart read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::wire::{Decode, Metadata};
use super::{Key, Seen};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ObservedPod {
    pub(crate) name: Arc<str>,
    pub(crate) uid: Arc<str>,
    /// Empty where the label is missing.
    pub(crate) jobset_uid: Box<str>,
    pub(crate) failed: bool,
    pub(crate) succeeded: bool,
    pub(crate) deleting: bool,
    /// The most that any of its containers has restarted.
    pub(crate) restart_count: i32,
    /// The agent's annotation; -1 if it is not a count.
    pub(crate) in_place_attempt: Option<i32>,
    pub(crate) placement: Option<Box<Placement>>,
}

/// A pod's part in exclusive placement.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Placement {
    pub(crate) job_uid: Box<str>,
    pub(crate) topology_key: Arc<str>,
    pub(crate) is_leader: bool,
    pub(crate) node: Option<Arc<str>>,
    /// What its node selector has for the topology key.
    pub(crate) selected: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a, Labels<'a>, Annotations>,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Labels<'a> {
    #[serde(borrow, rename = "jobset.sigs.k8s.io/jobset-name")]
    jobset: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/jobset-uid")]
    jobset_uid: Cow<'a, str>,
}

#[derive(Default, Deserialize)]
struct Annotations {
    #[serde(rename = "jobset.sigs.k8s.io/in-place-restart-attempt")]
    in_place_attempt: Option<String>,
    #[serde(rename = "alpha.jobset.sigs.k8s.io/exclusive-topology")]
    topology_key: Option<String>,
    #[serde(rename = "alpha.jobset.sigs.k8s.io/node-selector")]
    node_selector_strategy: Option<String>,
    #[serde(rename = "batch.kubernetes.io/job-completion-index")]
    completion_index: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Option<Arc<str>>,
    node_selector: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    restart_count: i32,
}

impl Decode for ObservedPod {
    fn decode(json: &str) -> serde_json::Result<Seen<Self>> {
        let Wire { metadata, mut spec, status } = serde_json::from_str(json)?;
        let annotations = &metadata.annotations;
        let topology_key = annotations.topology_key.as_deref().filter(|_| annotations.node_selector_strategy.is_none());
        let placement = topology_key.zip(metadata.controller()).map(|(key, job)| Placement {
            job_uid: job.uid.as_ref().into(),
            topology_key: key.into(),
            is_leader: annotations.completion_index.as_deref() == Some("0"),
            node: spec.node_name,
            selected: spec.node_selector.remove(key),
        });
        let containers = status.container_statuses.iter().chain(&status.init_container_statuses);
        let object = Self {
            name: metadata.name.as_ref().into(),
            uid: metadata.uid.as_ref().into(),
            jobset_uid: metadata.labels.jobset_uid.as_ref().into(),
            failed: status.phase == "Failed",
            succeeded: status.phase == "Succeeded",
            deleting: metadata.deletion_timestamp.is_some(),
            restart_count: containers.map(|container| container.restart_count).max().unwrap_or(0),
            in_place_attempt: annotations.in_place_attempt.as_ref().map(|text| text.parse().unwrap_or(-1)),
            placement: placement.map(Box::new),
        };
        Ok(Seen { key: Key::new(&metadata.namespace, &metadata.labels.jobset), version: metadata.version(), object })
    }
}
