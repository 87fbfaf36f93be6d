//! Disruptions, bad nodes and the profile, under the install file's ServiceAccount.

use crate::common::*;

async fn mark(api: &Api, node: &str, status: &str) -> Result<()> {
    let conditions = json!([{"type": "Ready", "status": "True"}, {"type": "GpuMemWatch", "status": status}]);
    api.patch(&format!("/api/v1/nodes/{node}/status"), &json!({"status": {"conditions": conditions}})).await?;
    Ok(())
}

/// It has a cluster of its own, because nodes are everyone's.
#[tokio::test]
async fn a_long_run_leaves_bad_nodes_uncharged_and_others_learn_from_failures() -> Result<()> {
    let cluster = Cluster::start().await?;
    let mut controller = install(&cluster).await?;
    let space = cluster.namespace("default").await?;
    let long_run = |name, stage| {
        jobset(name, [stage]).annotated(keys::PROFILE, "LongRun").annotated(keys::RESTART_BACKOFF, "None")
    };
    let running = async |restarts: i32| {
        space.await_status("js", "/restarts", restarts).await?;
        space.await_status("js", "/phase", "Running").await?;
        await_pods(&space, "Running", 2).await
    };
    space.create(&long_run("js", endless(stage("w", 2))).annotated(keys::ON_EDIT, "Restart")).await?;
    evict(&space, text(&running(0).await?[0]["metadata"]["name"])).await?;
    let node = running(1).await?[0]["spec"]["nodeName"].take();
    mark(&space.api, text(&node), "True").await?;
    assert!(running(2).await?.iter().all(|pod| pod["spec"]["nodeName"] != node));
    assert_mentions(&plugin(&cluster, &space, "nodes", "").await.text, &[text(&node), "GpuMemWatch"]);
    let image = json!([{"op": "add", "path": "/spec/replicatedJobs/0/template/spec/template/spec/containers/0/image", "value": "mended"}]);
    space.patch("JobSet", "js", &image).await?;
    assert_eq!(running(3).await?[1]["spec"]["containers"][0]["image"], "mended");
    let status = space.get("JobSet", "js").await?["status"].take();
    let causes: Value = items(&status["attempts"]).iter().map(|attempt| attempt["cause"].clone()).collect();
    assert_eq!(
        [causes, status["restartsCountTowardsMax"].clone()],
        [json!(["Evicted", "NodeUnhealthy", "Edited", null]), Value::Null]
    );
    mark(&space.api, text(&node), "False").await?;

    let fails_once = stage("w", 1).with_pod("/spec/nodeName", "simulated-7").simulating(simulate::EXIT_CODE, "9");
    for name in ["a", "b", "c"] {
        let team = if name == "a" { space.clone() } else { cluster.namespace(&format!("team-{name}")).await? };
        team.create(&long_run(name, fails_once.clone().simulating(simulate::FAILING_ATTEMPTS, "1"))).await?;
    }
    let suspects = async || plugin(&cluster, &space, "nodes", "").await.text;
    eventually("a suspect", async || {
        holds(suspects().await.contains("team-c/c") && suspects().await.contains("default/a"))
    })
    .await?;
    space.await_status("a", "/phase", "Completed").await?;
    assert_mentions(&plugin(&cluster, &space, "logs a --attempt 0", "").await.text, &["simulated exit with code 9"]);

    controller.process.signal("TERM")?;
    controller.process.exit().await?;
    controller.restart(&cluster)?;
    controller.ready().await?;
    space.create(&long_run("newcomer", stage("w", 1))).await?;
    let job = await_attempt(&space, "newcomer-w-0", 0)
        .await
        .and(space.get("Job", "newcomer-w-0").await.map_err(Into::into))?;
    assert_mentions(&job["spec"]["template"]["spec"]["affinity"].to_string(), &["preferred", "simulated-7"]);
    assert_eq!(plugin(&cluster, &space, "nodes --clear simulated-7", "").await.code, 0);
    assert!(!suspects().await.contains("simulated-7"));
    assert!(!controller.process.log().contains("forbidden"), "{}", controller.process.log());
    Ok(())
}

#[tokio::test]
async fn with_a_list_of_namespaces_the_chart_grants_only_roles_and_they_are_enough() -> Result<()> {
    let cluster = Cluster::start().await?;
    let system = cluster.namespace(SYSTEM).await?;
    let space = cluster.namespace("team").await?;
    let chart = jobset_testkit::generated::chart(&["--set=controller.namespaces={team}"])?;
    let mut setup = ControllerSetup::ours()?;
    for object in yaml::values(&chart)? {
        assert!(!text(&object["kind"]).starts_with("ClusterRole"), "{object}");
        let arguments = items(&object["spec"]["template"]["spec"]["containers"][0]["args"]);
        setup.flags.extend(arguments.iter().map(|flag| text(flag).to_owned()));
        if object["webhooks"].is_null() && object["kind"] != "CustomResourceDefinition" {
            system.api.apply(&object).await?;
        }
    }
    setup.kubeconfig = Some(as_in_a_pod(&cluster, &account_token(&system, "jobset-controller").await?)?);
    let controller = setup.start(&cluster).await?;
    let fails_once = stage("w", 2).simulating(simulate::EXIT_CODE, "1").simulating(simulate::FAILING_ATTEMPTS, "1");
    space.create(&jobset("js", [fails_once]).annotated(keys::PROFILE, "LongRun")).await?;
    assert_eq!(space.await_status("js", "/phase", "Completed").await?["restarts"], 1);
    assert!(!controller.process.log().contains("forbidden"), "{}", controller.process.log());
    Ok(())
}
