//! Quorums, changes of `replicas`, and edits while suspended.

use crate::common::*;

#[tokio::test]
async fn above_the_quorum_one_job_is_replaced_and_below_it_all_are() -> Result<()> {
    let space = space("quorum").await?;
    let stages =
        [manual_stage("w", 3).with_option(keys::MIN_REPLICAS, "2"), manual_stage("x", 1).after(&[("w", "Ready")])];
    space.create(&jobset("js", stages).annotated(keys::MAX_RESTARTS, "5")).await?;
    for job in ["js-w-0", "js-w-1", "js-x-0"] {
        space.set_job(job, "ready").await?;
    }
    space.await_status("js", "/phase", "Running").await?;
    space.set_job("js-w-2", "failed").await?;
    let status = space.await_status("js", "/replicatedJobsStatus/0/jobRestarts", json!([0, 0, 1])).await?;
    assert_eq!(status["restarts"], 0);
    space.set_job("js-w-1", "failed").await?;
    await_attempt(&space, "js-w-0", 1).await.map(drop)
}

#[tokio::test]
async fn growing_a_thousand_jobs_in_place_is_one_write_to_a_job() -> Result<()> {
    let cluster = bare().await;
    let _controller = scoped("grow")?.start(cluster).await?;
    let space = cluster.namespace("grow").await?;
    space.create(&jobset("js", [stage("w", 1000)]).annotated(keys::ON_SCALE, "InPlace")).await?;
    eventually("every Job", async || holds(created_jobs(cluster, &space)?.len() == 1000)).await?;
    assert_eq!(plugin(cluster, &space, "scale js w --replicas 1001", "").await.code, 0);
    space.await_field("Job", "js-w-1000", "/metadata/name", "js-w-1000").await?;
    pause(1000).await;
    let audit = cluster.audit("grow")?;
    assert_eq!(audit.iter().filter(|record| record.is_write() && record.resource.starts_with("jobs/")).count(), 0);
    assert_eq!(audit.iter().filter(|record| record.is_write() && record.resource == "jobs").count(), 1001);
    Ok(())
}

#[tokio::test]
async fn scale_says_beforehand_that_it_restarts_and_the_restart_is_free() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("rescale").await?;
    space.create(&jobset("js", [endless(stage("w", 3))]).annotated(keys::ON_SCALE, "Restart")).await?;
    space.await_status("js", "/phase", "Running").await?;
    for (flags, code, said) in [
        ("--replicas 2 --dry-run=server", 0, "restart"),
        ("--replicas 2 --current-replicas 4", 1, "has 3 replicas"),
        ("--replicas 0", 1, "must be at least 1"),
        ("--replicas 2 --current-replicas 3", 0, "restart"),
    ] {
        let ran = plugin(cluster, &space, &format!("scale js w {flags}"), "").await;
        assert!(ran.code == code && ran.text.contains(said), "{flags}: {ran:?}");
    }
    let job = await_attempt(&space, "js-w-1", 1).await?;
    assert_eq!(job["metadata"]["labels"][keys::GLOBAL_REPLICAS], "2");
    space.await_names("Job", &["js-w-0", "js-w-1"]).await?;
    assert_mentions(&plugin(cluster, &space, "history js", "").await.stdout, &["Scaled", " no"]);
    Ok(())
}

#[tokio::test]
async fn scale_says_truly_whether_supervised_workers_restart() -> Result<()> {
    let cluster = installed().await.0;
    let workers = stage("w", 2).simulating(simulate::STEPS, "9000");
    let table = [
        ("rescale-world", workers.clone(), "will restart in their pods", 1),
        ("rescale-quorum", workers.with_option(keys::MIN_REPLICAS, "1"), "will not restart", 0),
    ];
    for (namespace, workers, said, restarts) in table {
        let space = space(namespace).await?;
        let run = supervised("js", [workers]).annotated(keys::ON_SCALE, "InPlace");
        space.create(&run.annotated(keys::MAX_RESTARTS, "1")).await?;
        space.await_status("js", "/phase", "Running").await?;
        assert_mentions(&plugin(cluster, &space, "scale js w --replicas 3", "").await.text, &[said]);
        space.await_status("js", "/readyJobs", 3).await?;
        let status = space.await_status("js", "/phase", "Running").await?;
        assert_eq!([&status["restarts"], &status["restartsCountTowardsMax"]], [&json!(restarts), &Value::Null]);
        space.delete("JobSet", "js").await?;
    }
    Ok(())
}

#[tokio::test]
async fn surplus_jobs_go_even_when_no_webhook_saw_the_change() -> Result<()> {
    let cluster = bare().await;
    let _controller = scoped("surplus")?.start(cluster).await?;
    let space = cluster.namespace("surplus").await?;
    space.create(&jobset("js", [stage("w", 3)])).await?;
    space.set_job("js-w-2", "ready").await?;
    space.patch("JobSet", "js", &json!([{"op": "add", "path": "/spec/replicatedJobs/0/replicas", "value": 1}])).await?;
    space.await_names("Job", &["js-w-0"]).await
}

#[tokio::test]
async fn a_typo_is_mended_while_suspended_and_the_finished_stage_stays() -> Result<()> {
    let space = space("typo").await?;
    let stages = [stage("a", 1), manual_stage("w", 1).after(&[("a", "Complete")])];
    space.create(&jobset("js", stages).annotated(keys::SUSPEND_POLICY, "DeleteJobs")).await?;
    space.await_names("Job", &["js-a-0", "js-w-0"]).await?;
    let image = "/spec/template/spec/containers/0/image";
    let mend = json!([{"op": "add", "path": format!("/spec/replicatedJobs/1/template{image}"), "value": "mended"}]);
    assert_mentions(&space.patch("JobSet", "js", &mend).await.unwrap_err().to_string(), &["immutable"]);
    space.suspend("js", true).await?;
    space.patch("JobSet", "js", &mend).await?;
    space.suspend("js", false).await?;
    space.await_field("Job", "js-w-0", image, "mended").await?;
    assert_eq!(created_jobs(installed().await.0, &space)?, ["js-a-0", "js-w-0", "js-w-0"]);
    Ok(())
}
