use jobset_api::{Phase, keys};

use super::*;

fn restarting(jobset: Value) -> Case {
    let mut case = Case::of(jobset.with("/spec/failurePolicy/maxRestarts", 3));
    case.observed.settings = Settings::default();
    case
}

#[test]
fn no_new_pod_starts_until_the_old_ones_have_stopped_or_their_grace_has_passed() {
    let table = [
        ("p:a-1", ""),
        ("p:a-1,deleted@-29", ""),
        ("p:a-1,deleted@-32", "create a-0"),
        ("p:a-1,deleted@-1,exit@0", "create a-0"),
        ("p:a-1,unplaced,deleted@-1", "create a-0"),
        ("p:stranger", "create a-0"),
    ];
    for (pods, actions) in table {
        let mut case = restarting(pair());
        case.step("a-0:failed a-1:ready");
        assert_eq!(case.pods(pods).step("a-1:stopped,deleting"), actions, "a restart beside {pods}");

        let mut case = restarting(pair());
        case.suspend(true).settle("a-0:suspended a-1:suspended");
        let resumed = case.suspend(false).pods(pods).settle("a-0:suspended a-1:suspended");
        assert_eq!(resumed.is_empty(), actions.is_empty(), "a resume beside {pods}");
    }
}

#[test]
fn a_job_that_is_replaced_alone_waits_for_no_other() {
    let pool = jobset([stage("a", 3).with_option(keys::MIN_REPLICAS, "1")]);
    let mut case = restarting(pool.with("/spec/failurePolicy/restartStrategy", "BlockingRecreate"));
    case.step("a-0:failed a-1:failed a-2:ready");
    assert_eq!(case.pods("p:a-0,deleted@0").step("a-0:failed,deleting a-2:ready"), "create a-1");
}

#[test]
fn a_resume_that_overtakes_a_stored_suspension_stops_every_job_first() {
    let mut case = restarting(pair());
    case.suspend(true).step("a-0:ready a-1:ready");
    assert_eq!(case.suspend(false).settle("a-0:suspended a-1:ready"), "suspend a-1");
    assert_eq!(case.settle("a-0:suspended a-1:suspended"), "resume a-0, resume a-1");
}

#[test]
fn what_a_suspension_ends_is_made_again_and_is_not_charged() {
    // The Job before the suspension at second 0 and after it, the pods; and whether it is made again.
    let table = [
        ("ready", "failed,at=1", "", true),
        ("ready", "succeeded,at=1", "", true),
        ("ready", "succeeded,at=0,suspended", "", true),
        ("ready", "succeeded,at=0", "", false),
        ("ready", "succeeded,at=-1,suspended", "", false),
        ("succeeded", "succeeded,at=1", "", false),
        ("ready,pods=4/4", "stopped,suspended,pods=4/4,done=1", "", true),
        ("ready,pods=4/4", "stopped,suspended,pods=4/4", "p:a-0,done@1", true),
        ("ready,pods=4/4", "stopped,suspended,pods=4/4", "p:a-0,exit@1", true),
        ("ready,pods=4/4", "stopped,suspended,pods=4/4", "p:a-0,deleted@0,done@1", false),
        ("ready,pods=4/4,done=1", "stopped,suspended,pods=4/4,done=1", "p:a-0,done@-9", false),
        ("ready,pods=4/9", "stopped,suspended,pods=4/9,done=1", "", false),
    ];
    for (before, after, pods, is_made_again) in table {
        let mut case = restarting(pair());
        case.suspend(true).step(&format!("a-0:{before} a-1:ready"));
        let actions = case.pods(pods).settle(&format!("a-0:{after} a-1:suspended"));
        assert_eq!(actions.contains("delete a-0"), is_made_again, "{before} {after} {pods}");
        assert_eq!((case.end(), case.status().restarts), ("", 0));
        if is_made_again {
            assert_eq!(case.pods("").suspend(false).settle("a-1:suspended"), "create a-0, resume a-1");
        }
    }
}

#[test]
fn an_exit_with_0_after_an_eviction_is_a_disruption() {
    let table = [
        ("a-0:succeeded", "p:a-0,EvictionByEvictionAPI@-5,done@-2", ("", 1)),
        ("a-0:ready,pods=2/2", "p:a-0,PreemptionByScheduler@-5,done@-2", ("", 1)),
        ("a-0:succeeded", "p:a-0,EvictionByEvictionAPI@-1,done@-2", ("AllJobsCompleted", 0)),
        ("a-0:succeeded,pods=1/5", "p:a-0,EvictionByEvictionAPI@-5,done@-2", ("AllJobsCompleted", 0)),
    ];
    for (jobs, pods, expected) in table {
        let mut case = restarting(jobset([stage("a", 1).with_option(keys::ON_RESTART, "KeepSucceeded")]));
        case.pods(pods).settle(jobs);
        assert_eq!((case.end(), case.status().restarts), expected, "{jobs} {pods}");
    }
}

