//! The record of a JobSet's attempts, and the clock of its healthy running.

use std::time::Duration;

use jobset_api::{Attempt, Cause, CauseKind, Change, Phase};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::feature::PlannerFeature;
use crate::recovery::{budget, progress};
use crate::status::draft::Draft;
use crate::steps::Steps;

const MAX_ATTEMPTS: usize = 10;
const MAX_CHANGES: usize = 5;

pub(crate) struct History;

impl PlannerFeature for History {
    fn record(&self, facts: &Facts<'_>, steps: &Steps, draft: &mut Draft) {
        begin_if_new(draft, facts);
        note_end_of_old_pods(facts, steps, draft);
        let is_running = draft.status.phase == Some(Phase::Running);
        if let Some(current) = draft.status.attempts.last_mut()
            && is_running
            && current.ready_time.is_none()
        {
            current.ready_time = Some(draft.now.clone());
            current.seconds_running = Some(0);
        }
        note_suspension(facts, draft);
        let recovery = draft.recovery();
        recovery.max_restarts = budget::max_restarts(facts);
        if is_running && !steps.is_paused() {
            recovery.healthy_since.get_or_insert_with(|| clocks::to_microsecond(facts.now));
        } else {
            recovery.healthy_since = None;
        }
    }
}

/// Where the Jobs stay, their supervised workers tell of their own ends instead.
fn note_end_of_old_pods(facts: &Facts<'_>, steps: &Steps, draft: &mut Draft) {
    let has_new_jobs = draft.status.attempt_of_jobs() == draft.status.restarts;
    let are_gone = has_new_jobs && !steps.has_old_pods && !facts.spec.is_suspended() && !facts.has_ended;
    let now = draft.now.clone();
    if let [.., _, current] = &mut draft.status.attempts[..]
        && are_gone
        && current.ready_time.is_none()
    {
        current.old_pods_gone_time.get_or_insert(now);
    }
}

fn note_suspension(facts: &Facts<'_>, draft: &mut Draft) {
    let now = draft.now.clone();
    let mut changes = draft.status.attempts.iter_mut().flat_map(|attempt| &mut attempt.changes);
    let open = changes.rfind(|change| change.cause.kind == Some(CauseKind::Suspended) && change.end_time.is_none());
    match open {
        Some(suspension) if !facts.spec.is_suspended() => suspension.end_time = Some(now),
        None if facts.spec.is_suspended() && facts.status.phase.is_some_and(|phase| phase != Phase::Suspended) => {
            let mut cause = Cause::default();
            cause.kind = Some(CauseKind::Suspended);
            cause.reason = Some(CauseKind::Suspended.to_string());
            note_change(draft, cause);
        }
        _ => {}
    }
}

/// When it will have run for `span` with no failure, unless one has come before then. The failure of
/// a Job that its stage can do without does not count.
pub(crate) fn healthy_at(facts: &Facts<'_>, span: Duration) -> Option<Timestamp> {
    let due = clocks::after(facts.recovery()?.healthy_since.as_ref()?.0, span);
    let failed_sooner = facts
        .jobs
        .failed
        .iter()
        .filter(|failed| !facts.stages[failed.id.0].has_enough_jobs())
        .any(|failed| failed.failure.at.is_some_and(|at| at < due));
    // A run that always fails at one step is not healthy, however long it takes to get there.
    let (epoch, step) = facts.status.attempts.last().map(|it| (it.last_epoch, it.last_step)).unwrap_or_default();
    // With no pattern, an attempt may print nothing that an earlier one printed.
    let is_comparable = step.is_some() || facts.workers.counts_only_steps;
    let is_behind = is_comparable && !progress::is_beyond_the_best(facts.recovery()?, epoch, step);
    let is_stuck = is_behind && !facts.workers.steps_have_fallen();
    if failed_sooner || is_stuck || may_be_hung(facts, due) { None } else { Some(due) }
}

/// Whether a run that should show signs of life has shown none since `time`.
fn may_be_hung(facts: &Facts<'_>, time: Timestamp) -> bool {
    let workers = &facts.workers;
    let should_show = facts.resolved.times_silence || (workers.counts_only_steps && !workers.has_unmatched_pattern);
    let is_at_work = workers.worlds.iter().any(|world| world.has_started && !world.is_done);
    should_show && is_at_work && workers.last_sign_of_life() < Some(time)
}

/// A draft for a decision that the history records.
pub(crate) fn draft(facts: &Facts<'_>) -> Draft {
    let mut draft = Draft::new(facts);
    begin_if_new(&mut draft, facts);
    progress::record(facts, &mut draft);
    draft
}

/// The first attempt begins with the first run. After an erasure, the current one is entered again.
fn begin_if_new(draft: &mut Draft, facts: &Facts<'_>) {
    let is_recorded = draft.status.attempts.last().is_some_and(|last| last.number == draft.status.restarts);
    let is_queued = facts.spec.is_suspended() && draft.status.restarts == 0;
    if is_recorded || is_queued {
        return;
    }
    begin(draft);
    if let Some(current) = draft.status.attempts.last_mut()
        && let Some(start) = clocks::start_time(facts)
    {
        current.start_time = Some(start);
    }
}

fn begin(draft: &mut Draft) {
    let mut attempt = Attempt::default();
    attempt.number = draft.status.restarts;
    attempt.start_time = Some(draft.now.clone());
    // The first attempt stays, because its failure is often what caused the others.
    let attempts = &mut draft.status.attempts;
    if attempts.len() >= MAX_ATTEMPTS {
        attempts.drain(1..=attempts.len() - MAX_ATTEMPTS + 1);
    }
    push_within(attempts, attempt, MAX_ATTEMPTS);
}

fn end(draft: &mut Draft, cause: Cause) {
    if let Some(current) = draft.status.attempts.last_mut() {
        current.end_time = Some(draft.now.clone());
        current.cause = cause;
    }
}

pub(super) fn next_attempt(draft: &mut Draft, cause: Cause) {
    end(draft, cause);
    progress::note_best_step(draft);
    if let Some(progress) = &mut draft.status.progress {
        (progress.not_a_number_since, progress.not_a_number_metric, progress.unsaved_since) = (None, None, None);
    }
    begin(draft);
}

/// Ends the last attempt of all, and stops the clocks.
pub(super) fn close(draft: &mut Draft, cause: Cause) {
    end(draft, cause);
    draft.status.stacks.clear();
    for counts in &mut draft.status.replicated_jobs_status {
        counts.pending_since = None;
        counts.ready_deadline = None;
    }
    if let Some(recovery) = &mut draft.status.recovery {
        recovery.healthy_since = None;
        recovery.backoff_until = None;
        recovery.interrupted = false;
        recovery.counted_until = None;
    }
}

/// Notes something that left the other Jobs running.
pub(crate) fn note_change(draft: &mut Draft, cause: Cause) {
    let Some(current) = draft.status.attempts.last_mut() else { return };
    let mut change = Change::default();
    change.time = Some(draft.now.clone());
    change.cause = cause;
    push_within(&mut current.changes, change, MAX_CHANGES);
}

/// Drops the oldest to make room.
pub(crate) fn push_within<T>(list: &mut Vec<T>, item: T, limit: usize) {
    // Thousands of statuses may wait to be written, and most of these lists stay at one item.
    list.reserve_exact(1);
    list.push(item);
    list.drain(..list.len().saturating_sub(limit));
}
