//! Suspension, under both suspend policies.

use jobset_api::{JobSet, JobSetStatus, Phase, condition};

use super::{Action, Draft, executions};
use crate::Settings;
use crate::observe::JobState;

/// Whether a suspension under `DeleteJobs` is stored. From then until the resume is stored, every
/// Job that has not succeeded is on its way out, and its failure is not charged.
pub(crate) fn is_clearing(jobset: &JobSet, settings: &Settings) -> bool {
    let Some(status) = jobset.status.as_ref().filter(|_| settings.deletes_jobs_on_suspend(jobset)) else {
        return false;
    };
    let holds = |type_| status.true_condition(type_).is_some();
    // An `InOrder` resume that began under `KeepJobs` still shows `Suspended`, and must go on.
    let is_resuming = !jobset.spec.is_suspended() && holds(condition::STARTUP_IN_PROGRESS);
    holds(condition::SUSPENDED) && status.end().is_none() && !is_resuming
}

/// Under `InOrder` the condition outlasts the suspension, so the phase has a say too.
pub(super) fn is_stored(status: &JobSetStatus) -> bool {
    status.true_condition(condition::SUSPENDED).is_some() && status.phase.is_none_or(|phase| phase == Phase::Suspended)
}

pub(super) fn note_resumed(draft: &mut Draft<'_>) {
    draft.set_condition(condition::SUSPENDED, false, "ResumeJobs", "spec.suspend is false");
}

/// Says whether Jobs may be created and resumed.
pub(super) fn apply(draft: &mut Draft<'_>) -> bool {
    let (settings, suspended) = (&draft.observed.settings, draft.jobset.spec.is_suspended());
    let number_is_stored = executions::track(draft);
    let deletes_jobs = suspended && settings.deletes_jobs_on_suspend(draft.jobset);
    if suspended {
        let (reason, message) = ("SuspendedJobs", "spec.suspend is true");
        if deletes_jobs && draft.stored.replicated_jobs_status.is_empty() {
            // Born suspended: nothing was stopped, and a long queue would store an event for each entry.
            draft.set_condition_quietly(condition::SUSPENDED, true, reason, message);
        } else {
            draft.set_condition(condition::SUSPENDED, true, reason, message);
        }
        draft.set_condition(condition::RESTARTING, false, "JobSetSuspended", "the JobSet is suspended");
    }
    if deletes_jobs {
        draft.retract(condition::STARTUP_IN_PROGRESS);
    }
    if is_clearing(draft.jobset, settings) {
        draft.delete_unfinished();
        // The gang comes back whole, so none of it returns while any of the old one is left.
        if !suspended && draft.tally.counts.iter().all(|counts| counts.active == 0) {
            note_resumed(draft);
        }
        return false;
    }
    if deletes_jobs {
        return false;
    }
    // A resume is counted from the stored suspension, so Jobs must not stop before there is one.
    if suspended && (!settings.tracks_executions() || is_stored(draft.stored)) {
        let actions = draft.tally.unfinished.iter().filter(|job| !job.deleting).filter_map(|&job| {
            // A start time must go before the resume, and now is when nobody is waiting.
            let has_stopped = job.started && !job.active && job.state == JobState::Unfinished;
            if job.suspended {
                has_stopped.then(|| Action::ClearStartTime(job.into()))
            } else {
                Some(Action::SuspendJob(job.into()))
            }
        });
        draft.plan.actions.extend(actions);
    }
    number_is_stored
}
