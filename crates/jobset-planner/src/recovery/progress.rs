//! `status.progress`, each attempt's steps, and the work that a restart made the run repeat.

use std::time::Duration;

use jobset_agent_core::protocol::WorkerProgress;
use jobset_api::{Attempt, TrainingProgress};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::model::agent::Agent;
use crate::status::draft::Draft;

pub(crate) const WRITE_EVERY: Duration = Duration::from_secs(30);

/// Whether the run has progress that the status should have by now.
pub(crate) fn is_due(facts: &Facts<'_>) -> bool {
    let Some(latest) = facts.workers.last_progress else { return false };
    let current = facts.status.attempts.last();
    let Some(stored) = &facts.status.progress else { return true };
    let is_first_step = current.is_some_and(|current| current.first_step.is_none())
        && reports(facts).any(|(_, each)| each.step.is_some());
    let is_new = stored.last_progress_time.as_ref().is_none_or(|stored| stored.0.as_second() + 1 < latest.as_second());
    is_first_step || (is_new && next_write(facts).is_none_or(|due| due <= facts.now))
}

/// The stored time is rounded down, so this has one second more.
pub(crate) fn next_write(facts: &Facts<'_>) -> Option<Timestamp> {
    Some(clocks::after(facts.status.progress.as_ref()?.update_time.as_ref()?.0, WRITE_EVERY + Duration::from_secs(1)))
}

fn reports<'a>(facts: &Facts<'a>) -> impl Iterator<Item = (&'a Agent, &'a WorkerProgress)> {
    facts.workers.started().filter_map(|(agent, work)| Some((agent, work.progress.as_ref()?)))
}

pub(crate) fn record(facts: &Facts<'_>, draft: &mut Draft) {
    let Some(latest) = facts.workers.last_progress else { return };
    let mut progress = TrainingProgress::default();
    progress.last_progress_time = Some(clocks::to_second(latest));
    progress.update_time = Some(draft.now.clone());
    if let Some((agent, furthest)) = reports(facts).max_by_key(|(agent, each)| (each.step, agent.time_of(each.at))) {
        progress.step = furthest.step;
        progress.total = furthest.total;
        if !facts.observed.settings.config.hides_worker_output {
            progress.metrics.clone_from(&furthest.metrics);
        }
        progress.estimated_end_time = estimated_end(agent, furthest).map(clocks::to_second);
    }
    let first_step = reports(facts).filter_map(|(_, each)| each.first).map(|(step, _)| step).min();
    if let Some(current) = draft.status.attempts.last_mut() {
        current.last_step = progress.step.or(current.last_step);
        if current.first_step.is_none() && first_step.is_some() {
            current.first_step = first_step;
            complete_earlier_attempts(facts, draft);
            discount_repeated_work(draft);
        }
    }
    draft.status.progress = Some(Box::new(progress));
}

fn estimated_end(agent: &Agent, progress: &WorkerProgress) -> Option<Timestamp> {
    let (first, first_at) = progress.first?;
    let done = u128::try_from(progress.step?.checked_sub(first)?).ok()?;
    let left = u128::try_from(progress.total?.checked_sub(progress.step?)?).ok()?;
    let millis = (u128::from(first_at.checked_sub(progress.at)?) * left).checked_div(done)?;
    // Beyond a century it is no estimate, and may be no time that the API server takes.
    let remaining = Some(Duration::from_millis(millis.try_into().ok()?))
        .filter(|each| *each < Duration::from_hours(24 * 36_500))?;
    Some(clocks::after(agent.time_of(progress.at), remaining))
}

/// A worker can take more steps between the decision to restart and its own end.
fn complete_earlier_attempts(facts: &Facts<'_>, draft: &mut Draft) {
    for (number, step) in facts.workers.started().filter_map(|(agent, _)| agent.report.earlier_step) {
        let mut ended = draft.status.attempts.iter_mut().filter(|attempt| attempt.end_time.is_some());
        if let Some(attempt) = ended.find(|attempt| attempt.number == number) {
            attempt.last_step = attempt.last_step.max(Some(step));
        }
    }
    note_best_step(draft);
}

pub(super) fn note_best_step(draft: &mut Draft) {
    let ended = draft.status.attempts.iter().filter(|attempt| attempt.end_time.is_some());
    if let Some(best) = ended.filter_map(|attempt| attempt.last_step).max() {
        let recovery = draft.recovery();
        recovery.best_step = recovery.best_step.max(Some(best));
    }
}

/// The time that went into steps which are now run again counts as recovering.
fn discount_repeated_work(draft: &mut Draft) {
    let (Some((current, earlier)), Some(spent)) = (draft.status.attempts.split_last(), &mut draft.status.seconds_spent)
    else {
        return;
    };
    let Some(previous) = earlier.iter().rfind(|attempt| attempt.first_step.is_some()) else { return };
    let wasted = seconds_lost(previous, current).unwrap_or(0).clamp(0, spent.running.max(0));
    spent.running -= wasted;
    spent.recovering = spent.recovering.saturating_add(wasted);
}

fn seconds_lost(previous: &Attempt, current: &Attempt) -> Option<i64> {
    let steps = i128::from(previous.last_step?) - i128::from(previous.first_step?) + 1;
    let share = i128::from(previous.seconds_running?) * i128::from(previous.steps_lost_to(current)?);
    share.checked_div(steps)?.try_into().ok()
}
