use std::sync::Arc;

use jobset_api::keys;

use super::*;
use crate::model::nodes::Unhealthy;

fn riding_out(jobset: Value) -> Case {
    let mut case = Case::of(jobset.annotated(keys::ON_DISRUPTION, "Restart").annotated(keys::MAX_RESTARTS, "1"));
    case.pods("p:a-0,ready q:a-1,ready").settle("a-0:ready a-1:ready");
    case
}

/// The restarts of the JobSet, those that are charged, and the cause.
fn outcome(case: &Case) -> String {
    let first = &case.status().attempts[0];
    let kind = first.changes.first().map_or(&first.cause, |change| &change.cause).kind;
    let word = kind.map_or("-".to_owned(), |kind| kind.to_string());
    format!("{} {} {word}", case.status().restarts, case.status().charged_restarts())
}

#[test]
fn a_disruption_restarts_the_run_at_once_and_is_charged_only_if_a_crash_came_first() {
    let table = [
        ("p:a-0,ready q:a-1,EvictionByEvictionAPI@0", "a-0:ready a-1:ready", "1 0 Evicted"),
        ("p:a-0,exit@-1 q:a-1,PreemptionByScheduler@-2", "a-0:failed a-1:ready", "1 0 Preempted"),
        ("p:a-0,exit@-2 q:a-1,PreemptionByScheduler@-1", "a-0:failed a-1:ready", "1 1 Error"),
        ("p:a-0,ready q:a-1,done@-9,EvictionByEvictionAPI@0", "a-0:ready a-1:succeeded", "0 0 -"),
    ];
    for (pods, jobs, expected) in table {
        let mut case = riding_out(pair());
        case.pods(pods).settle(jobs);
        assert_eq!(outcome(&case), expected, "{pods}");
    }

    let mut case = riding_out(jobset([stage("a", 2).with_option(keys::MIN_REPLICAS, "1")]));
    case.pods("p:a-0,ready q:a-1,EvictionByEvictionAPI@0").settle("a-0:ready a-1:ready");
    assert_eq!(
        (outcome(&case).as_str(), &case.status().replicated_jobs_status[0].job_restarts[..]),
        ("0 0 Evicted", &[0, 1][..])
    );
}

#[test]
fn an_unhealthy_node_is_left_and_kept_off_unless_its_health_agent_is_doubted() {
    for (node, is_doubted, expected) in
        [("node-q", false, "1 0 NodeUnhealthy"), ("node-q", true, "0 0 -"), ("other", false, "0 0 -")]
    {
        let mut case = riding_out(pair());
        let mark = Unhealthy { signal: "it is on fire".to_owned(), is_doubted, ..Unhealthy::default() };
        Arc::make_mut(&mut case.observed.nodes).unhealthy.insert(node.into(), mark);
        case.settle("a-0:ready a-1:ready");
        assert_eq!(outcome(&case), expected);
        assert_eq!(case.status().message.as_ref().unwrap().contains("the health agent is suspected"), is_doubted);
        let job = crate::render::job(&case.jobset, 0, 0, &case.observed.settings).unwrap();
        assert_eq!(job["spec"]["template"]["spec"]["affinity"].to_string().contains(node), case.status().restarts == 1);
    }
}

#[test]
fn a_failed_pod_is_kept_before_its_job_is_deleted_and_the_oldest_makes_room() {
    let mut case =
        Case::of(jobset([stage("a", 1)]).annotated(keys::MAX_RESTARTS, "9").annotated(keys::KEEP_FAILED_PODS, "1"));
    assert_eq!(case.pods("p:a-0,exit@-1").settle("a-0:failed"), "keep p");
    assert_eq!(case.pods("").settle("a-0:failed"), "delete a-0");
    assert_eq!(case.pods("q:a-0,exit@-1").settle("a-0:failed,attempt=1"), "discard p, keep q");
}

#[test]
fn a_jobsets_own_word_outranks_its_profile_which_outranks_the_defaults() {
    let table = [
        (pair(), 3),
        (pair().annotated(keys::PROFILE, "LongRun"), 10),
        (pair().annotated(keys::PROFILE, "LongRun").with("/spec/failurePolicy/maxRestarts", 0), 0),
    ];
    for (jobset, expected) in table {
        let mut case = Case::of(jobset);
        case.observed.settings.config =
            jobset_api::Config::default().with_default_annotation(keys::MAX_RESTARTS, "3").unwrap();
        case.settle("");
        assert_eq!(case.status().recovery.as_ref().unwrap().max_restarts, Some(expected));
    }
}

#[test]
fn a_success_is_neither_stored_nor_acted_on_while_its_pod_still_seems_to_run() {
    for (pods, seconds_later, is_believed) in
        [("p:a-0,ready", 0, false), ("p:a-0,ready", 1, true), ("p:a-0,done@-1", 0, true), ("", 0, true)]
    {
        let mut case = Case::of(jobset([stage("a", 1), stage("b", 1).after(&[("a", "Complete")])]));
        case.now = at(seconds_later);
        let plan = case.pods(pods).plan("a-0:succeeded");
        assert_eq!(
            (!plan.awaits_cause, case.in_words(&plan.actions) == "create b-0"),
            (is_believed, is_believed),
            "{pods}"
        );
    }
}
