//! The agent's one decision.

use jobset_api::{JobSet, RestartStrategy, keys};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Put this attempt on the pod.
    Announce(i32),
    Wait,
    /// Let the worker run.
    Lift,
    Restart,
}

/// `attempt` is what this run of the agent has announced.
pub fn step(jobset: &JobSet, attempt: Option<i32>) -> Step {
    let status = jobset.status.as_ref();
    let current = status.and_then(|status| status.current_in_place_restart_attempt);
    let previous = status.and_then(|status| status.previous_in_place_restart_attempt);
    let is_off = jobset.annotation(keys::DISABLE_IN_PLACE_RESTART).is_some()
        || jobset.spec.restart_strategy() != RestartStrategy::InPlaceRestart;
    match attempt {
        _ if is_off => Step::Lift,
        // Past `previous` as well, or it would be told to restart at once, again and again.
        None => Step::Announce(current.max(previous).map_or(0, |last| last.saturating_add(1))),
        _ if attempt <= previous => Step::Restart,
        _ if attempt == current => Step::Lift,
        _ => Step::Wait,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_step_follows_from_the_two_attempts_in_the_status() {
        let table = [
            (None, None, None, Step::Announce(0)),
            (None, None, Some(0), Step::Wait),
            (None, Some(0), Some(0), Step::Lift),
            (None, Some(0), None, Step::Announce(1)),
            (Some(0), Some(0), Some(0), Step::Restart),
            (Some(0), Some(0), Some(1), Step::Wait),
            (Some(0), Some(1), Some(1), Step::Lift),
            (Some(2), Some(1), None, Step::Announce(3)),
        ];
        for (previous, current, attempt, expected) in table {
            let mut jobset = JobSet::builder("js").restart_strategy(RestartStrategy::InPlaceRestart).build();
            let status = jobset.status.insert(jobset_api::JobSetStatus::default());
            (status.previous_in_place_restart_attempt, status.current_in_place_restart_attempt) = (previous, current);
            assert_eq!(step(&jobset, attempt), expected, "{previous:?} {current:?} {attempt:?}");
        }
    }

    #[test]
    fn there_is_no_barrier_unless_the_jobset_asks_for_one() {
        let in_place = JobSet::builder("js").restart_strategy(RestartStrategy::InPlaceRestart);
        for jobset in [JobSet::builder("js"), in_place.annotation(keys::DISABLE_IN_PLACE_RESTART, "")] {
            assert_eq!(step(&jobset.build(), None), Step::Lift);
        }
    }
}
