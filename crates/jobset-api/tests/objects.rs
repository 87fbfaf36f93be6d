//! The types on the wire, and `Progress`.

use jobset_api::{DependsOnStatus, JobSet, JobTemplate, Phase, Progress, ReplicatedJob};
use serde_json::{Value, json};

fn chain(status: Value) -> JobSet {
    let stage = |name| ReplicatedJob::new(name, JobTemplate::default());
    let mut jobset = JobSet::builder("js")
        .replicated_job(stage("fetch"))
        .replicated_job(stage("train").with_replicas(2).depending_on("fetch", DependsOnStatus::DependencyComplete))
        .build();
    jobset.status = serde_json::from_value(status).unwrap();
    jobset
}

/// As upstream writes it: ready, succeeded and failed for each stage, in its own order and with no phase.
fn upstream(fetch: [i32; 3], train: [i32; 3], condition: &str) -> Value {
    let counts = |name, [ready, succeeded, failed]: [i32; 3]| json!({"name": name, "ready": ready, "succeeded": succeeded, "failed": failed, "active": ready, "suspended": 0});
    let condition = json!({"type": condition, "status": "True", "reason": "R", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    json!({"replicatedJobsStatus": [counts("train", train), counts("fetch", fetch)], "conditions": [condition]})
}

#[test]
fn progress_is_right_with_no_status_and_with_upstreams() {
    // The phase, the percentage, then completed, running and failed steps.
    for (status, expected) in [
        (Value::Null, (Phase::Pending, 0, [0, 0, 0])),
        (upstream([1, 0, 0], [0, 0, 0], "Other"), (Phase::Running, 0, [0, 1, 0])),
        (upstream([0, 1, 0], [1, 0, 0], "Other"), (Phase::Pending, 50, [1, 0, 0])),
        (upstream([0, 1, 0], [1, 1, 0], "Other"), (Phase::Running, 50, [1, 1, 0])),
        (upstream([0, 0, 0], [0, 0, 0], "RestartingJobSet"), (Phase::Restarting, 0, [0, 0, 0])),
        (upstream([0, 1, 0], [1, 0, 1], "Failed"), (Phase::Failed, 50, [1, 0, 1])),
        (upstream([0, 1, 0], [1, 1, 0], "Completed"), (Phase::Completed, 100, [1, 0, 0])),
    ] {
        let progress = Progress::of(&chain(status));
        let steps = [progress.completed_steps, progress.running_steps, progress.failed_steps];
        assert_eq!((progress.phase, progress.percent_complete, steps), expected);
        assert_eq!(serde_json::from_value::<Progress>(json!(progress)).unwrap(), progress);
    }
}

#[test]
fn progress_prints_as_a_short_block() {
    assert_eq!(Progress::of(&JobSet::default()).to_string(), "Pending: 0% (0 of 0 steps completed)");
    let job = serde_json::from_value(
        json!({"spec": {"parallelism": 4, "template": {}}, "status": {"ready": 2, "succeeded": 1}}),
    )
    .unwrap();
    assert_eq!(
        Progress::of(&chain(upstream([1, 0, 0], [0, 0, 0], "Other"))).with_jobs([&job]).to_string(),
        "Running: 0% (0 of 2 steps completed), 3 of 4 pods healthy\n  fetch  Running    1/1 ready\n  train  Waiting    for fetch to be Complete"
    );
}

#[test]
fn unknown_template_fields_survive_and_an_unknown_phase_is_worked_out_again() {
    let template = json!({"spec": {"template": {"spec": {"fromTheFuture": [1]}}}});
    let stage = json!({"name": "a", "groupName": "g", "replicas": 0, "template": template, "dependsOn": [{"name": "b", "status": "Ready"}]});
    let jobset: JobSet =
        serde_json::from_value(json!({"spec": {"replicatedJobs": [stage]}, "status": {"phase": "Hibernating"}}))
            .unwrap();
    assert_eq!((&json!(jobset)["spec"]["replicatedJobs"][0], jobset.phase()), (&stage, Phase::Pending));
}
