use std::sync::Arc;

use jobset_api::{Reason, keys};

use super::*;
use crate::decode::metadata::Decode;
use crate::model::companion::Companion;

fn ganged(scheduler: &str, stages: impl IntoIterator<Item = Value>) -> Case {
    let mut case =
        Case::of(jobset(stages).annotated(keys::GANG_SCHEDULER, scheduler).annotated(keys::MAX_RESTARTS, "3"));
    case.observed.settings = Settings::default();
    case.step("");
    case.renders_jobs();
    case
}

impl Case {
    /// As `step`, and the actions on groups are carried out.
    fn step_groups(&mut self, jobs: &str) -> String {
        let actions = self.plan(jobs).actions;
        for action in &actions {
            match action {
                Action::CreateCompanion(wanted) | Action::UpdateCompanion(wanted) => {
                    self.observed.add_companion(Deserialize::deserialize(wanted.object.as_deref().unwrap()).unwrap());
                }
                Action::DeleteCompanion(companion) => drop(self.observed.companions.remove(companion)),
                _ => {}
            }
        }
        self.in_words(&actions)
    }

    fn store(&mut self, companion: &Companion, object: &Value) {
        self.observed.companions.insert(companion.clone(), Arc::decode(&object.to_string()).unwrap().object);
    }

    fn group_names(&self) -> Vec<String> {
        self.observed.companions.keys().map(|companion| companion.name.to_string()).collect()
    }
}

#[test]
fn a_group_comes_before_its_jobs_and_goes_when_they_complete() {
    let mut case = ganged("Volcano", [stage("a", 2), stage("b", 1).pods(3).after(&[("a", "Complete")])]);
    let table = [
        ("", "group 2"),
        ("", "create a-0, create a-1"),
        ("a-0:ready a-1:succeeded", "resize 1"),
        ("a-0:succeeded a-1:succeeded", "group 3, ungroup"),
        ("a-0:succeeded a-1:succeeded", "create b-0"),
        ("a-0:succeeded a-1:succeeded b-0:succeeded", ""),
        ("a-0:succeeded a-1:succeeded b-0:succeeded", "ungroup"),
    ];
    for (jobs, actions) in table {
        assert_eq!(case.step_groups(jobs), actions, "{jobs}");
    }
}

#[test]
fn a_gang_shrinks_with_the_completions_that_are_left() {
    let mut case = ganged("Coscheduling", [stage("a", 1).pods(3).with("/template/spec/completions", 5)]);
    for (jobs, actions) in [
        ("", "group 3"),
        ("a-0:ready,done=2", ""),
        ("a-0:ready,done=3", "resize 2"),
        ("a-0:ready,done=3,lost=4", "resize 1"),
    ] {
        assert_eq!(case.step_groups(jobs), actions, "{jobs}");
    }
}

#[test]
fn a_restart_gets_a_new_group_and_the_old_one_outlasts_its_jobs() {
    let mut case = ganged("Coscheduling", [stage("a", 2)]);
    case.step_groups("");
    let first = case.group_names();
    case.step_groups("a-0:failed a-1:ready");
    assert_eq!(case.step_groups("a-0:failed a-1:ready"), "delete a-0, delete a-1, group 2");
    assert_eq!(case.step_groups("a-1:stopped,deleting"), "ungroup, create a-0");
    assert_ne!(case.group_names(), first);
}

#[test]
fn a_suspension_reserves_nothing_and_a_resume_is_a_gang_of_its_own() {
    for (scheduler, keeps_its_name) in [("Volcano", false), ("Native", true)] {
        let mut case = ganged(scheduler, [stage("a", 1)]);
        case.step_groups("");
        let first = case.group_names();
        case.jobset.metadata.generation = Some(2);
        case.suspend(true).step_groups("a-0:ready");
        assert_eq!(
            [case.step_groups("a-0:ready"), case.step_groups("a-0:ready,suspended")],
            ["suspend a-0", "ungroup"]
        );
        case.suspend(false).step_groups("a-0:ready,suspended");
        assert_eq!(case.step_groups("a-0:ready,suspended"), "group 1");
        assert_eq!(case.step_groups("a-0:ready,suspended"), if keeps_its_name { "" } else { "resume a-0" });
        assert_eq!(case.step_groups("a-0:stopped,suspended"), "resume a-0");
        assert_eq!(case.group_names() == first, keeps_its_name);
    }
}

