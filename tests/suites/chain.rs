//! Dependencies, with the real Job controller.

use crate::common::*;

#[tokio::test]
async fn depends_on_yaml_runs_in_order() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("chain").await?;
    apply_example(&space, "depends-on.yaml").await?;
    let status = space.await_status("chain", "/phase", "Completed").await?;
    assert_eq!(
        [&status["totalJobs"], &status["succeededJobs"], &status["failedJobs"]],
        [&json!(3), &json!(3), &json!(0)]
    );
    assert_eq!(created_jobs(cluster, &space)?, ["chain-initializer-0", "chain-launcher-0", "chain-worker-0"]);

    // Versions are etcd's own order of events. A watch from the start replays each one.
    let since = text(&space.api.get("/api/v1/namespaces/chain").await?["metadata"]["resourceVersion"]).to_owned();
    let replay =
        space.api.get(&format!("{}?watch=true&timeoutSeconds=2&resourceVersion={since}", space.path("Job"))).await?;
    let history: Vec<Value> =
        text(&replay).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["object"].take()).collect();
    let first = |stage: &str, holds: &dyn Fn(&Value) -> bool| {
        history
            .iter()
            .position(|job| job["metadata"]["name"] == format!("chain-{stage}-0") && holds(&job["status"]))
            .unwrap()
    };
    let order = [
        first("initializer", &|status| condition(status, "Complete")["status"] == "True"),
        first("launcher", &|_| true),
        first("launcher", &|status| status["ready"] == 1),
        first("worker", &|_| true),
        first("launcher", &|status| status["succeeded"] == 1),
    ];
    assert!(order.is_sorted(), "{order:?}");
    assert_eq!(
        await_pods(&space, "Succeeded", 6).await?.iter().filter(|pod| pod["spec"]["subdomain"] == "chain").count(),
        6
    );
    Ok(())
}

#[tokio::test]
async fn either_dependency_alone_releases_nothing() -> Result<()> {
    for (namespace, first, awaited) in [("only-complete", 0, "b to be Ready"), ("only-ready", 1, "a to be Complete")] {
        let space = space(namespace).await?;
        let slow = endless(stage("b", 1)).simulating(simulate::READY_AFTER, "inf");
        let last = stage("c", 1).after(&[("a", "Complete"), ("b", "Ready")]);
        space.create(&jobset("js", [endless(stage("a", 1)), slow, last])).await?;
        let pods = await_pods(&space, "Running", 2).await?;
        let reach = async |index: usize| {
            let patch = json!({}).annotated([simulate::RUN_FOR, simulate::READY_AFTER][index], "0");
            space.patch("Pod", text(&pods[index]["metadata"]["name"]), &patch).await
        };
        reach(first).await?;
        space
            .await_status("js", &format!("/replicatedJobsStatus/{first}/phase"), ["Completed", "Running"][first])
            .await?;
        assert!(space.await_message("js", "c is waiting").await?.ends_with(&format!("c is waiting for {awaited}")));
        pause(1000).await;
        assert_eq!(created_jobs(installed().await.0, &space)?.len(), 2);
        reach(1 - first).await?;
        space.await_names("Job", &["js-a-0", "js-b-0", "js-c-0"]).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_restart_closes_the_gates_again() -> Result<()> {
    let space = space("gates").await?;
    let flaky = stage("b", 1)
        .after(&[("a", "Complete")])
        .simulating(simulate::EXIT_CODE, "1")
        .simulating(simulate::FAILING_ATTEMPTS, "1");
    space.create(&jobset("js", [stage("a", 1), flaky]).with("/spec/failurePolicy/maxRestarts", 1)).await?;
    assert_eq!(space.await_status("js", "/phase", "Completed").await?["restarts"], 1);
    assert_eq!(created_jobs(installed().await.0, &space)?, ["js-a-0", "js-b-0", "js-a-0", "js-b-0"]);
    Ok(())
}

#[tokio::test]
async fn status_writes_leave_each_field_with_its_owner() -> Result<()> {
    let space = space("owners").await?;
    let created = space.create(&jobset("js", [stage("a", 1)])).await?;
    space.await_status("js", "/phase", "Completed").await?;
    let ended = space.get("JobSet", "js").await?;
    let (of_status, of_spec): (Vec<_>, Vec<_>) =
        items(&ended["metadata"]["managedFields"]).iter().partition(|entry| entry["subresource"] == "status");
    assert_eq!(of_spec, [&created["metadata"]["managedFields"][0]]);
    assert_eq!(of_status.iter().map(|entry| text(&entry["manager"])).collect::<Vec<_>>(), ["jobset"]);
    Ok(())
}
