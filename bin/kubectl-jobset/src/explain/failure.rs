//! Why a JobSet failed: the first failure, its exit code, and the rule that matched.

use jobset_api::{JobSet, condition};
use jobset_planner::{Observed, ObservedJob};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde::Deserialize;

use super::cause::{Cause, Kind};
use super::pods;

/// The fields are in the order that decides which pod failed first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FailedPod {
    /// It was probably stopped because of the failure.
    is_deleted: bool,
    /// Unset for a pod that the kubelet refused, which failed before anything ran.
    ended_at: Option<Timestamp>,
    name: String,
    job_uid: String,
    how: String,
}

impl FailedPod {
    pub(super) fn of(pod: &Pod) -> Option<Self> {
        Some(Self {
            how: pods::describe_failure(pod)?,
            is_deleted: pod.metadata.deletion_timestamp.is_some(),
            ended_at: pods::first_bad_exit(pod).and_then(|(_, end)| Some(end.finished_at.as_ref()?.0)),
            name: pod.name_any(),
            job_uid: pod.owner_references().iter().find(|owner| owner.kind == "Job")?.uid.clone(),
        })
    }
}

pub(super) fn causes(jobset: &JobSet, jobs: &[Job], failed_pods: &[FailedPod]) -> Vec<Cause> {
    let Some((status, (_, end))) = jobset.status.as_ref().and_then(|status| Some((status, status.end()?))) else {
        return Vec::new();
    };
    // Upstream's message does not name the rule, so the planner works it out again.
    let replayed = if status.phase.is_none() { replay(jobset, jobs, &end.reason) } else { None };
    let message = replayed.as_ref().unwrap_or(&end.message);
    let mut causes =
        vec![Cause::new(Kind::Failure, "jobset", jobset.name(), format!("failed ({}): {message}", end.reason))];

    let last = status.attempts.last().map(|attempt| &attempt.cause);
    let recorded = last.and_then(|cause| cause.pod.as_ref().zip(cause.exit_code));
    // Without a history, only the message names the Job.
    let is_named = |job: &&Job| match last {
        Some(cause) => cause.job == job.metadata.name,
        None => message.split([' ', ')']).any(|word| word == job.name_any()),
    };
    let from_history = recorded
        .map(|(pod, code)| Cause::new(Kind::Failure, "pod", pod, format!("failed first, with exit code {code}")));
    let Some(job) = jobs.iter().find(is_named) else {
        causes.extend(from_history);
        return causes;
    };
    let first = failed_pods.iter().filter(|pod| Some(&pod.job_uid) == job.metadata.uid.as_ref()).min();
    let from_pods = first.map(|pod| Cause::new(Kind::Failure, "pod", &pod.name, format!("failed first: {}", pod.how)));
    let unknown = "has no failed pod that can be read; with restartPolicy Never, its failed pods are kept";
    causes
        .push(from_pods.or(from_history).unwrap_or_else(|| Cause::new(Kind::Failure, "job", &job.name_any(), unknown)));
    causes
}

/// What the planner says of these Jobs, if it fails the JobSet for the same reason.
fn replay(jobset: &JobSet, jobs: &[Job], reason: &str) -> Option<String> {
    let mut before = jobset.clone();
    before.status.as_mut()?.conditions.retain(|each| each.type_ != condition::FAILED);
    before.spec.managed_by = None;
    let mut observed = Observed::default();
    for job in jobs {
        observed.add_job(ObservedJob::deserialize(serde_json::json!(job)).ok()?);
    }
    let status = jobset_planner::plan(&before, &observed, Timestamp::now()).status?;
    status.end().filter(|(_, end)| end.reason == reason).map(|(_, end)| end.message.clone())
}
