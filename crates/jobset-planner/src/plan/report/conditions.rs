//! The conditions that follow from the spec and the Jobs, rather than from a verdict.

use jobset_api::{DependsOnStatus, condition};

use crate::model::plan::Event;
use crate::plan::facts::all::Facts;
use crate::plan::report::draft::Draft;

pub(super) fn update(draft: &mut Draft, facts: &Facts<'_>) {
    if facts.spec.is_suspended() {
        return note_suspension(draft, facts);
    }
    note_recovery(draft, facts);
    let has_resumed = if facts.is_clearing {
        facts.stages.iter().all(|stage| stage.counts.active == 0)
    } else if facts.spec.starts_in_order() {
        note_startup(draft, facts)
    } else {
        true
    };
    if has_resumed {
        draft.set_condition(condition::SUSPENDED, false, "ResumeJobs", "spec.suspend is false");
    }
}

fn note_suspension(draft: &mut Draft, facts: &Facts<'_>) {
    const REASON: &str = "SuspendedJobs";
    const MESSAGE: &str = "spec.suspend is true";
    if draft.would_change(condition::SUSPENDED, true, REASON, MESSAGE) {
        draft.set_condition_quietly(condition::SUSPENDED, true, REASON, MESSAGE);
        draft.events.extend(suspension_note(facts, MESSAGE).map(|note| Event {
            is_warning: false,
            reason: REASON.to_owned(),
            note,
        }));
    }
    draft.set_condition(condition::RESTARTING, false, "JobSetSuspended", "the JobSet is suspended");
    if facts.resolved.deletes_jobs_on_suspend {
        draft.retract(condition::STARTUP_IN_PROGRESS);
    }
}

/// A queue evicts a JobSet whose Jobs are not ready in time, and afterwards only this says which.
fn suspension_note(facts: &Facts<'_>, message: &str) -> Option<String> {
    let has_run = !facts.status.replicated_jobs_status.is_empty();
    if !has_run {
        // Nothing was stopped, and a long queue would store an event for each entry.
        return if facts.resolved.deletes_jobs_on_suspend { None } else { Some(message.to_owned()) };
    }
    Some(facts.unready_jobs().map_or_else(|| message.to_owned(), |names| format!("{message}; not ready then: {names}")))
}

/// Says whether every stage has started.
fn note_startup(draft: &mut Draft, facts: &Facts<'_>) -> bool {
    let has_started = facts.stages.iter().all(|stage| stage.has_reached(DependsOnStatus::DependencyReady, false));
    if has_started {
        let message = "every ReplicatedJob has started";
        draft.retract(condition::STARTUP_IN_PROGRESS);
        draft.set_condition(condition::STARTUP_COMPLETED, true, "InOrderStartupPolicyCompleted", message);
    } else {
        let message = "the ReplicatedJobs are starting one after another";
        draft.retract(condition::STARTUP_COMPLETED);
        draft.set_condition(condition::STARTUP_IN_PROGRESS, true, "InOrderStartupPolicyInProgress", message);
    }
    has_started
}

/// Ends `RestartingJobSet` once every Job is up again.
pub(super) fn note_recovery(draft: &mut Draft, facts: &Facts<'_>) {
    let ready: i64 = facts.stages.iter().map(|stage| i64::from(stage.counts.ready + stage.counts.succeeded)).sum();
    if !facts.spec.is_suspended() && ready == facts.spec.total_jobs() {
        draft.set_condition(condition::RESTARTING, false, "JobsReady", "every Job is ready");
    }
}
