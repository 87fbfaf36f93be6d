//! What stands in one JobSet's way is reported, costs few requests, and stops no other.

use crate::common::*;

fn refusals(cluster: &Cluster, space: &Space) -> Result<usize> {
    Ok(cluster.audit(&space.name)?.iter().filter(|record| record.is_write() && record.code >= 400).count())
}

#[tokio::test]
async fn a_full_quota_is_reported_and_then_waited_out() -> Result<()> {
    let neighbour = space("beside-quota").await?;
    let space = space("quota").await?;
    limit(&space, "count/jobs.batch", "2").await?;
    space.create(&jobset("js", [manual_stage("w", 100)])).await?;
    space.await_message("js", "exceeded quota").await?;
    neighbour.create(&jobset("js", [stage("w", 2)])).await?;
    neighbour.await_status("js", "/phase", "Completed").await?;
    assert!(refusals(installed().await.0, &space)? < 30);
    space.delete("ResourceQuota", "limit").await?;
    space.await_message("js", "not ready").await?;
    space.set_job("js-w-99", "ready").await
}

#[tokio::test]
async fn a_terminating_namespace_is_reported() -> Result<()> {
    let cluster = bare().await;
    let space = bare().await.namespace("ending").await?;
    space.create(&jobset("js", [stage("w", 100)])).await?;
    space.api.delete("/api/v1/namespaces/ending").await?;
    let _controller = scoped("ending")?.start(cluster).await?;
    space.await_message("js", "because it is being terminated").await?;
    pause(3000).await;
    assert!(refusals(cluster, &space)? < 40);
    Ok(())
}

#[tokio::test]
async fn revoked_permissions_are_reported_and_their_return_is_noticed() -> Result<()> {
    let cluster = bare().await;
    let space = bare().await.namespace("revoked").await?;
    let rules = json!(jobset_reconciler::namespaced_rules());
    let kubeconfig = Some(cluster.kubeconfig_for(&grant(&space, "js", rules.clone()).await?, cluster.port)?);
    let controller = ControllerSetup { kubeconfig, ..scoped("revoked")? }.start(cluster).await?;
    grant(&space, "js", rules.clone().with("/3/verbs", json!(["list", "watch"]))).await?;
    space.create(&jobset("js", [stage("w", 50)])).await?;
    space.await_message("js", r#"cannot create resource "jobs""#).await?;
    assert_mentions(&controller.process.log(), &[r#""jobset":"revoked/js""#, "is forbidden"]);
    assert!(refusals(cluster, &space)? < 30);
    grant(&space, "js", rules).await?;
    space.set_job("js-w-49", "ready").await
}

#[tokio::test]
async fn a_stored_jobset_that_is_undecodable_or_too_large_stops_no_other() -> Result<()> {
    let lax = jobset_api::crd().with(
        "/spec/versions/0/schema/openAPIV3Schema/properties/spec",
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
    );
    let cluster =
        ClusterSetup { crds: vec![lax], collects_garbage: false, ..ClusterSetup::without_pods() }.start().await?;
    let space = cluster.namespace("default").await?;
    let broken = |name| jobset(name, [stage("w", 1).with("/replicas", "a-secret")]);
    space.create(&broken("listed")).await?;
    let controller = scoped("default")?.start(&cluster).await?;
    space.create(&broken("watched")).await?;
    space.create(&jobset("huge", [stage("a", i32::MAX), stage("b", i32::MAX)])).await?;
    space.create(&jobset("fine", [stage("w", 1)]).with("/spec/ttlSecondsAfterFinished", i32::MAX)).await?;
    space.await_message("huge", "the limit is 100000").await?;
    space.set_job("fine-w-0", "succeeded").await?;
    space.await_status("fine", "/phase", "Completed").await?;
    assert_eq!(space.names("Job").await?, ["fine-w-0"]);
    let log = controller.process.log();
    assert_mentions(&log, &["default/listed", "default/watched"]);
    assert_eq!((log.matches("cannot decode the JobSet").count(), log.contains("a-secret")), (2, false));
    Ok(())
}

#[tokio::test]
async fn another_owners_job_is_named_and_left_alone() -> Result<()> {
    let space = space("squatter").await?;
    let job = manual_stage("w", 1)["template"]
        .take()
        .with("/apiVersion", "batch/v1")
        .with("/kind", "Job")
        .with("/metadata/name", "js-w-0");
    let version = space.create(&job).await?["metadata"]["resourceVersion"].take();
    space.create(&jobset("js", [stage("w", 1)])).await?;
    space.await_message("js", "a Job of that name exists and is not this JobSet's").await?;
    assert_eq!(space.get("Job", "js-w-0").await?["metadata"]["resourceVersion"], version);
    space.delete("Job", "js-w-0").await?;
    space.await_status("js", "/phase", "Completed").await.map(drop)
}

#[tokio::test]
async fn a_service_that_is_someone_elses_is_reported_and_the_jobs_still_run() -> Result<()> {
    let space = space("foreign-service").await?;
    let spec = json!({"selector": {"app": "web"}, "ports": [{"port": 80}]});
    space.create(&json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "js"}, "spec": spec})).await?;
    space.create(&jobset("js", [endless(stage("w", 1))])).await?;
    space.await_status("js", "/reason", "ServiceConflict").await?;
    await_pods(&space, "Running", 1).await?;
    space.delete("Service", "js").await?;
    space.await_field("Service", "js", "/spec/clusterIP", "None").await?;
    space.await_status("js", "/reason", "JobsReady").await.map(drop)
}

#[tokio::test]
async fn a_write_that_someone_keeps_undoing_is_reported_and_slows_down() -> Result<()> {
    let space = space("undone").await?;
    space.create(&jobset("js", [manual_stage("w", 1)])).await?;
    space.await_names("Job", &["js-w-0"]).await?;
    let undo = async || {
        space.patch("Job", "js-w-0", &json!({"spec": {"suspend": true}})).await?;
        holds(space.get("JobSet", "js").await?["status"]["reason"] == "WriteUndone")
    };
    eventually("the fight to be reported", undo).await?;
    let audit = installed().await.0.audit(&space.name)?;
    assert!(audit.iter().filter(|record| record.verb == "patch" && record.resource == "jobs").count() < 20);
    space.await_field("Job", "js-w-0", "/spec/suspend", false).await.map(drop)
}

#[tokio::test]
async fn a_jobset_restored_without_its_status_takes_its_restarts_from_its_jobs() -> Result<()> {
    let cluster = bare().await;
    let space = cluster.namespace("restored").await?;
    let mut controller = scoped("restored")?.start(cluster).await?;
    space.create(&jobset("js", [stage("w", 1)]).with("/spec/failurePolicy/maxRestarts", 1)).await?;
    space.set_job("js-w-0", "failed").await?;
    await_attempt(&space, "js-w-0", 1).await?;
    controller.process.kill();
    space.patch("JobSet", "js/status", &json!({"status": null})).await?;
    controller.restart(cluster)?;
    space.await_status("js", "/restarts", 1).await?;
    space.set_job("js-w-0", "failed").await?;
    space.await_status("js", "/phase", "Failed").await?;
    assert_eq!(created_jobs(cluster, &space)?.len(), 2);
    Ok(())
}
