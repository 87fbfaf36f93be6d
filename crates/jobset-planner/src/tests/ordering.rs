use super::*;

#[test]
fn a_stage_is_released_only_when_every_dependency_has_reached_its_status() {
    let chain = jobset([stage("a", 2), stage("b", 1), stage("c", 1).after(&[("a", "Complete"), ("b", "Ready")])]);
    let table = [
        ("", "create a-0, create a-1, create b-0"),
        ("a-0:succeeded a-1:succeeded b-0:starting", ""),
        ("a-0:ready a-1:ready b-0:ready", ""),
        ("a-0:succeeded a-1:ready b-0:ready", ""),
        ("a-0:succeeded a-1:succeeded b-0:ready", "create c-0"),
        ("a-0:succeeded a-1:succeeded b-0:succeeded", "create c-0"),
        ("a-0:succeeded a-1:succeeded b-0:failed", ""),
        ("a-0:succeeded a-1:succeeded b-0:failing", ""),
        ("a-0:succeeded a-1:succeeded b-0:ready,foreign", ""),
    ];
    for (jobs, actions) in table {
        assert_eq!(Case::of(chain.clone()).step(jobs), actions, "{jobs}");
    }
}

#[test]
fn a_dependency_without_replicas_is_reached_and_an_unknown_one_never_is() {
    assert_eq!(Case::of(jobset([stage("a", 0), stage("b", 1).after(&[("a", "Complete")])])).step(""), "create b-0");
    assert_eq!(Case::of(jobset([stage("b", 1).after(&[("ghost", "Ready")])])).step(""), "");
}

#[test]
fn in_order_starts_one_stage_at_a_time() {
    let mut case =
        Case::of(jobset([stage("a", 1), stage("b", 1)]).with("/spec/startupPolicy/startupPolicyOrder", "InOrder"));
    for (jobs, actions, holds) in [
        ("", "create a-0", "StartupPolicyInProgress"),
        ("a-0:ready", "create b-0", "StartupPolicyInProgress"),
        ("a-0:ready b-0:ready", "", "StartupPolicyCompleted"),
    ] {
        assert_eq!(case.step(jobs), actions);
        let holding: Vec<_> =
            case.status().conditions.iter().filter(|each| each.status == "True").map(|each| &each.type_).collect();
        assert_eq!(holding, [holds]);
    }
}

#[test]
fn the_service_and_the_claims_come_before_any_job() {
    let claims = json!([{"templates": [{"metadata": {"name": "data"}}]}]);
    let mut case =
        Case::of(pair().with("/spec/network/enableDNSHostnames", true).with("/spec/volumeClaimPolicies", claims));
    assert_eq!(case.step(""), "create Service js, create claim data-js");
    case.observed.add_service("js");
    assert_eq!(case.step(""), "create claim data-js");
    case.observed.add_claim("data-js");

    assert_eq!(case.step(""), "create a-0, create a-1");
}

#[test]
fn a_success_is_remembered_after_its_job_is_gone() {
    let mut case = Case::of(pair());
    case.step("a-0:ready a-1:succeeded");
    assert_eq!(case.step(""), "create a-0");

    case.step("a-0:ready");
    case.erase_added_status();
    assert_eq!(case.step("a-0:ready"), "", "the count alone accounts for the missing Job");
    case.step("a-0:succeeded");
    assert_eq!(case.end(), "AllJobsCompleted");
}

#[test]
fn counts_that_upstream_stored_with_a_restart_are_not_taken_for_successes() {
    let counts = |name, succeeded, failed| json!({"name": name, "ready": 0, "active": 0, "suspended": 0, "succeeded": succeeded, "failed": failed});
    let status = json!({"restarts": 1, "replicatedJobsStatus": [counts("a", 1, 0), counts("b", 0, 1)]});
    let mut case = Case::of(jobset([stage("a", 1), stage("b", 1)]).with("/status", status));
    assert_eq!([case.step(""), case.step("")], ["", "create a-0, create b-0"]);
}

#[test]
fn a_count_that_fits_no_job_is_corrected_before_any_job_is_made() {
    let mut case = Case::of(pair());
    case.step("a-1:succeeded");
    case.erase_added_status();
    assert_eq!([case.step(""), case.step("a-1:ready")], ["", "create a-0"]);
}

#[test]
fn an_elastic_change_reaches_only_unfinished_jobs() {
    assert_eq!(Case::of(jobset([stage("a", 2).pods(3)])).step("a-0:ready a-1:succeeded"), "scale a-0 to 3");
}

#[test]
fn only_followers_outside_their_leaders_domain_are_evicted() {
    let placed = |name: &str, is_leader, selected: &str, since| {
        let placement =
            Placement { topology_key: "rack".into(), is_leader, selected: Some(selected.to_owned()), since };
        (
            name.into(),
            Box::new(ObservedPod { placement: Some(Box::new(placement)), ..pod(&format!("{name}:a-0,node@node")) }),
        )
    };
    let read = r#"ReadNode { node: "node", label: "rack" }"#;
    let mut case = Case::of(pair().annotated(jobset_api::keys::EXCLUSIVE_TOPOLOGY, "rack"));
    case.observed.pods =
        [placed("leader", true, "", 1), placed("near", false, "r1", 2), placed("far", false, "r2", 3)].into();
    assert_eq!(case.step("a-0:ready a-1:ready"), read);
    // The node's label, and the last placement that had been seen when it was read.
    for (value, as_of, actions) in [(None, 3, ""), (Some("r1"), 3, "evict far"), (Some("r1"), 2, read)] {
        case.observed.domains.insert(("node".into(), "rack".into()), Domain { value: value.map(str::to_owned), as_of });
        assert_eq!(case.step("a-0:ready a-1:ready"), actions);
    }
}
