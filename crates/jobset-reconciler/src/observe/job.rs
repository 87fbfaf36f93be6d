//! A Job, reduced to what a plan reads.

use std::borrow::Cow;
use std::sync::Arc;

use jobset_api::support::{one_line, pods_at_once};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::wire::{Decode, Metadata};
use super::{Attempt, Key, Seen};
use crate::render::origin;

/// What the planner reads of a Job. Deserialise it from the Job's JSON.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about one object")]
pub struct ObservedJob {
    pub(crate) name: Arc<str>,
    pub(crate) uid: Arc<str>,
    pub(crate) version: u64,
    pub(crate) owner_uid: Box<str>,
    pub(crate) created: Option<Timestamp>,
    pub(crate) attempt: Attempt,
    pub(crate) execution: Option<i32>,
    /// A fingerprint of the annotation that says what came from the template.
    pub(crate) origin: Option<u64>,
    pub(crate) parallelism: Option<i32>,
    pub(crate) completions: Option<i32>,
    pub(crate) succeeded_pods: i32,
    pub(crate) state: JobState,
    pub(crate) suspended: bool,
    pub(crate) started: bool,
    pub(crate) ready: bool,
    pub(crate) active: bool,
    pub(crate) deleting: bool,
    /// We have asked for its deletion.
    pub(crate) deleted_here: bool,
    /// It no longer exists, and is kept for its outcome.
    pub(crate) gone: bool,
    /// Our gone Job, whose name this other owner's Job has taken.
    pub(crate) displaced: Option<Box<Self>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum JobState {
    #[default]
    Unfinished,
    Succeeded,
    Failed(Box<Failure>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Failure {
    /// `Failed`, rather than `FailureTarget`: its pods have stopped.
    pub(crate) is_final: bool,
    /// It was already being deleted, which is what failed it.
    pub(crate) after_deletion: bool,
    pub(crate) at: Option<Timestamp>,
    pub(crate) reason: String,
    pub(crate) message: String,
}

impl ObservedJob {
    /// Takes over from the cached view of the same Job what a single version does not show.
    pub(crate) fn succeed(&mut self, earlier: &mut Self) {
        let earlier_own = earlier.displaced.take().or_else(|| earlier.gone.then(|| Box::new(earlier.clone())));
        self.displaced = earlier_own.filter(|own| own.owner_uid != self.owner_uid);
        if self.uid != earlier.uid {
            return;
        }
        self.deleting |= earlier.deleting;
        self.deleted_here = earlier.deleted_here;
        if let (JobState::Failed(now), JobState::Failed(before)) = (&mut self.state, &earlier.state) {
            now.after_deletion &= before.after_deletion;
        }
    }
}

impl Failure {
    pub(crate) fn summary(&self) -> String {
        let parts: Vec<&str> =
            [&self.reason, &self.message].into_iter().filter(|part| !part.is_empty()).map(String::as_str).collect();
        one_line(&parts.join(": "), 400)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a, Marks<'a>, Marks<'a>>,
    spec: Spec,
    #[serde(borrow)]
    status: Status<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Marks<'a> {
    #[serde(borrow, rename = "jobset.sigs.k8s.io/jobset-name")]
    jobset: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/restart-attempt")]
    restart: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/job-restart-attempt")]
    job_restart: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/execution-attempt")]
    execution: Cow<'a, str>,
    #[serde(borrow, rename = "jobset-rs/from-template")]
    origin: Cow<'a, str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    parallelism: Option<i32>,
    completions: Option<i32>,
    suspend: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    ready: i32,
    active: i32,
    succeeded: i32,
    start_time: Option<IgnoredAny>,
    #[serde(borrow)]
    conditions: Vec<Condition<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition<'a> {
    #[serde(borrow, rename = "type")]
    type_: Cow<'a, str>,
    #[serde(borrow)]
    status: Cow<'a, str>,
    #[serde(borrow)]
    reason: Cow<'a, str>,
    #[serde(borrow)]
    message: Cow<'a, str>,
    last_transition_time: Option<Time>,
}

impl Wire<'_> {
    fn state(&self) -> JobState {
        let holds = |type_| self.status.conditions.iter().find(|each| each.type_ == type_ && each.status == "True");
        if holds("Complete").is_some() {
            return JobState::Succeeded;
        }
        let (target, failed) = (holds("FailureTarget"), holds("Failed"));
        let (Some(first), Some(last)) = (target.or(failed), failed.or(target)) else { return JobState::Unfinished };
        let at = first.last_transition_time.as_ref().map(|time| time.0);
        JobState::Failed(Box::new(Failure {
            is_final: failed.is_some(),
            after_deletion: self.metadata.deletion_timestamp.as_ref().is_some_and(|deleted| at >= Some(deleted.0)),
            at,
            reason: last.reason.to_string(),
            message: last.message.to_string(),
        }))
    }

    fn observed(&self) -> ObservedJob {
        let Self { metadata, spec, status } = self;
        let (labels, annotations) = (&metadata.labels, &metadata.annotations);
        let number = |label: &str, annotation: &str| label.parse().or_else(|_| annotation.parse()).ok();
        ObservedJob {
            name: metadata.name.as_ref().into(),
            uid: metadata.uid.as_ref().into(),
            version: metadata.version(),
            owner_uid: metadata.controller().map(|owner| owner.uid.as_ref().into()).unwrap_or_default(),
            created: metadata.creation_timestamp.as_ref().map(|time| time.0),
            attempt: Attempt {
                of_jobset: number(&labels.restart, &annotations.restart).unwrap_or(0),
                of_job: number(&labels.job_restart, &annotations.job_restart).unwrap_or(0),
            },
            execution: annotations.execution.parse().ok(),
            origin: (!annotations.origin.is_empty()).then(|| origin::fingerprint(&annotations.origin)),
            parallelism: spec.parallelism,
            completions: spec.completions,
            succeeded_pods: status.succeeded,
            state: self.state(),
            suspended: spec.suspend,
            started: status.start_time.is_some(),
            ready: status.ready.saturating_add(status.succeeded) >= pods_at_once(spec.parallelism, spec.completions),
            active: status.active > 0,
            deleting: metadata.deletion_timestamp.is_some(),
            deleted_here: false,
            gone: false,
            displaced: None,
        }
    }
}

impl<'de> Deserialize<'de> for ObservedJob {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Wire::deserialize(deserializer).map(|wire| wire.observed())
    }
}

impl Decode for Box<ObservedJob> {
    fn decode(json: &str) -> serde_json::Result<Seen<Self>> {
        let wire: Wire<'_> = serde_json::from_str(json)?;
        let metadata = &wire.metadata;
        let owner = metadata.controller().filter(|owner| owner.kind == "JobSet");
        let key = Key::new(&metadata.namespace, owner.map_or(&metadata.labels.jobset, |owner| &owner.name));
        Ok(Seen { key, version: metadata.version(), object: Box::new(wire.observed()) })
    }
}
