//! `status.progress`, each attempt's steps, and the work that a restart made the run repeat.

use std::time::Duration;

use jobset_agent_core::protocol::{Save, WorkerProgress};
use jobset_api::{Recovery, TrainingProgress};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::model::agent::Agent;
use crate::recovery::stops;
use crate::status::draft::Draft;

pub(crate) const WRITE_EVERY: Duration = Duration::from_secs(30);
/// A checkpoint, and a metric that is no number, are written sooner.
const WRITE_NEWS_EVERY: Duration = Duration::from_secs(3);

/// Whether the run has progress that the status should have by now.
pub(crate) fn is_due(facts: &Facts<'_>) -> bool {
    let Some(latest) = facts.workers.last_progress else { return false };
    let current = facts.status.attempts.last();
    let Some(stored) = &facts.status.progress else { return true };
    let lacks_first_step = current.is_some_and(|current| current.first_step.is_none());
    let is_first_step = reports(facts)
        .any(|(_, it)| it.step.is_some() && ((lacks_first_step && !it.is_a_guess) || stored.step.is_none()));
    let is_new = clocks::is_after(latest, stored.last_progress_time.as_ref()) || has_news(facts);
    is_first_step || (is_new && next_write(facts).is_none_or(|due| due <= facts.now))
}

fn has_news(facts: &Facts<'_>) -> bool {
    let Some(stored) = &facts.status.progress else { return false };
    let is_unwritten = |(at, save): (Timestamp, &Save)| {
        clocks::is_after(at, stored.saved_time.as_ref())
            || save.step.is_some_and(|step| Some(step) != stored.saved_step)
    };
    facts.workers.latest_save().is_some_and(is_unwritten)
        || not_a_number(facts).is_some() != stored.not_a_number_since.is_some()
}

/// The metric that has been NaN or infinite for longest, and since when. A single such value is usual in fp16.
fn not_a_number<'a>(facts: &Facts<'a>) -> Option<(Timestamp, &'a str)> {
    let all = reports(facts).filter_map(|(agent, it)| Some((agent, it.not_a_number.as_ref()?)));
    let lasting = all.filter(|(_, bad)| Duration::from_millis(bad.since) >= WRITE_NEWS_EVERY);
    lasting.map(|(agent, bad)| (agent.time_of(bad.since), bad.metric.as_str())).min()
}

/// A metric's name, if it may stand in a message or an event. Only a plain word may, because a worker can choose it.
pub(super) fn public_name<'n>(facts: &Facts<'_>, name: &'n str) -> Option<&'n str> {
    let is_a_word = name.len() <= 32 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_/-.".contains(c));
    (is_a_word && !facts.observed.settings.config.hides_worker_output).then_some(name)
}

/// Since when the workers have done work that no checkpoint has. `None` before their first step.
pub(crate) fn unsaved_since(facts: &Facts<'_>) -> Option<Timestamp> {
    let first_step = reports(facts).filter_map(|(agent, it)| Some(agent.time_of(it.first?.1))).min();
    let tells_of_steps = facts.status.progress.as_ref().is_some_and(|stored| stored.step.is_some());
    let without_steps = || facts.workers.last_progress.filter(|_| !tells_of_steps).and(facts.workers.last_start());
    first_step.or_else(without_steps).max(facts.workers.latest_save().map(|(at, _)| at))
}

/// The stored time is rounded down, so this has one second more.
pub(crate) fn next_write(facts: &Facts<'_>) -> Option<Timestamp> {
    let pause = if has_news(facts) { WRITE_NEWS_EVERY } else { WRITE_EVERY };
    Some(clocks::after(facts.status.progress.as_ref()?.update_time.as_ref()?.0, pause + Duration::from_secs(1)))
}

fn reports<'a>(facts: &Facts<'a>) -> impl Iterator<Item = (&'a Agent, &'a WorkerProgress)> {
    facts.workers.started().filter_map(|(agent, work)| Some((agent, work.progress.as_ref()?)))
}

