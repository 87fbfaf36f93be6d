use jobset_api::{Reason, keys};

use super::*;
use crate::model::observed::Obstacle;

fn pool(quorum: &str) -> Value {
    stage("a", 3).with_option(keys::MIN_REPLICAS, quorum)
}

fn scalable(mode: &str, stages: impl IntoIterator<Item = Value>) -> Case {
    Case::of(jobset(stages).annotated(keys::ON_SCALE, mode))
}

#[test]
fn a_quorum_is_enough_to_be_ready_and_not_to_be_complete() {
    let table = [
        ("Ready", "a-0:ready a-1:starting a-2:starting", "", "Pending: Pending Waiting"),
        ("Ready", "a-0:ready a-1:starting a-2:succeeded", "create b-0", "Pending: Running Pending"),
        ("Complete", "a-0:succeeded a-1:starting a-2:succeeded", "", "Running: Running Waiting"),
    ];
    for (status, jobs, actions, phases) in table {
        let mut case = Case::of(jobset([pool("2"), stage("b", 1).after(&[("a", status)])]));
        assert_eq!([case.step(jobs), case.phases()], [actions, phases]);
    }
}

#[test]
fn above_the_quorum_only_the_failed_job_restarts() {
    // The end, the JobSet's restarts, single Jobs' restarts, and those charged.
    let table = [
        ("RestartJobSet", "a-0:failed a-1:ready a-2:succeeded", ("", 0, 1, 1)),
        ("RestartJobSetAndIgnoreMaxRestarts", "a-0:failed a-1:ready a-2:ready", ("", 0, 1, 0)),
        ("RestartJobSet", "a-0:failed a-1:ready a-2:starting", ("", 1, 0, 1)),
        ("RestartJobSet", "a-0:failed a-1:failed a-2:ready", ("", 1, 0, 1)),
        ("FailJobSet", "a-0:failed a-1:ready a-2:ready", ("FailJobSetFailurePolicyAction", 0, 0, 0)),
    ];
    for (action, jobs, expected) in table {
        let policy = json!({"maxRestarts": 1, "rules": [{"name": "r", "action": action}]});
        let mut case = Case::of(jobset([pool("2")]).with("/spec/failurePolicy", policy));
        case.observed.settings = Settings::default();
        case.step(jobs);
        let status = case.status();
        let alone: i32 = status.replicated_jobs_status[0].job_restarts.iter().sum();
        assert_eq!((case.end(), status.restarts, alone, status.charged_restarts()), expected, "{action} {jobs}");
    }
}

#[test]
fn a_quorum_works_with_the_timeout_the_back_off_and_the_stages_budget() {
    let options = jobset([pool("1").with_option(keys::MAX_RESTARTS, "2")]).annotated(keys::MAX_RESTARTS, "9");
    let mut case = Case::of(options.annotated(keys::READY_TIMEOUT, "1m").annotated(keys::RESTART_BACKOFF, "10s"));
    case.step("a-0:ready a-1:starting a-2:starting");
    case.now = at(100);
    case.step("a-0:ready a-1:failed a-2:starting");
    assert_eq!([case.step("a-0:ready a-2:starting"), case.phases()], ["create a-1", "Running: Running"]);
    case.step("a-0:ready a-1:failed,own=1 a-2:starting");
    assert_eq!(case.step("a-0:ready a-2:starting"), "");
    case.now = at(110);
    assert_eq!(case.step("a-0:ready a-2:starting"), "create a-1");
    case.step("a-0:ready a-1:failed,own=2 a-2:starting");
    assert_eq!((case.end(), case.status().restarts), ("ReachedMaxRestarts", 0));
}

#[test]
fn growing_a_thousand_by_one_makes_one_job_and_touches_no_other() {
    let mut case = scalable("InPlace", [stage("a", 1000)]);
    let jobs: Vec<String> = (0..1000).map(|index| format!("a-{index}:ready")).collect();
    case.step(&jobs.join(" "));
    assert_eq!([case.resize(0, 1001).step(&jobs.join(" ")), case.step(&jobs.join(" "))], ["", "create a-1000"]);
    assert_eq!(case.status().attempts[0].changes[0].cause.note.as_deref(), Some("a went from 1000 to 1001 replicas"));
    assert_eq!(case.phases(), "Running: Running");
}

#[test]
fn a_removed_job_is_no_failure_and_no_success_and_its_index_runs_anew() {
    let mut case = scalable("InPlace", [stage("a", 3)]);
    case.step("a-0:ready a-1:succeeded a-2:ready");
    let jobs = "a-0:ready a-1:succeeded a-2:failed";
    assert_eq!([case.resize(0, 1).step(jobs), case.step(jobs)], ["", "delete a-1, delete a-2"]);
    assert_eq!((case.end(), case.status().succeeded_jobs), ("", Some(0)));
    assert_eq!(case.resize(0, 3).step(jobs), "delete a-1, delete a-2");
    assert_eq!([case.step("a-0:ready"), case.step("a-0:ready")], ["", "create a-1, create a-2"]);
}

