//! `jobset-rs/supervise`: an agent in each pod starts, watches and restarts the worker.
//!
//! The agents' orders follow from the stored status alone, so any controller can carry on where another stopped.
//!
//! | File | Holds |
//! |---|---|
//! | `inject`, `secrets` | What is added to a Job |
//! | `orders` | Which workers may start, and when the run has succeeded |
//! | `failures`, `pod_failure_policy`, `stall` | What calls for a restart |
//! | `replace` | Which pods a restart does not keep |
//! | `end` | What a run that has failed leaves behind |
//! | `waits` | What the message says |

mod end;
mod failures;
mod inject;
mod orders;
mod pod_failure_policy;
mod replace;
mod secrets;
mod stall;
mod waits;

use jobset_api::supervision::{self, Waits};
use jobset_api::{CauseKind, FailurePolicyAction, ReplicatedJobPhase};
use jobset_syntax::json::{items, text};
use serde_json::Value;

use crate::child::job::JobRenderer;
use crate::facts::all::Facts;
use crate::feature::{Feature, Source};
use crate::model::incident::{FailureDecision, Incident, IncidentKind, Place, Remedy};
use crate::model::resolved::{ResolvedSpec, Supervised};
use crate::recovery::progress;
use crate::status::draft::Draft;
use crate::steps::Steps;

/// This part comes early in the list, because a worker's exit is the first sign of trouble.
pub(crate) struct Failures;

/// This part comes late, because whatever holds new Jobs back also holds workers back.
pub(crate) struct Supervision;

impl Feature for Failures {
    fn detect(&self, facts: &Facts<'_>, steps: &mut Steps) -> Vec<Incident> {
        let is_active = !facts.roll.crews.is_empty() && !facts.spec.is_suspended() && !facts.is_stopping;
        let has_failed_job = !facts.jobs.failed.is_empty() || !facts.jobs.cut_short.is_empty();
        if !is_active || has_failed_job || facts.observed.pods_are_unlisted || orders::has_succeeded(facts) {
            return Vec::new();
        }
        Vec::from_iter(failures::first(facts, steps).or_else(|| stall::incident(facts, steps)))
    }

    fn adjust(&self, facts: &Facts<'_>, decision: &mut FailureDecision) {
        let incident = &mut decision.incident;
        let is_supervised = incident.place.is_some_and(|(stage, _)| facts.stages[stage].resolved.supervised.is_some());
        // A replacement pod can land on a node that its Job does not keep off. Until workers run, that needs no restart.
        let has_yet_to_start = |(stage, _): Place| {
            facts.stages[stage].phase == ReplicatedJobPhase::Pending && facts.roll.started().next().is_none()
        };
        if is_supervised && incident.cause == CauseKind::NodeUnhealthy && incident.place.is_some_and(has_yet_to_start) {
            incident.kind = IncidentKind::Replacement;
            decision.action = FailurePolicyAction::RestartJobAndIgnoreMaxRestarts;
        }
        incident.keeps_pods |= is_supervised && incident.kind == IncidentKind::Disruption;
        // A pod that has completed cannot run again, and a failed Job has no pods to keep.
        let has_completed_pod = || {
            facts
                .roll
                .crews
                .iter()
                .any(|crew| crew.has_succeeded || crew.members.iter().any(|member| member.pod.succeeded))
        };
        incident.keeps_pods = incident.keeps_pods && facts.jobs.failed.is_empty() && !has_completed_pod();
    }

    fn note_restart(&self, facts: &Facts<'_>, remedy: &Remedy, draft: &mut Draft) {
        replace::note_restart(facts, remedy, draft);
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        end::keep_the_cause(facts, steps);
    }
}

impl Feature for Supervision {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        let Some(names) = &resolved.options.supervise else { return };
        let spec = &source.jobset.spec;
        if let Some((field, problem)) = supervision::obstacles(spec, source.templates.iter(), names).first() {
            resolved.cannot_supervise = Some(format!("{field} {problem}"));
            return;
        }
        resolved.has_progress_pattern = resolved.options.progress_pattern.is_some();
        for (position, waits) in supervision::waits(spec, names).into_iter().enumerate() {
            if names.contains(&spec.replicated_jobs[position].name) {
                let wave = if waits == Waits::ForNone { 0 } else { position + 1 };
                resolved.stages[position].supervised =
                    Some(Box::new(of_stage(&source.templates[position]["spec"], wave)));
            }
        }
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if facts.resolved.options.supervise.is_none() {
            return;
        }
        if facts.has_ended {
            return orders::tell_departing_pods(facts, steps);
        }
        steps.follows_pods = true;
        waits::block_if_unable(facts, steps);
        replace::plan(facts, steps);
        let holdout = orders::give(facts, steps);
        if !facts.spec.is_suspended() {
            waits::say(facts, holdout, steps);
        }
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        if progress::is_due(facts) {
            progress::record(facts, draft);
        }
        replace::forget_replaced_pod(facts, draft);
    }

    fn add_to_job(&self, renderer: &JobRenderer<'_>, job: &mut Value) {
        if let (Some(_), Some(agents)) = (&renderer.resolved.supervised, &renderer.settings.agents) {
            inject::into_job(job, agents);
        }
    }
}

fn of_stage(job: &Value, wave: usize) -> Supervised {
    let pod = &job["template"];
    let worker = &pod["spec"]["containers"][supervision::worker_of(pod).unwrap_or(0)];
    Supervised {
        wave,
        worker: text(&worker["name"]).to_owned(),
        is_stopped_by_kubelet: ["preStop", "stopSignal"].iter().any(|field| !worker["lifecycle"][field].is_null()),
        never_restarts: pod["spec"]["restartPolicy"] == "Never",
        pod_failure_rules: items(&job["podFailurePolicy"]["rules"]).to_vec(),
    }
}
