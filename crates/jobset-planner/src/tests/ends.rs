use super::*;

fn with_rules(max_restarts: i32, rules: &Value) -> Value {
    jobset([stage("a", 2), stage("b", 1)])
        .with("/spec/failurePolicy", json!({"maxRestarts": max_restarts, "rules": rules}))
}

#[test]
fn the_success_policy_counts_only_its_targets() {
    let table = [
        ("All", vec![], "a-0:succeeded a-1:succeeded b-0:ready", false),
        ("All", vec![], "a-0:succeeded a-1:succeeded b-0:succeeded", true),
        ("All", vec!["a"], "a-0:succeeded a-1:succeeded b-0:ready", true),
        ("Any", vec!["b"], "a-0:succeeded a-1:succeeded b-0:ready", false),
        ("Any", vec![], "a-0:succeeded a-1:ready b-0:ready", true),
    ];
    for (operator, targets, jobs, completes) in table {
        let policy = json!({"operator": operator, "targetReplicatedJobs": targets});
        let mut case = Case::of(jobset([stage("a", 2), stage("b", 1)]).with("/spec/successPolicy", policy));
        case.step(jobs);
        assert_eq!(case.end() == "AllJobsCompleted", completes, "{operator} {targets:?} {jobs}");
    }
}

#[test]
fn the_first_rule_that_matches_any_failure_decides() {
    let rules = json!([
        {"name": "oom", "action": "FailJobSet", "onJobFailureMessagePatterns": ["(", r"\Q(oom)\E"]},
        {"name": "late", "action": "RestartJobSetAndIgnoreMaxRestarts", "onJobFailureReasons": ["DeadlineExceeded"]},
        {"name": "alone", "action": "RestartJob", "targetReplicatedJobs": ["b"]},
    ]);
    // The end, restarts, counted restarts, and b-0's own.
    let table = [
        (1, "a-0:failed", ("", 1, 1, 0)),
        (0, "a-0:failed", ("ReachedMaxRestarts", 0, 0, 0)),
        (0, "a-0:failed,reason=DeadlineExceeded", ("", 1, 0, 0)),
        (9, "a-0:failed,at=-5 a-1:failed,message=killed(oom)", ("FailJobSetFailurePolicyAction", 0, 0, 0)),
        (1, "b-0:failed", ("", 0, 0, 1)),
        (0, "b-0:failed", ("ReachedMaxRestarts", 0, 0, 0)),
        (1, "b-0:failed a-0:failed", ("ReachedMaxRestarts", 0, 0, 1)),
        (9, "a-0:failed a-1:failed", ("", 1, 1, 0)),
        (1, "a-0:failing", ("", 1, 1, 0)),
        (0, "a-0:failing", ("", 0, 0, 0)),
        (9, "a-0:failed a-1:failing,message=(oom)", ("", 0, 0, 0)),
        (9, "a-0:failed,at=1,deleting", ("", 0, 0, 0)),
        (9, "a-0:failed,at=-1,deleting", ("", 1, 1, 0)),
    ];
    for (max_restarts, jobs, expected) in table {
        let mut case = Case::of(with_rules(max_restarts, &rules));
        case.step(jobs);
        case.step(jobs);
        let status = case.status();
        let alone = status.replicated_jobs_status[1].job_restarts.iter().sum::<i32>();
        assert_eq!(
            (case.end(), status.restarts, status.restarts_count_towards_max, alone),
            expected,
            "{max_restarts} {jobs}"
        );
    }
}

#[test]
fn the_earliest_failure_is_named() {
    let mut case = Case::of(pair());
    case.step("a-0:failed,at=-1 a-1:failed,at=-2");
    assert!(case.status().message.as_ref().unwrap().starts_with("Job js-a-1 failed"));
}

