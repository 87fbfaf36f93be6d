//! What each transition does to the status.

use jobset_api::{Cause, ReplicatedJobPhase, condition};

use crate::model::plan::Event;
use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::facts::sentence::Ruling;
use crate::plan::judge::verdict::{End, Restart, Transition};
use crate::plan::report::draft::Draft;
use crate::plan::report::{attempts, conditions, recovery};

/// The status has room for this many restart counters for each ReplicatedJob.
const MAX_JOB_COUNTERS: usize = 1024;

pub(crate) fn apply(facts: &Facts<'_>, transition: &Transition) -> Draft {
    let mut draft = Draft::new(facts);
    attempts::begin_if_new(&mut draft, facts);
    match transition {
        Transition::Complete => complete(&mut draft, facts),
        Transition::Fail(end) => fail(&mut draft, facts, end),
        Transition::Restart(why) => restart(&mut draft, facts, why),
        Transition::RestartJobs(rulings) => restart_jobs(&mut draft, facts, rulings),
        Transition::Resize(stages) => resize(&mut draft, facts, stages),
        Transition::Refund => refund(&mut draft),
        Transition::Recount => recount(&mut draft, facts),
        Transition::Barrier { previous, current } => {
            draft.status.previous_in_place_restart_attempt = *previous;
            draft.status.current_in_place_restart_attempt = *current;
        }
    }
    draft
}

fn complete(draft: &mut Draft, facts: &Facts<'_>) {
    // Jobs can succeed without ever being seen ready, and the event is still due.
    conditions::note_recovery(draft, facts);
    draft.set_condition(condition::COMPLETED, true, "AllJobsCompleted", "the success policy is met");
    draft.set_condition(condition::RESTARTING, false, "JobSetCompleted", "the JobSet has completed");
    attempts::end(draft, Cause::default());
}

fn fail(draft: &mut Draft, facts: &Facts<'_>, end: &End) {
    draft.events.extend(end.event.clone());
    draft.set_condition(condition::FAILED, true, end.reason, &end.message);
    draft.set_condition(condition::RESTARTING, false, "JobSetFailed", "the JobSet has failed");
    let mut cause =
        end.ruling.as_ref().map_or_else(|| attempts::cause(end.reason), |ruling| attempts::blame(facts, ruling));
    cause.charged = Some(false);
    attempts::end(draft, cause);
}

fn restart(draft: &mut Draft, facts: &Facts<'_>, why: &Restart) {
    let status = &mut draft.status;
    status.restarts = status.restarts.saturating_add(1);
    status.start_time = Some(draft.now.clone());
    if facts.observed.settings.tracks_executions() {
        status.execution_attempts = Some(clocks::executions_so_far(facts).unwrap_or(0).saturating_add(1));
    }
    for (counts, stage) in status.replicated_jobs_status.iter_mut().zip(&facts.stages) {
        let was_released = counts.phase.is_some_and(|phase| phase != ReplicatedJobPhase::Waiting);
        counts.recovering |= was_released || stage.slots.iter().any(|slot| slot.holds_a_current_job());
        counts.phase = None;
        counts.pending_since = None;
        counts.failed = 0;
        counts.replicas = Some(stage.spec.replicas);
        if !stage.resolved.keeps_succeeded() {
            counts.succeeded = 0;
            counts.succeeded_indexes = None;
        }
    }
    let cause = match why {
        Restart::Failure(ruling) => restart_for_failure(draft, facts, ruling),
        Restart::Deliberate { reason, message } => {
            draft.set_condition_quietly(condition::RESTARTING, true, reason, message);
            draft.events.push(Event { is_warning: false, reason: format!("Restart{reason}"), note: message.clone() });
            recovery::record(draft, facts).backoff_since = None;
            attempts::request(reason, message)
        }
    };
    recovery::record(draft, facts).scaled_in_place = false;
    attempts::end(draft, cause);
    attempts::begin(draft);
}

