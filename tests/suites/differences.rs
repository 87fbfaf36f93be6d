//! The faults of upstream that we do not have. Those of admission are in `admission`.

use crate::common::*;

const POD: &str = "/spec/replicatedJobs/0/template/spec/template";

#[tokio::test]
async fn a_resume_takes_away_what_a_queue_took_away_and_keeps_what_others_added() -> Result<()> {
    let space = space("requeue").await?;
    let admit = async |pool: &str| {
        let fields = [
            ("metadata", json!({"labels": {pool: "yes"}, "annotations": {pool: "yes"}})),
            ("spec/nodeSelector", json!({pool: "yes"})),
            ("spec/tolerations", json!([{"key": pool, "operator": "Exists"}])),
            ("spec/schedulingGates", json!([{"name": pool}])),
        ];
        let changes =
            fields.map(|(field, value)| json!({"op": "add", "path": format!("{POD}/{field}"), "value": value}));
        let resume = json!({"op": "add", "path": "/spec/suspend", "value": false});
        space.patch("JobSet", "js", &changes.into_iter().chain([resume]).collect()).await?;
        space.await_field("Job", "js-w-0", "/spec/suspend", false).await
    };
    space.create(&jobset("js", [stage("w", 1)]).with("/spec/suspend", true)).await?;
    space.await_names("Job", &["js-w-0"]).await?;
    space.patch("Job", "js-w-0", &json!({}).with("/spec/template/metadata/labels/theirs", "kept")).await?;
    admit("first-pool").await?;
    await_pods(&space, "Pending", 1).await?;
    space.suspend("js", true).await?;
    space.await_names("Pod", &[]).await?;
    let pod = admit("second-pool").await?["spec"]["template"].to_string();
    assert_eq!(["first-pool", "second-pool", "theirs"].map(|word| pod.matches(word).count()), [0, 5, 1], "{pod}");
    Ok(())
}

#[tokio::test]
async fn a_restart_begins_at_failure_target_but_failing_waits_for_failed() -> Result<()> {
    let space = space("failure-target").await?;
    space.create(&jobset("js", [manual_stage("w", 1)]).with("/spec/failurePolicy/maxRestarts", 1)).await?;
    space.set_job("js-w-0", "failing").await?;
    await_attempt(&space, "js-w-0", 1).await?;
    space.set_job("js-w-0", "failing").await?;
    space.await_message("js", "waiting for its pods to stop").await?;
    space.set_job("js-w-0", "failed").await?;
    assert_eq!(space.await_status("js", "/phase", "Failed").await?["restarts"], 1);
    Ok(())
}

#[tokio::test]
async fn a_job_that_its_own_ttl_removed_does_not_run_again_and_a_healthy_run_has_no_warning() -> Result<()> {
    let space = space("job-ttl").await?;
    let brief = stage("a", 2).with("/template/spec/ttlSecondsAfterFinished", 0);
    space.create(&jobset("js", [brief, endless(stage("b", 1)).after(&[("a", "Complete")])])).await?;
    space.await_names("Job", &["js-b-0"]).await?;
    finish_pod(&space, &await_pods(&space, "Running", 1).await?[0]).await?;
    assert_eq!(space.await_status("js", "/phase", "Completed").await?["succeededJobs"], 3);
    assert_eq!(created_jobs(installed().await.0, &space)?.len(), 3);
    let reasons = async || {
        let events = space.list("Event").await?.into_iter().filter(|event| event["involvedObject"]["kind"] == "JobSet");
        let reasons: Vec<Value> = events.map(|mut event| event["reason"].take()).collect();
        ensure!(reasons == ["AllJobsCompleted"], "they are {reasons:?}");
        Ok(())
    };
    eventually("the one event", reasons).await
}

#[tokio::test]
async fn a_pod_with_a_negative_priority_is_created() -> Result<()> {
    let space = space("negative").await?;
    space.api.apply(&json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "low"}, "value": -5})).await?;
    space.create(&jobset("js", [endless(stage("w", 1)).with_pod("/spec/priorityClassName", "low")])).await?;
    assert_eq!(await_pods(&space, "Running", 1).await?[0]["metadata"]["labels"][keys::PRIORITY], "n5");
    Ok(())
}

