use std::sync::Arc;

use super::*;

const DEAD: &str = "q:0,running,away,heard=50,key=7";

fn riding_out() -> Value {
    run().annotated(keys::ON_DISRUPTION, "Restart")
}

/// It has trained until its node `q` died, 50 s ago.
fn struck(jobset: Value) -> Case {
    let mut case = Case::training(jobset);
    case.now = at(100);
    case.nodes("p q@100");
    case
}

#[test]
fn a_node_is_lost_once_it_and_its_agent_are_silent_and_the_world_has_stopped() {
    let tolerating = |seconds: Value| {
        let toleration =
            json!([{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": seconds}]);
        run_of([stage("a", 2).with_pod("/spec/tolerations", toleration)])
    };
    let table = [
        (riding_out(), "p:0,step=2,quiet=50", DEAD, "1 0 NodeLost q"),
        (run(), "p:0,step=2,quiet=50", DEAD, "1 1 NodeLost q"),
        (run().annotated(keys::MAX_RESTARTS, "0"), "p:0,step=2,quiet=50", DEAD, "0 0 - -"),
        (run(), "p:0,step=2", DEAD, "0 0 - -"),
        (run(), "p:0,step=2,quiet=50,pinged=7", DEAD, "0 0 - -"),
        (run(), "p:0,step=2,quiet=50", "q:0,running", "0 0 - -"),
        (tolerating(json!(60)), "p:0,step=2,quiet=50", DEAD, "0 0 - -"),
        (tolerating(Value::Null), "p:0,step=2,quiet=50", DEAD, "0 0 - -"),
        (tolerating(json!(0)), "p:0,step=2,quiet=50", DEAD, "1 1 NodeLost q"),
    ];
    for (position, (jobset, peer, struck_agent, expected)) in table.into_iter().enumerate() {
        let mut case = struck(jobset);
        case.hear(&format!("{peer} {struck_agent}"));
        assert_eq!(case.record(), expected, "row {position}");
    }
}

#[test]
fn the_other_pods_stay_and_goodput_ends_at_the_last_step() {
    let mut case = struck(riding_out());
    case.hear(&format!("p:0,step=2,quiet=50 {DEAD}"));
    assert_eq!((case.removals(JOBS).as_str(), case.status().seconds_spent.unwrap().running), ("delete a-1", 50));
    assert!(case.status().message.as_ref().unwrap().contains("the node node-q of pod q is unreachable"));
}

#[test]
fn nothing_is_given_up_while_it_may_be_the_control_plane_that_is_cut_off() {
    let mut case = struck(riding_out());
    Arc::make_mut(&mut case.nodes("p@100").observed.nodes)
        .unreachable
        .values_mut()
        .for_each(|node| node.is_evicting = false);
    case.hear(&format!("p:0,step=2,away,heard=50 {DEAD}"));
    assert_eq!(case.record(), "0 0 - -");
}

#[test]
fn a_failure_beside_a_silent_agent_is_judged_once_its_node_is_known_to_be_dead_or_alive() {
    let table = [
        ("q@130", "q:0,running,away,heard=50", "1 0 NodeLost q"),
        ("q", "q:0,running,away,heard=70", "1 1 Error p"),
        ("q", "q:0,running", "1 1 Error p"),
    ];
    for (node, later, expected) in table {
        let mut case = Case::training(riding_out());
        case.now = at(100);
        assert_eq!(case.nodes("p q").hear("p:0,step=2,exit=1 q:0,running,heard=10"), "p:0 Stop, q:0 Stop");
        case.now = at(130);
        case.nodes(node).hear(&format!("p:0,step=2,exit=1,ago=30 {later}"));
        assert_eq!(case.record(), expected, "{later}");
    }
}

#[test]
fn a_pod_is_given_up_once_its_agent_has_no_worker_or_has_had_the_time_to_pause_it() {
    let table = [
        (100, "q:0,running,leaving", false),
        (100, "q:0,running,leaving,emptied", true),
        (60, "q:0,running,away,heard=44", false),
        (60, "q:0,running,away,heard=45", true),
    ];
    for (deleted, agent, is_forced) in table {
        let mut case = struck(riding_out());
        case.pods(&format!("p:a-0,ready q:a-1,deleted@{deleted}")).hear(&format!("p:0,running {agent}"));
        let order = case.plan(JOBS).orders.by_pod.remove("q").unwrap();
        assert_eq!(
            (case.step(JOBS).contains("force q"), order.must_stop, order.is_given_up),
            (is_forced, true, deleted == 60),
            "{agent}"
        );
    }
}

#[test]
fn each_agent_pings_one_on_another_node() {
    let mut case = Case::training(run());
    for (pods, expected) in [(PODS, [Some(2000), Some(1000)]), ("p:a-0,ready,node@n q:a-1,ready,node@n", [None; 2])] {
        case.pods(pods).hear("p:0,step=2,key=1 q:0,running,key=2");
        let orders = case.plan(JOBS).orders.by_pod;
        assert_eq!(["p", "q"].map(|pod| orders[pod].neighbour.map(|target| target.key)), expected);
    }
}
