//! Two replicas, and the Lease between them.

use std::time::Duration;

use jobset_testkit::Relay;

use crate::common::*;

fn replica(namespace: &str, lease: &str) -> Result<ControllerSetup> {
    let mut setup = scoped(namespace)?;
    let timing = json!({"leaseDuration": lease, "renewDeadline": "5s", "retryPeriod": "500ms"});
    setup.config["leaderElection"] = timing.with("/leaderElect", true).with("/resourceNamespace", namespace);
    Ok(setup)
}

async fn await_log(controller: &Controller, part: &str) -> Result<()> {
    eventually(part, async || controller.process.log().contains(part).then_some(()).context("it is not in the log"))
        .await
}

const LEADING: &str = r#""message":"leading""#;

#[tokio::test]
async fn the_second_replica_finishes_a_restart_that_the_first_died_in() -> Result<()> {
    let cluster = bare().await;
    let space = bare().await.namespace("failover").await?;
    let mut setup = replica("failover", "7s")?;
    setup.config["clientConnection"] = json!({"qps": 20, "burst": 1});
    let mut first = setup.start(cluster).await?;
    await_log(&first, LEADING).await?;
    let second = setup.start(cluster).await?;
    space.create(&jobset("js", [stage("w", 40)]).with("/spec/failurePolicy/maxRestarts", 3)).await?;
    await_attempt(&space, "js-w-39", 0).await?;
    space.set_job("js-w-0", "failed").await?;
    eventually("a new Job", async || holds(created_jobs(cluster, &space)?.len() > 40)).await?;
    assert!(!second.process.log().contains(LEADING));
    // Frozen first, so that a creation under way is logged as one and not as a lost client.
    first.process.signal("STOP")?;
    pause(1000).await;
    first.process.kill();
    assert!(created_jobs(cluster, &space)?.len() < 80, "the restart was already over");
    for index in 0..40 {
        await_attempt(&space, &format!("js-w-{index}"), 1).await?;
    }
    assert_eq!(
        (created_jobs(cluster, &space)?.len(), &space.get("JobSet", "js").await?["status"]["restarts"]),
        (80, &json!(1))
    );
    Ok(())
}

#[tokio::test]
async fn sigterm_hands_the_lease_over() -> Result<()> {
    // A Lease that would outlast the test.
    let cluster = bare().await;
    let _ = bare().await.namespace("handover").await?;
    let setup = replica("handover", "1h")?;
    let mut first = setup.start(cluster).await?;
    await_log(&first, LEADING).await?;
    let second = setup.start(cluster).await?;
    first.process.signal("TERM")?;
    assert!(first.process.exit().await?.success());
    await_log(&second, LEADING).await
}

#[tokio::test]
async fn a_leader_that_is_cut_off_stops_before_another_starts() -> Result<()> {
    let cluster = bare().await;
    let _ = bare().await.namespace("cut-off").await?;
    let setup = replica("cut-off", "8s")?;
    let relay = Relay::start(cluster.port, Duration::ZERO).await?;
    let kubeconfig = Some(cluster.kubeconfig_for(&cluster.token("controller"), relay.port)?);
    let first = ControllerSetup { kubeconfig, ..setup.clone() }.start(cluster).await?;
    await_log(&first, LEADING).await?;
    let second = setup.start(cluster).await?;
    relay.black_hole();
    await_log(&second, LEADING).await?;
    assert_mentions(&first.process.log(), &["no longer leading"]);
    Ok(())
}

#[tokio::test]
async fn a_lease_that_another_renews_is_respected_whatever_its_clock_says() -> Result<()> {
    let cluster = bare().await;
    let space = bare().await.namespace("their-lease").await?;
    let renew = async |second: u32| {
        let spec = json!({"holderIdentity": "upstream", "leaseDurationSeconds": 5, "renewTime": format!("2001-01-01T00:00:{second:02}.000000Z")});
        let metadata = json!({"name": "6d4f6a47.jobset.x-k8s.io", "namespace": space.name});
        space
            .api
            .apply(
                &json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec}),
            )
            .await
    };
    renew(0).await?;
    space.create(&jobset("js", [stage("w", 1)])).await?;
    let _controller = replica("their-lease", "7s")?.start(cluster).await?;
    for second in 1..16 {
        renew(second).await?;
        pause(500).await;
    }
    assert!(space.names("Job").await?.is_empty());
    space.await_names("Job", &["js-w-0"]).await
}
