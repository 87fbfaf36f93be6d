use jobset_api::{Phase, Reason, keys};

use super::*;

fn with(options: &[(&str, &str)]) -> Case {
    Case::of(
        options
            .iter()
            .fold(pair().annotated(keys::MAX_RESTARTS, "9"), |jobset, (key, value)| jobset.annotated(key, value)),
    )
}

/// Both Jobs of the current attempt, the first in this state and the second ready.
fn current(case: &Case, first: &str) -> String {
    let attempt = case.jobset.status.as_ref().map_or(0, |status| status.restarts);
    format!("a-0:{first},attempt={attempt} a-1:ready,attempt={attempt}")
}

fn fail(case: &mut Case) {
    let now = case.now.as_second() - NOW;
    case.step(&current(case, &format!("failed,at={now}")));
}

#[test]
fn the_budgets_are_the_annotations_and_then_the_policys() {
    // The policy's, the JobSet's and the stage's; and the restarts before the end.
    let table = [
        (Some(1), None, None, 1),
        (Some(1), Some("3"), None, 3),
        (None, Some("2"), None, 2),
        (Some(5), Some("0"), None, 0),
        (None, Some("4"), Some("1"), 1),
        (Some(2), Some("many"), Some("7"), 2),
    ];
    for (policy, own, of_stage, restarts) in table {
        let mut jobset =
            jobset([of_stage.map_or(stage("a", 2), |max| stage("a", 2).with_option(keys::MAX_RESTARTS, max))]);
        jobset = jobset.with("/spec/failurePolicy", policy.map(|max: i32| json!({"maxRestarts": max})));
        let mut case = Case::of(own.map_or(jobset.clone(), |max| jobset.annotated(keys::MAX_RESTARTS, max)));
        for _ in 0..=restarts {
            fail(&mut case);
        }
        assert_eq!(
            (case.status().restarts, case.end()),
            (restarts, "ReachedMaxRestarts"),
            "{policy:?} {own:?} {of_stage:?}"
        );
    }
}

#[test]
fn restarts_are_refunded_after_healthy_running() {
    let mut case = with(&[(keys::HEALTHY_AFTER, "1m")]);
    fail(&mut case);
    case.step(&current(&case, "ready"));
    for (now, charged) in [(59, 1), (60, 0)] {
        case.now = at(now);
        case.step(&current(&case, "ready"));
        assert_eq!((case.status().restarts, case.status().charged_restarts()), (1, charged));
    }
}

#[test]
fn the_back_off_doubles_within_a_row_and_holds_only_the_new_jobs() {
    let mut case = with(&[(keys::RESTART_BACKOFF, "10s..25s")]);
    for wait in [0, 10, 20, 25] {
        let old = current(&case, "failed");
        fail(&mut case);
        assert_eq!(case.step(&old), "delete a-0, delete a-1");
        if wait > 0 {
            let until = case.now + std::time::Duration::from_secs(wait);
            assert_eq!((case.plan("").look_again_at, case.step("").as_str()), (Some(until), ""));
            assert_eq!(
                (case.status().phase, case.status().reason),
                (Some(Phase::Restarting), Some(Reason::BackingOff))
            );
            case.now = until;
        }
        assert_eq!(case.step(""), "create a-0, create a-1");
    }
    case.step(&current(&case, "ready"));
    case.now += std::time::Duration::from_mins(10);
    fail(&mut case);
    assert_eq!(case.step(""), "create a-0, create a-1", "ten minutes of running end the row");
}

#[test]
fn the_end_of_the_old_pods_is_noted_before_the_back_off_ends_and_changes_no_earlier_attempt() {
    let mut case = with(&[(keys::RESTART_BACKOFF, "20s")]);
    fail(&mut case);
    case.pods("p:a-1,deleted@0");
    let old = current(&case, "failed");
    fail(&mut case);
    let ended = case.status().attempts[..2].to_vec();
    for (second, jobs, pods) in [(3, &*old, "p:a-1,deleted@0"), (5, "", ""), (9, "", "")] {
        case.now = at(second);
        case.pods(pods).step(jobs);
    }
    case.now = at(20);
    case.settle(&current(&case, "ready"));
    let attempts = &case.status().attempts;
    assert_eq!(attempts[2].old_pods_gone_time.as_ref().map(|time| time.0), Some(at(5)));
    assert_eq!((&attempts[..2], attempts[2].ready_time.is_some()), (&ended[..], true));
}

#[test]
fn the_ready_timeout_counts_only_from_a_stages_release() {
    let rule = json!([{"name": "late", "action": "FailJobSet", "onJobFailureReasons": ["ReadyTimeout"]}]);
    let chain = jobset([stage("a", 1), stage("b", 2).after(&[("a", "Complete")])]);
    let mut case = Case::of(chain.annotated(keys::READY_TIMEOUT, "1m").with("/spec/failurePolicy/rules", rule));
    let late = "a-0:succeeded b-0:ready b-1:starting";
    let stopped = "a-0:succeeded b-0:suspended b-1:suspended";
    for (now, suspend, jobs) in
        [(0, false, "a-0:ready"), (500, false, late), (530, true, late), (900, false, stopped), (959, false, late)]
    {
        case.now = at(now);
        case.suspend(suspend).step(jobs);
        case.step(jobs);
        assert_eq!(case.end(), "", "at {now}");
    }
    case.now = at(960);
    case.step(late);
    let ended_by = &case.status().attempts[0].cause;
    assert_eq!(
        (case.end(), ended_by.reason.as_deref(), ended_by.job.as_deref()),
        ("FailJobSetFailurePolicyAction", Some("ReadyTimeout"), Some("js-b-1"))
    );
}