#[test]
fn a_lost_epoch_is_read_from_the_running_jobs() {
    let mut case = ganged("KAI", [stage("a", 1)]);
    case.step_groups("");
    case.jobset.metadata.generation = Some(9);
    case.erase_added_status();
    assert_eq!([case.step_groups("a-0:ready"), case.step_groups("a-0:ready")], ["", ""]);
}

#[test]
fn a_new_default_leaves_running_jobs_alone() {
    let mut case = Case::of(pair());
    case.renders_jobs();
    Arc::make_mut(&mut case.observed.settings.config.defaults).set(keys::GANG_SCHEDULER, "Volcano").unwrap();
    assert_eq!([case.step_groups("a-0:ready a-1:ready"), case.step_groups("a-0:ready a-1:ready")], ["", ""]);
    assert_eq!(case.step_groups("a-0:stopped,suspended a-1:stopped,suspended"), "delete a-0, delete a-1, group 2");
}

#[test]
fn a_scaled_stage_takes_its_gang_with_it() {
    let mut case = ganged("Volcano", [stage("a", 1)]);
    case.annotate(keys::ON_SCALE, "InPlace").step_groups("");
    case.resize(0, 2).step_groups("a-0:ready");
    assert_eq!(case.step_groups("a-0:ready"), "resize 2, create a-1");
}

#[test]
fn a_waiting_gang_says_its_size_and_what_the_scheduler_said() {
    let mut case = ganged("Coscheduling", [stage("a", 2)]);
    case.step_groups("");
    case.pods("p:a-0,unplaced q:a-1");
    case.step("a-0:starting a-1:starting");
    let expected = format!(
        "the gang {} needs 2 pods placed together, and has 1; the scheduler says: no room",
        case.group_names()[0]
    );
    assert_eq!((case.status().reason, &case.status().message), (Some(Reason::WaitingForGang), &Some(expected)));
    case.pods("p:a-0 q:a-1");
    case.step("a-0:starting a-1:starting");
    assert_eq!(case.status().reason, Some(Reason::JobsNotReady));
}

#[test]
fn a_workload_is_kept_through_a_restart_resized_in_place_and_recreated_on_drift() {
    let mut case = Case::of(
        pair()
            .with("/spec/scheduling", json!({}))
            .annotated(keys::MAX_RESTARTS, "1")
            .annotated(keys::ON_SCALE, "InPlace"),
    );
    case.renders_jobs();
    assert_eq!([case.step_groups(""), case.step_groups("")], ["group 2, group 2", "create a-0, create a-1"]);
    case.step_groups("a-0:failed");
    assert_eq!(case.step_groups(""), "create a-0, create a-1");
    case.resize(0, 3).step_groups("");
    assert_eq!(
        [case.step_groups(""), case.step_groups("")],
        ["resize 3, resize 3", "create a-0, create a-1, create a-2"]
    );

    let group = case.observed.companions.keys().last().unwrap().clone();
    let stored = |policy: Value| json!({"metadata": {"ownerReferences": [{"kind": "JobSet", "uid": "own", "controller": true}]}, "spec": {"schedulingPolicy": policy, "disruptionMode": {"single": {}}}});
    case.store(&group, &stored(json!({"gang": {"minCount": 3}})));
    assert_eq!(case.step_groups(""), "create a-0, create a-1, create a-2", "a default is no drift");
    case.store(&group, &stored(json!({"basic": {}})));
    assert_eq!([case.step_groups(""), case.step_groups("")], ["ungroup, ungroup", "group 3, group 3"]);
}

fn rendered_group(jobset: Value) -> Value {
    let jobset = serde_json::from_value(jobset).unwrap();
    crate::render::children(&jobset, &Settings::default()).find(|child| child["kind"] == "PodGroup").unwrap()
}

