use super::*;

#[test]
fn keep_jobs_suspends_and_resumes_them() {
    let mut case = Case::of(pair());
    case.observed.settings = Settings::default();
    assert_eq!(case.suspend(true).step("a-0:ready a-1:succeeded"), "", "the suspension is stored first");
    assert_eq!(case.step("a-0:ready a-1:succeeded"), "suspend a-0");
    assert_eq!(case.step("a-0:ready,suspended a-1:succeeded"), "");
    assert_eq!(case.step("a-0:stopped,suspended a-1:succeeded"), "clear a-0");
    assert_eq!(case.suspend(false).step("a-0:suspended a-1:succeeded"), "", "and so is the resume");
    assert_eq!(case.step("a-0:suspended a-1:succeeded"), "resume a-0");
    assert_eq!(case.phases(), "Pending: Pending");
}

#[test]
fn a_resume_goes_through_the_gates_again() {
    let mut case = Case::of(jobset([stage("a", 1), stage("b", 1).after(&[("a", "Ready")])]));
    assert_eq!(case.step("a-0:suspended b-0:suspended"), "resume a-0");
    assert_eq!(case.step("a-0:ready b-0:suspended"), "resume b-0");
}

fn deleting_jobs() -> Case {
    Case::of(pair().annotated("jobset-rs/suspend-policy", "DeleteJobs").with("/spec/network/enableDNSHostnames", true))
}

#[test]
fn delete_jobs_makes_nothing_for_a_queued_jobset_and_writes_its_status_once() {
    let mut case = deleting_jobs();
    assert_eq!(case.suspend(true).step(""), "");
    assert_eq!(case.phases(), "Suspended: Suspended");
    assert_eq!(case.plan(""), Plan::default());
}

#[test]
fn delete_jobs_has_an_event_only_for_a_suspension_that_stops_something() {
    for (has_started, reasons) in [(false, &[][..]), (true, &["SuspendedJobs"])] {
        let mut case = deleting_jobs();
        if has_started {
            case.step("");
        }
        let events = case.suspend(true).plan("").events;
        assert_eq!(events.iter().map(|event| &event.reason).collect::<Vec<_>>(), reasons);
    }
}

#[test]
fn delete_jobs_keeps_successes_charges_nothing_and_counts_a_job_until_it_is_gone() {
    let mut case = deleting_jobs();
    case.observed.add_service("js");
    let active = |case: &Case| case.status().replicated_jobs_status[0].active;
    assert_eq!(case.suspend(true).step("a-0:ready a-1:succeeded"), "");
    assert_eq!(case.step("a-0:failed a-1:succeeded"), "delete a-0");
    assert_eq!((case.suspend(false).step("a-0:failed,deleting a-1:succeeded").as_str(), active(&case)), ("", 1));
    assert_eq!((case.step("a-1:succeeded").as_str(), active(&case)), ("", 0));
    assert_eq!(case.step("a-1:succeeded"), "create a-0");
    assert_eq!((case.end(), case.status().restarts, case.status().execution_attempts), ("", 0, Some(0)));
}

#[test]
fn the_annotation_overrides_the_clusters_policy() {
    for (annotation, actions) in [("KeepJobs", "create a-0, create a-1"), ("DeleteJobs", ""), ("misspelt", "")] {
        let mut case = Case::of(pair().annotated("jobset-rs/suspend-policy", annotation));
        std::sync::Arc::make_mut(&mut case.observed.settings.config.defaults)
            .set(jobset_api::keys::SUSPEND_POLICY, "DeleteJobs")
            .unwrap();
        assert_eq!(case.suspend(true).step(""), actions, "{annotation}");
    }
}

#[test]
fn execution_attempts_rise_once_for_each_resume_and_restart_and_are_stored_first() {
    let mut case = Case::of(jobset([stage("a", 1)]).with("/spec/failurePolicy/maxRestarts", 1));
    let table = [
        (true, "", "create a-0", None),
        (false, "a-0:suspended,execution=0", "", Some(0)),
        (false, "a-0:suspended,execution=0", "resume a-0", Some(0)),
        (true, "a-0:ready", "", Some(0)),
        (true, "a-0:ready", "suspend a-0", Some(0)),
        (false, "a-0:suspended", "", Some(1)),
        (false, "a-0:suspended", "resume a-0", Some(1)),
        (false, "a-0:failed", "", Some(2)),
        (false, "", "create a-0", Some(2)),
    ];
    for (row, (suspend, jobs, actions, attempts)) in table.into_iter().enumerate() {
        assert_eq!(
            (case.suspend(suspend).step(jobs).as_str(), case.status().execution_attempts),
            (actions, attempts),
            "row {row}"
        );
    }
    case.jobset.status.as_mut().unwrap().execution_attempts = None;
    case.step("a-0:ready,attempt=1,execution=2");
    assert_eq!(case.status().execution_attempts, Some(2));
}

#[test]
fn a_suspended_job_opens_no_gate_with_pods_that_are_stopping() {
    let mut case = Case::of(jobset([stage("a", 1), stage("b", 1).after(&[("a", "Ready")])]));
    assert_eq!(case.step("a-0:ready,suspended"), "resume a-0");
}
