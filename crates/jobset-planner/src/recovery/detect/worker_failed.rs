//! A supervised worker that has failed, or a pod that has been lost under one.

use std::time::Duration;

use jobset_api::CauseKind;
use jobset_syntax::BACKOFF_LIMIT_EXCEEDED;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::workers::{Failure, Worker};
use crate::feature::PlannerFeature;
use crate::model::agent::words_of;
use crate::model::incident::{Blame, Cure, Incident, IncidentKind, Site};
use crate::recovery::detect::disruption;
use crate::recovery::{cause, pod_failure_policy};
use crate::steps::Steps;

/// An agent that hung up this recently may have been killed, which its pod has yet to show.
const JUST_NOW: Duration = Duration::from_secs(10);

pub(crate) struct WorkerFailed;

impl PlannerFeature for WorkerFailed {
    /// The first worker of a world to fail is the cause. The others mostly fail because of it.
    fn detect(&self, facts: &Facts<'_>, steps: &mut Steps) -> Vec<Incident> {
        let Some(first) = facts.workers.first_failure().filter(|_| facts.workers_should_run()) else {
            return Vec::new();
        };
        steps.awaits_cause |= may_be_explained_soon(facts, first);
        let is_alone =
            |failure: &&Failure<'_>| facts.workers.of_job(failure.job).is_some_and(|it| !it.stage.shares_a_world);
        if !is_alone(&first) {
            return vec![incident(facts, first)];
        }
        let all = facts.workers.worlds.iter().filter_map(|world| world.failure.as_ref());
        all.filter(is_alone).map(|failure| incident(facts, failure)).collect()
    }
}

/// Whether the pod watch is likely to add to what the agents have said.
fn may_be_explained_soon(facts: &Facts<'_>, failure: &Failure<'_>) -> bool {
    if failure.exit.is_none_or(|exit| exit.code.is_none()) {
        return failure.trouble.is_none() && failure.worker.is_some_and(|worker| worker.pod.deletion.is_none());
    }
    let has_just_hung_up = |worker: &Worker<'_>| {
        let is_recent = worker.agent.is_some_and(|agent| facts.now < clocks::after(agent.heard_at, JUST_NOW));
        worker.is_working() && !worker.is_connected() && worker.pod.is_untroubled() && is_recent
    };
    facts.workers.jobs.iter().flat_map(|job| &job.present).any(has_just_hung_up)
}

fn incident(facts: &Facts<'_>, failure: &Failure<'_>) -> Incident {
    let exit_code = failure.exit_code();
    let (cause, said) = cause_of(facts, failure);
    let blame = failure.worker.map(|worker| Blame::on(worker.pod, said)).unwrap_or_default();
    let incident = Incident {
        at: failure.at,
        kind: IncidentKind::Failure { pods_have_stopped: true },
        site: Site::Job(failure.job),
        cure: Cure::NewProcesses,
        // The Job would have failed with this, so the same rules match with and without supervision.
        reason: BACKOFF_LIMIT_EXCEEDED.to_owned(),
        message: exit_code.map_or_else(|| "its pod was lost".to_owned(), |code| format!("exit code {code}")),
        cause,
        blame: Some(Box::new(Blame { exit_code, ..blame })),
        other_messages: failure.exit.into_iter().flat_map(words_of).collect(),
        may_pass: false,
    };
    let is_disruption = failure.trouble.is_some_and(|trouble| trouble.kind.is_disruption());
    if is_blameless(failure) || (is_disruption && disruption::is_on(facts)) {
        return disruption::excused(incident);
    }
    let Some((worker, job)) = failure.worker.zip(facts.workers.of_job(failure.job)) else { return incident };
    let ignored_codes = job.stage.ignored_codes();
    let at_its_stop =
        worker.pod.troubles.iter().filter_map(|trouble| trouble.exit_code).find(|code| ignored_codes.contains(code));
    let action = pod_failure_policy::action(facts, job.stage, worker.pod, exit_code.or(at_its_stop), is_disruption);
    let mut incident = action.applied_to(incident);
    if is_disruption && incident.kind == IncidentKind::Disruption {
        disruption::REASON.clone_into(&mut incident.reason);
    }
    incident
}

/// Whether the worker had finished before its pod was lost, or was stopped on our order.
fn is_blameless(failure: &Failure<'_>) -> bool {
    failure.worker.and_then(|worker| worker.exit()).is_some_and(|exit| exit.is_a_success() || exit.was_ordered)
}

fn cause_of<'f>(facts: &Facts<'_>, failure: &Failure<'f>) -> (CauseKind, &'f str) {
    let Some(worker) = failure.worker else { return (CauseKind::Evicted, "") };
    match (failure.trouble, failure.exit) {
        (Some(trouble), _) => (trouble.kind, cause::message_of(facts, failure.job, worker.pod, trouble)),
        (None, Some(exit)) if exit.was_ordered => (CauseKind::Evicted, "it was stopped when a peer's pod was leaving"),
        (None, Some(exit)) if exit.is_out_of_memory => (CauseKind::OOMKilled, &exit.summary),
        (None, Some(exit)) if exit.code.is_some() => (CauseKind::Error, &exit.summary),
        (None, None) if worker.pod.deletion.is_some() => (CauseKind::Evicted, "someone deleted the pod"),
        (None, _) => (CauseKind::Error, "the worker's container was stopped"),
    }
}
