//! The plugin exits 0 only for what has happened.

use crate::common::*;

#[tokio::test]
async fn run_reports_each_outcome_though_a_ttl_removes_it_and_refuses_an_ended_jobset() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("run-outcomes").await?;
    let brief = |name, stage| jobset(name, [stage]).with("/spec/ttlSecondsAfterFinished", 0).to_string();
    let slow = jobset("slow", [stage("w", 1).simulating(simulate::RUN_FOR, "6")]).to_string();
    let failing = stage("w", 1).simulating(simulate::EXIT_CODE, "1");
    for (flags, input, code, said) in [
        ("--dry-run", slow.clone(), 0, "jobset/slow applied (dry run)"),
        ("--dry-run=server", slow.clone(), 0, "jobset/slow applied (server dry run)"),
        ("--timeout=5m", slow.clone() + &brief("gone", stage("w", 1)), 0, "gone  Completed"),
        ("--timeout=5m", brief("bad", failing), 3, "bad  Failed"),
        ("--timeout=5m", slow, 1, "slow has already ended as Completed"),
        ("--timeout=1s", jobset("long", [endless(stage("w", 1))]).to_string(), 4, "it carries on"),
    ] {
        let ran = plugin(cluster, &space, &format!("run -f - {flags}"), &input).await;
        assert!(ran.code == code && ran.text.contains(said), "{said}: {ran:?}");
        assert!(!flags.contains("dry") || space.names("JobSet").await?.is_empty());
    }
    Ok(())
}

#[tokio::test]
async fn wait_does_not_trust_a_status_from_before_a_change() -> Result<()> {
    let cluster = bare().await;
    let controller = scoped("stale")?.start(cluster).await?;
    let space = cluster.namespace("stale").await?;
    space.create(&jobset("queued", [stage("w", 1)]).with("/spec/suspend", true)).await?;
    space.create(&jobset("running", [stage("w", 1)])).await?;
    space.set_job("running-w-0", "ready").await?;
    let wait = async |arguments: &str| plugin(cluster, &space, &format!("wait {arguments}"), "").await.code;
    assert_eq!(wait("queued running --for Suspended,Running --timeout 90s").await, 0);
    assert_eq!(wait("queued --for Suspended --timeout 0s").await, 0);

    drop(controller);
    space.suspend("queued", false).await?;
    space.patch("JobSet", "running", &json!({}).annotated(keys::RESTART, &"long".repeat(50))).await?;
    assert_eq!(wait("queued --for Suspended --timeout 1s").await, 4);
    assert_eq!(wait("running --for Running --timeout 1s").await, 4);
    Ok(())
}

#[tokio::test]
async fn suspended_means_that_no_pod_is_in_its_grace_period() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("draining").await?;
    let slow = endless(stage("w", 1)).simulating(simulate::STUCK, "terminating");
    space.create(&jobset("js", [slow.with_pod("/spec/terminationGracePeriodSeconds", 600)])).await?;
    let pod = await_pods(&space, "Running", 1).await?.remove(0);
    space.suspend("js", true).await?;
    space.await_status("js", "/replicatedJobsStatus/0/suspended", 1).await?;
    space.await_status("js", "/replicatedJobsStatus/0/active", 0).await?;
    assert_eq!(plugin(cluster, &space, "wait js --for Suspended --timeout 2s", "").await.code, 4);
    let explained = plugin(cluster, &space, "explain js", "").await.stdout;
    assert!(explained.contains("of its grace period left") && !explained.contains("node"), "{explained}");

    let release = async {
        pause(1000).await;
        space.patch("Pod", text(&pod["metadata"]["name"]), &json!({}).annotated(simulate::STUCK, "")).await
    };
    let (ran, released) = tokio::join!(plugin(cluster, &space, "wait js --for Suspended --timeout 90s", ""), release);
    released?;
    assert_eq!(ran.code, 0, "{ran:?}");
    Ok(())
}
