use super::*;

#[test]
fn phases_follow_a_chain_and_running_holds_through_a_dip() {
    let mut case = Case::of(jobset([stage("a", 1), stage("b", 2).after(&[("a", "Ready")])]));
    for (jobs, phases, message) in [
        ("", "Pending: Pending Waiting", "not ready: js-a-0; b is waiting for a to be Ready"),
        ("a-0:ready", "Pending: Running Pending", "not ready: js-b-0, js-b-1"),
        ("a-0:starting b-0:ready b-1:starting", "Pending: Running Pending", "not ready: js-a-0, js-b-1"),
        ("a-0:ready b-0:ready b-1:ready", "Running: Running Running", "every unfinished Job is ready"),
        ("a-0:succeeded b-0:starting b-1:ready", "Running: Completed Running", "not ready: js-b-0"),
    ] {
        case.step(jobs);
        assert_eq!((case.phases().as_str(), case.status().message.as_deref()), (phases, Some(message)), "{jobs}");
    }
}

#[test]
fn the_message_names_what_is_in_the_way() {
    let restarted = pair().with("/status/restarts", 1);
    let table = [
        (pair(), "a-0:ready,foreign", "another owner has a Job of the same name as js-a-0"),
        (restarted, "a-1:ready,deleting", "waiting for old Jobs and their pods to be deleted: js-a-1"),
        (pair(), "a-0:failing", "waiting for its pods to stop"),
        (jobset([stage("a", 0)]), "", "nothing to run"),
        (jobset([stage("a", 2000)]), "", "js-a-0, js-a-1, js-a-2 and 1997 more"),
        (jobset([stage("a", 100_001)]), "", "the limit is 100000"),
    ];
    for (jobset, jobs, part) in table {
        let mut case = Case::of(jobset);
        case.step(jobs);
        assert!(case.status().message.as_ref().unwrap().contains(part), "{:?}", case.status().message);
    }
}

#[test]
fn the_limit_on_jobs_is_exact() {
    assert_eq!(Case::of(jobset([stage("a", 100_000)])).plan("").actions.len(), 100_000);
    assert_eq!(Case::of(jobset([stage("a", 100_000), stage("b", 1)])).step(""), "");
}

#[test]
fn creating_the_jobs_changes_no_status_and_counters_alone_are_not_urgent() {
    let mut case = Case::of(pair());
    assert!(case.plan("").is_urgent);
    assert_eq!(case.plan("a-0:new a-1:new").status, None);
    let plan = case.plan("a-0:ready a-1:new");
    assert!(plan.status.is_some() && !plan.is_urgent);
    assert!(case.plan("a-0:ready a-1:ready").is_urgent);
}

#[test]
fn the_first_hold_gives_the_reason() {
    use jobset_api::Reason;
    let table = [
        (pair(), "a-0:ready a-1:ready", Reason::JobsReady),
        (pair(), "a-0:ready", Reason::JobsNotReady),
        (pair(), "a-0:ready,foreign", Reason::NameTaken),
        (pair(), "a-0:failing a-1:ready,foreign", Reason::JobFailing),
        (pair(), "a-0:failed", Reason::Failed),
        (pair().with("/spec/suspend", true), "", Reason::Suspended),
        (pair().with("/status/restarts", 1), "a-0:ready,deleting", Reason::OldJobsTerminating),
        (jobset([stage("a", 1), stage("b", 1).after(&[("a", "Complete")])]), "a-0:ready", Reason::WaitingForDependency),
        (jobset([]), "", Reason::NothingToRun),
    ];
    for (jobset, jobs, reason) in table {
        let mut case = Case::of(jobset);
        case.step(jobs);
        assert_eq!(case.status().reason, Some(reason), "{jobs}");
    }
}

#[test]
fn a_jobset_that_is_managed_elsewhere_or_being_deleted_is_left_alone() {
    for jobset in [
        pair().with("/spec/managedBy", "example.com/other"),
        pair().with("/metadata/deletionTimestamp", at(0).to_string()),
    ] {
        assert_eq!(Case::of(jobset).plan("a-0:failed"), Plan::default());
    }
}

#[test]
fn a_restart_that_succeeds_unseen_still_announces_that_its_jobs_were_ready() {
    let mut case = Case::of(jobset([stage("a", 1)]).with("/spec/failurePolicy/maxRestarts", 1));
    case.step("a-0:failed");
    let plan = case.plan("a-0:succeeded,attempt=1");
    let reasons: Vec<&str> = plan.events.iter().map(|event| event.reason.as_str()).collect();
    assert_eq!(reasons, ["JobsReady", "AllJobsCompleted", "JobSetCompleted"]);
}
