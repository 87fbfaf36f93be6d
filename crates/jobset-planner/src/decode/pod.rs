//! The fields that are kept of a pod.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use jobset_syntax::one_line;
use serde::Deserialize;

use crate::decode::metadata::Seen;
use crate::decode::metadata::{Decode, Metadata};
use crate::model::key::Key;
use crate::model::pod::{Deletion, ObservedPod, Placement, Scheduling};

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
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    restart_count: i32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    #[serde(rename = "type")]
    type_: String,
    message: Option<String>,
}

impl Decode for ObservedPod {
    fn decode(json: &str) -> serde_json::Result<Seen<Self>> {
        let Wire { metadata, mut spec, status } = serde_json::from_str(json)?;
        let annotations = &metadata.annotations;
        let scheduled = status.conditions.iter().find(|each| each.type_ == "PodScheduled");
        let complaint = scheduled.and_then(|each| each.message.as_deref()).map(|words| one_line(words, 400).into());
        let scheduling = if spec.node_name.is_some() { Scheduling::Placed } else { Scheduling::Waiting(complaint) };
        let placement = match &annotations.topology_key {
            Some(key) if annotations.node_selector_strategy.is_none() => Some(Placement {
                topology_key: key.as_str().into(),
                is_leader: annotations.completion_index.as_deref() == Some("0"),
                node: spec.node_name,
                selected: spec.node_selector.remove(key),
                since: metadata.version(),
            }),
            _ => None,
        };
        let deletion = metadata
            .deletion_timestamp
            .as_ref()
            .map(|due| Deletion { due: Some(due.0), is_forced: metadata.deletion_grace_period_seconds == Some(0) });
        let containers = status.container_statuses.iter().chain(&status.init_container_statuses);
        let object = Self {
            name: metadata.name.as_ref().into(),
            uid: metadata.uid.as_ref().into(),
            job_uid: metadata.controller_of_kind("Job").map(|job| job.uid.as_ref().into()).unwrap_or_default(),
            jobset_uid: metadata.labels.jobset_uid.as_ref().into(),
            failed: status.phase == "Failed",
            succeeded: status.phase == "Succeeded",
            deletion,
            restart_count: containers.map(|container| container.restart_count).max().unwrap_or(0),
            in_place_attempt: annotations.in_place_attempt.as_ref().map(|text| text.parse().unwrap_or(-1)),
            placement: placement.map(Box::new),
            scheduling,
        };
        Ok(Seen { key: Key::new(&metadata.namespace, &metadata.labels.jobset), version: metadata.version(), object })
    }
}