#[test]
fn the_earlier_of_a_success_and_a_failure_decides() {
    let table = [
        ("a-0:succeeded,at=-9 b-0:failed,at=-5", "", ("AllJobsCompleted", 0)),
        ("a-0:succeeded,at=-5 b-0:failed,at=-9", "", ("", 1)),
        ("a-0:succeeded,at=-5 b-0:failed,at=-6", "p:a-0,done@-6", ("AllJobsCompleted", 0)),
        ("a-0:succeeded,at=-5 b-0:failed,at=-6", "p:a-0,relived@-60,done@-6", ("AllJobsCompleted", 0)),
        ("a-0:ready b-0:failing", "p:a-0,done@-1", ("", 0)),
        ("a-0:ready b-0:failing,at=-10", "p:a-0,done@-10", ("AllJobsCompleted", 0)),
        ("a-0:ready b-0:failing", "p:a-0,deleted@-2,done@-1", ("", 1)),
        ("a-0:ready b-0:failing", "p:a-0", ("", 1)),
    ];
    for (jobs, pods, expected) in table {
        let policy = json!({"operator": "All", "targetReplicatedJobs": ["a"]});
        let mut case = restarting(jobset([stage("a", 1), stage("b", 1)]).with("/spec/successPolicy", policy));
        case.pods(pods).step(jobs);
        assert_eq!((case.end(), case.status().restarts), expected, "{jobs} {pods}");
    }
}

#[test]
fn a_job_gets_its_ttl_only_once_its_result_is_stored() {
    let mut case = Case::of(jobset([stage("a", 3).with("/template/spec/ttlSecondsAfterFinished", 5)]));
    case.renders_jobs();
    let jobs = "a-0:succeeded a-1:ready a-2:ready";
    assert_eq!([case.step(jobs), case.step(jobs)], ["", "expire a-0 in 5"]);
    let jobs = "a-1:failed a-2:stopped,deleting";
    assert_eq!([case.step(jobs), case.step(jobs)], ["", "expire a-1 in 5"]);
}

#[test]
fn rules_are_matched_against_the_cause() {
    let rules = json!([
        {"name": "fatal", "action": "FailJobSet", "targetReplicatedJobs": ["b"]},
        {"name": "free", "action": "RestartJobSetAndIgnoreMaxRestarts", "onJobFailureReasons": ["PodFailurePolicy"]},
    ]);
    let on_disruption = json!([{"action": "FailJob", "onPodConditions": [{"type": "DisruptionTarget"}]}]);
    // The end, the restarts, those that are charged, and the nodes that they are counted against.
    let table = [
        ("a-0:failed b-0:failed", "p:a-0,exit@-3 q:b-0,exit@-2", ("", 1, 1, 1)),
        ("a-0:failed b-0:failed", "p:a-0,exit@-2 q:b-0,exit@-3", ("FailJobSetFailurePolicyAction", 0, 0, 0)),
        ("a-0:starting b-0:failed", "p:a-0,EvictionByEvictionAPI@-5 q:b-0,exit@-2", ("", 1, 0, 0)),
        ("a-0:failed b-0:ready", "p:a-0,EvictionByEvictionAPI@-5 q:a-0,exit@-2", ("", 1, 0, 0)),
    ];
    for (jobs, pods, expected) in table {
        let stages =
            [stage("a", 1).with("/template/spec/podFailurePolicy/rules", on_disruption.clone()), stage("b", 1)];
        let mut case = restarting(jobset(stages).with("/spec/failurePolicy/rules", rules.clone()));
        case.pods(pods).step(jobs);
        let status = case.status();
        let nodes = status.recovery.as_ref().unwrap().failed_nodes.len();
        assert_eq!((case.end(), status.restarts, status.charged_restarts(), nodes), expected, "{jobs} {pods}");
    }
}

