use jobset_api::{FeatureGates, JobSet, keys};
use jobset_testkit::fixtures::{self, Edit, stage};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{children, gangs, job};
use crate::Settings;
use crate::child::job::JobRenderer;
use crate::child::resume::Resume;
use crate::child::template_digest;
use crate::model::key::digest;

fn settings() -> Settings {
    Settings::from(jobset_api::Config::from(FeatureGates::default().with_named("AllAlpha", true).unwrap()))
}

fn jobset(stages: impl IntoIterator<Item = Value>) -> Value {
    fixtures::jobset("js", stages).with("/metadata/namespace", "ml").with("/metadata/uid", "own")
}

fn typed(jobset: &Value) -> JobSet {
    JobSet::deserialize(jobset).unwrap()
}

fn of_kind(jobset: &Value, kind: &str) -> Vec<Value> {
    children(&typed(jobset), &settings()).filter(|child| child["kind"] == kind).collect()
}

fn resumed(mut job: Value, jobset: &Value) -> (Value, bool) {
    let jobset = typed(jobset);
    let settings = settings();
    let resolved = super::resolve(&jobset, &settings);
    let resume = Resume::of(&job, &JobRenderer::of(&jobset, &resolved, 0, &settings).unwrap(), 0);
    json_patch::patch(&mut job, &json_patch::Patch::deserialize(json!(resume.operations)).unwrap()).unwrap();
    (job, resume.changes_resources)
}

#[test]
fn a_job_knows_its_place_and_keeps_fields_that_no_type_here_has() {
    let second = stage("b", 3).with("/groupName", "g").with_pod("/spec/fromTheFuture", 7);
    let jobset = jobset([stage("a", 2), second]);
    let made = job(&typed(&jobset), 1, 2, &settings()).unwrap();
    let labels = &made["spec"]["template"]["metadata"]["labels"];
    let place =
        [keys::JOB_INDEX, keys::JOB_GLOBAL_INDEX, keys::GLOBAL_REPLICAS, keys::JOB_GROUP_INDEX, keys::GROUP_REPLICAS];
    assert_eq!(place.map(|key| labels[key].as_str().unwrap()), ["2", "4", "5", "2", "3"]);
    assert_eq!(made["spec"]["template"]["spec"]["fromTheFuture"], 7);
    assert_eq!(of_kind(&jobset, "Job")[4], made);
}

#[test]
fn the_service_lists_each_port_of_the_containers_once() {
    let ports =
        json!([{"containerPort": 80, "name": "web"}, {"containerPort": 80, "protocol": "UDP"}, {"containerPort": 0}]);
    let first = stage("a", 1).with_pod("/spec/containers/0/ports", ports.clone());
    let second = stage("b", 1)
        .with_pod("/spec/containers/0/ports", ports)
        .with_pod("/spec/initContainers", json!([{"ports": [{"containerPort": 9}]}]));
    let services = of_kind(&jobset([first, second]).with("/spec/network/enableDNSHostnames", true), "Service");
    let port = |name, protocol| json!({"name": name, "protocol": protocol, "port": 80, "targetPort": 80});
    assert_eq!(services[0]["spec"]["ports"], json!([port("tcp-80", "TCP"), port("udp-80", "UDP")]));
}

#[test]
fn avoided_nodes_are_a_preference_beside_the_users_own() {
    let preferred = "/spec/affinity/nodeAffinity/preferredDuringSchedulingIgnoredDuringExecution";
    let nodes = ["n1", "n2", "n3"].map(|name| json!({"name": name, "failures": 1, "avoided": name != "n2"}));
    let jobset = jobset([stage("a", 1).with_pod(preferred, json!([{"weight": 1}]))])
        .with("/status/recovery/failedNodes", json!(nodes));
    let not_on = |name| json!({"key": "metadata.name", "operator": "NotIn", "values": [name]});
    assert_eq!(
        of_kind(&jobset, "Job")[0]["spec"]["template"].pointer(preferred).unwrap(),
        &json!([{"weight": 1}, {"weight": 100, "preference": {"matchFields": [not_on("n1"), not_on("n3")]}}])
    );
}

