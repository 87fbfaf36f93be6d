//! The agent's one decision.

use jobset_api::keys;
use kube::ResourceExt;

use super::view::{Status, View};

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
pub fn step(jobset: &View, attempt: Option<i32>) -> Step {
    let Status { previous, current } = jobset.status.unwrap_or_default();
    let strategy = jobset.spec.failure_policy.as_ref().and_then(|policy| policy.restart_strategy.as_deref());
    let is_off =
        jobset.annotations().contains_key(keys::DISABLE_IN_PLACE_RESTART) || strategy != Some("InPlaceRestart");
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
    use serde_json::{Value, from_value, json};

    use super::*;

    fn in_place() -> Value {
        json!({"spec": {"failurePolicy": {"restartStrategy": "InPlaceRestart"}}})
    }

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
            let mut jobset: View = from_value(in_place()).unwrap();
            jobset.status = Some(Status { previous, current });
            assert_eq!(step(&jobset, attempt), expected, "{previous:?} {current:?} {attempt:?}");
        }
    }

    #[test]
    fn there_is_no_barrier_unless_the_jobset_asks_for_one() {
        let mut disabled = in_place();
        disabled["metadata"] = json!({"annotations": {keys::DISABLE_IN_PLACE_RESTART: ""}});
        for jobset in [json!({}), disabled] {
            assert_eq!(step(&from_value(jobset).unwrap(), None), Step::Lift);
        }
    }

    #[test]
    fn what_a_later_version_adds_or_changes_is_not_read() {
        let mut jobset = in_place();
        jobset["spec"]["failurePolicy"]["rules"] = json!([{"action": "Teleport"}]);
        jobset["status"] =
            json!({"phase": {"name": "Hibernating"}, "conditions": 7, "currentInPlaceRestartAttempt": 3});
        assert_eq!(step(&from_value(jobset).unwrap(), Some(3)), Step::Lift);
    }
}
