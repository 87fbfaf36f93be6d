//! `explain`: why a JobSet is not moving, or why it failed.

mod failure;
mod jobs;
mod pods;

use anyhow::Result;
use jobset_api::{JobSet, Phase, Progress, keys};
use k8s_openapi::api::batch::v1::Job;
use kube::ResourceExt;
use kube::api::ListParams;
use serde::Serialize;
use serde_json::json;

use crate::cli::Form;
use crate::cluster::{self, Cluster};
use crate::control::KUEUE_LABEL;
use crate::output::{self, safe};

/// Of each kind of cause; the rest are counted.
const SHOWN: usize = 3;

/// The most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
enum Kind {
    Failure,
    Controller,
    Suspension,
    Quota,
    Refusal,
    Unschedulable,
    ImagePull,
    CrashLoop,
    Terminating,
    NotReady,
    Dependency,
    Nothing,
}

#[derive(Debug, Serialize)]
pub struct Cause {
    kind: Kind,
    /// Such as `pod/train-workers-0-0-abcde`.
    object: String,
    detail: String,
}

impl Cause {
    fn new(kind: Kind, resource: &str, name: &str, detail: impl Into<String>) -> Self {
        Self { kind, object: format!("{resource}/{name}"), detail: detail.into() }
    }
}

pub(crate) async fn run(cluster: &Cluster, name: &str, form: Form) -> Result<()> {
    let jobset = cluster.get(name).await?;
    let causes = causes(cluster, &jobset).await?;
    if output::print_data(&json!({"name": name, "phase": jobset.phase(), "causes": causes}), form)? {
        return Ok(());
    }
    output::print(format!("{name} is {}.\n{}", jobset.phase(), text(&causes)))
}

pub fn text(causes: &[Cause]) -> String {
    let mut lines = Vec::new();
    for alike in causes.chunk_by(|a, b| a.kind == b.kind) {
        lines.extend(alike.iter().take(SHOWN).map(|cause| safe(&format!("- {} {}", cause.object, cause.detail))));
        lines.extend((alike.len() > SHOWN).then(|| format!("  and {} more of that kind", alike.len() - SHOWN)));
    }
    lines.join("\n")
}

pub async fn causes(cluster: &Cluster, jobset: &JobSet) -> Result<Vec<Cause>> {
    let progress = Progress::of(jobset);
    let own = |kind, detail: &str| Cause::new(kind, "jobset", jobset.name(), detail);
    let children = ListParams::default().labels(&format!("{}={}", keys::JOBSET_NAME, jobset.name()));
    let is_own =
        |job: &Job| job.owner_references().iter().any(|owner| Some(&owner.uid) == jobset.metadata.uid.as_ref());
    let jobs = cluster::list(&cluster.api(), children.clone(), |job| is_own(&job).then(|| jobs::slimmed(job))).await?;

    let mut causes = match progress.phase {
        Phase::Completed => return Ok(vec![own(Kind::Nothing, "has completed")]),
        Phase::Failed => failure::causes(cluster, jobset, &jobs).await?,
        _ => of_jobset(jobset, &progress),
    };
    let of_pods = cluster::list(&cluster.api(), children, |pod| pods::cause(&pod)).await?;
    causes
        .extend(of_pods.into_iter().filter(|cause| cause.kind == Kind::Terminating || progress.phase != Phase::Failed));
    if progress.phase != Phase::Failed {
        causes.extend(jobs::causes(cluster, jobset, &progress, &jobs).await?);
    }
    if causes.iter().all(|cause| cause.kind == Kind::Dependency) {
        causes.push(match (progress.phase, &progress.message) {
            (Phase::Running, _) => own(Kind::Nothing, "has nothing else in its way: its Jobs are running"),
            (_, Some(message)) => own(Kind::NotReady, &format!("reports: {message}")),
            (_, None) => own(Kind::NotReady, "is waiting for its pods"),
        });
    }
    causes.sort_by_key(|cause| cause.kind);
    Ok(causes)
}

fn of_jobset(jobset: &JobSet, progress: &Progress) -> Vec<Cause> {
    let own = |kind, detail: String| Cause::new(kind, "jobset", jobset.name(), detail);
    let manager = jobset.spec.managed_by.as_deref().filter(|name| *name != keys::CONTROLLER_NAME);
    let mut causes = Vec::new();
    if jobset.metadata.deletion_timestamp.is_some() {
        causes.push(own(Kind::Terminating, "is being deleted".to_owned()));
    } else if jobset.status.is_none() && !jobset.spec.replicated_jobs.is_empty() {
        let controller =
            manager.map_or_else(|| "the JobSet controller".to_owned(), |name| format!("{name}, its managedBy,"));
        causes.push(own(
            Kind::Controller,
            format!("has no status: check that {controller} is running and watches this namespace"),
        ));
    }
    if jobset.spec.is_suspended() {
        let remedy = match jobset.labels().get(KUEUE_LABEL) {
            Some(queue) => format!("Kueue resumes it when the queue {queue} admits it"),
            None => format!("`kubectl jobset resume {}` starts it", jobset.name()),
        };
        causes.push(own(Kind::Suspension, format!("is suspended: {remedy}")));
    } else if jobset.spec.total_jobs() == 0 {
        causes.push(own(Kind::Controller, "has nothing to run: no ReplicatedJob has a replica".to_owned()));
    }
    let waiting = progress.steps.iter().filter(|step| !step.waiting_for.is_empty());
    causes.extend(waiting.map(|step| {
        Cause::new(Kind::Dependency, "replicatedjob", &step.name, format!("is waiting {}", step.detail()))
    }));
    causes
}
