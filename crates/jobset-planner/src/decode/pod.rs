//! The fields that are kept of a pod.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bytes::Bytes;
use jobset_syntax::one_line;
use prost::Message;
use serde::Deserialize;

use crate::decode::messages::{ObjectMeta, text};
use crate::decode::metadata::{Decode, DecodeError, Metadata, Seen};
use crate::decode::pod_status::PodStatus;
use crate::model::key::{Key, fingerprint};
use crate::model::pod::{Deletion, Moment, ObservedPod, Placement};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a, Marks<'a>, Marks<'a>>,
    spec: Spec,
    status: PodStatus,
}

#[derive(Message)]
struct Protobuf {
    #[prost(message, required, tag = "1")]
    metadata: ObjectMeta,
    #[prost(message, required, tag = "2")]
    spec: Spec,
    #[prost(message, required, tag = "3")]
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Marks<'a> {
    #[serde(borrow, rename = "jobset.sigs.k8s.io/jobset-name")]
    jobset: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/jobset-uid")]
    jobset_uid: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/replicatedjob-name")]
    stage: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/job-index")]
    job_index: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/in-place-restart-attempt")]
    in_place_attempt: Cow<'a, str>,
    #[serde(borrow, rename = "alpha.jobset.sigs.k8s.io/exclusive-topology")]
    topology_key: Cow<'a, str>,
    #[serde(borrow, rename = "alpha.jobset.sigs.k8s.io/node-selector")]
    node_selector_strategy: Cow<'a, str>,
    #[serde(borrow, rename = "batch.kubernetes.io/job-completion-index")]
    completion_index: Cow<'a, str>,
    #[serde(borrow, rename = "jobset-rs/agent-authority")]
    authority: Cow<'a, str>,
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[prost(btree_map = "string, string", tag = "7")]
    node_selector: BTreeMap<String, String>,
    #[prost(string, tag = "10")]
    node_name: String,
}

impl Wire<'_> {
    /// A pod that no Job controls has no name in its key, whatever its labels say.
    fn seen(&self) -> Seen<Box<ObservedPod>> {
        let pod = self.observed();
        let jobset = if pod.job_uid.is_empty() { "" } else { &self.metadata.labels.jobset };
        Seen { key: Key::new(&self.metadata.namespace, jobset), version: self.metadata.version(), object: pod.into() }
    }

    fn observed(&self) -> ObservedPod {
        let Self { metadata, spec, status } = self;
        let Metadata { labels, annotations, .. } = metadata;
        let (job_name, job_uid) = metadata.controller_of_kind("Job").map_or(("", ""), |job| (&job.name, &job.uid));
        let labels_fit_its_job = job_name == [&*labels.jobset, &labels.stage, &labels.job_index].join("-");
        let node = Some(spec.node_name.as_str()).filter(|name| !name.is_empty());
        let unscheduled = status.condition("PodScheduled", "False").filter(|each| !each.message.is_empty());
        let deletion = self.deletion();
        let attempt = Some(&annotations.in_place_attempt).filter(|text| !text.is_empty());
        ObservedPod {
            name: metadata.name.as_ref().into(),
            uid: metadata.uid.as_ref().into(),
            job_name: job_name.into(),
            job_uid: job_uid.into(),
            jobset_uid: labels_fit_its_job.then(|| fingerprint(&*labels.jobset_uid)),
            completion_index: annotations.completion_index.parse().ok(),
            created: metadata.creation_timestamp.as_ref().map_or(0, |time| time.0.as_second()),
            stopped: status.stopped(),
            node: node.map(Into::into),
            complaint: unscheduled.filter(|_| node.is_none()).map(|each| one_line(&text(&each.message), 400).into()),
            has_started: status.has_started(),
            ready: status.condition("Ready", "True").is_some(),
            failed: status.phase == "Failed",
            succeeded: status.phase == "Succeeded",
            deletion,
            troubles: status.troubles(deletion.map(|deletion| deletion.at.second)),
            restart_counts: status.restart_counts(),
            finished_containers: status.finished_containers(),
            in_place_attempt: attempt.map(|text| text.parse().unwrap_or(-1)),
            authority: fingerprint(&*annotations.authority),
            placement: self.placement().map(Box::new),
        }
    }

    fn deletion(&self) -> Option<Deletion> {
        let due = self.metadata.deletion_timestamp.as_ref()?.0;
        let grace = self.metadata.deletion_grace_period_seconds;
        let at = Moment::at(Some(due.as_second().saturating_sub(grace.unwrap_or(0))));
        Some(Deletion { at, due: Some(due), is_forced: grace == Some(0) })
    }

    fn placement(&self) -> Option<Placement> {
        let annotations = &self.metadata.annotations;
        if annotations.topology_key.is_empty() || !annotations.node_selector_strategy.is_empty() {
            return None;
        }
        Some(Placement {
            topology_key: annotations.topology_key.as_ref().into(),
            is_leader: annotations.completion_index == "0",
            selected: self.spec.node_selector.get(&*annotations.topology_key).cloned(),
            since: self.metadata.version(),
        })
    }
}

impl<'de> Deserialize<'de> for ObservedPod {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Wire::deserialize(deserializer).map(|wire| wire.observed())
    }
}

impl Decode for Box<ObservedPod> {
    fn decode(json: &str) -> serde_json::Result<Seen<Self>> {
        Ok(serde_json::from_str::<Wire<'_>>(json)?.seen())
    }

    fn decode_protobuf(bytes: Bytes) -> Result<Seen<Self>, DecodeError> {
        let Protobuf { metadata, spec, status } = Protobuf::decode(bytes)?;
        Ok(Wire { metadata: Metadata::of_message(&metadata)?, spec, status }.seen())
    }
}
