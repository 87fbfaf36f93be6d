//! How deep a restart goes.

use std::sync::Arc;

use super::*;
use crate::model::nodes::Unhealthy;

/// One Job of four pods.
const WIDE: &str = "a-0:ready";

fn wide_run() -> Case {
    let mut case = Case::supervised(run_of([stage("a", 1).pods(4)]).annotated(keys::ON_DISRUPTION, "Restart"));
    case.pods("p:a-0,ready,index@0 q:a-0,ready,index@1 r:a-0,ready,index@2 s:a-0,ready,index@3");
    case.hear_beside(WIDE, "p:0,step=1,world=4");
    case
}

#[test]
fn the_pods_are_kept_only_for_an_attempt_that_got_somewhere() {
    let all = "delete a-0, delete a-1";
    // Each row has the failures one after another, what the last does to the Jobs, and how many are charged.
    let table: [(&[&str], _, _); 8] = [
        (&["p:0,step=9 q:0,exit=1"], "", 1),
        (&["p:0,running q:0,exit=1"], all, 1),
        (&["p:0,step=9 q:0,exit=1", "p:1,running q:1,exit=1"], all, 1),
        (&["p:0,step=9 q:0,exit=1", "p:1,printed q:1,printed,exit=1"], all, 1),
        (&["p:0,step=9 q:0,exit=1", "p:1,step=9,before=9 q:1,exit=1"], all, 2),
        (&["p:0,step=9 q:0,exit=1", "p:1,step=10,before=9 q:1,exit=1"], "", 2),
        (&["p:0,step=9 q:0,exit=1", "p:1,step=10,ran=5 q:1,ran=5,exit=1"], "", 2),
        (&["p:0,step=9 q:0,exit=1", "p:1,stuck q:1,waiting"], "discard p", 1),
    ];
    for (failures, removals, charged) in table {
        let mut case = Case::supervised(run());
        for agents in failures {
            case.hear(agents);
        }
        assert_eq!((&*case.removals(JOBS), case.status().charged_restarts()), (removals, charged), "{failures:?}");
    }
}

#[test]
fn a_run_with_no_steps_has_made_progress_after_a_minute() {
    for (seconds, expected) in [(59, "delete a-0, delete a-1"), (60, "")] {
        let mut case = Case::supervised(run().annotated(keys::PROGRESS_PATTERN, "None"));
        case.hear(&format!("p:0,printed,ran={seconds} q:0,printed,ran={seconds},exit=1"));
        assert_eq!(case.removals(JOBS), expected, "{seconds}");
    }
}

#[test]
fn a_failure_in_kept_pods_needs_no_budget_but_a_fatal_rule_still_ends_the_run() {
    let fatal = json!([{"action": "FailJobSet", "onJobFailureMessagePatterns": ["exit code 42"]}]);
    for (code, expected) in [(1, "2 1 Error q"), (42, "FailJobSetFailurePolicyAction")] {
        let mut case =
            Case::training(run().annotated(keys::MAX_RESTARTS, "1").with("/spec/failurePolicy/rules", fatal.clone()));
        case.hear("p:0,step=9 q:0,exit=1");
        case.hear(&format!("p:1,running q:1,exit={code}"));
        assert_eq!(case.record(), expected);
    }
}

#[test]
fn a_pod_that_failed_on_a_node_that_is_now_avoided_gets_a_new_job() {
    let mut case = Case::training(run().annotated(keys::AVOID_FAILED_NODES, "2"));
    case.hear("p:0,step=9 q:0,exit=1");
    assert_eq!(case.removals(JOBS), "");
    case.hear("p:1,step=20 q:1,exit=1");
    assert_eq!(case.removals(JOBS), "delete a-1");
}

#[test]
fn a_job_is_made_again_where_the_job_controller_would_be_slow() {
    let pods = |evicted: usize| {
        let state = |index| if index + evicted >= 4 { "deleted@0,EvictionByEvictionAPI@0" } else { "ready" };
        let all = ["p", "q", "r", "s"]
            .iter()
            .enumerate()
            .map(|(index, pod)| format!("{pod}:a-0,index@{index},{}", state(index)));
        all.collect::<Vec<_>>().join(" ")
    };
    for (evictions, expected) in [(&[2][..], ""), (&[3], "delete a-0"), (&[1, 3], "delete a-0")] {
        let mut case = wide_run();
        for (attempt, evicted) in evictions.iter().enumerate() {
            case.pods(&pods(*evicted))
                .hear_beside(WIDE, if attempt == 0 { "p:0,step=2,world=4" } else { "p:1,waiting" });
        }
        assert_eq!([case.removals(WIDE), case.record()], [expected, "1 0 Evicted s"], "{evictions:?}");
    }
}

