//! Each option of a long run, with real pods on simulated nodes.

use crate::common::*;

fn crashing(name: &str, attempts: &str) -> Value {
    stage(name, 1).simulating(simulate::EXIT_CODE, "9").simulating(simulate::FAILING_ATTEMPTS, attempts)
}

/// One field of each attempt.
fn of_attempts(status: &Value, field: &str) -> Value {
    items(&status["attempts"]).iter().map(|attempt| attempt[field].clone()).collect()
}

#[tokio::test]
async fn a_budget_needs_no_policy_and_the_history_names_the_culprit() -> Result<()> {
    let space = space("history").await?;
    space.create(&jobset("js", [crashing("w", "9")]).annotated(keys::MAX_RESTARTS, "1")).await?;
    let status = space.await_status("js", "/phase", "Failed").await?;
    assert_eq!(of_attempts(&status, "number"), json!([0, 1]));
    assert_eq!(of_attempts(&status, "exitCode"), json!([9, 9]));
    let first = &status["attempts"][0];
    assert_eq!([&first["job"], &first["charged"]], [&json!("js-w-0"), &json!(true)]);
    assert!(text(&first["pod"]).starts_with("js-w-0-0-") && text(&first["node"]).starts_with("simulated-"));

    let cluster = installed().await.0;
    let shown = plugin(cluster, &space, "history js", "").await.stdout;
    assert_mentions(&shown, &["BackoffLimitExceeded", text(&first["pod"]), "Restarts left: 0 of 1", "Goodput"]);
    let data: Value = serde_json::from_str(&plugin(cluster, &space, "history js -o json", "").await.stdout)?;
    assert_eq!([&data["restartsLeft"], &data["attempts"][1]["exitCode"]], [0, 9]);
    Ok(())
}

#[tokio::test]
async fn a_stages_budget_ends_the_run_within_the_jobsets() -> Result<()> {
    let space = space("stage-budget").await?;
    let stage = crashing("w", "9").with_option(keys::MAX_RESTARTS, "1");
    space.create(&jobset("js", [stage]).annotated(keys::MAX_RESTARTS, "50")).await?;
    assert_eq!(space.await_status("js", "/phase", "Failed").await?["restarts"], 1);
    Ok(())
}

#[tokio::test]
async fn a_healthy_attempt_refunds_the_budget() -> Result<()> {
    let space = space("refund").await?;
    let run = jobset("js", [manual_stage("w", 1)]).annotated(keys::MAX_RESTARTS, "1");
    space.create(&run.annotated(keys::HEALTHY_AFTER, "1s")).await?;
    for attempt in 1..=2 {
        space.set_job("js-w-0", "failed").await?;
        await_attempt(&space, "js-w-0", attempt).await?;
        space.await_status("js", "/restartsCountTowardsMax", 1).await?;
        space.set_job("js-w-0", "ready").await?;
        let is_refunded = async || holds(space.get("JobSet", "js").await?["status"]["restartsCountTowardsMax"] != 1);
        eventually("the refund", is_refunded).await?;
    }
    space.await_status("js", "/phase", "Running").await.map(drop)
}

#[tokio::test]
async fn a_back_off_outlasts_the_controller_and_a_request_cuts_it_short() -> Result<()> {
    let cluster = bare().await;
    let space = cluster.namespace("back-off").await?;
    let mut setup = scoped("back-off")?;
    setup.flags.push(format!("--default-annotation={}=1h", keys::RESTART_BACKOFF));
    let mut controller = setup.start(cluster).await?;
    space.create(&jobset("js", [stage("w", 1)]).annotated(keys::MAX_RESTARTS, "5")).await?;
    for attempt in 0..2 {
        await_attempt(&space, "js-w-0", attempt).await?;
        space.set_job("js-w-0", "failed").await?;
    }
    space.await_status("js", "/reason", "BackingOff").await?;
    space.await_names("Job", &[]).await?;
    controller.restart(cluster)?;
    controller.ready().await?;
    pause(1000).await;
    assert_eq!(created_jobs(cluster, &space)?.len(), 2);
    assert_mentions(&plugin(cluster, &space, "explain js", "").await.stdout, &["is in a back-off for 59m more"]);

    assert_eq!(plugin(cluster, &space, "restart js", "").await.code, 0);
    await_attempt(&space, "js-w-0", 3).await?;
    assert_eq!(space.await_status("js", "/restarts", 3).await?["restartsCountTowardsMax"], 2);
    Ok(())
}

