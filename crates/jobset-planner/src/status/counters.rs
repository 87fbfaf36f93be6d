//! The totals, and the other fields that only repeat what is known.

use jobset_api::{Feature, JobSetStatus, ReplicatedJobStatus};

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::stage::Slot;

pub(crate) fn update(status: &mut JobSetStatus, facts: &Facts<'_>) {
    let sum = |counter: fn(&ReplicatedJobStatus) -> i32| {
        facts.stages.iter().map(|stage| counter(&stage.counts)).fold(0, i32::saturating_add)
    };
    status.total_jobs = Some(i32::try_from(facts.spec.total_jobs()).unwrap_or(i32::MAX));
    status.ready_jobs = Some(sum(|counts| counts.ready));
    status.succeeded_jobs = Some(sum(|counts| counts.succeeded));
    status.failed_jobs = Some(sum(|counts| counts.failed));
    status.observed_generation = facts.jobset.metadata.generation;
    status.terminal_state = status.end().map(|(state, _)| state);
    status.completion_time = status.end().map(|(_, end)| end.last_transition_time.clone());
    if !facts.has_gate(Feature::JobSetActiveDeadlineSeconds) {
        status.start_time = None;
    } else if !facts.has_ended {
        status.start_time = clocks::start_time(facts);
    }
}

/// As upstream: a JobSet that is refused its very first Job has no Jobs to count yet.
pub(crate) fn never_started(facts: &Facts<'_>) -> bool {
    facts.observed.obstacle.is_some()
        && facts.status.restarts == 0
        && facts.stages.iter().all(|stage| stage.counts.job_restarts.is_empty())
        && facts.stages.iter().flat_map(|stage| &stage.slots).all(|slot| matches!(slot, Slot::Missing | Slot::Coming))
}

/// What is left of a status without the parts that may wait to be coalesced.
pub(crate) fn without_counters(status: &JobSetStatus) -> JobSetStatus {
    let mut kept = status.clone();
    kept.message = None;
    kept.reason = None;
    kept.ready_jobs = None;
    kept.succeeded_jobs = None;
    kept.failed_jobs = None;
    kept.seconds_spent = None;
    if let Some(recovery) = &mut kept.recovery {
        recovery.interrupted = false;
        recovery.counted_until = None;
    }
    if let Some(current) = kept.attempts.last_mut() {
        current.seconds_running = None;
    }
    for counts in &mut kept.replicated_jobs_status {
        counts.ready = 0;
        counts.active = 0;
        counts.suspended = 0;
        counts.succeeded = 0;
        counts.failed = 0;
        counts.succeeded_indexes = None;
    }
    kept
}
