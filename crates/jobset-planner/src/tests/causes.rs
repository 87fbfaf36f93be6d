use super::*;

/// The word, and the pod that is blamed.
fn cause_of(case: &Case) -> String {
    let recorded = &case.status().attempts[0].cause;
    format!("{} {}", recorded.kind.unwrap(), recorded.pod.as_deref().unwrap_or("-"))
}

#[test]
fn the_cause_is_the_first_thing_that_went_wrong_with_any_pod() {
    // The Job a-0 failed at second 0.
    let table = [
        ("p:a-0,exit@-1 q:a-0,exit@-2,oom", "OOMKilled q"),
        ("p:a-0,exit@-1 q:a-1,exit@-2", "Error q"),
        ("p:a-0,exit@-1 q:other,exit@-2", "Error p"),
        ("p:a-0,deleted@0,exit@0 q:a-0,exit@0", "Error q"),
        ("p:a-0,deleted@0,exit@0 q:a-0,deleted@0,looped@0", "Error q"),
        ("p:a-0,deleted@0,looped@-1,done@2", "Error p"),
        ("p:a-0,deleted@0,exit@1 q:a-0,deleted@0", "Error -"),
        ("p:a-0,deleted@0,exit@1 q:a-0,deleted@-1,exit@2", "Evicted q"),
        ("p:a-0,exit@-1 q:a-1,deleted@-3,EvictionByEvictionAPI@-3", "Evicted q"),
        ("p:a-0,exit@-1 q:a-1,PreemptionByScheduler@-3,exit@-2", "Preempted q"),
        ("p:a-0,DeletionByTaintManager@-1", "NodeLost p"),
        ("p:a-0,rejected@-1", "Rejected p"),
        // What did not end the run.
        ("p:a-0,exit@-1 q:a-0,done@-61,sidecar@-60", "Error p"),
        ("p:a-0,exit@-1 q:a-1,sidecar@-5", "Error p"),
        ("p:a-0,exit@-1 q:a-1,looped@-600", "Error p"),
        ("p:a-0,exit@-1 q:a-1,exit@-600,index@0 r:a-1,created@-590,index@0", "Error p"),
        ("p:a-0,exit@-1 q:a-1,exit@-600,index@0 r:a-1,created@-590,index@0,unplaced", "Error q"),
        // Ties.
        ("p:a-0,exit@-1,version@8 q:a-0,exit@-1,version@7", "Error q"),
        ("p:a-0,exit@-1 q:a-0,exit@-1", "Error -"),
        ("p:a-0,exit@-1 q:a-0,exit@-1,version@7", "Error -"),
    ];
    for (pods, expected) in table {
        let mut case = Case::of(pair().with("/spec/failurePolicy/maxRestarts", 1));
        case.pods(pods).step("a-0:failed,at=0 a-1:ready");
        assert_eq!(cause_of(&case), expected, "{pods}");
    }
}

#[test]
fn a_pod_with_no_index_is_not_replaced_by_one_of_its_peers() {
    // How many pods the Job runs at once, its pods, and the cause.
    let table = [
        (2, "p:a-0,exit@-1 q:a-0,created@-1", "Error p"),
        (2, "p:a-0,exit@-5 q:a-0,created@-3", "Error p"),
        (2, "p:a-0,exit@-1 q:a-0,exit@-60 r:a-0,created@-1", "Error p"),
        (1, "p:a-0,exit@-60 q:a-0,created@-50,exit@-1", "Error q"),
    ];
    for (size, pods, expected) in table {
        let mut case = Case::of(pair().with("/spec/failurePolicy/maxRestarts", 1));
        case.pods(pods).step(&format!("a-0:failed,at=0,pods={size}/{size} a-1:ready"));
        assert_eq!(cause_of(&case), expected, "{pods}");
    }
}

#[test]
fn a_timeout_blames_a_pod_only_if_it_stands_out() {
    let table = [
        ("p:a-0,ready q:a-0 r:a-1,ready", "ReadyTimeout q"),
        ("p:a-0 q:a-0 r:a-1,ready", "ReadyTimeout -"),
        ("p:a-0 r:a-1", "ReadyTimeout -"),
    ];
    for (pods, expected) in table {
        let mut case = Case::of(pair().annotated(jobset_api::keys::READY_TIMEOUT, "1m"));
        case.pods(pods).step("a-0:starting a-1:starting");
        case.now = at(60);
        case.step("a-0:starting a-1:starting");
        assert_eq!(cause_of(&case), expected, "{pods}");
    }
}

#[test]
fn a_restart_waits_for_its_cause_only_while_the_pods_may_be_behind() {
    for (pods, is_unlisted, waits) in
        [("", false, false), ("", true, true), ("p:a-0", false, true), ("p:a-0,exit@0", false, false)]
    {
        let mut case = Case::of(pair().with("/spec/failurePolicy/maxRestarts", 1));
        case.observed.pods_are_unlisted = is_unlisted;
        assert_eq!(case.pods(pods).plan("a-0:failed").awaits_cause, waits, "{pods} {is_unlisted}");
    }
}

#[test]
fn an_in_place_restart_has_the_same_history_and_budget() {
    let policy = json!({"maxRestarts": 2, "restartStrategy": "InPlaceRestart"});
    let mut case = Case::of(pair().with("/spec/failurePolicy", policy));
    // The pods, whether it is suspended; and then the attempts on record, the restarts charged, and the end.
    let table = [
        ("p:a-0,attempt@0 q:a-1,attempt@0,sidecar", false, (1, 0, "")),
        ("p:a-0,attempt@1,looped@0 q:a-1,attempt@0", false, (2, 1, "")),
        ("p:a-0,attempt@1 q:a-1,attempt@1", false, (2, 1, "")),
        ("", true, (2, 1, "")),
        ("p:a-0,attempt@2 q:a-1,attempt@2", false, (2, 1, "")),
        ("p:a-0,attempt@3 q:a-1,attempt@3", false, (3, 2, "")),
        ("p:a-0,attempt@3 q:a-1,attempt@4", false, (3, 2, "ReachedMaxRestarts")),
    ];
    for (pods, suspend, expected) in table {
        let jobs = if suspend { "a-0:suspended a-1:suspended" } else { "a-0:ready a-1:ready" };
        case.suspend(suspend).pods(pods).step(jobs);
        case.step(jobs);
        assert_eq!((case.status().attempts.len(), case.status().charged_restarts(), case.end()), expected, "{pods}");
    }
    assert_eq!(cause_of(&case), "Error p");
}

#[test]
fn a_workers_text_stays_in_the_attempts() {
    for (budget, is_copied) in [(0, true), (1, true), (1, false)] {
        let mut case = Case::of(pair().with("/spec/failurePolicy/maxRestarts", budget));
        case.observed.settings.config = case.observed.settings.config.clone().with_worker_output(is_copied);
        let plan = case.pods("p:a-0,exit@-1").plan("a-0:failed,at=0 a-1:ready");
        let mut status = plan.status.unwrap();
        assert_eq!(status.attempts[0].cause.message.take().as_deref(), is_copied.then_some("boom"));
        let elsewhere = format!("{status:?} {:?} {:?}", plan.events, plan.warnings);
        assert!(elsewhere.contains("pod p (Error, exit code 9") && !elsewhere.contains("boom"), "{elsewhere}");
    }
}
