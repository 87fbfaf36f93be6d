//! `explain`: why a JobSet is not moving, or why it failed.

mod cause;
pub(crate) mod clocks;
mod events;
mod failure;
mod jobs;
mod kueue;
pub(crate) mod options;
pub(crate) mod pods;

use std::collections::HashSet;

use anyhow::{Context, Result};
use futures::StreamExt;
use jobset_api::{JobSet, Phase, Progress, RankGroup, Reason, keys};
use jobset_syntax::queue::KUEUE_LABEL;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::json;

use self::cause::Kind;
pub use self::cause::{Finding, text};
use crate::cli::Form;
use crate::cluster::{Cluster, children_of, unless_forbidden};
use crate::exit::Exit;
use crate::output::{self, ListWriter};
use crate::owner;
use crate::targets::{self, AT_ONCE, Selection, Target};

pub(crate) async fn run(selection: Selection, form: &Form) -> Result<Exit> {
    let mut exit = selection.exit;
    let mut list = if form.is_data() && !selection.is_single { Some(ListWriter::new(form)) } else { None };
    let explain = |target: Target| async move {
        let causes =
            causes(&target.home, &target.jobset).await.with_context(|| format!("cannot explain {}", target.title))?;
        anyhow::Ok((target, causes))
    };
    let mut explained = std::pin::pin!(futures::stream::iter(selection.targets).map(explain).buffered(AT_ONCE));
    while let Some(outcome) = explained.next().await {
        let (Target { jobset, title, .. }, causes) = match outcome {
            Ok(explained) => explained,
            Err(error) => {
                exit = targets::report(error)?;
                continue;
            }
        };
        let options = options::in_force(&jobset);
        let data = json!({"name": jobset.name(), "namespace": jobset.namespace(), "phase": jobset.phase(), "causes": causes, "options": options});
        match &mut list {
            Some(list) => list.add(&data)?,
            None if form.is_data() => output::print_data(&data, form)?,
            None => output::print(format!(
                "{} is {}.\n{}{}",
                title.trim_start_matches("jobset/"),
                jobset.phase(),
                text(&causes),
                options::text(&options)
            ))?,
        }
    }
    if let Some(list) = list {
        list.finish()?;
    }
    Ok(exit)
}

pub async fn causes(cluster: &Cluster, jobset: &JobSet) -> Result<Vec<Finding>> {
    let progress = Progress::of(jobset);
    let own = |kind, detail: &str| Finding::new(kind, "jobset", jobset.name(), detail);
    if progress.phase == Phase::Completed {
        let step = progress.training.as_deref().and_then(crate::training::step);
        let at_step = step.map(|step| format!(", at step {step}")).unwrap_or_default();
        return Ok(vec![own(Kind::Nothing, &format!("has completed{at_step}"))]);
    }
    let jobs = if_permitted(cluster.jobs_of(jobset).await, "Jobs")?;
    let warnings = if_permitted(events::latest_warnings(cluster).await, "events")?;
    let struggling: HashSet<String> =
        jobs.iter().filter(|job| jobs::is_struggling(job)).filter_map(ResourceExt::uid).collect();
    let mut of_pods = Vec::new();
    let examine = |pod: Pod| {
        if !jobset.is_source_of(&pod.metadata) {
            return None;
        }
        of_pods.extend(pods::cause(&pod, &struggling, &warnings));
        failure::TroubledPod::of(&pod)
    };
    let troubled_pods = if_permitted(cluster.list(children_of(jobset), examine).await, "pods")?;

    let mut causes;
    if progress.phase == Phase::Failed {
        causes = failure::causes(jobset, &jobs, &troubled_pods);
        of_pods.retain(|cause| cause.kind == Kind::Terminating);
    } else {
        causes = of_jobset(jobset, &progress);
        causes.extend(stated(jobset, &progress));
        causes.extend(stacks(jobset));
        let of_queue = if_permitted(kueue::causes(cluster, jobset, &progress).await, "Kueue's Workloads")?;
        causes.extend(of_queue);
        causes.extend(clocks::causes(jobset));
        causes.extend(failure::last_restart(jobset));
        causes.extend(jobs::causes(jobset, &progress, &jobs, &warnings));
    }
    causes.extend(of_pods);
    if causes.iter().all(|cause| cause.kind.is_background()) {
        causes.push(match (progress.phase, &progress.message) {
            (Phase::Running, Some(message)) if progress.reason == Some(Reason::JobsNotReady) => {
                own(Kind::NotReady, &format!("reports: {message}"))
            }
            (Phase::Running, _) => own(Kind::Nothing, "has nothing else in its way: its Jobs are running"),
            (_, Some(message)) => own(Kind::NotReady, &format!("reports: {message}")),
            (_, None) => own(Kind::NotReady, "is waiting for its pods"),
        });
    }
    causes.sort_by_key(|cause| cause.kind);
    Ok(causes)
}

