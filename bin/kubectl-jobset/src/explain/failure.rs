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

use super::{Cause, Kind, pods};
use crate::cluster::{self, Cluster};

pub(super) async fn causes(cluster: &Cluster, jobset: &JobSet, jobs: &[Job]) -> Result<Vec<Cause>> {
    let Some((status, (_, end))) = jobset.status.as_ref().and_then(|status| Some((status, status.end()?))) else {
        return Ok(Vec::new());
    };
    // Upstream's message does not name the rule, so the planner works it out again.
    let replayed = status.phase.is_none().then(|| replay(jobset, jobs, &end.reason)).flatten();
    let message = replayed.as_ref().unwrap_or(&end.message);
    let mut causes =
        vec![Cause::new(Kind::Failure, "jobset", jobset.name(), format!("failed ({}): {message}", end.reason))];

    let is_named = |job: &&Job| message.split([' ', ')']).any(|word| word == job.name_any());
    let Some(job) = jobs.iter().find(is_named) else { return Ok(causes) };
    let of_job =
        ListParams::default().labels(&format!("batch.kubernetes.io/controller-uid={}", job.uid().unwrap_or_default()));
    let api = cluster.api();
    let exits = cluster::list(&api, of_job, |pod: Pod| {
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
    causes.push(match exits.await?.into_iter().min() {
        Some((.., pod, exit)) => Cause::new(Kind::Failure, "pod", &pod, format!("failed first: {exit}")),
        None => Cause::new(
            Kind::Failure,
            "job",
            &job.name_any(),
            "has no failed pod left to show an exit code; restartPolicy Never keeps them",
        ),
    });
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