#[test]
fn a_group_carries_what_its_schedulers_grouper_would_have_read() {
    let plain = || stage("a", 2);
    let on_pod = |key: &str, value: &str| {
        plain().with(&format!("/template/spec/template/metadata/annotations/{}", key.replace('/', "~1")), value)
    };
    let labelled =
        |key: &str, value: &str| jobset([plain()]).with(&format!("/metadata/labels/{}", key.replace('/', "~1")), value);
    let annotated = |key, value| jobset([plain()]).annotated(key, value);
    let in_racks = plain()
        .with_option("kai.scheduler/topology", "halls")
        .with_option("kai.scheduler/topology-required-placement", "rack");
    let with_quorum = || jobset([stage("lead", 1), plain().with_option(keys::MIN_REPLICAS, "1")]);
    let table = [
        ("Volcano", with_quorum(), "/spec/subGroupPolicy/0/matchLabelKeys", json!([keys::REPLICATED_JOB_NAME])),
        (
            "Volcano",
            annotated("volcano.sh/sla-waiting-time", "20m"),
            "/metadata/annotations/volcano.sh~1sla-waiting-time",
            json!("20m"),
        ),
        (
            "Volcano",
            jobset([on_pod("volcano.sh/preemptable", "false")]).annotated("volcano.sh/preemptable", "true"),
            "/metadata/annotations/volcano.sh~1preemptable",
            json!("false"),
        ),
        (
            "Volcano",
            labelled("volcano.sh/cooldown-time", "5m"),
            "/metadata/labels/volcano.sh~1cooldown-time",
            json!("5m"),
        ),
        (
            "Volcano",
            jobset([on_pod("volcano.sh/network-topology-highest-tier", "2")]),
            "/spec/networkTopology",
            json!({"mode": "hard", "highestTierAllowed": 2}),
        ),
        ("KAI", with_quorum(), "/spec/stalenessGracePeriod", json!("-1s")),
        ("KAI", jobset([plain()]), "/spec/stalenessGracePeriod", Value::Null),
        ("KAI", labelled("project", "vision"), "/spec/queue", json!("vision")),
        (
            "KAI",
            labelled("kai.scheduler/preemptibility", "non-preemptible"),
            "/spec/preemptibility",
            json!("non-preemptible"),
        ),
        ("KAI", labelled("kai.scheduler/preemptibility", "never"), "/spec/preemptibility", Value::Null),
        ("KAI", jobset([on_pod("kai.scheduler/preemption-delay", "1m")]), "/spec/preemptionDelay", json!("1m")),
        ("KAI", annotated("kai.scheduler/topology", "halls"), "/spec/topologyConstraint", json!({"topology": "halls"})),
        (
            "KAI",
            jobset([in_racks.clone()]),
            "/spec/subGroups/2/topologyConstraint/requiredTopologyLevel",
            json!("rack"),
        ),
        (
            "KAI",
            jobset([in_racks]).annotated(keys::GANG, "Job"),
            "/spec/topologyConstraint/requiredTopologyLevel",
            json!("rack"),
        ),
    ];
    for (scheduler, jobset, pointer, expected) in table {
        let group = rendered_group(jobset.annotated(keys::GANG_SCHEDULER, scheduler));
        assert_eq!(group.pointer(pointer).unwrap_or(&Value::Null), &expected, "{group}");
    }
}

#[test]
fn a_gang_of_spec_scheduling_shrinks_unless_it_has_its_own_count_and_grows_back_before_a_restart() {
    let derived = json!({"schedulingPolicy": {"gang": {}}});
    let counted = json!({"replicatedJobs": [{"targetReplicatedJobs": ["a"], "job": {"schedulingPolicy": {"gang": {"minCount": 1}}}}]});
    for (scheduling, groups, after_a_success) in [(derived, 2, "resize 1"), (counted, 3, "")] {
        let jobset = jobset([stage("a", 2)]).with("/spec/scheduling", scheduling);
        let mut case = Case::of(jobset.annotated(keys::MAX_RESTARTS, "3"));
        case.observed.settings.drops_execution_attempts = true;
        case.renders_jobs();
        assert_eq!(case.step_groups("").matches("group").count(), groups);
        assert_eq!(case.step_groups("a-0:succeeded a-1:ready"), after_a_success);
        case.step_groups("a-0:succeeded a-1:failed");
        if !after_a_success.is_empty() {
            assert_eq!(case.step_groups(""), "resize 2");
        }
        assert_eq!(case.step_groups(""), "create a-0, create a-1");
    }
}
