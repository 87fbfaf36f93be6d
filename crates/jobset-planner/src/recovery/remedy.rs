//! What each remedy, and each end, does to the status.

use jobset_api::{Cause, CauseKind, Replacement, ReplicatedJobPhase, ReplicatedJobStatus, condition};
use jobset_syntax::{last_bytes, one_line};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::stage::Stage;
use crate::model::incident::{FailureDecision, IncidentKind, Remedy};
use crate::model::plan::{Answer, Event};
use crate::recovery::{goodput, history};
use crate::status::conditions;
use crate::status::draft::Draft;

/// The status has room for this many restart counters for each ReplicatedJob.
pub(crate) const MAX_JOB_COUNTERS: usize = 1024;

pub(super) fn store(facts: &Facts<'_>, remedy: &Remedy) -> Draft {
    let mut draft = history::draft(facts);
    if !leaves_the_run_working(facts, remedy) {
        let happened = remedy.decisions().iter().filter_map(|decision| decision.incident.at).min();
        goodput::count(facts, &mut draft, goodput::first_stop(facts).or(happened.map(Timestamp::as_second)));
        draft.recovery().interrupted = true;
        if !remedy.is_requested() {
            draft.recovery().healthy_since = None;
        }
    }
    let restarts = match remedy {
        Remedy::Processes(_) | Remedy::Workers(_) => Some("Processes"),
        Remedy::Jobs(_) => Some("Job"),
        Remedy::JobSet(_) => Some("JobSet"),
        Remedy::Fail(..) => None,
    };
    draft.answers = remedy
        .decisions()
        .iter()
        .map(|decision| Answer { restarts, cause: decision.cause.clone(), at: decision.incident.at })
        .collect();
    match remedy {
        Remedy::Processes(decision) => restart_processes(&mut draft, facts, decision),
        Remedy::Workers(decision) => restart_workers(&mut draft, facts, decision),
        Remedy::Jobs(decisions) => restart_jobs(&mut draft, facts, decisions),
        Remedy::JobSet(decision) => restart_jobset(&mut draft, facts, decision),
        Remedy::Fail(reason, decision) => {
            if matches!(decision.incident.kind, IncidentKind::WorkersRestarted { .. }) {
                draft.events.push(Event::warning("PodRestartedTooOften", &decision.incident.message));
            }
            end_as_failed(&mut draft, reason, &in_words(facts, decision), decision.cause.clone());
        }
    }
    draft
}

/// Whether only Jobs are replaced that their stages can do without.
pub(super) fn leaves_the_run_working(facts: &Facts<'_>, remedy: &Remedy) -> bool {
    let can_be_spared = |decision: &FailureDecision| {
        decision.incident.place.is_some_and(|(stage, _)| facts.stages[stage].has_enough_jobs())
    };
    matches!(remedy, Remedy::Jobs(decisions) if decisions.iter().all(can_be_spared))
}

pub(crate) fn complete(facts: &Facts<'_>) -> Draft {
    let mut draft = history::draft(facts);
    let last_success = facts.jobs.succeeded.iter().filter_map(|(_, job)| job.succeeded_at).max();
    goodput::count_until(facts, &mut draft, last_success.map(Timestamp::as_second));
    // Jobs can succeed without ever being seen ready, and the event is still due.
    conditions::note_recovery(&mut draft, facts);
    draft.set_condition(condition::COMPLETED, true, "AllJobsCompleted", "the success policy is met");
    draft.set_condition(condition::RESTARTING, false, "JobSetCompleted", "the JobSet has completed");
    history::close(&mut draft, Cause::default());
    draft
}

/// An end that no incident led to.
pub(crate) fn fail(facts: &Facts<'_>, reason: &str, message: &str) -> Draft {
    let mut draft = history::draft(facts);
    goodput::count(facts, &mut draft, None);
    let mut cause = Cause::default();
    cause.reason = Some(reason.to_owned());
    end_as_failed(&mut draft, reason, message, cause);
    draft
}