pub(crate) fn record(facts: &Facts<'_>, draft: &mut Draft) {
    stops::record(facts, draft);
    let Some(latest) = facts.workers.last_progress else { return };
    let stored = draft.status.progress.take().unwrap_or_default();
    let mut progress = TrainingProgress::default();
    progress.last_progress_time = Some(clocks::to_second(latest));
    progress.update_time = Some(draft.now.clone());
    (progress.saved_step, progress.saved_epoch) = (stored.saved_step, stored.saved_epoch);
    progress.saved_time = stored.saved_time;
    let furthest = reports(facts).max_by_key(|(agent, it)| (!it.is_a_guess, it.epoch, it.step, agent.time_of(it.at)));
    if let Some((agent, furthest)) = furthest {
        (progress.step, progress.epoch, progress.total) = (furthest.step, furthest.epoch, furthest.total);
        if !facts.observed.settings.config.hides_worker_output {
            progress.metrics.clone_from(&furthest.metrics);
        }
        progress.estimated_end_time = estimated_end(agent, furthest).map(clocks::to_second);
        record_steps(facts, furthest, draft);
    }
    if let Some((since, metric)) = not_a_number(facts) {
        progress.not_a_number_since = stored.not_a_number_since.or(Some(clocks::to_second(since)));
        progress.not_a_number_metric = public_name(facts, metric).map(str::to_owned);
    }
    if let Some((at, save)) = facts.workers.latest_save() {
        stops::note_save(&mut progress, at, save);
        if let Some(current) = draft.status.attempts.last_mut() {
            current.saved_step = progress.saved_step;
        }
    }
    let options = &facts.resolved.options;
    if progress.saved_time.is_some() || options.checkpoint_pattern.is_some() || options.checkpoint_wait.is_some() {
        progress.unsaved_since = unsaved_since(facts).map(clocks::to_second);
    }
    if let Some(current) = draft.status.attempts.last_mut().filter(|current| current.launch_time.is_none()) {
        current.launch_time = facts.workers.last_start().map(clocks::to_second);
    }
    draft.status.progress = Some(Box::new(progress));
}

fn record_steps(facts: &Facts<'_>, furthest: &WorkerProgress, draft: &mut Draft) {
    let Some(current) = draft.status.attempts.last_mut().filter(|_| furthest.step.is_some() && !furthest.is_a_guess)
    else {
        return;
    };
    (current.last_epoch, current.last_step) = (furthest.epoch, furthest.step);
    current.steps_fell |= furthest.has_fallen;
    let firsts =
        reports(facts).filter(|(_, it)| !it.is_a_guess).filter_map(|(_, it)| Some((it.first_epoch, it.first?.0)));
    if let Some((epoch, step)) = firsts.min().filter(|_| current.first_step.is_none()) {
        (current.first_epoch, current.first_step) = (epoch, Some(step));
        complete_earlier_attempts(facts, draft);
        discount_repeated_work(draft);
    }
}

fn estimated_end(agent: &Agent, progress: &WorkerProgress) -> Option<Timestamp> {
    let (first, first_at) = progress.first.filter(|_| progress.epoch.is_none() && !progress.has_fallen)?;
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
    for report in facts.workers.started().map(|(agent, _)| &agent.report) {
        let Some((number, step)) = report.earlier_step else { continue };
        let epoch = report.ending.as_ref().and_then(|ending| ending.epoch);
        let mut ended = draft.status.attempts.iter_mut().filter(|it| it.end_time.is_some() && it.first_step.is_some());
        if let Some(attempt) = ended.find(|attempt| attempt.number == number) {
            (attempt.last_epoch, attempt.last_step) = (attempt.last_epoch, attempt.last_step).max((epoch, Some(step)));
        }
    }
    note_best_step(draft);
}

pub(super) fn note_best_step(draft: &mut Draft) {
    let ended = draft.status.attempts.iter().filter(|attempt| attempt.end_time.is_some() && !attempt.steps_fell);
    let ends: Vec<_> = ended.filter_map(|attempt| Some((attempt.last_epoch, attempt.last_step?))).collect();
    for (epoch, step) in ends {
        let recovery = draft.recovery();
        if is_beyond_the_best(recovery, epoch, Some(step)) {
            (recovery.best_epoch, recovery.best_step) = (epoch, Some(step));
        }
    }
}

/// Epochs are compared only where both steps have one.
pub(super) fn is_beyond_the_best(recovery: &Recovery, epoch: Option<i64>, step: Option<i64>) -> bool {
    let (epoch, best_epoch) = epoch.zip(recovery.best_epoch).unwrap_or_default();
    recovery.best_step.is_none() || (epoch, step) > (best_epoch, recovery.best_step)
}

/// The time that went into steps which are now run again counts as recovering.
fn discount_repeated_work(draft: &mut Draft) {
    let (Some((current, earlier)), Some(spent)) = (draft.status.attempts.split_last(), &mut draft.status.seconds_spent)
    else {
        return;
    };
    let Some(previous) = earlier.iter().rfind(|attempt| attempt.first_step.is_some()) else { return };
    let wasted = previous.seconds_lost_to(current).unwrap_or(0).clamp(0, spent.running.max(0));
    spent.running -= wasted;
    spent.recovering = spent.recovering.saturating_add(wasted);
}