#[test]
fn surplus_jobs_go_even_where_nothing_allowed_the_change() {
    assert_eq!(Case::of(jobset([stage("a", 1)])).step("a-0:ready a-1:ready"), "delete a-1");
}

#[test]
fn scaling_by_restart_is_uncharged_and_never_doubles_a_global_index() {
    let mut case = scalable("Restart", [stage("a", 1), stage("b", 1)]);
    let old = "a-0:ready,place=0/2/1 b-0:ready,place=1/2/1";
    case.step(old);
    assert_eq!([case.resize(0, 2).step(old), case.step(old)], ["", "delete a-0, delete b-0"]);
    assert_eq!(
        [case.step("b-0:stopped,deleting,place=1/2/1"), case.step("")],
        ["", "create a-0, create a-1, create b-0"]
    );
    assert_eq!((case.status().restarts, case.status().charged_restarts()), (1, 0));
    assert_eq!(case.status().attempts[0].cause.reason.as_deref(), Some("Scaled"));
}

#[test]
fn the_jobs_show_a_change_that_the_status_has_lost() {
    let mut case = scalable("Restart", [stage("a", 2)]);
    for _ in 0..3 {
        case.step("a-0:ready,place=0/1/1");
        case.erase_added_status();
    }
    assert_eq!(case.status().restarts, 1);
}

#[test]
fn nothing_restarts_before_a_first_job_or_for_a_change_of_mode_alone() {
    let mut queued = scalable("Restart", [stage("a", 1)]);
    queued.annotate(keys::SUSPEND_POLICY, "DeleteJobs").suspend(true).step("");
    queued.resize(0, 2).step("");
    assert_eq!(queued.status().restarts, 0);

    let mut case = scalable("InPlace", [stage("a", 1)]);
    case.step("a-0:ready,place=0/1/1");
    case.resize(0, 2).step("a-0:ready,place=0/1/1");
    case.annotate(keys::ON_SCALE, "Restart").step("a-0:ready,place=0/1/1 a-1:ready,place=1/2/2");
    assert_eq!(case.status().restarts, 0);
}

#[test]
fn no_job_of_an_old_template_survives_a_resume_that_overtook_its_suspension() {
    let selector = ("/spec/nodeSelector", json!({"pool": "b"}));
    let image = ("/spec/containers/0/image", json!("fixed"));
    for (policy, (pointer, value), actions) in [
        ("DeleteJobs", image, "delete a-0"),
        ("DeleteJobs", selector.clone(), "delete a-0"),
        ("KeepJobs", selector, "suspend a-0"),
    ] {
        let mut case = Case::of(pair().annotated(keys::SUSPEND_POLICY, policy));
        case.renders_jobs();
        assert_eq!(case.step("a-0:ready a-1:succeeded"), "");
        case.jobset.spec.replicated_jobs[0] = serde_json::from_value(stage("a", 2).with_pod(pointer, value)).unwrap();
        assert_eq!(case.step("a-0:ready a-1:succeeded"), actions, "{policy} {pointer}");
    }
}

#[test]
fn replicas_are_recorded_before_the_first_job_and_while_it_is_refused() {
    let mut case = scalable("Restart", [stage("a", 3)]);
    case.observed.obstacle = Some(Obstacle { reason: Reason::QuotaExceeded, note: "no room".to_owned() });
    assert_eq!([case.step(""), case.step("")], ["", "create a-0, create a-1, create a-2"]);
    assert_eq!(case.status().replicated_jobs_status[0].replicas, Some(3));
}

#[test]
fn an_edit_restarts_nothing_that_has_not_started() {
    let chain =
        || jobset([stage("a", 1), stage("b", 1).after(&[("a", "Complete")])]).annotated(keys::ON_EDIT, "Restart");
    for (edited, policy, restarts) in [(0, "KeepJobs", 1), (0, "DeleteJobs", 1), (1, "KeepJobs", 0)] {
        let mut case = Case::of(chain().annotated(keys::SUSPEND_POLICY, policy));
        case.renders_jobs();
        case.settle("a-0:ready");
        let image = format!("/spec/replicatedJobs/{edited}/template/spec/template/spec/containers/0/image");
        case.jobset.spec = serde_json::from_value(chain().with(&image, "new")["spec"].take()).unwrap();
        case.settle("a-0:ready");
        assert_eq!(case.status().restarts, restarts, "stage {edited}");
    }
}