#[test]
fn a_restart_is_stored_before_any_job_goes() {
    for (strategy, once_one_is_gone) in [("Recreate", "create a-0"), ("BlockingRecreate", "")] {
        let mut case =
            Case::of(pair().with("/spec/failurePolicy", json!({"maxRestarts": 1, "restartStrategy": strategy})));
        assert_eq!(case.step("a-0:failed a-1:succeeded"), "");
        assert_eq!((case.phases().as_str(), case.status().succeeded_jobs), ("Restarting: Pending", Some(0)));
        assert_eq!(case.step("a-0:failed a-1:succeeded"), "delete a-0, delete a-1");
        assert_eq!(case.step("a-1:succeeded,deleting"), once_one_is_gone);
        assert_eq!(case.step(""), "create a-0, create a-1");
        case.step("a-0:ready,attempt=1 a-1:ready,attempt=1");
        assert_eq!((case.phases().as_str(), case.status().restarts), ("Running: Running", 1));
    }
}

#[test]
fn an_end_is_stored_then_removes_running_jobs_then_expires() {
    let mut case = Case::of(pair().with("/spec/ttlSecondsAfterFinished", 10));
    assert_eq!(case.step("a-0:failed a-1:ready"), "");
    assert_eq!(case.step("a-0:failed a-1:ready"), "delete a-1");
    assert_eq!(case.plan("").look_again_at, Some(at(10)));
    assert_eq!(
        (case.phases().as_str(), &case.status().completion_time.as_ref().unwrap().0),
        ("Failed: Failed", &at(0))
    );
    case.now = at(10);
    assert_eq!(case.step(""), "DeleteJobSet");

    case.jobset.spec.managed_by = Some("example.com/other".to_owned());
    assert_eq!(case.step(""), "DeleteJobSet", "the cluster's controller runs the TTL of others");
    case.observed.settings.managed_by = Some("example.com/mine".into());
    assert_eq!(case.plan(""), Plan::default(), "an embedded one does not");
}

#[test]
fn success_is_judged_before_the_deadline_and_the_deadline_before_failure() {
    let table = [
        (59, "a-0:ready a-1:ready", ""),
        (60, "a-0:ready a-1:ready", "DeadlineExceeded"),
        (60, "a-0:succeeded a-1:succeeded", "AllJobsCompleted"),
        (60, "a-0:failed a-1:ready", "DeadlineExceeded"),
    ];
    for (elapsed, jobs, end) in table {
        let mut case = Case::of(pair().with("/spec/activeDeadlineSeconds", 60));
        assert_eq!(case.plan("").look_again_at, Some(at(60)));
        case.now = at(elapsed);
        case.step(jobs);
        assert_eq!(case.end(), end, "{elapsed} {jobs}");
    }
}

#[test]
fn a_far_deadline_does_not_change_which_policy_wins() {
    let any = pair().with("/spec/successPolicy/operator", "Any");
    for jobset in [any.clone(), any.with("/spec/activeDeadlineSeconds", 1000)] {
        let mut case = Case::of(jobset);
        case.step("a-0:succeeded a-1:failed");
        assert_eq!(case.end(), "FailedJobs");
    }
}

#[test]
fn the_in_place_barrier_waits_for_no_stage_that_has_yet_to_start() {
    let chain = jobset([stage("a", 1), stage("b", 1).after(&[("a", "Complete")])]);
    let mut case = Case::of(chain.with("/spec/failurePolicy/restartStrategy", "InPlaceRestart"));
    case.pods("p:a-0,attempt@0");
    case.step("a-0:starting");
    assert_eq!(case.status().current_in_place_restart_attempt, Some(0));
}

