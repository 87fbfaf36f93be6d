//! `kubectl jobset retry` makes a run that can work, or refuses.

use crate::claims::{mounting, with_claim};
use crate::common::*;

#[tokio::test]
async fn a_retry_leaves_the_old_run_alone_and_can_skip_what_completed() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("retry").await?;
    let claim = read("examples/volume-claims.yaml")?[0]["spec"]["volumeClaimPolicies"].clone();
    let mount = json!([{"name": "data", "mountPath": "/data"}]);
    let trainer = endless(stage("w", 1)).after(&[("a", "Complete")]).with_pod("/spec/containers/0/volumeMounts", mount);
    space.create(&jobset("js", [stage("a", 1), trainer]).with("/spec/volumeClaimPolicies", claim)).await?;
    space.await_names("Job", &["js-a-0", "js-w-0"]).await?;
    assert_mentions(&plugin(cluster, &space, "retry js", "").await.text, &["has not ended"]);
    plugin(cluster, &space, "terminate js", "").await;

    let ran = plugin(cluster, &space, "retry js --skip-completed", "").await;
    assert_eq!(ran.stdout, "jobset/js-r1 created\n", "{ran:?}");
    space.await_status("js-r1", "/phase", "Running").await?;
    space.await_names("Job", &["js-a-0", "js-r1-w-0"]).await?;
    let job = space.get("Job", "js-r1-w-0").await?;
    assert_eq!(job["spec"]["template"]["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"], "data-js");
    assert_eq!(space.get("JobSet", "js").await?["status"]["phase"], "Failed");
    Ok(())
}

/// Runs `a` to completion, ends the JobSet, and returns what `retry` would create or why it refuses.
async fn retried(namespace: &str, jobset: Value) -> Result<(Ran, Value)> {
    let cluster = installed().await.0;
    let space = space(namespace).await?;
    space.create(&jobset).await?;
    space.set_job("js-a-0", "succeeded").await?;
    space.set_job("js-w-0", "failed").await?;
    space.await_status("js", "/phase", "Failed").await?;
    let ran = plugin(cluster, &space, "retry js --skip-completed --dry-run=server -o json", "").await;
    let new = serde_json::from_str(&ran.stdout).unwrap_or_default();
    Ok((ran, new))
}

fn after_a(trainer: Value) -> Value {
    jobset("js", [manual_stage("a", 1), trainer.after(&[("a", "Complete")])])
}

#[tokio::test]
async fn the_options_of_supervision_go_with_the_last_supervised_stage() -> Result<()> {
    let cluster = installed().await.0;
    for (namespace, names, left) in [("retry-unsupervised", "a", None), ("retry-supervised", "a,w", Some("w"))] {
        let space = space(namespace).await?;
        let first = stage("a", 1).simulating(simulate::STEPS, "1").with_option(keys::MIN_REPLICAS, "1");
        let stages = [first, endless(stage("w", 1)).simulating(simulate::STEPS, "9000")];
        let run = supervised("js", stages).annotated(keys::SUPERVISE, names).annotated(keys::MAX_RESTARTS, "1");
        space.create(&run.annotated(keys::CHECKPOINT_WAIT, "5m").annotated(keys::NAN_TIMEOUT, "5m")).await?;
        space.await_status("js", "/replicatedJobsStatus/0/phase", "Completed").await?;
        plugin(cluster, &space, "terminate js", "").await;

        let ran = plugin(cluster, &space, "retry js --skip-completed --dry-run=server -o json", "").await;
        let new: Value = serde_json::from_str(&ran.stdout).unwrap_or_default();
        let annotations = &new["metadata"]["annotations"];
        assert_eq!((ran.code, annotations[keys::SUPERVISE].as_str()), (0, left), "{ran:?}");
        for key in [keys::PROGRESS_PATTERN, keys::CHECKPOINT_WAIT, keys::NAN_TIMEOUT] {
            assert_eq!(annotations[key].is_string(), left.is_some(), "{key}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_stage_that_filled_a_volume_runs_again_unless_the_claim_was_retained() -> Result<()> {
    for (when_deleted, first) in [("Delete", "a"), ("Retain", "w")] {
        let stages = [manual_stage("a", 1), manual_stage("w", 1).after(&[("a", "Complete")])];
        let object = with_claim(jobset("js", stages.map(|stage| mounting(stage, "data"))), "data", when_deleted);
        let (ran, new) = retried(&format!("retry-{first}"), object).await?;
        assert_eq!(new["spec"]["replicatedJobs"][0]["name"], first, "{ran:?}");
    }
    Ok(())
}

#[tokio::test]
async fn selectors_follow_the_name_and_what_the_queue_added_goes() -> Result<()> {
    let term = |name: &str| json!({"topologyKey": "zone", "labelSelector": {"matchLabels": {keys::JOBSET_NAME: name}}});
    let terms = "/spec/affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution";
    let trainer = (manual_stage("w", 1).with_pod(terms, json!([term("js"), term("other")])))
        .simulating("kueue.x-k8s.io/workload", "jobset-js-1")
        .simulating("autoscaling.x-k8s.io/consume-provisioning-request", "request-1")
        .with_pod("/spec/nodeSelector", json!({"example.com/booking": "request-1", "pool": "a"}));
    let (ran, new) = retried("retry-selectors", after_a(trainer)).await?;
    let pod = &new["spec"]["replicatedJobs"][0]["template"]["spec"]["template"];
    assert_eq!(pod.pointer(terms), Some(&json!([term("js-r1"), term("other")])), "{ran:?}");
    assert_eq!((&pod["spec"]["nodeSelector"], ran.stdout.contains("request-1")), (&json!({"pool": "a"}), false));
    Ok(())
}

#[tokio::test]
async fn a_chosen_subdomain_stays_once_the_old_service_has_gone() -> Result<()> {
    let (ran, _) =
        retried("retry-subdomain", after_a(manual_stage("w", 1)).with("/spec/network/subdomain", "mesh")).await?;
    assert!(ran.code == 1 && ran.text.contains("kubectl delete service mesh"), "{ran:?}");
    let space = space("retry-subdomain").await?;
    space.delete("Service", "mesh").await?;
    assert_eq!(plugin(installed().await.0, &space, "retry js", "").await.code, 0);
    space.await_field("Service", "mesh", "/spec/selector", json!({keys::JOBSET_NAME: "js-r1"})).await.map(drop)
}

#[tokio::test]
async fn an_owned_jobset_is_not_retried_and_a_change_to_it_earns_a_warning() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("retry-owned").await?;
    let owner = space.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "llama"}})).await?;
    let uid = &owner["metadata"]["uid"];
    let owners = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "llama", "uid": uid, "controller": true}]);
    let object = jobset("js", [manual_stage("w", 1)]).with("/metadata/ownerReferences", owners);
    space.create(&object.annotated(keys::ON_SCALE, "Restart")).await?;
    for command in ["suspend js", "resume js", "scale js w --replicas 2"] {
        assert_mentions(
            &plugin(cluster, &space, command, "").await.text,
            &["ConfigMap llama owns js, and will undo this"],
        );
    }
    plugin(cluster, &space, "terminate js", "").await;
    let ran = plugin(cluster, &space, "retry js", "").await;
    assert!(ran.code == 1 && ran.text.contains("run the owner again"), "{ran:?}");
    Ok(())
}
