//! The times and numbers that follow from the status, and what stands in for them when it has lost them.

use std::time::Duration;

use jobset_api::{Phase, ReplicatedJobPhase, condition};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, Time};
use k8s_openapi::jiff::Timestamp;

use crate::plan::facts::all::Facts;
use crate::plan::facts::stage::Stage;

pub(crate) fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}

pub(crate) fn seconds_after(time: Timestamp, seconds: i64) -> Timestamp {
    after(time, Duration::from_secs(seconds.try_into().unwrap_or(0)))
}

/// A time, as it will read back from the API server.
pub(crate) fn to_second(time: Timestamp) -> Time {
    Time(Timestamp::from_second(time.as_second()).unwrap_or(time))
}

/// The same, for a clock that must not lose a second.
pub(crate) fn to_microsecond(time: Timestamp) -> MicroTime {
    MicroTime(Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time))
}

/// When the JobSet last started, resumed or restarted.
pub(crate) fn start_time(facts: &Facts<'_>) -> Option<Time> {
    if facts.spec.is_suspended() {
        return None;
    }
    let stored = facts.status.start_time.clone();
    Some(stored.or_else(|| start_by_jobs(facts)).unwrap_or_else(|| to_second(facts.now)))
}

/// A typed client erases the field, and upstream may never have written it; neither should reset the clock.
fn start_by_jobs(facts: &Facts<'_>) -> Option<Time> {
    let suspension = facts.status.conditions.iter().find(|each| each.type_ == condition::SUSPENDED);
    if suspension.is_some_and(|suspension| suspension.status == "True") {
        return None;
    }
    let current = facts.own_jobs().filter(|job| job.attempt.of_jobset >= facts.status.restarts);
    let first_created = current.filter_map(|job| job.created).min()?;
    Some(Time(suspension.map_or(first_created, |resumed| resumed.last_transition_time.0.max(first_created))))
}

/// Under `InOrder` the condition outlasts the suspension, so the start time and the phase have a say too.
pub(crate) fn suspension_is_stored(facts: &Facts<'_>) -> bool {
    let status = facts.status;
    status.true_condition(condition::SUSPENDED).is_some()
        && status.start_time.is_none()
        && status.phase.is_none_or(|phase| phase == Phase::Suspended)
}

/// What `status.executionAttempts` should be: one more for a resume that it has yet to count.
pub(crate) fn execution_attempts(facts: &Facts<'_>) -> Option<i32> {
    if !facts.observed.settings.tracks_executions() || facts.has_ended {
        return facts.status.execution_attempts;
    }
    match executions_so_far(facts) {
        so_far if facts.spec.is_suspended() => so_far,
        Some(so_far) if suspension_is_stored(facts) => Some(so_far.saturating_add(1)),
        so_far => Some(so_far.unwrap_or(0)),
    }
}

/// The stored number, or where it was erased or never written, what the Jobs and restarts show.
pub(crate) fn executions_so_far(facts: &Facts<'_>) -> Option<i32> {
    facts.status.execution_attempts.or_else(|| {
        let carried =
            facts.own_jobs().filter_map(|job| job.execution.filter(|execution| job.started || *execution > 0));
        carried.chain(Some(facts.status.restarts).filter(|restarts| *restarts > 0)).max()
    })
}

/// When it will have run for `span` with no failure, unless one has come before then.
pub(crate) fn healthy_at(facts: &Facts<'_>, span: Duration) -> Option<Timestamp> {
    let due = after(facts.recovery()?.healthy_since.as_ref()?.0, span);
    let failed_sooner = facts.jobs.failed.iter().any(|failed| failed.failure.at.is_some_and(|at| at < due));
    if failed_sooner { None } else { Some(due) }
}

/// Since when a stage has been waiting for its pods, if it is.
pub(crate) fn pending_since(facts: &Facts<'_>, stage: &Stage<'_>) -> Option<MicroTime> {
    if stage.phase != ReplicatedJobPhase::Pending || facts.is_clearing || facts.backoff_end().is_some() {
        return None;
    }
    Some(stage.counts.pending_since.clone().unwrap_or_else(|| to_microsecond(facts.now)))
}

/// When a stage's time to become ready runs out.
pub(crate) fn ready_deadline(facts: &Facts<'_>, stage: &Stage<'_>) -> Option<Timestamp> {
    let timeout = facts.options.ready_timeout?;
    Some(after(pending_since(facts, stage)?.0, timeout))
}

/// The annotation `jobset-rs/restart`, as the status records it.
pub(crate) fn restart_token(facts: &Facts<'_>) -> Option<String> {
    facts.options.restart.as_deref().map(jobset_api::Recovery::token_for)
}
