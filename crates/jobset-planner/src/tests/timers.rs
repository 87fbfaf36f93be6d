use jobset_api::keys;

use super::*;

#[test]
fn under_on_disruption_the_ready_timeout_counts_only_what_is_the_runs_own_fault() {
    let table = [
        ("Restart", "p:a-0,unplaced", 0),
        ("Restart", "", 0),
        ("Restart", "p:a-0,preparing", 1),
        ("Restart", "p:a-0,exit@-1", 1),
        ("Charge", "p:a-0,unplaced", 1),
    ];
    for (on_disruption, pods, restarts) in table {
        let jobset = jobset([stage("a", 1)]).annotated(keys::ON_DISRUPTION, on_disruption);
        let mut case = Case::of(jobset.annotated(keys::READY_TIMEOUT, "1m").annotated(keys::MAX_RESTARTS, "5"));
        for second in [0, 61] {
            case.now = at(second);
            case.pods(pods).settle("a-0:new");
        }
        assert_eq!(case.status().restarts, restarts, "{on_disruption} {pods}");
    }
}

#[test]
fn a_pod_that_gets_its_node_late_has_the_whole_timeout() {
    let mut case = Case::of(jobset([stage("a", 1)]).annotated(keys::PROFILE, "LongRun"));
    for (second, pod, restarts) in
        [(0, "unplaced", 0), (9000, "preparing", 0), (10_799, "preparing", 0), (10_800, "preparing", 1)]
    {
        case.now = at(second);
        case.pods(&format!("p:a-0,{pod}")).settle("a-0:new");
        assert_eq!(case.status().restarts, restarts, "at {second}");
        assert_eq!(case.status().message.as_ref().unwrap().contains("waiting for room"), pod == "unplaced");
    }
}
