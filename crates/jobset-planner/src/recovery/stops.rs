//! How each attempt's workers stopped: when, whether they saved first, and whether any had to be killed.

use std::collections::HashSet;

use jobset_agent_core::protocol::{Ending, Save, State};
use jobset_api::{Attempt, Cause, CauseKind, TrainingProgress};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::model::agent::Agent;
use crate::status::draft::Draft;

/// An agent that stays in its pod repeats its word, so that can wait for a write that is due anyway.
pub(super) fn record(facts: &Facts<'_>, draft: &mut Draft) {
    for agent in facts.observed.agents.values() {
        if let Some(ending) = &agent.report.ending {
            note(draft, agent, ending);
        }
    }
}

/// The agent of a pod that leaves is soon forgotten.
pub(crate) fn record_those_of_leaving_pods(facts: &Facts<'_>, draft: &mut Draft) {
    let mut leaving = facts.observed.agents.iter().filter(|(_, agent)| agent.report.leaving.is_some()).peekable();
    if leaving.peek().is_none() {
        return;
    }
    let running: HashSet<&str> =
        facts.observed.pods.values().filter(|pod| !pod.has_ended()).map(|pod| &*pod.uid).collect();
    for (uid, agent) in leaving {
        let report = &agent.report;
        let attempt = match report.state {
            State::Stopping { attempt, .. } => Some(attempt),
            _ => report.work().and(report.round).map(|round| round.attempt),
        };
        match (&report.ending, attempt) {
            (Some(ending), _) if report.has_no_worker => note(draft, agent, ending),
            // The kubelet kills the agent with its worker, so that has no last word.
            (_, Some(attempt))
                if agent.connected_since.is_none() && !report.has_no_worker && !running.contains(&**uid) =>
            {
                let save = report.work().and_then(|work| work.save);
                let saved_at_stop = save.is_some_and(|save| Some(save.at) < report.leaving);
                note(draft, agent, &Ending { attempt, was_killed: true, save, saved_at_stop, ..Ending::default() });
            }
            _ => {}
        }
    }
}

fn note(draft: &mut Draft, agent: &Agent, ending: &Ending) {
    let status = &mut draft.status;
    let Some(attempt) = status.attempts.iter_mut().find(|attempt| attempt.number == ending.attempt) else { return };
    let stopped_at = agent.time_of(ending.at);
    let Some(stop) = stop_at(attempt, stopped_at) else { return };
    let before = (stop.workers_killed, stop.saved_at_stop);
    stop.workers_killed = stop.workers_killed.max(Some(ending.was_killed));
    stop.saved_at_stop |= ending.saved_at_stop;
    // Thousands of pods end over several seconds, and each second would cost a write.
    let is_written_anyway = before != (stop.workers_killed, stop.saved_at_stop) || agent.report.leaving.is_none();
    if is_written_anyway && attempt.end_time.is_some() && clocks::is_after(stopped_at, attempt.stopped_time.as_ref()) {
        attempt.stopped_time = Some(clocks::to_second(stopped_at));
    }
    if let Some((save, progress)) = ending.save.as_ref().zip(status.progress.as_deref_mut()) {
        let at = agent.time_of(save.at);
        if clocks::is_after(at, progress.saved_time.as_ref())
            || (ending.saved_at_stop && save.step > attempt.saved_step)
        {
            note_save(progress, at, save);
            attempt.saved_step = progress.saved_step;
        }
    }
}

/// The end of the attempt, or the suspension, that a worker which had gone by `time` was stopped for.
fn stop_at(attempt: &mut Attempt, time: Timestamp) -> Option<&mut Cause> {
    let suspension = attempt.changes.iter_mut().rfind(|change| change.cause.kind == Some(CauseKind::Suspended));
    match suspension.filter(|it| it.end_time.as_ref().is_none_or(|resumed| time.as_second() <= resumed.0.as_second())) {
        Some(suspension) => Some(&mut suspension.cause),
        None => attempt.end_time.is_some().then_some(&mut attempt.cause),
    }
}

/// A checkpoint whose line gives no step, in a pod that tells of none, is at the run's latest step.
pub(super) fn note_save(progress: &mut TrainingProgress, at: Timestamp, save: &Save) {
    if save.step.is_some() {
        (progress.saved_epoch, progress.saved_step) = (save.epoch, save.step);
    }
    if clocks::is_after(at, progress.saved_time.as_ref()) {
        progress.saved_time = Some(clocks::to_second(at));
        if save.step.is_none() {
            (progress.saved_epoch, progress.saved_step) = (progress.epoch, progress.step);
        }
    }
}