#[test]
fn the_deadlines_clock_starts_again_on_resume_and_restart_and_survives_erasure() {
    let mut case = Case::of(pair().with("/spec/activeDeadlineSeconds", 60).with("/spec/failurePolicy/maxRestarts", 1));
    let start_after = |case: &mut Case, now, jobs| {
        case.now = at(now);
        case.step(jobs);
        case.status().start_time.as_ref().map(|time| time.0)
    };
    assert_eq!(start_after(&mut case, 0, ""), Some(at(0)));
    assert_eq!(start_after(case.suspend(true), 100, "a-0:ready"), None);
    assert_eq!(start_after(case.suspend(false), 200, "a-0:suspended,created=0"), Some(at(200)));
    assert_eq!(start_after(&mut case, 205, "a-0:ready,created=0"), Some(at(200)));
    assert_eq!(start_after(&mut case, 210, "a-0:failed"), Some(at(210)));
    case.jobset.status.as_mut().unwrap().start_time = None;
    assert_eq!(start_after(&mut case, 250, "a-0:ready,attempt=1,created=211"), Some(at(211)));
}

#[test]
fn terminate_ends_a_queued_or_running_jobset_but_not_a_finished_one() {
    for (suspend, jobs, end) in [
        (true, "", "Terminated"),
        (false, "a-0:ready", "Terminated"),
        (false, "a-0:succeeded a-1:succeeded", "AllJobsCompleted"),
    ] {
        let mut case = Case::of(pair().annotated("jobset-rs/terminate", "wrong dataset"));
        case.suspend(suspend).step(jobs);
        assert_eq!(case.end(), end);
        assert_eq!(case.status().message.as_deref() == Some("wrong dataset"), end == "Terminated");
    }
}

#[test]
fn the_in_place_barrier_lifts_only_when_every_pod_agrees() {
    // Each pod's attempt; then the previous and current attempts, and the end.
    let table = [
        (vec![0], (None, None, "")),
        (vec![0, 0], (None, Some(0), "")),
        (vec![1, 0], (Some(0), None, "")),
        (vec![2, 2], (None, Some(2), "")),
        (vec![3, 2], (None, None, "ReachedMaxRestarts")),
        (vec![-1, 0], (None, None, "")),
    ];
    for (attempts, expected) in table {
        let mut case = Case::of(
            pair().with("/spec/failurePolicy", json!({"maxRestarts": 2, "restartStrategy": "InPlaceRestart"})),
        );
        let pods: Vec<String> =
            attempts.iter().enumerate().map(|(index, attempt)| format!("p{index}:a-0,attempt@{attempt}")).collect();
        case.pods(&format!("{} stray:other,attempt@9", pods.join(" ")));
        assert!(case.plan("a-0:ready a-1:ready").follows_pods || !expected.2.is_empty());
        let status = case.status();
        assert_eq!(
            (status.previous_in_place_restart_attempt, status.current_in_place_restart_attempt, case.end()),
            expected,
            "{attempts:?}"
        );
    }
}

#[test]
fn the_in_place_barrier_waits_for_no_pod_that_has_succeeded() {
    // Two Jobs of two pods; each pod's attempt, starred once it has succeeded; and whether attempt 1 starts.
    let table = [
        ("a-0:ready a-1:succeeded", "1 1 0* 0*", true),
        ("a-0:ready a-1:succeeded", "1 1", true),
        ("a-0:ready a-1:ready,done=1", "1 1 1 0*", true),
        ("a-0:ready a-1:ready,done=1", "1 1 1", true),
        ("a-0:ready a-1:ready,done=1", "1 1 0 0*", false),
        ("a-0:ready a-1:ready,done=1", "1 1 0*", false),
        ("a-0:ready a-1:ready", "1 1 0* 0*", false),
    ];
    for (jobs, pods, starts) in table {
        let policy = json!({"maxRestarts": 2, "restartStrategy": "InPlaceRestart"});
        let mut case = Case::of(jobset([stage("a", 2).pods(2)]).with("/spec/failurePolicy", policy));
        let describe = |(index, text): (usize, &str)| format!("p{index}:a-0,attempt@{} ", text.replace('*', ",done"));
        case.pods(&pods.split(' ').enumerate().map(describe).collect::<String>());
        case.plan(jobs);
        assert_eq!(case.status().current_in_place_restart_attempt, starts.then_some(1), "{jobs}: {pods}");
    }
}
