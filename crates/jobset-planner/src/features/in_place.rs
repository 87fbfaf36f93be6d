//! Upstream's `InPlaceRestart`: agents restart the workers in their pods, and meet at a barrier in the status.

use std::sync::Arc;

use jobset_api::{CauseKind, Reason, RestartStrategy};
use jobset_syntax::json::{items, text};
use jobset_syntax::pod;
use serde_json::Value;

use crate::facts::all::Facts;
use crate::feature::{PlannerFeature, Source};
use crate::features::barrier;
use crate::features::barrier::Barrier;
use crate::model::incident::{Cure, Incident, IncidentKind};
use crate::model::key::fingerprint;
use crate::model::pod::ObservedPod;
use crate::model::resolved::ResolvedSpec;
use crate::model::restart::Depth;
use crate::recovery::budget;
use crate::status::draft::Draft;
use crate::steps::{Prominence, Steps, Wait};

pub(crate) struct InPlace;

impl PlannerFeature for InPlace {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        if source.jobset.spec.restart_strategy() == RestartStrategy::InPlaceRestart {
            for (stage, template) in resolved.stages.iter_mut().zip(source.templates) {
                stage.worker_containers = worker_containers(&template["spec"]["template"]["spec"]);
            }
        }
    }

    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        if !is_on(facts) {
            return Vec::new();
        }
        let Some((times, message)) = crash_loop(facts).or_else(|| new_attempt(facts)) else { return Vec::new() };
        let kind = IncidentKind::WorkersRestarted { times };
        vec![Incident {
            kind,
            cure: Cure::None,
            reason: "InPlaceRestart".to_owned(),
            message,
            cause: CauseKind::Error,
            ..Incident::default()
        }]
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if facts.spec.restart_strategy() != RestartStrategy::InPlaceRestart || !facts.may_have_pods() {
            return;
        }
        let fault = |reason, note: &str| Wait::saying(reason, note).shown_as(Prominence::Fault);
        if !is_on(facts) {
            return steps.wait(fault(
                Reason::InvalidSpec,
                "its agents wait for a barrier, but the feature gate InPlaceRestart is off",
            ));
        }
        steps.follows_pods = true;
        let current = facts.status.current_in_place_restart_attempt;
        match barrier::of(facts) {
            Barrier::Uncountable => steps.wait(fault(
                Reason::InvalidSpec,
                "in-place restart needs completions equal to parallelism in every template",
            )),
            Barrier::Garbled(pod) => steps.wait(fault(
                Reason::InPlaceBarrier,
                &format!("the in-place restart attempt of pod {pod} is not a count"),
            )),
            Barrier::Awaiting { attempt, expected } if current != Some(attempt) && !facts.spec.is_suspended() => {
                // Every agent is sent each status, so the message does not count the pods as they arrive.
                let note = format!("waiting for all {expected} pods to reach in-place attempt {attempt}");
                steps.wait(Wait::saying(Reason::InPlaceBarrier, note));
            }
            Barrier::Silent | Barrier::Met(_) | Barrier::Awaiting { .. } => {}
        }
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        if !is_on(facts) {
            return;
        }
        let has_restarted_in_place = draft.restart.as_ref().map(|restart| restart.depth == Depth::AlreadyDone);
        draft.recovery().expects_new_pods |= has_restarted_in_place == Some(false);
        if facts.recovery().is_none() {
            draft.recovery().in_place_restarts = unrecorded_restarts(facts);
        }
        if facts.spec.is_suspended() && facts.status.current_in_place_restart_attempt.is_some() {
            draft.recovery().expects_new_pods = true;
        }
        // An attempt is charged before the barrier moves to it.
        if draft.has_decision && has_restarted_in_place != Some(true) {
            return;
        }
        let status = &mut draft.status;
        match barrier::of(facts) {
            Barrier::Met(attempt) if status.current_in_place_restart_attempt != Some(attempt) => {
                status.current_in_place_restart_attempt = Some(attempt);
                draft.recovery().expects_new_pods &= facts.spec.is_suspended();
            }
            Barrier::Awaiting { attempt, .. } if attempt > 0 => {
                status.previous_in_place_restart_attempt =
                    status.previous_in_place_restart_attempt.max(Some(attempt - 1));
            }
            _ => {}
        }
    }
}

fn is_on(facts: &Facts<'_>) -> bool {
    facts.spec.restart_strategy() == RestartStrategy::InPlaceRestart
        && facts.has_gate(jobset_api::Feature::InPlaceRestart)
}

/// The latest attempt that the status has told the agents of.
fn known_attempt(facts: &Facts<'_>) -> i32 {
    let begun = facts.status.previous_in_place_restart_attempt.map(|previous| previous.saturating_add(1));
    begun.max(facts.status.current_in_place_restart_attempt).unwrap_or(0)
}

/// With no record, each attempt that no restart of the JobSet accounts for is taken to have been a failure.
fn unrecorded_restarts(facts: &Facts<'_>) -> i32 {
    if facts.recovery().is_some() { 0 } else { known_attempt(facts).saturating_sub(facts.status.restarts).max(0) }
}

/// An agent has announced an attempt that the status does not know. Gives how many restarts that stands for.
fn new_attempt(facts: &Facts<'_>) -> Option<(i32, String)> {
    let (Barrier::Met(attempt) | Barrier::Awaiting { attempt, .. }) = barrier::of(facts) else { return None };
    let is_expected = facts.recovery().is_some_and(|recovery| recovery.expects_new_pods);
    let times = attempt.saturating_sub(known_attempt(facts)).saturating_sub(is_expected.into());
    (times > 0).then(|| {
        (
            times.saturating_add(unrecorded_restarts(facts)),
            format!("a worker has ended, and in-place attempt {attempt} has begun"),
        )
    })
}

/// A container can fail too fast for its agent to announce anything, so its own restarts are bounded too.
fn crash_loop(facts: &Facts<'_>) -> Option<(i32, String)> {
    let restarts_of = |(stage, pod): (usize, &ObservedPod)| {
        let workers = &facts.stages[stage].resolved.worker_containers;
        let counts = pod.restart_counts.iter().filter(|(container, _)| workers.contains(container));
        Some((counts.map(|(_, count)| *count).max()?, Arc::clone(&pod.name)))
    };
    let (count, pod) = barrier::members(facts).into_iter().filter_map(restarts_of).max()?;
    let charged = facts.status.charged_restarts() + i64::from(unrecorded_restarts(facts));
    // Attempts that were refunded, or never charged, restarted the containers as well.
    let forgiven = (i64::from(known_attempt(facts)) - charged).max(0);
    let is_over_budget = i64::from(count) - forgiven > budget::max_restarts(facts)?.into();
    is_over_budget.then(|| (count, format!("pod {pod} has restarted {count} times")))
}

/// The agent's container and those that restart the whole pod. If no main container is among them, the first is the worker.
fn worker_containers(pod_spec: &Value) -> Vec<u64> {
    let takes_part = |container: &&Value| {
        let is_agents =
            |variable: &Value| matches!(text(&variable["name"]), "WORKER_COMMAND" | "IN_PLACE_RESTART_EXIT_CODE");
        let restarts_all = |rule: &Value| rule["action"] == "RestartAllContainers";
        items(&container["env"]).iter().any(is_agents)
            || items(&container["restartPolicyRules"]).iter().any(restarts_all)
    };
    let main = items(&pod_spec["containers"]);
    let first = main.first().filter(|_| !main.iter().any(|container| takes_part(&container)));
    pod::containers(pod_spec)
        .filter(takes_part)
        .chain(first)
        .map(|container| fingerprint(text(&container["name"])))
        .collect()
}
