//! Why a JobSet failed: the first failure, its exit code, and the rule that matched.

use anyhow::Result;
use jobset_api::{JobSet, condition};
use jobset_reconciler::{Observed, ObservedJob};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ListParams;
use serde::Deserialize;

use super::cause::{Cause, Kind};
use super::pods;
use crate::cluster::Cluster;

pub(super) async fn causes(cluster: &Cluster, jobset: &JobSet, jobs: &[Job]) -> Result<Vec<Cause>> {
    let Some((status, (_, end))) = jobset.status.as_ref().and_then(|status| Some((status, status.end()?))) else {
        return Ok(Vec::new());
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
        return Ok(causes);
    };
    let of_job =
        ListParams::default().labels(&format!("batch.kubernetes.io/controller-uid={}", job.uid().unwrap_or_default()));
    let exits = cluster.list(of_job, |pod: Pod| {
        let ends = pods::containers(&pod).filter_map(|container| Some((pods::bad_exit(container)?, &container.name)));
        let (end, container) = ends.min_by_key(|(end, _)| end.finished_at.clone())?;
        // Pods that were stopped because of the failure come last.
        Some((
            pod.metadata.deletion_timestamp.is_some(),
            end.finished_at.clone(),
            pod.name_any(),
            pods::describe_exit(container, end),
        ))
    });
    let first = exits.await?.into_iter().min();
    let from_pods =
        first.map(|(.., pod, exit)| Cause::new(Kind::Failure, "pod", &pod, format!("failed first: {exit}")));
    let unknown = "has no failed pod left to show an exit code; restartPolicy Never keeps them";
    causes
        .push(from_pods.or(from_history).unwrap_or_else(|| Cause::new(Kind::Failure, "job", &job.name_any(), unknown)));
    Ok(causes)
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
    let status = jobset_reconciler::plan(&before, &observed, Timestamp::now()).status?;
    status.end().filter(|(_, end)| end.reason == reason).map(|(_, end)| end.message.clone())
}
