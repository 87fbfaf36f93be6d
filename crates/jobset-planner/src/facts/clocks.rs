//! The times that follow from the status, and what stands in for them when it has lost them.

use std::time::Duration;

use jobset_api::{Phase, condition};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, Time};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;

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
    let current = facts.own_jobs().filter(|job| job.generation.of_jobset >= facts.status.attempt_of_jobs());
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

/// A stored time is rounded down, and one from an agent's report is a little different each time.
pub(crate) fn is_after(time: Timestamp, stored: Option<&Time>) -> bool {
    stored.is_none_or(|stored| stored.0.as_second() + 1 < time.as_second())
}