fn end_as_failed(draft: &mut Draft, reason: &str, message: &str, mut cause: Cause) {
    draft.set_condition(condition::FAILED, true, reason, message);
    draft.set_condition(condition::RESTARTING, false, "JobSetFailed", "the JobSet has failed");
    cause.charged = Some(false);
    history::close(draft, cause);
}

/// An incident, its consequence and its cause.
pub(super) fn in_words(facts: &Facts<'_>, decision: &FailureDecision) -> String {
    let FailureDecision { incident, explanation, cause, .. } = decision;
    let words = match incident.place {
        Some(_) if incident.cause == CauseKind::Stalled => format!("{}; {explanation}", incident.message),
        Some(place) if incident.keeps_pods => {
            format!("a worker of Job {} has stopped ({}); {explanation}", facts.job_name(place), incident.summary())
        }
        Some(place) if !incident.kind.is_a_failure() => {
            format!("Job {} cannot go on ({}); {explanation}", facts.job_name(place), incident.summary())
        }
        Some(place) => format!("Job {} failed ({}); {explanation}", facts.job_name(place), incident.summary()),
        None => format!("{}; {explanation}", incident.message),
    };
    let Some(pod) = &cause.pod else { return words };
    // These words go into conditions, events and the log, so they never quote a worker. An event holds 1 KiB in all.
    let public = cause.message.as_deref().filter(|_| !cause.quotes_a_worker());
    let mut cause = cause.clone();
    cause.message = public.map(|message| last_bytes(message, 300).to_owned());
    format!("{words}; it began with pod {pod} ({})", one_line(&cause.in_words(), 700))
}

fn recorded(decision: &FailureDecision) -> Cause {
    let mut cause = decision.cause.clone();
    cause.charged = Some(decision.action.is_charged());
    cause
}

fn restart_processes(draft: &mut Draft, facts: &Facts<'_>, decision: &FailureDecision) {
    draft.has_restarted_in_place = true;
    if let IncidentKind::WorkersRestarted { times } = decision.incident.kind {
        let recovery = draft.recovery();
        recovery.in_place_restarts = recovery.in_place_restarts.saturating_add(times);
    }
    draft.events.push(Event::warning("RestartedInPlace", in_words(facts, decision)));
    history::next_attempt(draft, recorded(decision));
}

fn restart_jobset(draft: &mut Draft, facts: &Facts<'_>, decision: &FailureDecision) {
    draft.has_restarted = true;
    draft.recovery().attempt_of_jobs = None;
    for (counts, stage) in draft.status.replicated_jobs_status.iter_mut().zip(&facts.stages) {
        start_stage_over(counts, stage);
        counts.failed = 0;
        counts.succeeded_pods.clear();
        counts.replicas = Some(stage.spec.replicas);
        let is_complete = counts.succeeded >= stage.spec.replicas;
        let is_kept = stage.resolved.keeps_successes || (stage.resolved.is_kept_once_complete && is_complete);
        if !is_kept {
            counts.succeeded = 0;
            counts.succeeded_indexes = None;
        }
    }
    count_restart(draft, facts, decision);
}

fn restart_workers(draft: &mut Draft, facts: &Facts<'_>, decision: &FailureDecision) {
    draft.recovery().attempt_of_jobs = Some(facts.status.attempt_of_jobs());
    for stage in facts.stages.iter().filter(|stage| stage.resolved.supervised.is_some()) {
        start_stage_over(&mut draft.status.replicated_jobs_status[stage.position], stage);
    }
    count_restart(draft, facts, decision);
}

fn start_stage_over(counts: &mut ReplicatedJobStatus, stage: &Stage<'_>) {
    let was_released = counts.phase.is_some_and(|phase| phase != ReplicatedJobPhase::Waiting);
    counts.recovering |= was_released || stage.slots.iter().any(|slot| slot.holds_a_current_job());
    counts.phase = None;
    counts.pending_since = None;
    counts.replacements.clear();
}

