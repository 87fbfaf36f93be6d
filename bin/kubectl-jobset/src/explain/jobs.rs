//! Causes at the level of Jobs: one that is refused, whose pods are refused, or that will not go.

use jobset_api::{JobSet, Progress, ReplicatedJobPhase};
use jobset_syntax::pod::pods_at_once;
use k8s_openapi::api::batch::v1::{Job, JobStatus};
use kube::ResourceExt;

use super::cause::{Finding, Kind};
use super::events::{STATUS_EVENT, Warning, Warnings};

pub(super) fn causes(jobset: &JobSet, progress: &Progress, jobs: &[Job], warnings: &Warnings) -> Vec<Finding> {
    let mut causes = Vec::new();
    let released = progress.steps.iter().filter(|step| step.phase != ReplicatedJobPhase::Waiting);
    let is_short = i64::try_from(jobs.len()).unwrap_or(i64::MAX) < released.map(|step| i64::from(step.replicas)).sum();
    let is_behind = jobset.status.as_ref().and_then(|status| status.observed_generation) != jobset.metadata.generation;
    // An event may be stale, so it counts only where the status has no reason, or could not be stored.
    if let Some(warning) = jobset.uid().and_then(|uid| warnings.get(&uid)) {
        let still_holds =
            if warning.reason == STATUS_EVENT { is_behind } else { is_short && progress.reason.is_none() };
        if still_holds {
            causes.push(warning.cause("jobset", jobset.name(), "is refused"));
        }
    }
    for job in jobs {
        let name = job.name_any();
        if job.metadata.deletion_timestamp.is_some() {
            let detail = format!("is being deleted, and is held by {}", job.finalizers().join(", "));
            causes.push(Finding::new(Kind::Terminating, "job", &name, detail));
        } else if falls_short(job, |status| status.active)
            && let Some(warning) = job.uid().and_then(|uid| warnings.get(&uid))
        {
            causes.push(warning.cause("job", &name, "cannot create its pods"));
        }
    }
    causes
}

impl Warning {
    /// An event has only the API server's words, and these are its quota plugin's.
    fn cause(&self, resource: &str, name: &str, what: &str) -> Finding {
        let is_quota = self.message.contains("exceeded quota: ") || self.message.contains("failed quota: ");
        Finding::new(
            if is_quota { Kind::Quota } else { Kind::Refusal },
            resource,
            name,
            format!("{what}: {}", self.message),
        )
    }
}

/// Whether it is meant to run, and lacks ready pods.
pub(super) fn is_struggling(job: &Job) -> bool {
    job.metadata.deletion_timestamp.is_none() && falls_short(job, |status| status.ready)
}

fn falls_short(job: &Job, pods: fn(&JobStatus) -> Option<i32>) -> bool {
    let (Some(spec), Some(status)) = (&job.spec, &job.status) else { return false };
    let has_stopped = status.conditions.iter().flatten().any(|each| each.status == "True");
    let present = pods(status).unwrap_or(0).saturating_add(status.succeeded.unwrap_or(0));
    !has_stopped && present < pods_at_once(spec.parallelism, spec.completions)
}
