//! What is waited for before a failure is judged, and what is judged after an absence.

use super::*;

const LED: &str = "lead-0:ready a-0:ready";

/// With no budget. Its success is the leader's.
fn led_run() -> Case {
    let policy = json!({"operator": "All", "targetReplicatedJobs": ["lead"]});
    let jobset = run_of([stage("lead", 1), stage("a", 1)]).with("/spec/successPolicy", policy);
    let mut case = Case::supervised(jobset.annotated(keys::MAX_RESTARTS, "0"));
    case.pods("p:lead-0,ready q:a-0,ready").hear_beside(LED, "p:0,step=1 q:0,running");
    case
}

#[test]
fn a_new_controller_hears_every_agent_and_the_earlier_event_decides() {
    let table = [
        ("q:0,exit=1,ago=5", 1, "0 0 - -", "p:0 Hold, q:0 Hold"),
        ("q:0,exit=1,ago=5", 21, "ReachedMaxRestarts", "q:0 Hold"),
        ("p:0,exit=0,ago=9", 1, "0 0 - -", "p:0 Hold, q:0 Hold"),
        ("p:0,exit=0,ago=9 q:0,exit=1,ago=5", 1, "0 0 - -", "p:0 Finish, q:0 Hold"),
        ("p:0,exit=0,ago=4 q:0,exit=1,ago=5", 1, "0 0 - -", "p:0 Finish, q:0 Hold"),
        ("p:0,exit=0,ago=1 q:0,exit=1,ago=5", 1, "ReachedMaxRestarts", "p:0 Hold, q:0 Hold"),
        ("p:0,step=2 q:0,exit=1,ago=1", 1, "0 0 - -", "p:0 Hold, q:0 Hold"),
    ];
    for (agents, second, record, orders) in table {
        let mut case = led_run();
        case.observed.first_seen = Some(at(0));
        case.now = at(second);
        assert_eq!([case.hear_beside(LED, agents), case.record()], [orders, record], "{agents}");
    }
}

#[test]
fn a_worker_that_started_by_itself_in_a_new_pod_is_left_running_if_it_has_no_peers() {
    let quorum = || run_of([stage("a", 2).with_option(keys::MIN_REPLICAS, "1")]);
    // Pod `q` was made 100 s ago. The last column has the restarts of the whole run, and those that are charged.
    let table = [
        (run(), "p:0,unattended,ran=50,step=2 q:0,unattended,ran=20", (1, 1)),
        (run(), "p:0,step=2 q:0,unattended,ran=20", (1, 1)),
        (quorum(), "p:0,step=2 q:0,unattended,ran=20", (0, 0)),
    ];
    for (jobset, agents, expected) in table {
        let mut case = Case::training(jobset);
        case.now = at(200);
        case.pods("p:a-0,ready q:a-1,ready,created@100").hear_beside("a-0:ready a-1:ready,lost-pods=1", agents);
        assert_eq!((case.status().restarts, case.status().charged_restarts()), expected, "{agents}");
    }
}

#[test]
fn only_a_pod_that_was_made_after_a_restart_is_told_that_it_has_known_no_other_round() {
    let mut case = Case::training(run());
    case.hear("p:0,step=9 q:0,exit=1");
    case.now = at(200);
    let orders = case.pods("p:a-0,ready,created@0 q:a-1,ready,created@1").plan(JOBS).orders.by_pod;
    assert_eq!(["p", "q"].map(|pod| orders[pod].is_first_round), [false, true]);
}

#[test]
fn a_leader_that_stops_because_a_peer_is_drained_has_not_succeeded() {
    let mut case = led_run();
    case.pods("p:lead-0,ready q:a-0,deleted@-2,EvictionByEvictionAPI@-2")
        .hear_beside(LED, "p:0,exit=0,ago=1 q:0,running");
    assert_eq!(case.record(), "ReachedMaxRestarts");
}

#[test]
fn the_workers_stop_at_once_and_the_charge_waits_for_the_kubelet() {
    let table = [
        ("p:a-0,ready q:a-1,exit@0,TerminationByKubelet@0", 9, "1 0 Evicted q"),
        ("p:a-0,ready q:a-1,exit@0", 9, "1 1 Error q"),
        (PODS, 45, "1 1 Error q"),
    ];
    for (pods, leaving, expected) in table {
        let mut case = Case::training(run().annotated(keys::ON_DISRUPTION, "Restart"));
        assert_eq!(case.hear("p:0,step=2 q:0,leaving=3"), "p:0 Stop, q:0 Stop");
        assert_eq!((&*case.record(), case.status().reason), ("0 0 - -", Some(Reason::JobFailing)));
        case.pods(pods).hear(&format!("p:0,step=2,exit=0,ordered q:0,leaving={leaving}"));
        assert_eq!(case.record(), expected, "{pods}");
    }
}

#[test]
fn a_worker_that_we_stopped_is_not_left_stopped() {
    let mut case = Case::training(run());
    case.hear("p:0,step=2,exit=0,ordered q:0,running");
    assert_eq!(case.record(), "1 0 Evicted p");
}

#[test]
fn a_job_that_its_agent_has_failed_is_judged_as_its_worker_would_be() {
    let rules = json!([{"action": "FailJobSet", "onJobFailureReasons": ["PodFailurePolicy"]}]);
    for (code, first_seen, expected) in [(7, 0, "1 1 Error -"), (199, 0, "1 0 Error -"), (199, -900, "1 1 Error -")] {
        let mut case = Case::training(run().with("/spec/failurePolicy/rules", rules.clone()));
        case.observed.first_seen = Some(at(first_seen));
        let mut failed = job("a-1:failed,reason=PodFailurePolicy", case.made_from.as_ref());
        let crate::model::job::JobState::Failed(failure) = &mut failed.state else { unreachable!() };
        failure.message =
            format!("Container main for pod default/q failed with exit code {code} matching FailJob rule at index 0");
        case.pods("").observed.add_job(failed);
        case.jobset.status = plan(&case.jobset, &case.observed, case.now).status;
        assert_eq!(case.record(), expected, "{code} {first_seen}");
    }
}

#[test]
fn a_decision_holds_back_only_what_depends_on_it() {
    let mut case = Case::training(run().annotated(keys::FORCE_DELETE_AFTER, "5s"));
    case.pods("p:a-0,ready q:a-1,deleted@-60");
    let decided = case.plan(JOBS);
    assert_eq!((case.status().restarts, &*case.in_words(&decided.actions)), (1, "force q"));
    assert_eq!(decided.orders.by_pod["p"].round.attempt, 0);
}

#[test]
fn a_drained_worker_is_not_charged_for_a_code_that_its_job_ignores() {
    for (code, expected) in [(9, "1 0 Evicted q"), (42, "1 1 Evicted q")] {
        let rules = json!([{"action": "Ignore", "onExitCodes": {"operator": "In", "values": [code]}}]);
        let mut case = Case::training(run().with("/spec/replicatedJobs/0/template/spec/podFailurePolicy/rules", rules));
        let drained = "p:a-0,ready q:a-1,deleted@-1,EvictionByEvictionAPI@-1";
        assert_eq!(case.pods(drained).hear("p:0,step=2 q:0,leaving=1"), "p:0 Stop, q:0 Hold");
        case.pods(&format!("{drained},exit@0")).hear("p:0,step=2 q:0,leaving=1,away");
        assert_eq!(case.record(), expected, "{code}");
    }
}