#[test]
fn a_worker_that_has_left_cannot_restart_in_its_pod() {
    let mut case = Case::training(run());
    case.pods("p:a-0,done@-9 q:a-1,ready").hear_beside("a-0:succeeded a-1:ready", "q:0,step=2,exit=1");
    assert_eq!(case.removals("a-0:succeeded a-1:ready"), "delete a-0, delete a-1");

    // It finished just as the restart was stored.
    let mut case = Case::training(run());
    case.hear("p:0,exit=0 q:0,step=2,exit=1");
    case.pods("p:a-0,done@0 q:a-1,ready").hear_beside("a-0:succeeded a-1:ready", "q:1,waiting");
    assert_eq!(case.record(), "2 1 Error q");
}

#[test]
fn a_job_that_has_failed_is_made_again_though_it_restarts_alone() {
    let quorum = stage("a", 2).with_option(keys::MIN_REPLICAS, "1");
    let one_job = run().with("/spec/failurePolicy/rules", json!([{"action": "RestartJob"}]));
    for jobset in [run_of([quorum]), one_job] {
        let mut case = Case::training(jobset.annotated(keys::ON_DISRUPTION, "Restart"));
        Arc::make_mut(&mut case.observed.nodes).unhealthy.insert("node-q".into(), Unhealthy::default());
        let jobs = "a-0:ready a-1:failed";
        case.pods("p:a-0,ready q:a-1,exit@0").hear_beside(jobs, "p:0,step=2");
        assert_eq!(case.removals(jobs), "delete a-1");
        assert_eq!(case.status().replicated_jobs_status[0].job_restarts, [0, 1]);
    }
}

#[test]
fn the_labels_follow_once_the_workers_run_again() {
    let mut case = Case::training(run());
    for (agents, expected) in [
        ("p:0,step=9 q:0,exit=1", ""),
        ("p:1,waiting q:1,waiting", ""),
        ("p:1,running q:1,running", "label a-0 1.0, label a-1 1.0"),
    ] {
        case.hear(agents);
        assert_eq!(case.step(JOBS), expected, "{agents}");
    }
    assert_eq!(case.settle("a-0:ready,attempt=1 a-1:ready,attempt=1"), "");
}

#[test]
fn a_job_beyond_the_counters_restarts_with_all_the_others() {
    let last = jobset_api::MAX_JOB_COUNTERS;
    let stages = [stage("a", i32::try_from(last).unwrap() + 1)];
    let mut case = Case::supervised(run_of(stages).annotated(keys::ON_DISRUPTION, "Restart"));
    let job = format!("a-{last}:ready");
    case.pods(&format!("p:a-{last},deleted@0,EvictionByEvictionAPI@0")).hear_beside(&job, "p:0,step=1");
    assert!(case.removals(&job).contains(&format!("delete a-{last}")));
    assert_eq!((case.status().attempt_of_jobs(), case.status().replicated_jobs_status[0].job_restarts.len()), (1, 0));
}

#[test]
fn a_pod_whose_agent_cannot_be_told_to_stop_is_deleted() {
    let mut case = Case::training(run());
    case.hear("p:0,step=9 q:0,exit=1");
    for (second, expected) in [(20, ""), (40, "discard p")] {
        case.now = at(second);
        assert_eq!(case.hear("q:1,waiting"), "p:1 Hold, q:1 Hold");
        assert_eq!(case.removals(JOBS), expected);
    }
}

#[test]
fn a_job_is_made_again_if_some_pods_must_start_and_another_has_finished() {
    let mut case = Case::supervised(run_of([stage("a", 1).pods(2)]));
    case.pods("p:a-0,index@0,done@-60 q:a-0,index@1,ready").hear_beside(WIDE, "q:0,waiting");
    assert_eq!([case.removals(WIDE), case.record()], ["delete a-0", "0 0 - -"]);
}
