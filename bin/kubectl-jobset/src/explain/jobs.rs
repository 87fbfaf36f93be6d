//! Causes at the level of Jobs: one that is refused, whose pods are refused, or that will not go.

use std::collections::HashMap;

use anyhow::Result;
use jobset_api::{JobSet, Progress, ReplicatedJobPhase, support};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Event;
use kube::ResourceExt;
use kube::api::ListParams;

use super::{Cause, Kind};
use crate::cluster::{self, Cluster};

pub(super) fn slimmed(mut job: Job) -> Job {
    job.metadata.managed_fields = None;
    if let Some(spec) = &mut job.spec {
        spec.template.spec = None;
    }
    job
}

pub(super) async fn causes(
    cluster: &Cluster,
    jobset: &JobSet,
    progress: &Progress,
    jobs: &[Job],
) -> Result<Vec<Cause>> {
    let warnings = latest_warnings(cluster).await?;
    let refusal = |resource: &str, name: &str, what: &str, why: &str| {
        let kind = if why.contains("quota") { Kind::Quota } else { Kind::Refusal };
        Cause::new(kind, resource, name, format!("{what}: {why}"))
    };
    let mut causes = Vec::new();

    let released = progress.steps.iter().filter(|step| step.phase != ReplicatedJobPhase::Waiting);
    let is_short = i64::try_from(jobs.len())? < released.map(|step| i64::from(step.replicas)).sum();
    // Our controller says it in the status. Upstream's only records an event, which may be stale.
    let stated = progress
        .message
        .as_ref()
        .filter(|message| message.starts_with("cannot ") || message.starts_with("another owner"));
    let recorded = jobset.uid().and_then(|uid| warnings.get(&uid)).filter(|_| is_short && progress.message.is_none());
    causes.extend(stated.or(recorded).map(|why| refusal("jobset", jobset.name(), "is refused", why)));

    for job in jobs {
        let name = job.name_any();
        if job.metadata.deletion_timestamp.is_some() {
            causes.push(Cause::new(
                Kind::Terminating,
                "job",
                &name,
                format!("is being deleted, and is held by {}", job.finalizers().join(", ")),
            ));
        } else if let Some(why) = job.uid().and_then(|uid| warnings.get(&uid)).filter(|_| lacks_pods(job)) {
            causes.push(refusal("job", &name, "cannot create its pods", why));
        }
    }
    Ok(causes)
}

fn lacks_pods(job: &Job) -> bool {
    let (Some(spec), Some(status)) = (&job.spec, &job.status) else { return false };
    let has_ended = status.conditions.iter().flatten().any(|each| each.status == "True");
    let present = status.active.unwrap_or(0).saturating_add(status.succeeded.unwrap_or(0));
    !has_ended && present < jobset_syntax::pod::pods_at_once(spec.parallelism, spec.completions)
}

/// By the UID of the object that they are about. Someone who may not read events gets none.
async fn latest_warnings(cluster: &Cluster) -> Result<HashMap<String, String>> {
    let about_creation = |event: Event| {
        let reason = event.reason.as_deref().unwrap_or_default();
        let time = event.last_timestamp.or(event.metadata.creation_timestamp).map(|time| time.0);
        (reason == "FailedCreate" || reason.ends_with("CreationFailed")).then_some((
            time,
            event.involved_object.uid?,
            event.message?,
        ))
    };
    match cluster::list(&cluster.api(), ListParams::default().fields("type=Warning"), about_creation).await {
        Ok(mut events) => {
            events.sort();
            Ok(events.into_iter().map(|(_, uid, message)| (uid, message)).collect())
        }
        Err(kube::Error::Api(status)) if status.code == 403 => {
            eprintln!("warning: you may not list events, so a quota or a refusal can go unseen");
            Ok(HashMap::new())
        }
        Err(error) => Err(error.into()),
    }
}