#[test]
fn a_resume_replaces_what_came_from_the_template_and_keeps_the_rest() {
    let queued = |pool: &str, cpu: &str| {
        jobset([(stage("a", 1).with_pod("/spec/nodeSelector", json!({pool: "yes"})))
            .with_pod("/spec/tolerations", json!([{"key": pool, "operator": "Exists", "value": ""}]))
            .with_pod("/metadata/labels", json!({pool: "yes", keys::JOB_INDEX: "forged"}))
            .with_pod("/spec/containers/0/resources/limits/cpu", cpu)])
    };
    let tolerations = json!([{"key": "old", "operator": "Exists"}, {"key": "theirs"}]);
    let made = of_kind(&queued("old", "1"), "Job").remove(0);
    let made = made
        .with("/spec/template/spec/nodeSelector/theirs", "yes")
        .with("/spec/template/spec/tolerations", tolerations);
    for (cpu, resizes) in [("1000m", false), ("2", true)] {
        let (job, changes_resources) = resumed(made.clone(), &queued("new", cpu));
        let pod = &job["spec"]["template"]["spec"];
        let labels = &job["spec"]["template"]["metadata"]["labels"];
        assert_eq!(pod["nodeSelector"], json!({"new": "yes", "theirs": "yes"}));
        assert_eq!(pod["tolerations"], json!([{"key": "theirs"}, {"key": "new", "operator": "Exists"}]));
        assert_eq!(
            [&labels["old"], &labels["new"], &labels[keys::JOB_INDEX]],
            [&Value::Null, &json!("yes"), &json!("0")]
        );
        assert_eq!([changes_resources, pod["containers"][0]["resources"]["limits"]["cpu"] == "2"], [resizes; 2]);
    }
}

