use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::facts::indexes;

fn extreme() -> impl Strategy<Value = i32> {
    prop::sample::select(vec![i32::MIN, -1, 0, 1, 2, i32::MAX - 1, i32::MAX])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn indexes_read_back(members in prop::collection::vec(any::<bool>(), 0..40)) {
        let text = indexes::format(members.iter().copied()).unwrap_or_default();
        let expected: Vec<usize> = (0..members.len()).filter(|index| members[*index]).collect();
        prop_assert_eq!(indexes::parse(&text, members.len()).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn any_text_gives_rising_indexes_within_the_limit(text in "[0-9,-]{0,30}") {
        let parsed: Vec<usize> = indexes::parse(&text, 50).collect();
        prop_assert!(parsed.is_sorted_by(|a, b| a < b) && parsed.iter().all(|index| *index < 50));
    }

    #[test]
    fn extreme_numbers_overflow_nothing_and_planning_settles(
        numbers in prop::array::uniform8(extreme()),
        deadline in prop::sample::select(vec![i64::MIN, 1, i64::MAX]),
        action in prop::sample::select(vec!["RestartJobSet", "RestartJobSetAndIgnoreMaxRestarts", "RestartJob"]),
        states in prop::array::uniform2(prop::sample::select(vec!["ready", "succeeded", "failed", "failing", "suspended"])),
        suspend: bool,
    ) {
        let [replicas, pods, max, ttl, restarts, counted, stored, execution] = numbers;
        let counts = json!({"name": "a", "ready": stored, "succeeded": stored, "failed": stored, "active": 0, "suspended": 0, "jobRestartsCountTowardsMax": [stored]});
        let jobset = jobset([stage("a", replicas).pods(pods), stage("b", replicas).after(&[("a", "Ready")])])
            .with("/spec/failurePolicy", json!({"maxRestarts": max, "rules": [{"name": "r", "action": action}]}))
            .with("/spec/ttlSecondsAfterFinished", ttl)
            .with("/spec/activeDeadlineSeconds", deadline)
            .with("/status", json!({"restarts": restarts, "restartsCountTowardsMax": counted, "executionAttempts": execution, "replicatedJobsStatus": [counts]}));
        let mut case = Case::of(jobset);
let jobs = format!("a-0:{},attempt={restarts} a-1:{},attempt={restarts}", states[0], states[1]);
        case.suspend(suspend);
        prop_assert!((0..6).any(|_| case.plan(&jobs).status.is_none()), "the status never settles");
        prop_assert!(case.status().restarts >= restarts);
        prop_assert_eq!(case.status().phase.is_some_and(jobset_api::Phase::is_terminal), case.status().terminal_state.is_some());
    }
}