#[test]
fn only_its_own_pods_are_forced_and_only_once_they_are_overdue() {
    // The pod's Job, when its grace ended, whether it is already forced and ended, and the actions.
    let table =
        [("a-0", -30, false, "force p"), ("a-0", -29, false, ""), ("other", -99, false, ""), ("a-0", -99, true, "")];
    for (job, due, is_forced, actions) in table {
        let mut case = with(&[(keys::FORCE_DELETE_AFTER, "30s")]);
        let deletion = Some(Deletion { due: Some(at(due)), is_forced, ..Deletion::default() });
        case.observed.add_pod(ObservedPod { deletion, failed: is_forced, ..pod(&format!("p:{job}")) });
        assert_eq!(case.step("a-0:ready a-1:ready"), actions, "{job} {due}");
    }
}

#[test]
fn a_node_is_avoided_once_enough_attempts_have_failed_on_it() {
    let mut case = with(&[(keys::AVOID_FAILED_NODES, "2")]);
    for (node, avoided) in [("n1", ""), ("n2", ""), ("n1", "n1"), ("n2", "n1n2")] {
        case.pods(&format!("p:a-0,exit@0,node@{node}"));
        fail(&mut case);
        let nodes = &case.status().recovery.as_ref().unwrap().failed_nodes;
        assert_eq!(
            nodes.iter().filter(|node| node.avoided).map(|node| node.name.as_str()).collect::<String>(),
            avoided
        );
    }
    let ended_by = json!(case.status().attempts[3].cause);
    assert_eq!(
        ended_by,
        json!({"cause": "Error", "message": "boom", "reason": "BackoffLimitExceeded", "job": "js-a-0", "pod": "p", "node": "n2", "exitCode": 9, "charged": true})
    );
}

#[test]
fn kept_successes_are_neither_deleted_nor_run_again() {
    for (policy, deleted, created) in
        [("Rerun", "delete a-0, delete b-0", "create a-0"), ("KeepSucceeded", "delete b-0", "create b-0")]
    {
        let stages = [stage("a", 1).with_option(keys::ON_RESTART, policy), stage("b", 1).after(&[("a", "Complete")])];
        let mut case = Case::of(jobset(stages).annotated(keys::MAX_RESTARTS, "1"));
        case.step("a-0:succeeded b-0:failed");
        assert_eq!([case.step("a-0:succeeded b-0:failed"), case.step("")], [deleted, created]);
    }
}

#[test]
fn a_token_restarts_once_and_only_a_running_jobset() {
    let mut case = with(&[(keys::RESTART, "first"), (keys::RESTART_BACKOFF, "1h")]);
    // The token, whether it is suspended, whether the status is erased first, and the restarts.
    let table = [
        ("first", false, false, 0),
        ("second", false, false, 1),
        ("second", false, true, 1),
        ("third", true, false, 1),
        ("third", false, false, 1),
        ("fourth", false, false, 2),
    ];
    for (token, suspend, erased, restarts) in table {
        case.annotate(keys::RESTART, token).suspend(suspend);
        if erased {
            case.erase_added_status();
        }
        case.step("");
        case.step("");
        assert_eq!((case.status().restarts, case.status().charged_restarts()), (restarts, 0), "{token}");
    }
    assert_eq!(case.step(""), "create a-0, create a-1");
}

#[test]
fn old_pods_are_stopped_once_their_jobs_are_being_deleted() {
    let mut case = with(&[]);
    fail(&mut case);
    assert_eq!(case.step("a-0:failed a-1:ready"), "delete a-0, delete a-1");
    assert_eq!(case.step("a-0:failed,deleting a-1:ready,deleting"), "stop a-1");
}

#[test]
fn the_history_keeps_the_first_and_the_latest_nine_attempts_and_the_time_in_each_phase() {
    let mut case = with(&[(keys::MAX_RESTARTS, "20")]);
    case.suspend(true).step("");
    case.now = at(7);
    case.suspend(false).step("");
    for round in 1..=12 {
        case.now = at(round * 100);
        case.step(&current(&case, "ready"));
        case.now = at(round * 100 + 90);
        fail(&mut case);
    }
    assert_eq!(
        case.status().attempts.iter().map(|attempt| attempt.number).collect::<Vec<_>>(),
        [0, 4, 5, 6, 7, 8, 9, 10, 11, 12]
    );
    assert_eq!(
        json!(case.status().seconds_spent),
        json!({"queued": 7, "starting": 93, "running": 1080, "recovering": 110})
    );
}

#[test]
fn the_phase_leaves_restarting_once_the_released_stages_are_back() {
    let mut case =
        Case::of(jobset([stage("a", 1), stage("b", 1).after(&[("a", "Complete")])]).annotated(keys::MAX_RESTARTS, "1"));
    case.step("a-0:failed");
    case.step("a-0:ready,attempt=1");
    assert_eq!(case.phases(), "Running: Running Waiting");
    assert!(case.status().true_condition("RestartingJobSet").is_some());
}

#[test]
fn a_jobset_that_lost_its_status_counts_its_restarts_from_its_jobs() {
    let mut case = with(&[]);
    for _ in 0..3 {
        case.step("a-0:failed,attempt=2 a-1:ready,attempt=2");
    }
    assert_eq!((case.status().restarts, case.status().charged_restarts()), (3, 3));
}

#[test]
fn a_wrong_stored_option_has_no_effect_and_is_reported() {
    let mut case = with(&[(keys::READY_TIMEOUT, "soon")]);
    let plan = case.plan("");
    assert_eq!((plan.actions.len(), plan.look_again_at), (2, None));
    assert!(plan.warnings[0].event.note.starts_with("jobset-rs/ready-timeout has no effect"));
}