#[test]
fn a_failed_jobset_keeps_the_pod_that_caused_it() {
    for (jobs, actions) in [("a-0:failing a-1:failed", ""), ("a-0:starting a-1:failed", "suspend a-0")] {
        let mut case = Case::of(pair());
        assert_eq!(case.pods("p:a-0,exit@-9 q:a-1,exit@-2").settle(jobs), actions);
        assert_eq!((case.end(), case.status().attempts[0].cause.pod.as_deref()), ("FailedJobs", Some("p")));
    }
}

#[test]
fn a_pod_that_was_seen_to_succeed_before_a_suspension_is_not_lost_to_it() {
    let mut case = restarting(pair());
    case.pods("p:a-0,done@0").suspend(true);
    assert_eq!(case.settle("a-0:ready,pods=4/4 a-1:suspended"), "suspend a-0");
}

#[test]
fn a_resume_waits_for_the_pods_of_a_job_that_was_scaled_away() {
    let mut case =
        restarting(pair().annotated(keys::SUSPEND_POLICY, "DeleteJobs").annotated(keys::ON_SCALE, "InPlace"));
    case.settle("a-0:ready a-1:ready");
    case.suspend(true).resize(0, 1).pods("p:a-1,deleted@0").settle("a-1:ready,deleting");
    assert!(!case.suspend(false).settle("a-1:ready,deleting").contains("create"));
    assert!(case.pods("").settle("").contains("create a-0"));
}

#[test]
fn a_bare_count_survives_another_stages_failure() {
    let rule = json!({"name": "alone", "action": "RestartJob"});
    let policy = json!({"maxRestarts": 9, "rules": [rule]});
    let mut case = Case::of(jobset([stage("a", 1), stage("b", 1)]).with("/spec/failurePolicy", policy));
    case.settle("a-0:succeeded b-0:ready");
    case.erase_added_status();
    case.jobset.status.as_mut().unwrap().replicated_jobs_status[1].failed = 1;
    assert!(!case.settle("b-0:failed").contains("create a-0"));
}

#[test]
fn what_one_suspension_ended_is_no_result_during_the_next() {
    for outcome in ["succeeded", "failed"] {
        let mut case = restarting(pair());
        case.now = at(60);
        case.suspend(true).settle(&format!("a-0:{outcome},at=0,suspended,deleting a-1:suspended"));
        assert_eq!((case.status().replicated_jobs_status[0].succeeded, case.status().restarts), (0, 0), "{outcome}");
    }
}

#[test]
fn a_bare_count_does_not_vouch_for_a_job_that_a_suspension_ended() {
    let mut case = restarting(pair());
    case.suspend(true).settle("a-0:succeeded,at=-9 a-1:suspended");
    case.erase_added_status();
    assert_eq!(case.settle("a-0:succeeded,at=-9 a-1:succeeded,at=1,suspended"), "delete a-1");
    assert_eq!(case.end(), "");
}

#[test]
fn a_failure_from_before_the_last_count_adds_no_running_time() {
    let mut case = restarting(pair());
    case.settle("a-0:ready a-1:ready");
    case.now = at(50);
    case.settle("a-0:failed,at=-1 a-1:ready");
    assert_eq!(case.status().seconds_spent_at(at(50)).running, 0);
}

#[test]
fn goodput_counts_only_the_time_in_which_the_run_could_work() {
    let mut case = restarting(pair());
    // The time, whether it is suspended, the Jobs and the pods; and the seconds running and recovering by then.
    let table = [
        (0, false, "a-0:ready a-1:ready", "", (0, 0)),
        (100, false, "a-0:ready a-1:starting", "", (100, 0)),
        (150, false, "a-0:ready a-1:ready", "", (100, 50)),
        (200, true, "a-0:suspended a-1:suspended", "", (150, 50)),
        (900, false, "a-0:suspended a-1:suspended", "", (150, 50)),
        (900, false, "a-0:ready a-1:ready", "", (150, 50)),
        (999, false, "a-0:failed,at=912 a-1:ready", "p:a-0,exit@910", (160, 139)),
    ];
    for (now, suspend, jobs, pods, expected) in table {
        case.now = at(now);
        case.suspend(suspend).pods(pods).settle(jobs);
        let spent = case.status().seconds_spent_at(at(now));
        assert_eq!((spent.running, spent.recovering), expected, "at {now}");
    }
    assert_eq!(case.status().attempts[0].seconds_running, Some(160));
}

