//! The status that 6e39fcd stored in the middle of a restart, and the reports of the agents that it injected.

use super::*;

/// After a crash, both Jobs are kept. Job 1's workers had restarted alone twice before, and pod `q` was to be replaced.
fn stored_status() -> Value {
    let stage = json!({
        "name": "a", "ready": 2, "succeeded": 0, "failed": 0, "active": 2, "suspended": 0, "replicas": 2, "phase": "Pending",
        "recovering": true, "chargedRestarts": 1, "jobRestarts": [0, 2], "workerRestarts": [0, 2],
    });
    let attempts = json!([
        {"number": 0, "startTime": at(-900), "readyTime": at(-890), "endTime": at(-1), "lastStep": 9, "cause": "Error", "pod": "q", "charged": true},
        {"number": 1, "startTime": at(-1)},
    ]);
    json!({
        "restarts": 1, "restartsCountTowardsMax": 1, "phase": "Restarting", "replicatedJobsStatus": [stage], "attempts": attempts,
        "recovery": {"maxRestarts": 5, "restartsInARow": 1, "attemptOfJobs": 0, "bestStep": 9, "podToReplace": "q"},
    })
}

#[test]
fn a_restart_that_6e39fcd_began_is_finished_in_the_same_pods() {
    let mut case = Case::supervised(run());
    case.jobset.status = serde_json::from_value(stored_status()).unwrap();
    let started = r#"{"Started":{"cast":{"world_size":2,"newest_pod":1799990001},"started":900,"last_output":1,"progress":{"at":1,"step":10,"total":null,"first":[10,1],"metrics":{}},"has_stopped_process":false,"exit":null}}"#;
    let table = [
        (r#"{"Stopping":{"attempt":0,"is_stuck":false}}"#, [false, false], "", "Restarting"),
        (r#""Waiting""#, [true, true], "", "Restarting"),
        (started, [false, false], "label a-0 1.0, label a-1 1.2", "Running"),
    ];
    for (state, starts, actions, phase) in table {
        for (pod, of_job) in [("p", 0), ("q", 2)] {
            let report = format!(
                r#"{{"round":{{"attempt":1,"of_job":{of_job}}},"state":{state},"leaving":null,"earlier_step":[0,9]}}"#
            );
            let agent =
                Agent { report: serde_json::from_str(&report).unwrap(), heard_at: at(0), connected_since: Some(at(0)) };
            case.observed.agents.insert(pod.into(), agent);
        }
        assert_eq!(case.settle(JOBS), actions, "{state}");
        let orders = case.plan(JOBS).orders.by_pod;
        assert_eq!(["p", "q"].map(|pod| matches!(orders[pod].command, Command::Run(_))), starts, "{state}");
        assert_eq!([case.record(), case.status().phase.unwrap().to_string()], ["1 1 Error q", phase], "{state}");
    }
}
