//! Who starts, stalls, restarts and leaves together.

use super::*;

const MIXED: &str = "a-0:ready g-0:ready g-1:ready";
const MIXED_PODS: &str = "p:a-0,ready q:g-0,ready r:g-1,ready";

/// A trainer beside two generators, of which one is enough.
fn mixed(edit: impl FnOnce(Value) -> Value) -> Case {
    let mut case = Case::supervised(edit(run_of([stage("a", 1), stage("g", 2).with_option(keys::MIN_REPLICAS, "1")])));
    case.pods(MIXED_PODS).hear_beside(MIXED, "p:0,step=1,world=1 q:0,step=1,world=1 r:0,step=1,world=1");
    case
}

#[test]
fn a_job_of_a_quorum_is_told_of_its_own_pods_alone() {
    let mut case = Case::supervised(run_of([stage("g", 2).with_option(keys::MIN_REPLICAS, "1"), stage("a", 1)]));
    case.pods(MIXED_PODS).hear_beside(MIXED, "p:0,waiting r:0,waiting");
    let places = case.plan(MIXED).orders.by_pod.into_iter().filter_map(|(pod, order)| {
        let Command::Run(launch) = order.command else { return None };
        let world = launch.world?;
        Some(format!("{pod} {}: {} of {} with {}", launch.rank, world.rank, world.size, world.first_host))
    });
    assert_eq!(places.collect::<Vec<_>>(), ["p 2: 0 of 1 with js-a-0-0.js", "r 1: 0 of 1 with js-g-1-0.js"]);
}

#[test]
fn each_world_has_its_own_stall_clock() {
    let one_job = json!([{"action": "RestartJob"}]);
    // The restarts of the whole run and of each generator, and the pods that are asked for their stacks.
    let table = [
        ("p:0,step=2 q:0,step=2,quiet=60 r:0,step=2", json!([]), "0 [1, 0] q"),
        ("p:0,step=2,quiet=60 q:0,step=2 r:0,step=2", json!([]), "1 [] p q r"),
        ("p:0,step=2,quiet=60 q:0,step=2 r:0,step=2", one_job, "1 [] p q r"),
        ("p:0,step=2 q:0,step=2,quiet=60 r:0,step=2,quiet=60", json!([]), "1 [] p q r"),
        ("p:0,step=2 q:0,running r:0,running", json!([]), "0 [] "),
    ];
    for (agents, rules, expected) in table {
        let mut case =
            mixed(|jobset| jobset.annotated(keys::STALL_TIMEOUT, "1m").with("/spec/failurePolicy/rules", rules));
        case.hear_beside(MIXED, agents);
        let orders = case.plan(MIXED).orders.by_pod;
        let asked: Vec<&str> = orders.iter().filter(|(_, order)| order.dump_stacks).map(|(pod, _)| &**pod).collect();
        let status = case.status();
        let found =
            format!("{} {:?} {}", status.restarts, status.replicated_jobs_status[1].job_restarts, asked.join(" "));
        assert_eq!(found, expected, "{agents}");
    }
}

#[test]
fn scaling_restarts_only_a_world_whose_size_has_changed() {
    for (stage, restarts) in [(1, 0), (0, 1)] {
        let mut case = mixed(|jobset| jobset.annotated(keys::ON_SCALE, "InPlace"));
        case.resize(stage, 3).settle(MIXED);
        assert_eq!((case.status().restarts, case.status().charged_restarts()), (restarts, 0), "{stage}");
    }
}

#[test]
fn a_job_whose_worker_has_exited_is_not_ready() {
    let mut case = mixed(|jobset| jobset);
    case.hear_beside(MIXED, "p:0,step=2 q:0,step=2,exit=1 r:0,step=2");
    assert_eq!((case.status().restarts, case.status().replicated_jobs_status[1].ready), (0, 1));
    case.hear_beside(MIXED, "p:0,step=2 q:0,own=1,waiting r:0,step=2,exit=1");
    assert_eq!(case.record(), "1 1 Error r");
}

#[test]
fn a_finished_worker_waits_only_while_that_costs_nothing() {
    let with_evaluation =
        run_of([stage("a", 2), stage("e", 1).after(&[("a", "Complete")])]).annotated(keys::SUPERVISE, "a");
    let table = [
        (run(), PODS, "ago=29", "Hold"),
        (run(), PODS, "ago=30", "Finish"),
        (run().annotated(keys::MAX_RESTARTS, "0"), PODS, "ago=1", "Finish"),
        (run(), "p:a-0,ready q:a-1,ready r:a-1,unplaced", "ago=1", "Finish"),
        (with_evaluation, PODS, "ago=1", "Finish"),
    ];
    for (position, (jobset, pods, ago, expected)) in table.into_iter().enumerate() {
        let mut case = Case::supervised(jobset);
        let orders = case.pods(pods).hear(&format!("p:0,world=2,exit=0,{ago} q:0,world=2,step=2"));
        assert!(orders.starts_with(&format!("p:0 {expected}, q:0 Hold")), "row {position}: {orders}");
    }
}

#[test]
fn the_loss_of_a_finished_pod_is_no_failure() {
    let table = [
        ("p:a-0,deleted@0,EvictionByEvictionAPI@0", "0 0 - -"),
        ("p:a-0,deleted@0,done@0,EvictionByEvictionAPI@0", "0 0 - -"),
        ("p:a-0,deleted@0,exit@0,EvictionByEvictionAPI@0", "1 0 Evicted p"),
    ];
    for (pod, expected) in table {
        let mut case = Case::training(run().annotated(keys::MAX_RESTARTS, "0"));
        case.pods(&format!("{pod} q:a-1,ready")).hear("p:0,exit=0,ago=9 q:0,step=2");
        assert_eq!(case.record(), expected, "{pod}");
    }
}

#[test]
fn a_second_container_does_not_make_finished_work_run_again() {
    for jobset in [run(), run().annotated(keys::SUPERVISE, "None")] {
        let mut case = Case::supervised(jobset.annotated(keys::READY_TIMEOUT, "1m"));
        case.hear("p:0,step=1 q:0,running");
        for second in [10, 100] {
            case.now = at(second);
            case.pods("p:a-0,finished@5 q:a-1,finished@5").hear_beside("a-0:starting a-1:starting", "");
        }
        assert_eq!(case.record(), "0 0 - -");
    }
}

#[test]
fn an_init_container_can_fail_its_job_and_can_wait_for_another_stage() {
    let jobs = "a-0:ready b-0:starting";
    let table = [
        (0, "q:b-0,preparing", "p:0 as 0, q:0 Hold", "0 0 - -"),
        (0, "q:b-0,unplaced", "p:0 Hold, q:0 Hold", "0 0 - -"),
        (0, "q:b-0,unprepared@0", "p:0 Hold", "1 1 Error q"),
        (1, "q:b-0,unprepared@0", "p:0 Hold", "0 0 - -"),
    ];
    for (limit, pod, orders, record) in table {
        let prepared = stage("b", 1)
            .with_pod("/spec/initContainers", json!([{"name": "proxy"}]))
            .with("/template/spec/backoffLimit", limit);
        let mut case = Case::supervised(run_of([stage("a", 1), prepared]));
        let given = case.pods(&format!("p:a-0,ready {pod}")).hear_beside(jobs, "p:0,waiting");
        assert_eq!([given, case.record()], [orders, record], "{limit} {pod}");
    }
}
