//! Why a JobSet failed: the first failure, its exit code, and the rule that matched.

use jobset_api::{JobSet, JobSetStatus, condition};
use jobset_planner::{Observed, ObservedJob, ObservedPod};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::cause::{Finding, Kind};
use super::pods;

/// A pod with which something has gone wrong, and what that is in words.
pub(super) struct TroubledPod(ObservedPod, Option<String>);

impl TroubledPod {
    pub(super) fn of(pod: &Pod) -> Option<Self> {
        let observed = ObservedPod::deserialize(json!(pod)).ok()?;
        (!observed.is_untroubled()).then(|| Self(observed, pods::describe_failure(pod)))
    }
}

pub(super) fn causes(jobset: &JobSet, jobs: &[Job], pods: &[TroubledPod]) -> Vec<Finding> {
    let Some(stored) = &jobset.status else { return Vec::new() };
    // Upstream keeps no history and does not name the rule, so the planner works both out again.
    let replayed = if stored.attempts.is_empty() { replay(jobset, jobs, pods) } else { None };
    let status = replayed.as_ref().unwrap_or(stored);
    let Some((_, end)) = status.end() else { return Vec::new() };
    let failed = format!("failed ({}): {}", end.reason, end.message);
    let mut causes = vec![Finding::new(Kind::Failure, "jobset", jobset.name(), failed)];
    causes.extend(status.attempts.last().and_then(|attempt| first_failure(&attempt.cause, pods)));
    causes
}

/// What ended the attempt before this one.
pub(super) fn last_restart(jobset: &JobSet) -> Option<Finding> {
    let ended = jobset.status.as_ref()?.attempts.iter().rfind(|attempt| attempt.end_time.is_some())?;
    let place =
        ended.cause.pod.as_ref().or(ended.cause.job.as_ref()).map_or_else(String::new, |name| format!(" in {name}"));
    // For a worker's own error the pod is the thing to look at, and `history` has its node.
    let mut cause = ended.cause.clone();
    cause.node.take_if(|_| matches!(cause.kind, Some(jobset_api::CauseKind::Error | jobset_api::CauseKind::OOMKilled)));
    let detail = format!("last restarted for what happened{place}: {}", cause.in_words());
    Some(Finding::new(Kind::LastRestart, "jobset", jobset.name(), detail))
}

fn first_failure(recorded: &jobset_api::Cause, pods: &[TroubledPod]) -> Option<Finding> {
    let Some(name) = &recorded.pod else {
        let unknown =
            "has no pod that is known to have failed first; with restartPolicy Never, its failed pods are kept";
        return Some(Finding::new(Kind::Failure, "job", recorded.job.as_ref()?, unknown));
    };
    // A pod that is still there can also say which container it was.
    let of_pod =
        pods.iter().find(|TroubledPod(pod, _)| *pod.name == **name).and_then(|TroubledPod(_, how)| how.clone());
    Some(Finding::new(
        Kind::Failure,
        "pod",
        name,
        format!("failed first: {}", of_pod.unwrap_or_else(|| recorded.in_words())),
    ))
}

/// What the planner makes of these Jobs and pods, if it fails the JobSet for the same reason.
fn replay(jobset: &JobSet, jobs: &[Job], pods: &[TroubledPod]) -> Option<JobSetStatus> {
    let (_, stored_end) = jobset.status.as_ref()?.end()?;
    let mut before = jobset.clone();
    before.status.as_mut()?.conditions.retain(|each| each.type_ != condition::FAILED);
    before.spec.managed_by = None;
    let mut observed = Observed::default();
    for job in jobs {
        observed.add_job(ObservedJob::deserialize(json!(job)).ok()?);
    }
    for TroubledPod(pod, _) in pods {
        observed.add_pod(pod.clone());
    }
    let status = jobset_planner::plan(&before, &observed, Timestamp::now()).status?;
    let (_, end) = status.end()?;
    (end.reason == stored_end.reason).then_some(status)
}