/// Someone who may not list a kind still gets what the status and the other kinds say.
fn if_permitted<T: Default>(listed: Result<T>, kind: &str) -> Result<T> {
    let listed = unless_forbidden(listed)?;
    if listed.is_none() {
        output::warn(&format!("you may not list {kind}, so a cause that only they show can go unseen"));
    }
    Ok(listed.unwrap_or_default())
}

/// What only the controller can know. Its reason says what kind of cause its message is.
fn stated(jobset: &JobSet, progress: &Progress) -> Option<Finding> {
    let (kind, verb) = match progress.reason? {
        Reason::QuotaExceeded => (Kind::Quota, "is refused"),
        Reason::RequestRefused | Reason::NameTaken => (Kind::Refusal, "is refused"),
        Reason::RequestFailing | Reason::WriteUndone | Reason::ServiceConflict => (Kind::Refusal, "is held up"),
        Reason::InvalidSpec => (Kind::Controller, "cannot run as it is written"),
        Reason::WaitingForGang => (Kind::Gang, "is waiting"),
        Reason::WaitingForQueue => (Kind::Queue, "is restarting"),
        Reason::NodeUnhealthy => (Kind::AvoidedNodes, "reports"),
        Reason::NodeUnreachable => (Kind::Node, "reports"),
        Reason::JobFailing => (Kind::Failure, "is about to fail"),
        Reason::InPlaceBarrier => (Kind::NotReady, "is waiting"),
        Reason::NoProgress => (Kind::Hang, "may have hung"),
        Reason::WaitingForCheckpoint => (Kind::Training, "is about to restart"),
        // Another finding says these more fully.
        Reason::Suspended | Reason::BackingOff | Reason::NothingToRun => return None,
        // These may have a warning appended, and otherwise only lead to the pods.
        Reason::JobsReady | Reason::JobsNotReady | Reason::WaitingForDependency
            if !progress.message.as_ref()?.contains("; ") =>
        {
            return None;
        }
        Reason::JobsReady | Reason::JobsNotReady | Reason::WaitingForDependency => (Kind::NotReady, "reports"),
        Reason::OldJobsTerminating => (Kind::Terminating, "is restarting"),
        _ => (Kind::Training, "reports"),
    };
    Some(Finding::new(kind, "jobset", jobset.name(), format!("{verb}: {}", progress.message.as_ref()?)))
}

fn stacks(jobset: &JobSet) -> Option<Finding> {
    let groups = Some(&jobset.status.as_ref()?.stacks).filter(|groups| !groups.is_empty())?;
    Some(Finding::new(Kind::Hang, "jobset", jobset.name(), format!("is silent: {}", RankGroup::in_words(groups))))
}

fn of_jobset(jobset: &JobSet, progress: &Progress) -> Vec<Finding> {
    let own = |kind, detail: String| Finding::new(kind, "jobset", jobset.name(), detail);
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
        let remedy = match (jobset.labels().get(KUEUE_LABEL), owner::of(jobset)) {
            (Some(queue), _) => format!("Kueue resumes it when the queue {queue} admits it"),
            (None, Some(owner)) => format!("{owner} decides when it runs"),
            (None, None) => format!("`kubectl jobset resume {}` starts it", jobset.name()),
        };
        causes.push(own(Kind::Suspension, format!("is suspended: {remedy}")));
    } else if jobset.spec.total_jobs() == 0 {
        causes.push(own(Kind::Controller, "has nothing to run: no ReplicatedJob has a replica".to_owned()));
    }
    let waiting = progress.steps.iter().filter(|step| !step.waiting_for.is_empty());
    causes.extend(waiting.map(|step| {
        Finding::new(Kind::Dependency, "replicatedjob", &step.name, format!("is waiting {}", step.detail()))
    }));
    causes
}