fn count_restart(draft: &mut Draft, facts: &Facts<'_>, decision: &FailureDecision) {
    let status = &mut draft.status;
    increment(&mut status.restarts);
    status.start_time = Some(draft.now.clone());
    if let Some((stage, _)) = decision.incident.place
        && decision.action.is_charged()
    {
        increment(&mut status.restarts_count_towards_max);
        increment(&mut status.replicated_jobs_status[stage].charged_restarts);
    }
    for (stage, index) in &decision.supersedes {
        let counts = &mut status.replicated_jobs_status[*stage];
        counts.charged_restarts = (counts.charged_restarts - 1).max(0);
        counts.job_restarts_count_towards_max[*index] -= 1;
    }
    announce_restart(draft, facts, decision);
    history::next_attempt(draft, recorded(decision));
}

fn announce_restart(draft: &mut Draft, facts: &Facts<'_>, decision: &FailureDecision) {
    let incident = &decision.incident;
    if incident.kind == IncidentKind::Request {
        draft.set_condition_quietly(condition::RESTARTING, true, &incident.reason, &incident.message);
        return draft.events.push(Event::normal(format!("Restart{}", incident.reason), &incident.message));
    }
    let reason = match &decision.rule {
        _ if !incident.kind.is_a_failure() => incident.reason.clone(),
        // A rule that no webhook has checked may have any name, or none.
        Some(rule) => {
            let name: String = rule.chars().take(128).collect();
            format!("FailurePolicy_{}", name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_,:".contains(c), "_"))
        }
        None => "DefaultFailurePolicy".to_owned(),
    };
    draft.set_condition(condition::RESTARTING, true, reason.trim_end_matches([',', ':']), &in_words(facts, decision));
    draft.events.push(action_event(facts, decision));
}

fn restart_jobs(draft: &mut Draft, facts: &Facts<'_>, decisions: &[FailureDecision]) {
    for decision in decisions {
        let Some((stage, index)) = decision.incident.place else { continue };
        let size = facts.stages[stage].slots.len();
        let counts = &mut draft.status.replicated_jobs_status[stage];
        increment(counter(&mut counts.job_restarts, index, size));
        if decision.action.is_charged() {
            increment(counter(&mut counts.job_restarts_count_towards_max, index, size));
            increment(&mut counts.charged_restarts);
        }
        counts.phase = None;
        counts.pending_since = None;
        let replacement = replacement_of(&mut counts.replacements, index);
        replacement.time = Some(clocks::to_microsecond(facts.now));
        replacement.charged = decision.action.is_charged();
        draft.events.push(action_event(facts, decision));
        history::note_change(draft, recorded(decision));
    }
}

/// The record of one Job, which is made if need be. The list is in the order of the indexes.
pub(crate) fn replacement_of(all: &mut Vec<Replacement>, index: usize) -> &mut Replacement {
    let index = i32::try_from(index).unwrap_or(i32::MAX);
    let position = all.partition_point(|each| each.index < index);
    if all.get(position).is_none_or(|each| each.index != index) {
        all.insert(position, Replacement::default());
        all[position].index = index;
    }
    &mut all[position]
}

fn action_event(facts: &Facts<'_>, decision: &FailureDecision) -> Event {
    if !decision.incident.kind.is_a_failure() {
        return Event::warning(format!("Restart{}", decision.incident.reason), in_words(facts, decision));
    }
    Event::warning(format!("{}FailurePolicyAction", decision.action), in_words(facts, decision))
}

/// One Job's counter, in a list that has one for each of a stage's `size` Jobs once it has any.
pub(crate) fn counter(counters: &mut Vec<i32>, index: usize, size: usize) -> &mut i32 {
    counters.resize(size.min(MAX_JOB_COUNTERS).max(index + 1).max(counters.len()), 0);
    &mut counters[index]
}

pub(crate) fn increment(count: &mut i32) {
    *count = count.saturating_add(1);
}
