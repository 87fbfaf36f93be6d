//! Admission's decisions, as plain calls.

use jobset_api::{FeatureGates, JobSet, keys};
use jobset_testkit::fixtures::{Edit, jobset, stage};
use jobset_webhook::{Finding, apply_defaults, lint, validate};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const CONTAINER: &str = "/replicatedJobs/0/template/spec/template/spec/containers/0";

fn chain() -> Value {
    jobset("js", [stage("a", 1), stage("b", 1).after(&[("a", "Ready")])])
}

/// The last part of each finding's field.
fn fields(findings: &[Finding]) -> String {
    findings.iter().map(|finding| finding.field.rsplit('.').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_creation_is_refused_or_warned_at_the_field_at_fault() {
    let rule = |field: &str, value: Value| json!([json!({"action": "FailJobSet"}).with(field, value)]);
    let table = [
        ("/startupPolicy/startupPolicyOrder", json!("AnyOrder"), "", ""),
        ("/startupPolicy/startupPolicyOrder", json!("InOrder"), "spec", ""),
        ("/replicatedJobs/0/dependsOn", json!([{"name": "b", "status": "Ready"}]), "dependsOn", ""),
        ("/replicatedJobs/1/dependsOn/0/name", json!("b"), "name", ""),
        ("/replicatedJobs/1/dependsOn/0/name", json!("ghost"), "name", ""),
        ("/replicatedJobs/1/dependsOn/0/status", json!("Done"), "status", ""),
        ("/replicatedJobs/1/replicas", json!(99_999), "", ""),
        ("/replicatedJobs/1/replicas", json!(100_000), "replicatedJobs", ""),
        ("/replicatedJobs/1/name", json!("b".repeat(50)), "", ""),
        ("/replicatedJobs/1/name", json!("b".repeat(51)), "name", ""),
        ("/replicatedJobs", json!([]), "", "replicatedJobs"),
        ("/coordinator", json!({"replicatedJob": "a", "jobIndex": 1, "podIndex": 1}), "jobIndex podIndex", ""),
        ("/failurePolicy/rules", rule("/action", json!("RestartJob")), "action", ""),
        ("/failurePolicy/rules", rule("/onJobFailureReasons", json!(["Bored"])), "onJobFailureReasons[0]", ""),
        (
            "/failurePolicy/rules",
            rule("/onJobFailureMessagePatterns", json!(["ok", "(", r"\pL{999}"])),
            "",
            "onJobFailureMessagePatterns[1] onJobFailureMessagePatterns[2]",
        ),
        (
            "/volumeClaimPolicies",
            json!([{"templates": [{"metadata": {"name": "data", "namespace": "x"}}]}]),
            "volumeClaimPolicies[0] name",
            "",
        ),
        (
            &format!("{CONTAINER}/resources"),
            json!({"requests": {"cpu": 2}, "limits": {"cpu": 0.5}}),
            "",
            "requests[cpu]",
        ),
    ];
    for (pointer, value, errors, warnings) in table {
        let verdict = lint(&mut chain().with(&format!("/spec{pointer}"), value.clone()), FeatureGates::default());
        assert_eq!(
            [fields(&verdict.errors), fields(&verdict.warnings)],
            [errors, warnings],
            "{pointer} = {value}: {verdict:?}"
        );
    }
    let verdict = lint(&mut chain().annotated("jobset-rs/suspend", "true"), FeatureGates::default());
    assert!(verdict.is_accepted() && verdict.warnings[0].message.contains("jobset-rs/suspend-policy"));
}

#[test]
fn an_update_is_judged_by_meaning() {
    let selector = "/replicatedJobs/0/template/spec/template/spec/nodeSelector";
    let table = [
        (false, &*format!("{CONTAINER}/resources"), json!({"limits": {"memory": "1024Mi"}, "requests": {}}), ""),
        (false, &format!("{CONTAINER}/stdin"), json!(false), ""),
        (true, &format!("{CONTAINER}/resources/limits/memory"), json!("2Gi"), "limits[memory]"),
        (false, selector, json!({"pool": "a"}), "nodeSelector[pool]"),
        (true, selector, json!({"pool": "a"}), ""),
        (true, "/replicatedJobs/0/template/spec/backoffLimit", Value::Null, "backoffLimit"),
        (true, "/replicatedJobs/1/dependsOn/0/status", json!("Complete"), "dependsOn"),
        (false, "/network/subdomain", json!("other"), "subdomain"),
        (false, "/ttlSecondsAfterFinished", json!(5), ""),
    ];
    for (was_suspended, pointer, value, errors) in table {
        let old = chain().with(&format!("/spec{CONTAINER}/resources/limits/memory"), "1Gi");
        let mut old: JobSet = serde_json::from_value(old.with("/spec/suspend", was_suspended)).unwrap();
        apply_defaults(&mut old);
        let new =
            serde_json::from_value(json!(old).with("/spec/suspend", false).with(&format!("/spec{pointer}"), value))
                .unwrap();
        assert_eq!(fields(&validate(&new, Some(&old), FeatureGates::default()).errors), errors, "{pointer}");
    }
}

fn pointers(value: &Value, here: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    children
        .iter()
        .flat_map(|(step, child)| pointers(child, &format!("{here}/{step}")))
        .chain([here.to_owned()])
        .collect()
}

fn elaborate() -> Value {
    (chain().with("/spec/coordinator", json!({"replicatedJob": "a", "jobIndex": 0, "podIndex": 0})))
        .with("/spec/failurePolicy", json!({"maxRestarts": 1, "rules": [{"action": "RestartJob", "onJobFailureMessagePatterns": ["x"]}]}))
        .with("/spec/volumeClaimPolicies", json!([{"templates": [{"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}}]}]))
        .with(&format!("/spec{CONTAINER}/volumeMounts"), json!([{"name": "data", "mountPath": "/data"}]))
}

fn damage() -> impl Strategy<Value = (String, Value)> {
    let values = json!([null, true, -1, i32::MAX, i32::MIN, i64::MIN, u64::MAX, 0.5, "", "é".repeat(200), "a", "\u{1b}[2J", [], [null], [[]], {}, {"name": 1}]);
    (prop::sample::select(pointers(&elaborate(), "")), prop::sample::select(values.as_array().unwrap().clone()))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(4000) })]

    #[test]
    fn any_damage_gets_a_printable_verdict_and_defaulting_settles(damages in prop::collection::vec(damage(), 1..4)) {
        let mut manifest = elaborate();
let gates = FeatureGates::default().with_named("AllAlpha", true).unwrap();
        for (pointer, value) in damages {
            if let Some(target) = manifest.pointer_mut(&pointer) {
                *target = value;
            }
        }
        let verdict = lint(&mut manifest, gates);
        prop_assert!(verdict.errors.iter().chain(&verdict.warnings).all(|finding| !finding.to_string().contains(char::is_control)));
        if let Ok(damaged) = serde_json::from_value::<JobSet>(manifest.clone()) {
            let whole = serde_json::from_value(elaborate()).unwrap();
            let [forth, back] = [validate(&damaged, Some(&whole), gates), validate(&whole, Some(&damaged), gates)];
            prop_assert!(forth.errors.iter().chain(&back.errors).all(|finding| !finding.field.is_empty()));
            prop_assert!(validate(&damaged, Some(&damaged), gates).is_accepted());
        }
        if verdict.is_accepted() {
            let mut again = manifest.clone();
            prop_assert_eq!((lint(&mut again, gates), &again), (verdict, &manifest));
        }
    }
}

fn all_gates() -> FeatureGates {
    FeatureGates::default().with_named("AllAlpha", true).unwrap()
}

#[test]
fn options_gangs_and_intent_are_judged_on_creation() {
    let ganged = || chain().annotated(keys::GANG_SCHEDULER, "Volcano");
    let quorum = |count: &str| jobset("js", [stage("a", 2).with_option(keys::MIN_REPLICAS, count)]);
    let grouped = |entries: Value| chain().with("/spec/scheduling/replicatedJobs", entries);
    let for_one_pod = |stages: [Value; 2]| {
        let mounts = json!([{"name": "data", "mountPath": "/data"}]);
        let claim = json!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOncePod"]}});
        jobset("js", stages.map(|stage| stage.with_pod("/spec/containers/0/volumeMounts", mounts.clone())))
            .with("/spec/volumeClaimPolicies", json!([{"templates": [claim]}]))
    };
    let nine_jobs = json!({"replicatedJobs": [{"targetReplicatedJobs": ["a"], "job": {}}]});
    let early = jobset("js", [stage("a", 1), stage("b", 1).after(&[("a", "Complete")])]);
    let table = [
        (chain().annotated(keys::READY_TIMEOUT, "20"), "jobset-rs/ready-timeout", ""),
        (chain().annotated(keys::RESTART_BACKOFF, "5m..10s"), "jobset-rs/restart-backoff", ""),
        (chain().annotated(keys::RESTART_BACKOFF, "10s..1h30m"), "", ""),
        (quorum("2"), "", ""),
        (quorum("1"), "", "the restart budget is 0"),
        (quorum("1").annotated(keys::MAX_RESTARTS, "1"), "", ""),
        (chain().annotated(keys::TERMINATE, "False"), "no reason to end", ""),
        (chain().annotated(keys::TERMINATE, " "), "no reason to end", ""),
        (for_one_pod([stage("a", 1), stage("b", 1).after(&[("a", "Complete")])]), "", ""),
        (for_one_pod([stage("a", 1), stage("b", 1).after(&[("a", "Ready")])]), "", "a and b need it"),
        (for_one_pod([stage("a", 1).pods(2), stage("b", 0)]), "", "2 pods of a"),
        (quorum("3"), "jobset-rs/min-replicas", ""),
        (quorum("0"), "jobset-rs/min-replicas", ""),
        (ganged(), "", ""),
        (ganged().annotated(keys::GANG, "JobSet"), "would wait for itself", ""),
        (ganged().annotated(keys::EXCLUSIVE_TOPOLOGY, "rack"), "a gang cannot be had", ""),
        (chain().annotated(keys::GANG, "Job"), "", "has no effect"),
        (grouped(json!([{"targetReplicatedJobs": ["a"]}, {"targetReplicatedJobs": ["b"]}])), "", ""),
        (grouped(json!([{"targetReplicatedJobs": ["a"]}])), "no entry targets", ""),
        (grouped(json!([{"targetReplicatedJobs": ["a", "b"]}])), "neither would start", ""),
        (chain().with("/spec/scheduling", json!({})), "dependsOn", ""),
        (jobset("js", [stage("a", 9)]).with("/spec/scheduling", nine_jobs), "at most 8", ""),
        (early.with("/spec/successPolicy", json!({"operator": "Any"})), "", "never runs"),
        (jobset("js", [stage("a", 1).with_pod("/spec/hostNetwork", true)]), "", "cannot resolve each other"),
    ];
    for (mut manifest, error, warning) in table {
        let verdict = lint(&mut manifest, all_gates());
        assert!(says(&verdict.errors, error) && says(&verdict.warnings, warning), "{manifest}: {verdict:?}");
    }
}

/// An empty text stands for no finding.
fn says(findings: &[Finding], text: &str) -> bool {
    findings.first().map_or(text.is_empty(), |finding| !text.is_empty() && finding.to_string().contains(text))
}

#[test]
fn replicas_change_only_as_the_jobset_allows() {
    let scaled = |mode: &str| jobset("js", [stage("a", 2), stage("b", 2)]).annotated(keys::ON_SCALE, mode);
    let queued = || scaled("Restart").with("/metadata/labels/kueue.x-k8s.io~1queue-name", "q");
    let coordinator = json!({"replicatedJob": "a", "jobIndex": 1, "podIndex": 0});
    let table = [
        (chain(), 1, 3, "immutable"),
        (scaled("Restart"), 0, 3, ""),
        (scaled("Restart"), 0, 0, "at least 1"),
        (scaled("Restart"), 0, 100_000, "100000"),
        (scaled("Restart").with("/spec/coordinator", coordinator), 0, 1, "jobIndex"),
        (scaled("InPlace"), 1, 3, ""),
        (scaled("InPlace"), 0, 3, "only the last"),
        (queued(), 0, 1, "spec.active"),
        (queued(), 0, 3, "spec.active"),
        (queued().with("/spec/suspend", true), 0, 3, ""),
    ];
    for (old, stage, replicas, error) in table {
        let mut old: JobSet = serde_json::from_value(old).unwrap();
        apply_defaults(&mut old);
        let mut new = old.clone();
        new.spec.replicated_jobs[stage].replicas = replicas;
        let verdict = validate(&new, Some(&old), all_gates());
        assert!(says(&verdict.errors, error), "{error}: {verdict:?}");
    }
}

#[test]
fn what_cannot_be_supervised_is_refused_at_its_field() {
    let stages = || [stage("a", 1), stage("b", 1).after(&[("a", "Ready")])];
    let run = || jobset_testkit::fixtures::supervised("js", stages()).annotated(keys::MAX_RESTARTS, "3");
    let job = "/spec/replicatedJobs/0/template/spec";
    let table = [
        (run(), "", ""),
        (run().annotated(keys::SUPERVISE, "a, ghost"), "annotations[jobset-rs/supervise]", ""),
        (run().annotated(keys::SUPERVISE, "a,"), "annotations[jobset-rs/supervise]", ""),
        (run().annotated(keys::PROGRESS_PATTERN, "(?=step)"), "annotations[jobset-rs/progress-pattern]", ""),
        (run().with(&format!("/spec{CONTAINER}/command"), json!([])), "command", ""),
        (run().with(&format!("{job}/completions"), 4), "completions", ""),
        (run().with("/spec/replicatedJobs/1/dependsOn/0/status", "Complete"), "dependsOn", ""),
        (run().with(&format!("/spec{CONTAINER}/name"), "jobset-agent"), "spec", ""),
        (run().with(&format!("/spec{CONTAINER}/livenessProbe/exec/command"), json!(["true"])), "", "livenessProbe"),
        (chain().annotated(keys::STALL_TIMEOUT, "1m"), "", "annotations[jobset-rs/stall-timeout]"),
    ];
    for (mut jobset, errors, warnings) in table {
        let verdict = lint(&mut jobset, FeatureGates::default());
        assert_eq!([fields(&verdict.errors), fields(&verdict.warnings)], [errors, warnings], "{verdict:?}");
    }
    for is_suspended in [false, true] {
        let [old, new] = ["a", "a,b"].map(|names| {
            let mut jobset =
                serde_json::from_value(run().with("/spec/suspend", is_suspended).annotated(keys::SUPERVISE, names))
                    .unwrap();
            apply_defaults(&mut jobset);
            jobset
        });
        assert_eq!(validate(&new, Some(&old), FeatureGates::default()).is_accepted(), is_suspended);
    }
}

#[test]
fn supervision_that_cannot_do_what_was_meant_is_objected_to() {
    let run = |replicas| {
        jobset_testkit::fixtures::supervised("js", [stage("a", replicas)]).annotated(keys::PROFILE, "LongRun")
    };
    let command =
        |replicas, line: &str| run(replicas).with(&format!("/spec{CONTAINER}/command"), json!(["sh", "-c", line]));
    let beside = |gpus: Value| {
        let second = json!({"name": "trainer", "image": "i", "command": ["t"], "resources": {"limits": gpus}});
        let mut run = run(1);
        run.pointer_mut(&format!("/spec{}", CONTAINER.trim_end_matches("/0")))
            .unwrap()
            .as_array_mut()
            .unwrap()
            .push(second);
        run
    };
    let with_tries = |limit: i32| {
        run(1)
            .with("/spec/failurePolicy/maxRestarts", 1)
            .with("/spec/replicatedJobs/0/template/spec/backoffLimit", limit)
    };
    let pattern = |text| run(1).annotated(keys::PROGRESS_PATTERN, text);
    let table = [
        (command(2, "torchrun a.py | tee log"), ""),
        (command(2, "torchrun --standalone a.py"), "warning: torchrun with --standalone"),
        (command(1, "accelerate launch a.py"), ""),
        (command(2, "accelerate launch a.py"), "warning: --machine_rank=$(NODE_RANK)"),
        (command(2, "accelerate launch --machine_rank=$(NODE_RANK) a.py"), ""),
        (command(2, "deepspeed a.py"), "warning: deepspeed"),
        (command(2, "python a.py"), "warning: Lightning needs num_nodes"),
        (command(2, "python a.py --nodes=$(WORLD_SIZE)"), ""),
        (beside(json!({"nvidia.com/gpu": 8})), ""),
        (beside(json!({"rdma/hca": 1})), "warning: only because it comes first"),
        (run(1).annotated(keys::PROFILE, "None"), "warning: there is no restart budget"),
        (with_tries(2).annotated(keys::PROFILE, "None"), "warning: jobset-rs/max-restarts to 5 to outlast"),
        (with_tries(2).annotated(keys::MAX_RESTARTS, "1"), ""),
        (with_tries(0).annotated(keys::PROFILE, "None"), ""),
        (run(1).annotated("jobset.rs/stall-timeout", "1m"), "warning: write jobset-rs/stall-timeout"),
        (run(1).annotated("jobset.sigs.k8s.io/max_restarts", "1"), "warning: write jobset-rs/max-restarts"),
        (run(1).annotated("example.com/profile", "a").annotated("profile", "a"), ""),
        (run(1).with("/metadata/labels/jobset-rs~1on-edit", "Restart"), "warning: write jobset-rs/on-edit"),
        (pattern("step (?P<step>\\d+)\n"), ""),
        (pattern(r"step (?P<Step>\d+)"), "warning: name it step"),
        (pattern(r"step (?P<step>\d+"), "error: not a regex"),
        (pattern(r"[9-0]"), "error: not a regex"),
        (pattern("\n"), "error: it is empty"),
    ];
    for (mut manifest, expected) in table {
        let verdict = lint(&mut manifest, FeatureGates::default());
        let (kind, words) = expected.split_once(": ").unwrap_or_default();
        let counts = [verdict.errors.len(), verdict.warnings.len()];
        assert_eq!(counts, ["error", "warning"].map(|each| usize::from(each == kind)), "{expected}: {verdict:?}");
        assert!(verdict.errors.iter().chain(&verdict.warnings).all(|each| each.message.contains(words)), "{verdict:?}");
    }
}

#[test]
fn a_policy_that_writes_no_budget_leaves_it_to_a_profile_that_the_jobset_names() {
    let by_default = jobset_api::Config::default().with_default_annotation(keys::PROFILE, "LongRun").unwrap();
    let table = [
        (json!({"rules": [{"action": "FailJobSet"}]}), true, Some(10)),
        (json!({"maxRestarts": 0}), true, None),
        (json!({"maxRestarts": 2}), true, None),
        (json!({"rules": [{"action": "FailJobSet"}]}), false, None),
    ];
    for (policy, is_named, expected) in table {
        let manifest = if is_named { chain().annotated(keys::PROFILE, "LongRun") } else { chain() };
        let jobset: JobSet = serde_json::from_value(manifest.with("/spec/failurePolicy", policy.clone())).unwrap();
        assert_eq!(by_default.defaults.options_of(&jobset).0.max_restarts, expected, "{policy}");
        assert_eq!(json!(jobset)["spec"]["failurePolicy"]["maxRestarts"], policy["maxRestarts"]);
    }
}