#[test]
fn the_records_on_a_job_keep_their_stored_format() {
    let template = stage("a", 1).with_pod("/spec/nodeSelector/pool", "a");
    let annotations = of_kind(&jobset([template.clone()]), "Job")[0]["metadata"]["annotations"].clone();
    let values = digest(r#"[null,null,{"pool":"a"}]"#, 12);
    let scheduling_hash = json!({"nodeSelector": ["pool"], "resources": digest("[[{},{}]]", 12), "values": values});
    assert_eq!(annotations["jobset-rs/from-template"], scheduling_hash.to_string());
    let rest = r#"{"spec":{"backoffLimit":0,"completionMode":"Indexed","template":{"spec":{"containers":[{"image":"busybox:1.37","name":"main"}],"restartPolicy":"Never"}}}}"#;
    assert_eq!(annotations["jobset-rs/template-digest"], format!("{}/1,1", digest(rest, 12)));

    let respelt = template
        .clone()
        .with("/template/metadata/creationTimestamp", Value::Null)
        .with_pod("/spec/containers/0/resources", json!({}));
    assert_eq!(template_digest::record(&respelt["template"]), template_digest::record(&template["template"]));
}

#[test]
fn stages_that_are_released_together_are_one_gang() {
    let stages = [
        stage("a", 1),
        stage("b", 2).pods(2),
        stage("c", 2).after(&[("a", "Ready")]),
        stage("d", 1).after(&[("a", "Ready")]),
        stage("e", 1).after(&[("a", "Complete")]),
    ];
    let chain = jobset(stages).annotated(keys::GANG_SCHEDULER, "Volcano");
    let flat = jobset([stage("a", 1), stage("b", 2).pods(2)]).annotated(keys::GANG_SCHEDULER, "KAI");
    let table = [
        (chain.clone(), "[0, 1]:5 [2, 3]:3 [4]:1"),
        (chain.annotated(keys::GANG, "ReplicatedJob"), "[0]:1 [1]:4 [2]:2 [3]:1 [4]:1"),
        (flat.clone().annotated(keys::GANG, "JobSet"), "[0, 1]:5"),
        (flat.clone().annotated(keys::GANG, "Job"), "[0]:1 [1]:2 [1]:2"),
        (flat.clone().with("/spec/startupPolicy/startupPolicyOrder", "InOrder"), "[0]:1 [1]:4"),
        (flat.annotated(keys::EXCLUSIVE_TOPOLOGY, "rack"), ""),
    ];
    for (jobset, expected) in table {
        let all = gangs(&typed(&jobset), &settings());
        assert_eq!(
            all.iter().map(|gang| format!("{:?}:{}", gang.stages, gang.size)).collect::<Vec<_>>().join(" "),
            expected
        );
    }
}

#[test]
fn each_scheduler_gets_its_own_spelling() {
    let workers = stage("a", 2)
        .with_pod("/spec/priorityClassName", "high")
        .with_pod("/spec/containers/0/resources/limits", json!({"cpu": "750m"}));
    let resources = json!({"cpu": "1500m"});
    let table = [
        (
            "Volcano",
            "/metadata/annotations/scheduling.k8s.io~1group-name",
            json!("volcano"),
            json!({"minMember": 2, "minResources": resources, "queue": "v", "priorityClassName": "high"}),
        ),
        (
            "Coscheduling",
            "/metadata/labels/scheduling.x-k8s.io~1pod-group",
            json!("scheduler-plugins-scheduler"),
            json!({"minMember": 2, "minResources": resources}),
        ),
        (
            "KAI",
            "/metadata/annotations/pod-group-name",
            json!("kai-scheduler"),
            json!({"minMember": 2, "queue": "k", "priorityClassName": "high"}),
        ),
        (
            "Native",
            "/spec/schedulingGroup/podGroupName",
            Value::Null,
            json!({"schedulingPolicy": {"gang": {"minCount": 2}}, "priorityClassName": "high"}),
        ),
    ];
    for (scheduler, mark, scheduler_name, spec) in table {
        let jobset = (jobset([workers.clone()]).annotated(keys::GANG_SCHEDULER, scheduler))
            .annotated("scheduling.volcano.sh/queue-name", "v")
            .with("/metadata/labels/kai.scheduler~1queue", "k");
        let group = of_kind(&jobset, "PodGroup").remove(0);
        let pod = of_kind(&jobset, "Job")[1]["spec"]["template"].take();
        assert_eq!(group["spec"], spec);
        assert_eq!(pod.pointer(mark), Some(&group["metadata"]["name"]), "{scheduler}");
        assert_eq!(pod["spec"]["schedulerName"], scheduler_name);
        assert_eq!(pod["metadata"]["annotations"]["kai.scheduler/skip-podgrouper"] == "true", scheduler == "KAI");
        let own = jobset.with("/spec/replicatedJobs/0/template/spec/template/spec/schedulerName", "mine");
        assert_eq!(of_kind(&own, "Job")[0]["spec"]["template"]["spec"]["schedulerName"], "mine");
    }
}

#[test]
fn a_quorum_lowers_a_gang_only_where_its_scheduler_can_count_whole_jobs() {
    let pool = |pods| stage("pool", 4).pods(pods).with_option(keys::MIN_REPLICAS, "2");
    let spec = |scheduler, stages: Vec<Value>| {
        of_kind(&jobset(stages).annotated(keys::GANG_SCHEDULER, scheduler), "PodGroup")[0]["spec"].take()
    };
    assert_eq!(spec("Coscheduling", vec![pool(1)])["minMember"], 2);
    assert_eq!(spec("Coscheduling", vec![pool(3)])["minMember"], 12);

    let volcano = spec("Volcano", vec![stage("lead", 1), pool(3)]);
    let sizes = |index: usize| {
        ["subGroupSize", "minSubGroups"].map(|field| volcano["subGroupPolicy"][index][field].as_i64().unwrap())
    };
    assert_eq!((&volcano["minMember"], sizes(0), sizes(1)), (&json!(7), [1, 1], [3, 2]));

    let kai = spec("KAI", vec![stage("lead", 1), pool(3)]);
    assert_eq!(
        [&kai["minMember"], &kai["minSubGroup"], &kai["subGroups"][1]["minSubGroup"]],
        [&Value::Null, &json!(2), &json!(2)]
    );
    assert_eq!(kai["subGroups"][5], json!({"name": "stage-1-job-3", "parent": "stage-1", "minMember": 3}));
}

#[test]
fn a_resume_moves_a_job_to_the_group_of_its_epoch() {
    let own = stage("a", 1).with_pod("/spec/schedulerName", "mine");
    let before = jobset([own]).annotated(keys::GANG_SCHEDULER, "Volcano");
    let after = before.clone().annotated(keys::GANG_SCHEDULER, "Coscheduling").with("/status/recovery/gangEpoch", 4);
    let (job, _) = resumed(of_kind(&before, "Job").remove(0), &after);
    assert_eq!(job["spec"]["template"], of_kind(&after, "Job")[0]["spec"]["template"]);
    assert!(job["metadata"]["annotations"]["jobset-rs/pod-group"].as_str().unwrap().ends_with("-0-4"));
}

#[test]
fn the_objects_of_spec_scheduling_have_upstreams_names() {
    let stages = [stage("a", 1), stage("b", 2).pods(3), stage("c", 2).pods(4)];
    let of_jobs = json!({"targetReplicatedJobs": ["c"], "job": {"schedulingPolicy": {"gang": {"minCount": 2}}, "disruptionMode": {"all": {}}}});
    let entries = jobset(stages.clone())
        .with("/spec/scheduling/replicatedJobs", json!([{"targetReplicatedJobs": ["a", "b"]}, of_jobs]));
    let workload = format!("js-{}", digest("JobSet/ml/js", 10));
    let shared = format!("a-b-{}", digest("ReplicatedJobGroup/ml/js/a-b", 10));
    let last = format!("c-1-{}", digest("Job/ml/js/c/1", 10));

    let groups = of_kind(&entries, "PodGroup");
    assert_eq!(of_kind(&entries, "Workload")[0]["metadata"]["name"], workload);
    assert_eq!(
        groups[0]["spec"],
        json!({"schedulingPolicy": {"gang": {"minCount": 7}}, "workloadRef": {"workloadName": workload, "templateName": shared}})
    );
    assert_eq!(
        [&groups[2]["metadata"]["name"], &groups[2]["spec"]["schedulingPolicy"]["gang"]["minCount"]],
        [&json!(format!("js-{last}")), &json!(2)]
    );
    let job = of_kind(&entries, "Job").remove(4);
    assert_eq!(job["metadata"]["annotations"]["scheduling.k8s.io/group-template-name"], last);
    assert_eq!(job["spec"]["template"]["spec"]["schedulingGroup"]["podGroupName"], groups[2]["metadata"]["name"]);

    let whole = of_kind(&jobset(stages).with("/spec/scheduling", json!({})), "PodGroup");
    assert_eq!(
        [&whole[0]["metadata"]["name"], &whole[0]["spec"]["schedulingPolicy"]["gang"]["minCount"]],
        [&json!(workload), &json!(15)]
    );
    let long = "j".repeat(55);
    let name = of_kind(&entries.with("/metadata/name", &*long), "PodGroup")[0]["metadata"]["name"].take();
    let template = format!("a-b-{}", digest(&format!("ReplicatedJobGroup/ml/{long}/a-b"), 10));
    assert_eq!(name, format!("{}-{}", &long[..52], digest(&format!("{long}/{template}"), 10)));
}