#[test]
fn a_timeout_ends_a_wait_in_mid_run_and_leaves_out_an_outage() {
    let mut case = restarting(pair().annotated(keys::READY_TIMEOUT, "1m"));
    for (now, jobs, restarts) in [
        (0, "a-0:ready a-1:ready", 0),
        (500, "a-0:ready a-1:starting", 0),
        (559, "a-0:ready a-1:starting", 0),
        (560, "a-0:ready a-1:starting", 1),
    ] {
        case.now = at(now);
        case.step(jobs);
        assert_eq!(case.status().restarts, restarts, "at {now}");
    }
    case.observed.first_seen = Some(at(900));
    for (now, restarts) in [(900, 1), (959, 1), (960, 2)] {
        case.now = at(now);
        case.step("");
        assert_eq!(case.status().restarts, restarts, "at {now}");
    }
}

#[test]
fn one_crash_that_brings_a_quorum_down_is_charged_once() {
    let mut case = restarting(jobset([stage("a", 6).with_option(keys::MIN_REPLICAS, "2")]));
    let jobs = |failed: std::ops::Range<i32>| {
        let state = |index| if failed.contains(&index) { "failed,at=0" } else { "ready" };
        (failed.start..6).map(|index| format!("a-{index}:{} ", state(index))).collect::<Vec<_>>().concat()
    };
    for (failed, expected) in [(0..1, (0, 1)), (1..2, (0, 2)), (2..3, (0, 3)), (3..4, (0, 3)), (3..5, (1, 1))] {
        case.step(&jobs(failed.clone()));
        assert_eq!(
            (case.end(), (case.status().restarts, case.status().charged_restarts())),
            ("", expected),
            "{failed:?}"
        );
    }
}

#[test]
fn under_a_quorum_each_job_backs_off_alone_and_refunds_go_on() {
    let pool = jobset([stage("a", 3).with_option(keys::MIN_REPLICAS, "1")]);
    let mut case = restarting(pool.annotated(keys::RESTART_BACKOFF, "10s").annotated(keys::HEALTHY_AFTER, "1m"));
    case.step("a-0:ready a-1:ready a-2:ready");
    case.now = at(55);
    case.step("a-0:failed a-1:ready a-2:ready");
    case.step("a-0:failed,own=1 a-1:failed a-2:ready");
    assert_eq!((case.step("a-2:ready").as_str(), case.status().charged_restarts()), ("create a-1", 3));
    case.now = at(65);
    assert_eq!((case.settle("a-2:ready").as_str(), case.status().charged_restarts()), ("create a-0, create a-1", 0));
    assert_eq!(case.status().phase, Some(Phase::Running));
}

#[test]
fn a_default_yields_to_the_jobset_and_none_declines_it() {
    for (policy, own, expected) in [
        (None, None, Some(3)),
        (Some(100), None, Some(100)),
        (Some(0), None, Some(0)),
        (None, Some("None"), None),
        (Some(7), Some("None"), Some(7)),
    ] {
        let jobset = pair().with("/spec/failurePolicy", policy.map(|max: i32| json!({"maxRestarts": max})));
        let mut case = Case::of(own.map_or(jobset.clone(), |own| jobset.annotated(keys::MAX_RESTARTS, own)));
        std::sync::Arc::make_mut(&mut case.observed.settings.config.defaults).set(keys::MAX_RESTARTS, "3").unwrap();
        case.step("");
        assert_eq!(case.status().recovery.as_ref().unwrap().max_restarts, expected, "{policy:?} {own:?}");
    }
}

#[test]
fn scaling_by_restart_keeps_no_shard_of_the_old_total() {
    let shards = jobset([stage("a", 2).with_option(keys::ON_RESTART, "KeepSucceeded")]);
    let mut case = Case::of(shards.annotated(keys::ON_SCALE, "Restart"));
    case.step("a-0:succeeded a-1:ready");
    assert_eq!(case.resize(0, 3).settle("a-0:succeeded a-1:ready"), "delete a-0, delete a-1");
    assert_eq!(case.step(""), "create a-0, create a-1, create a-2");
}

#[test]
fn a_jobset_waits_for_the_stopping_pods_of_its_predecessor() {
    // The pod's traits, how long ago the JobSet was first seen, and what is made.
    for (traits, age, expected) in [
        (",deleted@-5", 99, ""),
        ("", 1, ""),
        ("", 99, "create a-0, create a-1"),
        (",deleted@-40", 99, "create a-0, create a-1"),
    ] {
        let mut case = Case::of(pair());
        case.observed.first_seen = Some(at(-age));
        case.observed.add_pod(ObservedPod { jobset_uid: Some(1), ..pod(&format!("p:a-0{traits}")) });
        assert_eq!(case.settle(""), expected, "{traits} {age}");
    }
}
