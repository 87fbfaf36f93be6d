//! Suspension under both values of `jobset-rs/suspend-policy`, and the conditions that tell of a resume.

use std::sync::Arc;

use jobset_api::{DependsOnStatus, Reason, SuspendPolicy, condition};

use crate::facts::all::Facts;
use crate::facts::results::STARTUP_PAUSED;
use crate::facts::stage::Slot;
use crate::feature::{PlannerFeature, Source};
use crate::model::expectations::Target;
use crate::model::job::ObservedJob;
use crate::model::plan::{Action, Event};
use crate::model::resolved::ResolvedSpec;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

pub(crate) struct Suspend;

impl PlannerFeature for Suspend {
    fn resolve(&self, _: &Source<'_>, resolved: &mut ResolvedSpec) {
        resolved.deletes_jobs_on_suspend = resolved.options.suspend_policy == Some(SuspendPolicy::DeleteJobs);
    }

    /// Under `KeepJobs` the Jobs are made, suspended. Under either policy the run comes back whole, so none of it
    /// returns until all of it has stopped, and the resume is stored.
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if facts.has_ended {
            return;
        }
        if facts.spec.is_suspended() {
            let blocks = if facts.resolved.deletes_jobs_on_suspend { Blocks::Everything } else { Blocks::Nothing };
            steps.wait(Wait::saying(Reason::Suspended, "suspended until spec.suspend is false").blocking(blocks));
        } else if facts.is_stopping {
            steps.wait(Wait::silent(Blocks::Everything));
        } else {
            catch_up(facts, steps);
        }
        // Only the stored suspension tells a Job that ends from one that was stopped, so it comes first.
        if facts.is_stopping && !facts.resolved.deletes_jobs_on_suspend {
            suspend_all(facts, steps);
        }
    }

    fn record(&self, facts: &Facts<'_>, steps: &Steps, draft: &mut Draft) {
        if draft.has_decision {
            return;
        }
        if facts.spec.is_suspended() {
            return note_suspension(draft, facts);
        }
        if facts.is_stopping && !has_stopped(facts, steps) {
            return;
        }
        for counts in &mut draft.status.replicated_jobs_status {
            counts.succeeded_pods.clear();
        }
        let is_starting_in_order = facts.spec.starts_in_order() && !facts.is_deleting_all();
        let has_resumed = if is_starting_in_order { note_startup(draft, facts) } else { true };
        if has_resumed {
            draft.set_condition(condition::SUSPENDED, false, "ResumeJobs", "spec.suspend is false");
        }
    }
}

/// Whether nothing that the suspension stopped can still end and be taken for a result.
fn has_stopped(facts: &Facts<'_>, steps: &Steps) -> bool {
    if facts.resolved.deletes_jobs_on_suspend {
        // A Job that a change of `replicas` has removed is not counted, and only its pods show it.
        return !steps.has_old_pods && facts.stages.iter().all(|stage| stage.counts.active == 0);
    }
    let expectations = &facts.observed.expectations;
    let is_settled = |job: &&ObservedJob| {
        let may_be_resumed = expectations.awaits(&Target::Job(Arc::clone(&job.name)));
        job.has_succeeded() || job.deleting || (job.suspended && !job.has_uncounted_pods && !may_be_resumed)
    };
    let is_settled_or_old = |job: &&ObservedJob| {
        job.generation.of_jobset < facts.status.attempt_of_jobs() || (job.deleting && job.suspended)
    };
    !steps.has_old_pods
        && expectations.creations().next().is_none()
        && facts.jobs.unfinished.iter().all(is_settled)
        && facts.jobs.outdated.iter().all(is_settled_or_old)
}

fn suspend_all(facts: &Facts<'_>, steps: &mut Steps) {
    // A Job that has met its success criteria is left to complete.
    for &job in facts.jobs.unfinished.iter().filter(|job| !job.deleting && !job.has_succeeded()) {
        if !job.suspended {
            steps.actions.push(Action::SuspendJob(job.into()));
        } else if job.started && job.has_stopped() && facts.spec.is_suspended() {
            // A start time must go before the resume, and now is when nobody is waiting.
            steps.actions.push(Action::ClearStartTime(job.into()));
        }
    }
}

/// Only a suspended Job takes a new template. It is then resumed like any other.
fn catch_up(facts: &Facts<'_>, steps: &mut Steps) {
    let slots = facts.stages.iter().flat_map(|stage| &stage.slots);
    let behind = slots.filter_map(|slot| match slot {
        Slot::Unfinished(job) if job.missed_an_edit && !job.deleting => Some(job.whole),
        _ => None,
    });
    steps.actions.extend(behind.map(|job| Action::SuspendJob(job.into())));
}

fn note_suspension(draft: &mut Draft, facts: &Facts<'_>) {
    const REASON: &str = "SuspendedJobs";
    const MESSAGE: &str = "spec.suspend is true";
    if draft.would_change(condition::SUSPENDED, true, REASON, MESSAGE) {
        draft.set_condition_quietly(condition::SUSPENDED, true, REASON, MESSAGE);
        draft.events.extend(suspension_note(facts, MESSAGE).map(|note| Event::normal(REASON, note)));
    }
    draft.set_condition(condition::RESTARTING, false, "JobSetSuspended", "the JobSet is suspended");
    reword_startup(draft, STARTUP_PAUSED);
    if !facts.is_stopping {
        begin_stopping(draft, facts);
    }
}

fn reword_startup(draft: &mut Draft, message: &str) {
    let mut conditions = draft.status.conditions.iter_mut();
    if let Some(startup) = conditions.find(|each| each.type_ == condition::STARTUP_IN_PROGRESS && each.status == "True")
    {
        message.clone_into(&mut startup.message);
    }
}

/// Notes when the suspension was stored, and which pods had succeeded by then.
fn begin_stopping(draft: &mut Draft, facts: &Facts<'_>) {
    // Under `InOrder` the condition may still hold from the last suspension.
    for suspension in draft.status.conditions.iter_mut().filter(|each| each.type_ == condition::SUSPENDED) {
        suspension.last_transition_time = draft.now.clone();
    }
    for ((stage, index), job) in facts.current_jobs().filter(|(_, job)| job.is_lockstep()) {
        // A Job's own count can be behind its pods.
        let seen = facts.pods_of(job).iter().filter(|pod| pod.has_succeeded_by_itself()).count();
        let count = job.succeeded_pods.max(seen.try_into().unwrap_or(i32::MAX));
        if count > 0 {
            let succeeded = &mut draft.status.replicated_jobs_status[stage].succeeded_pods;
            succeeded.resize(succeeded.len().max(index + 1), 0);
            succeeded[index] = count;
        }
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
        if facts.is_stopping {
            reword_startup(draft, message);
        }
        draft.set_condition(condition::STARTUP_IN_PROGRESS, true, "InOrderStartupPolicyInProgress", message);
    }
    has_started
}
