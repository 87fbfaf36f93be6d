use jobset_api::keys;

use super::*;

const JOBS: &str = "a-0:ready a-1:ready";

fn running(jobset: Value) -> Case {
    let mut case = Case::of(jobset.annotated(keys::MAX_RESTARTS, "5").annotated(keys::AVOID_FAILED_NODES, "2"));
    case.pods("p:a-0,ready q:a-1,ready").settle(JOBS);
    case
}

fn riding_out() -> Value {
    pair().annotated(keys::ON_DISRUPTION, "Restart")
}

/// The charged restarts, the first attempt's cause and node, and how many nodes are blamed.
fn record(case: &Case) -> String {
    let (status, first) = (case.status(), &case.status().attempts[0].cause);
    let blamed = status.recovery.as_ref().unwrap().failed_nodes.len();
    format!("{} {} {} {blamed}", status.charged_restarts(), first.kind.unwrap(), first.node.as_deref().unwrap())
}

#[test]
fn an_old_pod_on_an_unreachable_node_is_given_up_once_its_grace_has_passed() {
    let blocking = riding_out().with("/spec/failurePolicy/restartStrategy", "BlockingRecreate");
    let table = [
        (riding_out(), "q@-90", -32, true),
        (riding_out(), "q@-90", -31, false),
        (riding_out(), "q", -99, false),
        (pair(), "q@-90", -99, false),
        (blocking, "q@-90", -99, false),
    ];
    for (jobset, nodes, deleted, is_forced) in table {
        let actions = running(jobset).nodes(nodes).pods(&format!("q:a-1,deleted@{deleted}")).settle(JOBS);
        assert_eq!(actions.contains("force q"), is_forced, "{nodes} {deleted}");
    }
}

#[test]
fn a_peer_that_times_out_is_not_blamed_for_a_node_that_is_lost() {
    let table = [
        (riding_out(), "q@-1", "q:a-1", "0 NodeLost node-q 0"),
        (riding_out(), "q", "q:a-1,rebooted@0", "0 NodeLost node-q 0"),
        (pair(), "q", "q:a-1,rebooted@0", "1 NodeLost node-q 0"),
        (riding_out(), "q", "q:a-1", "1 Error node-p 1"),
    ];
    for (jobset, nodes, pod, expected) in table {
        let mut case = running(jobset);
        case.nodes(nodes).pods(&format!("p:a-0,exit@-2 {pod}")).settle("a-0:failed a-1:ready");
        assert_eq!(record(&case), expected, "{nodes} {pod}");
    }
}

#[test]
fn a_restart_is_put_down_to_a_node_that_turns_out_to_have_died_before_it() {
    for (noticed, expected, changes) in [(30, "0 NodeLost node-q 0", 0), (70, "1 Error node-p 1", 1)] {
        let mut case = running(riding_out());
        case.pods("p:a-0,exit@-1 q:a-1,ready").settle("a-0:failed a-1:ready");
        case.now = at(noticed);
        case.nodes(&format!("q@{noticed}")).pods("q:a-1,deleted@0").settle("a-1:ready,deleting");
        assert_eq!((record(&case).as_str(), case.status().attempts[1].changes.len()), (expected, changes));
    }
}

#[test]
fn an_eviction_for_a_pods_own_storage_limit_is_charged_and_blames_no_node() {
    for (pod, expected) in
        [("overran", "1 StorageLimit node-p 0"), ("overran,TerminationByKubelet@-1", "0 Evicted node-p 0")]
    {
        let mut case = running(riding_out());
        case.pods(&format!("p:a-0,exit@-1,{pod} q:a-1,ready")).settle("a-0:failed a-1:ready");
        assert_eq!(record(&case), expected);
    }
}

#[test]
fn a_disruption_restarts_the_other_jobs_together_and_spares_a_work_queue() {
    let stages = [stage("a", 2), stage("b", 1).with("/template/spec/completions", 6)];
    for (done, spared) in [(2, true), (0, false)] {
        let mut case = Case::of(jobset(stages.clone()).annotated(keys::ON_DISRUPTION, "Restart"));
        let queue = format!("b-0:ready,pods=1/6,done={done}");
        case.pods("p:a-0,ready q:a-1,ready r:b-0,ready").settle(&format!("{JOBS} {queue}"));
        let actions =
            case.pods("p:a-0,ready q:a-1,EvictionByEvictionAPI@0 r:b-0,ready").settle(&format!("{JOBS} {queue}"));
        assert_eq!(
            actions,
            if spared { "delete a-0, delete a-1, label b-0 1.0" } else { "delete a-0, delete a-1, delete b-0" }
        );
        let while_one_stops = case.pods("p:a-0,deleted@0").settle(&format!("a-0:ready,deleting {queue}"));
        assert!(!while_one_stops.contains("create"), "{while_one_stops}");
    }
}

#[test]
fn a_failed_pod_is_not_kept_if_it_holds_an_ephemeral_claim() {
    let stage = stage("a", 1).with_pod("/spec/volumes", json!([{"name": "scratch", "ephemeral": {}}]));
    let mut case = Case::of(jobset([stage]).annotated(keys::PROFILE, "LongRun"));
    assert_eq!(case.pods("p:a-0,exit@-1").settle("a-0:failed"), "delete a-0");
}
