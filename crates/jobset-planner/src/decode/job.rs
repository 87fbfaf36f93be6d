//! The fields that are kept of a Job.

use std::borrow::Cow;

use bytes::Bytes;
use jobset_syntax::pod::pods_at_once;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use prost::Message;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::decode::messages::{self, JobSpec, text};
use crate::decode::metadata::Seen;
use crate::decode::metadata::{self, Decode, Metadata};
use crate::model::counts::Generation;
use crate::model::gang::{GroupMembership, Scheduler};
use crate::model::job::{JobFailure, JobState, Numbering, ObservedJob, TemplateDigest};
use crate::model::key::{Key, fingerprint};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a, Marks<'a>, Marks<'a>>,
    spec: JobSpec,
    #[serde(borrow)]
    status: Status<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Marks<'a> {
    #[serde(borrow, rename = "jobset-rs/supervised")]
    supervised: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/jobset-name")]
    jobset: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/restart-attempt")]
    restart: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/job-restart-attempt")]
    job_restart: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/execution-attempt")]
    execution: Cow<'a, str>,
    #[serde(borrow, rename = "jobset-rs/from-template")]
    scheduling_hash: Cow<'a, str>,
    #[serde(borrow, rename = "jobset-rs/charged-restarts")]
    charged_restarts: Cow<'a, str>,
    #[serde(borrow, rename = "jobset-rs/template-digest")]
    template_digest: Cow<'a, str>,
    #[serde(borrow, rename = "jobset-rs/pod-group")]
    membership: Cow<'a, str>,
    #[serde(borrow, rename = "scheduling.k8s.io/group-template-name")]
    group_template: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/job-global-index")]
    global_index: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/global-replicas")]
    global_replicas: Cow<'a, str>,
    #[serde(borrow, rename = "jobset.sigs.k8s.io/replicatedjob-replicas")]
    replicas: Cow<'a, str>,
    #[serde(borrow, rename = "jobset-rs/stale-ready")]
    stale_ready: Cow<'a, str>,
}

