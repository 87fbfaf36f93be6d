//! Creating and resuming the Jobs that `dependsOn` and `InOrder` let through.

use jobset_api::support::phases;
use jobset_api::{DependsOnStatus, condition};

use super::tally::Slot;
use super::{Action, Draft, suspend};
use crate::dependency_reached_status;

pub(super) fn release(draft: &mut Draft<'_>, may_create: bool) {
    let (spec, tally) = (&draft.jobset.spec, &draft.tally);
    let (suspended, awaited) = (spec.is_suspended(), phases::awaited(spec, &tally.counts));
    let in_order = spec.starts_in_order() && !suspended;
    let has_started = |stage: usize| {
        dependency_reached_status(
            DependsOnStatus::DependencyReady,
            spec.replicated_jobs[stage].replicas,
            &tally.counts[stage],
        )
    };
    // `InOrder` works on one stage at a time. A Job whose pods are still up from before a
    // suspension makes its stage look started, and is resumed when they have gone.
    let is_open = |stage: usize| awaited[stage].is_empty() && !(in_order && has_started(stage));

    let actions = tally.places().filter(|(stage, ..)| is_open(*stage)).filter_map(|(stage, index, slot)| match slot {
        Slot::Missing if may_create => Some(Action::CreateJob { stage, index }),
        Slot::Unfinished(job) if job.suspended && !suspended && !job.deleting => {
            Some(Action::ResumeJob { job: job.whole.into(), stage, index })
        }
        _ => None,
    });
    draft.plan.actions.extend(actions);

    if in_order && !(0..tally.counts.len()).all(has_started) {
        draft.retract(condition::STARTUP_COMPLETED);
        let message = "the ReplicatedJobs are starting one after another";
        return draft.set_condition(condition::STARTUP_IN_PROGRESS, true, "InOrderStartupPolicyInProgress", message);
    }
    if in_order {
        draft.retract(condition::STARTUP_IN_PROGRESS);
        draft.set_condition(
            condition::STARTUP_COMPLETED,
            true,
            "InOrderStartupPolicyCompleted",
            "every ReplicatedJob has started",
        );
    }
    if !suspended {
        suspend::note_resumed(draft);
    }
}