#[tokio::test]
async fn a_hung_start_is_judged_by_the_failure_policy() -> Result<()> {
    let space = space("hung").await?;
    let rule = json!({"name": "hang", "action": "FailJobSet", "onJobFailureReasons": ["ReadyTimeout"]});
    let run = jobset("js", [stage("w", 1).simulating(simulate::STUCK, "image-pull")])
        .with("/spec/failurePolicy", json!({"maxRestarts": 3, "rules": [rule]}));
    space.create(&run.annotated(keys::READY_TIMEOUT, "2s")).await?;
    let status = space.await_status("js", "/phase", "Failed").await?;
    assert_eq!(of_attempts(&status, "reason"), json!(["ReadyTimeout"]));
    space.await_names("Pod", &[]).await
}

#[tokio::test]
async fn a_pod_on_a_lost_node_holds_a_restart_only_until_it_is_forced() -> Result<()> {
    let space = space("lost-node").await?;
    let lost = endless(stage("w", 1))
        .simulating(simulate::STUCK, "terminating")
        .with_pod("/spec/terminationGracePeriodSeconds", 1);
    space.create(&jobset("js", [lost])).await?;
    await_pods(&space, "Running", 1).await?;
    space.patch("JobSet", "js", &json!({}).annotated(keys::RESTART, "now")).await?;
    space.await_status("js", "/reason", "OldJobsTerminating").await?;
    space.patch("JobSet", "js", &json!({}).annotated(keys::FORCE_DELETE_AFTER, "1s")).await?;
    await_attempt(&space, "js-w-0", 1).await?;
    let status = space.await_status("js", "/phase", "Running").await?;
    assert_eq!(of_attempts(&status, "reason"), json!(["Requested", null]));
    let audit = installed().await.0.audit(&space.name)?;
    assert!(audit.iter().any(|record| record.verb == "deletecollection" && record.resource == "pods"));
    Ok(())
}

#[tokio::test]
async fn a_later_attempt_avoids_the_failed_node_and_keeps_a_finished_stage() -> Result<()> {
    let space = space("avoid").await?;
    let download = stage("a", 1).with_option(keys::ON_RESTART, "KeepSucceeded");
    let run = jobset("js", [download, crashing("w", "1").after(&[("a", "Complete")])]);
    space.create(&run.annotated(keys::MAX_RESTARTS, "1").annotated(keys::AVOID_FAILED_NODES, "1")).await?;
    let status = space.await_status("js", "/phase", "Completed").await?;
    let job = await_attempt(&space, "js-w-0", 1).await?;
    let affinity = &job["spec"]["template"]["spec"]["affinity"]["nodeAffinity"];
    // The other tests' failures can have made a suspect, which is avoided too.
    let node = text(&status["attempts"][0]["node"]);
    let suspects = items(&status["recovery"]["suspectNodes"]).iter().map(text);
    let nodes: std::collections::BTreeSet<&str> = suspects.chain([node]).collect();
    let avoided: Value =
        nodes.iter().map(|node| json!({"key": "metadata.name", "operator": "NotIn", "values": [node]})).collect();
    assert_eq!(
        affinity["preferredDuringSchedulingIgnoredDuringExecution"],
        json!([{"weight": 100, "preference": {"matchFields": avoided}}])
    );
    assert_eq!(created_jobs(installed().await.0, &space)?, ["js-a-0", "js-w-0", "js-w-0"]);

    Ok(())
}

#[tokio::test]
async fn upstreams_permissions_and_status_restart_once_for_each_cause() -> Result<()> {
    let cluster = ClusterSetup { crds: vec![crd_without_our_status()], ..ClusterSetup::without_pods() }.start().await?;
    let space = cluster.namespace("default").await?;
    let mut rules = jobset_reconciler::namespaced_rules();
    for rule in &mut rules {
        rule.verbs.retain(|verb| verb != "deletecollection");
    }
    let kubeconfig = Some(as_in_a_pod(&cluster, &grant(&space, "js", json!(rules)).await?)?);
    let mut controller = ControllerSetup { kubeconfig, ..scoped("default")? }.start(&cluster).await?;
    space.create(&jobset("js", [stage("w", 1)]).with("/spec/failurePolicy/maxRestarts", 1)).await?;
    space.set_job("js-w-0", "failed").await?;
    await_attempt(&space, "js-w-0", 1).await?;
    space.set_job("js-w-0", "ready").await?;
    space.await_status("js", "/replicatedJobsStatus/0/ready", 1).await?;
    space.patch("JobSet", "js", &json!({}).annotated(keys::RESTART, "now")).await?;
    await_attempt(&space, "js-w-0", 2).await?;

    controller.restart(&cluster)?;
    controller.ready().await?;
    space.set_job("js-w-0", "succeeded").await?;
    assert_eq!(space.await_status("js", "/terminalState", "Completed").await?["restarts"], 2);
    assert!(cluster.audit("default")?.iter().filter(|record| record.code == 403).count() <= 2);
    Ok(())
}