fn restart_for_failure(draft: &mut Draft, facts: &Facts<'_>, ruling: &Ruling) -> Cause {
    if ruling.action.is_charged() {
        increment(&mut draft.status.restarts_count_towards_max);
        increment(&mut draft.status.replicated_jobs_status[ruling.place.0].charged_restarts);
    }
    let reason = match &ruling.rule {
        // A rule that no webhook has checked may have any name, or none.
        Some(rule) => {
            let name: String = rule.chars().take(128).collect();
            format!("FailurePolicy_{}", name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_,:".contains(c), "_"))
        }
        None => "DefaultFailurePolicy".to_owned(),
    };
    draft.set_condition(condition::RESTARTING, true, reason.trim_end_matches([',', ':']), &ruling.message);
    draft.events.push(action_event(ruling));
    let cause = attempts::blame(facts, ruling);
    recovery::note_failure(draft, facts, std::slice::from_ref(&cause));
    cause
}

fn restart_jobs(draft: &mut Draft, facts: &Facts<'_>, rulings: &[Ruling]) {
    for ruling in rulings {
        let (stage, index) = ruling.place;
        let size = facts.stages[stage].slots.len();
        let counts = &mut draft.status.replicated_jobs_status[stage];
        increment(counter(&mut counts.job_restarts, index, size));
        if ruling.action.is_charged() {
            increment(counter(&mut counts.job_restarts_count_towards_max, index, size));
            increment(&mut counts.charged_restarts);
        }
        counts.phase = None;
        counts.pending_since = None;
        draft.events.push(action_event(ruling));
    }
    let causes: Vec<Cause> = rulings.iter().map(|ruling| attempts::blame(facts, ruling)).collect();
    recovery::note_failure(draft, facts, &causes);
    attempts::note_changes(draft, causes);
}

fn action_event(ruling: &Ruling) -> Event {
    Event::warning(format!("{:?}FailurePolicyAction", ruling.action), &ruling.message)
}

fn resize(draft: &mut Draft, facts: &Facts<'_>, stages: &[usize]) {
    let mut causes = Vec::new();
    for stage in stages.iter().map(|position| &facts.stages[*position]) {
        let note = stage.resize().unwrap_or_default();
        draft.status.replicated_jobs_status[stage.position].replicas = Some(stage.spec.replicas);
        causes.push(attempts::request("Scaled", &note));
        draft.events.push(Event { is_warning: false, reason: "Scaled".to_owned(), note });
    }
    attempts::note_changes(draft, causes);
    recovery::record(draft, facts).scaled_in_place |= facts.has_started();
}

fn refund(draft: &mut Draft) {
    let note = format!(
        "it has run for long enough, so its charged restarts ({}) are refunded",
        draft.status.charged_restarts()
    );
    draft.events.push(Event { is_warning: false, reason: "RestartsRefunded".to_owned(), note });
    draft.status.restarts_count_towards_max = 0;
    for counts in &mut draft.status.replicated_jobs_status {
        counts.job_restarts_count_towards_max.clear();
        counts.charged_restarts = 0;
    }
}

/// A Job does not say whether its own restarts were charged, so they are as the rules mostly have it.
fn recount(draft: &mut Draft, facts: &Facts<'_>) {
    let rules = facts.spec.failure_policy.iter().flat_map(|policy| &policy.rules);
    let mut alone = rules.map(|rule| rule.action).filter(|action| action.restarts_one_job());
    let charges_single_jobs = alone.all(jobset_api::FailurePolicyAction::is_charged);
    let status = &mut draft.status;
    for (job, (stage, index)) in &facts.jobs.ahead {
        if job.attempt.of_jobset > status.restarts {
            status.restarts = job.attempt.of_jobset;
            status.restarts_count_towards_max = job.charged_restarts.max(status.restarts_count_towards_max);
        }
        let size = facts.stages[*stage].slots.len();
        let counts = &mut status.replicated_jobs_status[*stage];
        if job.attempt.of_job > counts.job_restarts.get(*index).copied().unwrap_or(0) {
            *counter(&mut counts.job_restarts, *index, size) = job.attempt.of_job;
            if charges_single_jobs {
                *counter(&mut counts.job_restarts_count_towards_max, *index, size) = job.attempt.of_job;
            }
        }
    }
    if status.restarts > facts.status.restarts {
        // What was counted belongs to an earlier attempt.
        status.attempts.clear();
        for counts in &mut status.replicated_jobs_status {
            counts.succeeded = 0;
            counts.succeeded_indexes = None;
        }
    }
}

/// One Job's counter, in a list that has one for each of a stage's `size` Jobs once it has any.
fn counter(counters: &mut Vec<i32>, index: usize, size: usize) -> &mut i32 {
    counters.resize(size.min(MAX_JOB_COUNTERS).max(index + 1).max(counters.len()), 0);
    &mut counters[index]
}

fn increment(count: &mut i32) {
    *count = count.saturating_add(1);
}
