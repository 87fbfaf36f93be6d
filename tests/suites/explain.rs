//! Each cause that `kubectl jobset explain` knows.

use crate::common::*;

async fn explains(space: &Space, parts: &[&str]) -> Result<()> {
    let attempt = async || {
        pause(300).await;
        let ran = plugin(installed().await.0, space, "explain js", "").await;
        ensure!(ran.code == 0 && parts.iter().all(|part| ran.stdout.contains(part)), "it says:\n{}", ran.text);
        Ok(())
    };
    eventually(&format!("{parts:?}"), attempt).await
}

async fn check(namespace: &str, jobset: Value, parts: &[&str]) -> Result<()> {
    let space = space(namespace).await?;
    space.create(&jobset).await?;
    explains(&space, parts).await?;
    Ok(space.delete("JobSet", "js").await.map(drop)?)
}

#[tokio::test]
async fn an_awaited_dependency() -> Result<()> {
    check(
        "why-dependency",
        jobset("js", [endless(stage("a", 1)), stage("b", 1).after(&[("a", "Complete")])]),
        &["b is waiting for a to be Complete"],
    )
    .await
}

#[tokio::test]
async fn an_unschedulable_pod() -> Result<()> {
    let stage = stage("a", 5).with_pod("/spec/nodeSelector/pool", "none");
    check(
        "why-unschedulable",
        jobset("js", [stage]),
        &["pod/js-a-0-0-", "is unschedulable: 0/8 nodes", "and 2 more of that kind"],
    )
    .await
}

#[tokio::test]
async fn an_image_pull() -> Result<()> {
    check(
        "why-image",
        jobset("js", [stage("a", 1).simulating(simulate::STUCK, "image-pull")]),
        &["cannot pull the image busybox:1.37"],
    )
    .await
}

#[tokio::test]
async fn a_crash_loop() -> Result<()> {
    let stage = stage("a", 1).with_pod("/spec/restartPolicy", "OnFailure").with("/template/spec/backoffLimit", 1000);
    check(
        "why-crash",
        jobset("js", [stage.simulating(simulate::EXIT_CODE, "3")]),
        &["is in a crash loop", "exit code 3"],
    )
    .await
}

#[tokio::test]
async fn a_quota() -> Result<()> {
    limit(&space("why-quota").await?, "pods", "1").await?;
    check(
        "why-quota",
        jobset("js", [endless(stage("a", 1).pods(2))]),
        &["job/js-a-0 cannot create its pods", "exceeded quota"],
    )
    .await
}

#[tokio::test]
async fn a_refused_job() -> Result<()> {
    check(
        "why-refused",
        jobset("js", [stage("a", 1).with_pod("/spec/containers/0/name", "A")]),
        &["is refused: cannot create Job js-a-0"],
    )
    .await
}

#[tokio::test]
async fn a_suspension() -> Result<()> {
    check("why-suspended", jobset("js", [stage("a", 1)]).with("/spec/suspend", true), &["kubectl jobset resume js"])
        .await
}

#[tokio::test]
async fn a_pod_stuck_terminating() -> Result<()> {
    let space = space("why-terminating").await?;
    let stuck = endless(stage("a", 1))
        .simulating(simulate::STUCK, "terminating")
        .with_pod("/spec/terminationGracePeriodSeconds", 1);
    let failing = stage("b", 1).simulating(simulate::EXIT_CODE, "1").simulating(simulate::FAILING_ATTEMPTS, "1");
    space.create(&jobset("js", [stuck, failing]).with("/spec/failurePolicy/maxRestarts", 1)).await?;
    explains(&space, &["is Restarting", "is stuck terminating", "the node simulated-"]).await
}

#[tokio::test]
async fn a_failure_with_its_exit_code_and_rule_under_either_controller() -> Result<()> {
    let space = space("why-failed").await?;
    let example = read("examples/failure-rules.yaml")?.remove(0).with("/metadata/name", "js");
    let workers = example["spec"]["replicatedJobs"][0].clone().simulating(simulate::EXIT_CODE, "42");
    space.create(&example.with("/spec/replicatedJobs/0", workers)).await?;
    explains(
        &space,
        &["is Failed", "the rule bug says FailJobSet", "failed first: container main ended with exit code 42"],
    )
    .await?;

    // As upstream stores it: no phase, and a message that does not name the rule.
    let cluster = bare().await;
    let mut stored = space.get("JobSet", "js").await?;
    let theirs = cluster.namespace("why-failed").await?;
    let mut job = space.get("Job", "js-workers-0").await?;
    let uid = theirs.create(&jobset("js", []).with("/spec", stored["spec"].take())).await?["metadata"]["uid"].take();
    let conditions = stored["status"]["conditions"].take().with("/0/message", "it failed");
    theirs.patch("JobSet", "js/status", &json!({"status": {"conditions": conditions}})).await?;
    let owners = job["metadata"]["ownerReferences"].take().with("/0/uid", uid);
    let metadata = json!({"name": "js-workers-0", "labels": {keys::JOBSET_NAME: "js"}, "ownerReferences": owners});
    theirs
        .create(
            &stage("w", 1)["template"]
                .take()
                .with("/apiVersion", "batch/v1")
                .with("/kind", "Job")
                .with("/metadata", metadata),
        )
        .await?;
    theirs.patch("Job", "js-workers-0/status", &json!({"status": job["status"]})).await?;
    assert_mentions(
        &plugin(cluster, &theirs, "explain js", "").await.text,
        &["is Failed", "the rule bug says FailJobSet"],
    );
    Ok(())
}

#[tokio::test]
async fn a_pods_warning_and_what_is_left_for_someone_who_may_not_list_pods() -> Result<()> {
    let space = space("why-warning").await?;
    space.create(&jobset("js", [stage("a", 1).simulating(simulate::READY_AFTER, "inf")])).await?;
    let pod = await_pods(&space, "Running", 1).await?.remove(0);
    let about =
        json!({"kind": "Pod", "namespace": space.name, "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": "probe"}, "involvedObject": about,
        "type": "Warning", "reason": "Unhealthy", "message": "connection refused",
    });
    space.create(&event).await?;
    explains(&space, &["has not passed its probes", "Unhealthy: connection refused"]).await?;

    let token = grant(&space, "viewer", json!([rule("jobset.x-k8s.io", "jobsets", &["get"])])).await?;
    let ran = plugin(installed().await.0, &space, &format!("explain js --token {token}"), "").await;
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_mentions(&ran.text, &["not ready: js-a-0", "you may not list pods"]);
    Ok(())
}

#[tokio::test]
async fn the_kubelets_reason_and_a_termination_message() -> Result<()> {
    let ended = json!({"terminated": {"exitCode": 1, "message": "Traceback\nCUDA out of memory"}});
    let container =
        json!({"name": "main", "image": "i", "imageID": "", "ready": false, "restartCount": 0, "state": ended});
    for (namespace, status, said) in [
        ("why-rejected", json!({"reason": "OutOfgpu", "message": "no device is free"}), "OutOfgpu: no device is free"),
        ("why-message", json!({"containerStatuses": [container]}), "Traceback CUDA out of memory"),
    ] {
        let space = space(namespace).await?;
        space.create(&jobset("js", [stage("a", 1).with_pod("/spec/nodeName", "elsewhere")])).await?;
        let pod = await_pods(&space, "Pending", 1).await?.remove(0);
        let path = format!("{}/status", text(&pod["metadata"]["name"]));
        space.patch("Pod", &path, &json!({"status": status.with("/phase", "Failed")})).await?;
        explains(&space, &["is Failed", said]).await?;
    }
    Ok(())
}