#[tokio::test]
async fn a_follower_joins_its_leader_even_after_it_has_succeeded_and_a_stray_is_removed() -> Result<()> {
    let space = space("followers").await?;
    space
        .create(&jobset("js", [manual_stage("w", 1)]).annotated(keys::EXCLUSIVE_TOPOLOGY, "kubernetes.io/hostname"))
        .await?;
    let job = await_attempt(&space, "js-w-0", 0).await?;
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "js-w-0", "uid": job["metadata"]["uid"], "controller": true});
    let pod = |name: &str, index: &str| {
        let marks = json!({keys::JOBSET_NAME: "js", keys::JOB_KEY: "k", jobset_syntax::pod::COMPLETION_INDEX: index});
        let metadata = json!({"name": name, "labels": marks, "annotations": marks, "ownerReferences": [owner]});
        let pod = stage("w", 1)["template"]["spec"]["template"]
            .take()
            .with("/metadata", metadata)
            .with("/apiVersion", "v1")
            .with("/kind", "Pod");
        pod.annotated(keys::EXCLUSIVE_TOPOLOGY, "kubernetes.io/hostname")
            .annotated(simulate::RUN_FOR, "inf")
            .with("/spec/schedulerName", "none")
    };
    let lead = async |node: &str| {
        space.create(&pod("leader", "0")).await?;
        let refusal = space.create(&pod("early", "1")).await.unwrap_err().to_string();
        assert_mentions(&refusal, &["the leader pod leader is not scheduled yet"]);
        let binding = json!({"metadata": {"name": "leader"}, "target": {"name": node}});
        anyhow::Ok(space.api.post(&(space.path("Pod") + "/leader/binding"), &binding).await?)
    };
    lead("simulated-1").await?;
    finish_pod(&space, &space.get("Pod", "leader").await?).await?;
    await_pods(&space, "Succeeded", 1).await?;
    assert_eq!(
        space.create(&pod("late", "1")).await?["spec"]["nodeSelector"],
        json!({"kubernetes.io/hostname": "simulated-1"})
    );

    space.delete("Pod", "leader").await?;
    space.await_names("Pod", &["late"]).await?;
    lead("simulated-2").await?;
    space.await_names("Pod", &["leader"]).await
}

#[tokio::test]
async fn a_retained_claim_is_reused_when_it_means_the_same() -> Result<()> {
    let space = space("retained").await?;
    let sized = |size: &str| {
        read("examples/volume-claims.yaml")
            .unwrap()
            .remove(0)
            .with("/spec/volumeClaimPolicies/0/templates/0/spec/resources/requests/storage", size)
    };
    space.create(&sized("1Gi")).await?;
    let claim = space.await_field("PersistentVolumeClaim", "data-volumes", "/status/phase", "Bound").await?;
    space.delete("JobSet", "volumes").await?;
    assert_mentions(
        &space.create(&sized("2Gi")).await.unwrap_err().to_string(),
        &["requests[storage]: differs from the existing claim"],
    );
    space.create(&sized("1024Mi")).await?;
    space.await_status("volumes", "/phase", "Completed").await?;
    assert_eq!(space.get("PersistentVolumeClaim", "data-volumes").await?["metadata"]["uid"], claim["metadata"]["uid"]);
    Ok(())
}

#[tokio::test]
async fn a_foreign_jobset_gets_no_status_but_its_ttl_fires() -> Result<()> {
    let space = space("foreign").await?;
    space
        .create(
            &jobset("js", [stage("w", 1)])
                .with("/spec/managedBy", "example.com/other")
                .with("/spec/ttlSecondsAfterFinished", 1),
        )
        .await?;
    pause(1000).await;
    assert!(space.get("JobSet", "js").await?["status"].is_null() && space.names("Job").await?.is_empty());
    let end = json!({"type": "Completed", "status": "True", "reason": "Done", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"});
    space.patch("JobSet", "js/status", &json!({"status": {"conditions": [end], "terminalState": "Completed"}})).await?;
    space.await_names("JobSet", &[]).await
}

#[tokio::test]
async fn a_refused_job_gives_one_warning_whose_count_rises() -> Result<()> {
    let space = space("refused-job").await?;
    space.create(&jobset("js", [stage("w", 500).with_pod("/spec/containers/0/name", "Not Valid")])).await?;
    assert_mentions(&space.await_message("js", "cannot create Job js-w-").await?, &["containers[0].name"]);
    let repeated = async || {
        let events = space.list("Event").await?;
        ensure!(
            events.len() == 1
                && events[0]["reason"] == "JobCreationFailed"
                && events[0]["series"]["count"].as_i64() > Some(2),
            "{events:?}"
        );
        Ok(())
    };
    eventually("the count to rise", repeated).await?;
    assert!(installed().await.0.audit(&space.name)?.iter().filter(|record| record.resource == "jobs").count() < 30);
    space.delete("JobSet", "js").await?;
    Ok(())
}

#[tokio::test]
async fn with_the_controller_down_only_exclusively_placed_pods_are_refused() -> Result<()> {
    let cluster = ClusterSetup { collects_garbage: false, ..ClusterSetup::without_pods() }.start().await?;
    drop(install(&cluster).await?);
    let space = cluster.namespace("default").await?;
    let metadata = json!({"generateName": "pod-", "labels": {keys::JOBSET_NAME: "js"}});
    let pod = stage("w", 1)["template"]["spec"]["template"]
        .take()
        .with("/metadata", metadata)
        .with("/apiVersion", "v1")
        .with("/kind", "Pod");
    let exclusive = pod.clone().annotated(keys::EXCLUSIVE_TOPOLOGY, "rack");
    space.create(&pod).await?;
    space.create(&exclusive.clone().annotated(keys::NODE_SELECTOR_STRATEGY, "true")).await?;
    assert_mentions(&space.create(&exclusive).await.unwrap_err().to_string(), &["failed calling webhook"]);
    Ok(())
}
