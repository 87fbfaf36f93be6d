use jobset_api::{Reason, keys};

use super::*;

fn with_initializer(initializer: Value) -> Value {
    jobset([initializer, stage("b", 2).after(&[("a", "Complete")])]).annotated(keys::MAX_RESTARTS, "3")
}

fn in_a_queue(jobset: Value) -> Value {
    jobset.with("/metadata/labels/kueue.x-k8s.io~1queue-name", "team")
}

fn restarted(jobset: Value, jobs: &str) -> Case {
    let mut case = Case::of(jobset);
    case.plan(jobs);
    assert_eq!(case.status().restarts, 1);
    case
}

#[test]
fn a_restart_under_kueue_keeps_a_stage_that_has_wholly_succeeded() {
    let through_its_owner = stage("a", 1).with("/template/spec/template/metadata/labels/kueue.x-k8s.io~1podset", "a");
    let table = [
        (in_a_queue(with_initializer(stage("a", 1))), "create b-0, create b-1"),
        (with_initializer(through_its_owner), "create b-0, create b-1"),
        (with_initializer(stage("a", 1)), "delete a-0"),
    ];
    for (jobset, actions) in table {
        let mut case = restarted(jobset, "a-0:succeeded b-0:failed b-1:ready");
        assert_eq!(case.settle("a-0:succeeded"), actions);
    }
}

#[test]
fn a_kept_stage_outlasts_the_marks_that_an_eviction_takes_away() {
    let mut case = restarted(in_a_queue(with_initializer(stage("a", 1))), "a-0:succeeded b-0:failed b-1:ready");
    case.jobset.metadata.labels = None;
    assert_eq!(case.settle("a-0:succeeded"), "create b-0, create b-1");
}

#[test]
fn a_success_runs_again_only_once_the_admission_is_given_back() {
    let rerun = with_initializer(stage("a", 1).with_option(keys::ON_RESTART, "Rerun"));
    let table = [
        (rerun, "a-0:succeeded b-0:failed b-1:ready", "create a-0"),
        (with_initializer(stage("a", 1)), "a-0:succeeded b-0:failed b-1:succeeded", "create b-0, create b-1"),
    ];
    for (jobset, jobs, creations) in table {
        let mut case = restarted(in_a_queue(jobset), jobs);
        assert_eq!(case.settle(""), "ReturnAdmission");
        assert_eq!(case.status().reason, Some(Reason::WaitingForQueue));
        case.observed.admission_returned_in = Some(1);
        assert_eq!(case.step(""), "", "the return is stored first");
        assert_eq!(case.step(""), creations);
    }
}

#[test]
fn the_admission_is_kept_while_an_old_pod_runs() {
    let mut case = restarted(in_a_queue(pair().annotated(keys::MAX_RESTARTS, "1")), "a-0:succeeded a-1:failed");
    assert_eq!(case.pods("p:a-1,deleted").settle("a-1:failed,deleting"), "");
    assert_eq!(case.pods("").settle(""), "ReturnAdmission");
}