impl Marks<'_> {
    fn numbering(&self) -> Option<Numbering> {
        Some(Numbering {
            global_index: self.global_index.parse().ok()?,
            global_replicas: self.global_replicas.parse().ok()?,
            replicas: self.replicas.parse().ok()?,
        })
    }

    fn membership(&self) -> Option<GroupMembership> {
        let own = GroupMembership::parse(&self.membership);
        if own.is_some() || self.group_template.is_empty() {
            return own;
        }
        Some(GroupMembership { scheduler: Scheduler::Workload, group: self.group_template.to_string() })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    ready: i32,
    active: i32,
    succeeded: i32,
    failed: i32,
    terminating: i32,
    #[serde(borrow)]
    failed_indexes: Cow<'a, str>,
    uncounted_terminated_pods: Uncounted,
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

#[derive(Default, Deserialize)]
#[serde(default)]
struct Uncounted {
    succeeded: Vec<IgnoredAny>,
    failed: Vec<IgnoredAny>,
}

impl<'a> Status<'a> {
    fn of_message(message: &'a messages::JobStatus) -> Self {
        let conditions = message.conditions.iter().map(|condition| Condition {
            type_: text(&condition.type_),
            status: text(&condition.status),
            reason: text(&condition.reason),
            message: text(&condition.message),
            last_transition_time: condition.last_transition_time.and_then(messages::Time::get),
        });
        let uncounted = &message.uncounted_terminated_pods;
        Self {
            ready: message.ready,
            active: message.active,
            succeeded: message.succeeded,
            failed: message.failed,
            terminating: message.terminating,
            failed_indexes: Cow::from(&message.failed_indexes),
            uncounted_terminated_pods: Uncounted {
                succeeded: vec![IgnoredAny; uncounted.succeeded.len()],
                failed: vec![IgnoredAny; uncounted.failed.len()],
            },
            start_time: message.start_time.and_then(messages::Time::get).map(|_| IgnoredAny),
            conditions: conditions.collect(),
        }
    }
}

impl Wire<'_> {
    fn seen(&self) -> Seen<Box<ObservedJob>> {
        let metadata = &self.metadata;
        let owner = metadata.controller_of_kind("JobSet");
        let key = Key::new(&metadata.namespace, owner.map_or(&metadata.labels.jobset, |owner| &owner.name));
        Seen { key, version: metadata.version(), object: Box::new(self.observed()) }
    }

    fn holds(&self, type_: &str) -> Option<&Condition<'_>> {
        self.status.conditions.iter().find(|each| each.type_ == type_ && each.status == "True")
    }

    fn state(&self) -> JobState {
        if self.holds("Complete").is_some() {
            return JobState::Succeeded;
        }
        let target = self.holds("FailureTarget");
        let failed = self.holds("Failed");
        let Some(first) = target.or(failed) else {
            return if self.holds("SuccessCriteriaMet").is_some() {
                JobState::Succeeding
            } else {
                JobState::Unfinished
            };
        };
        let last = failed.unwrap_or(first);
        let at = first.last_transition_time.as_ref().map(|time| time.0);
        JobState::Failed(Box::new(JobFailure {
            is_final: failed.is_some(),
            after_deletion: self.metadata.deletion_timestamp.as_ref().is_some_and(|deleted| at >= Some(deleted.0)),
            at,
            reason: last.reason.to_string(),
            message: last.message.to_string(),
        }))
    }

    fn observed(&self) -> ObservedJob {
        let Self { metadata, spec, status } = self;
        let Metadata { labels, annotations, .. } = metadata;
        let number = |label: &str, annotation: &str| label.parse().or_else(|_| annotation.parse()).ok();
        let of_jobset = number(&labels.restart, &annotations.restart).unwrap_or(0);
        let uncounted = &status.uncounted_terminated_pods;
        let has_uncounted_pods = !uncounted.succeeded.is_empty() || !uncounted.failed.is_empty();
        let met_criteria = self.holds("SuccessCriteriaMet").or(self.holds("Complete"));
        ObservedJob {
            name: metadata.name.as_ref().into(),
            uid: metadata.uid.as_ref().into(),
            version: metadata.version(),
            owner_uid: metadata.controller().map(|owner| owner.uid.as_ref().into()).unwrap_or_default(),
            created: metadata.creation_timestamp.as_ref().map(|time| time.0),
            generation: Generation {
                of_jobset,
                of_job: number(&labels.job_restart, &annotations.job_restart).unwrap_or(0),
            },
            charged_restarts: annotations.charged_restarts.parse().unwrap_or(of_jobset),
            execution: annotations.execution.parse().ok(),
            scheduling_hash: (!annotations.scheduling_hash.is_empty())
                .then(|| fingerprint(annotations.scheduling_hash.as_ref())),
            template_digest: (!annotations.template_digest.is_empty())
                .then(|| TemplateDigest::of(&annotations.template_digest)),
            numbering: annotations.numbering(),
            membership: annotations.membership().map(Box::new),
            failed_indexes: count_indexes(&status.failed_indexes),
            parallelism: spec.parallelism,
            completions: spec.completions,
            succeeded_pods: status.succeeded,
            failed_pods: status.failed,
            is_supervised: !metadata.annotations.supervised.is_empty(),
            state: self.state(),
            succeeded_at: met_criteria.and_then(|condition| Some(condition.last_transition_time.as_ref()?.0)),
            has_ttl: spec.ttl_seconds_after_finished.is_some(),
            has_uncounted_pods,
            suspended: spec.suspend,
            started: status.start_time.is_some(),
            ready: status.ready.saturating_add(status.succeeded) >= pods_at_once(spec.parallelism, spec.completions),
            ready_is_stale: !annotations.stale_ready.is_empty() && status.start_time.is_none(),
            active: status.active > 0,
            settling: status.terminating > 0 || has_uncounted_pods,
            deleting: metadata.deletion_timestamp.is_some(),
            ..ObservedJob::default()
        }
    }
}

/// How many indexes a text such as `0-3,7` has.
fn count_indexes(text: &str) -> i32 {
    let length = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        last.parse::<i32>().ok()?.checked_sub(first.parse().ok()?)?.checked_add(1)
    };
    text.split(',').filter_map(length).fold(0, i32::saturating_add)
}

impl<'de> Deserialize<'de> for ObservedJob {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Wire::deserialize(deserializer).map(|wire| wire.observed())
    }
}

impl Decode for Box<ObservedJob> {
    fn decode(json: &str) -> serde_json::Result<Seen<Self>> {
        Ok(serde_json::from_str::<Wire<'_>>(json)?.seen())
    }

    fn decode_protobuf(bytes: Bytes) -> Result<Seen<Self>, metadata::DecodeError> {
        let job = messages::Job::decode(bytes)?;
        let metadata = Metadata::of_message(&job.metadata)?;
        Ok(Wire { metadata, spec: job.spec, status: Status::of_message(&job.status) }.seen())
    }
}
