//! Deadlines, suspend policies, resizing, execution attempts and terminate.

use futures::{StreamExt, TryStreamExt};

use crate::common::*;

#[tokio::test]
async fn a_deadline_survives_a_controller_restart_and_removes_the_jobs() -> Result<()> {
    let cluster = bare().await;
    let mut controller = scoped("deadline")?.start(bare().await).await?;
    let space = cluster.namespace("deadline").await?;
    space.create(&jobset("js", [stage("w", 2)]).with("/spec/activeDeadlineSeconds", 8)).await?;
    let started = space.await_status("js", "/phase", "Pending").await?["startTime"].take();
    pause(2000).await;
    controller.restart(cluster)?;
    let status = space.await_status("js", "/phase", "Failed").await?;
    assert_eq!((&status["startTime"], text(&condition(&status, "Failed")["reason"])), (&started, "DeadlineExceeded"));
    let [start, end] = [&started, &status["completionTime"]]
        .map(|time| text(time).parse::<k8s_openapi::jiff::Timestamp>().unwrap().as_second());
    assert!(end - start >= 8);
    space.await_names("Job", &[]).await
}

#[tokio::test]
async fn a_thousand_queued_jobsets_cost_one_write_each_and_make_nothing() -> Result<()> {
    let cluster = bare().await;
    let mut setup = scoped("queue")?;
    setup.flags.push("--default-annotation=jobset-rs/suspend-policy=DeleteJobs".to_owned());
    let _controller = setup.start(cluster).await?;
    let space = cluster.namespace("queue").await?;
    let queued = |index| {
        jobset(&format!("js{index}"), [stage("w", 2)])
            .with("/spec/suspend", true)
            .with("/spec/network/enableDNSHostnames", true)
    };
    futures::stream::iter(0..1000)
        .map(async |index| space.create(&queued(index)).await.map(drop))
        .buffered(4)
        .try_collect::<()>()
        .await?;
    space.await_status("js999", "/phase", "Suspended").await?;
    pause(2000).await;
    let writes: Vec<Record> = cluster.audit("queue")?.into_iter().filter(Record::is_write).collect();
    assert_eq!((writes.len(), writes.iter().all(|record| record.resource == "jobsets/status")), (1000, true));
    assert_eq!((space.names("Job").await?.len(), space.names("Service").await?.len()), (0, 0));
    Ok(())
}

#[tokio::test]
async fn under_delete_jobs_a_gang_comes_back_whole() -> Result<()> {
    for (policy, pods) in [("DeleteJobs", 4), ("KeepJobs", 3)] {
        let space = space(&policy.to_lowercase()).await?;
        let stages = [stage("a", 1), endless(stage("w", 1).pods(4)).after(&[("a", "Complete")])];
        space.create(&jobset("js", stages).annotated(keys::SUSPEND_POLICY, policy)).await?;
        finish_pod(&space, &await_pods(&space, "Running", 4).await?[0]).await?;
        space.await_field("Job", "js-w-0", "/status/succeeded", 1).await?;
        space.suspend("js", true).await?;
        await_pods(&space, "Running", 0).await?;
        space.await_status("js", "/replicatedJobsStatus/1/active", 0).await?;
        assert_eq!(space.names("Job").await?.len(), if pods == 4 { 1 } else { 2 });
        space.suspend("js", false).await?;
        let status = space.await_status("js", "/phase", "Running").await?;
        assert_eq!(
            [&status["restarts"], &status["executionAttempts"], &status["succeededJobs"]],
            [&json!(0), &json!(1), &json!(1)]
        );
        for pod in await_pods(&space, "Running", pods).await? {
            assert_eq!(pod["metadata"]["annotations"][keys::EXECUTION_ATTEMPT], "1");
        }
    }
    Ok(())
}

#[tokio::test]
async fn resources_change_only_while_suspended_and_reach_the_pods() -> Result<()> {
    let space = space("resize").await?;
    space.create(&jobset("js", [endless(stage("w", 1))])).await?;
    await_pods(&space, "Running", 1).await?;
    let path = "/spec/replicatedJobs/0/template/spec/template/spec/containers/0/resources";
    let resize = json!([{"op": "add", "path": path, "value": {"requests": {"cpu": "2"}}}]);
    assert_mentions(
        &space.patch("JobSet", "js", &resize).await.unwrap_err().to_string(),
        &["requests[cpu]: field is immutable"],
    );
    space.suspend("js", true).await?;
    space.await_names("Pod", &[]).await?;
    space.patch("JobSet", "js", &resize).await?;
    space.suspend("js", false).await?;
    assert_eq!(
        await_pods(&space, "Running", 1).await?[0]["spec"]["containers"][0]["resources"]["requests"]["cpu"],
        "2"
    );
    assert_eq!(space.await_status("js", "/phase", "Running").await?["restarts"], 0);
    Ok(())
}

#[tokio::test]
async fn terminate_ends_a_running_or_queued_jobset_and_keeps_it() -> Result<()> {
    let space = space("terminate").await?;
    for (name, suspend, phase) in [("running", false, "Running"), ("queued", true, "Suspended")] {
        space.create(&jobset(name, [endless(stage("w", 2))]).with("/spec/suspend", suspend)).await?;
        space.await_status(name, "/phase", phase).await?;
        let ran = plugin(installed().await.0, &space, &format!("terminate {name} --reason obsolete"), "").await;
        assert_eq!(ran.code, 0, "{ran:?}");
        space.await_names("Job", &[]).await?;
        let status = space.await_status(name, "/terminalState", "Failed").await?;
        assert_eq!(
            [text(&condition(&status, "Failed")["reason"]), text(&status["message"])],
            ["Terminated", "obsolete"]
        );
    }
    Ok(())
}
