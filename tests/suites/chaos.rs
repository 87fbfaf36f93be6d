//! Killing the controller, and taking its API server away.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::TryStreamExt;
use futures::future::try_join_all;
use jobset_testkit::Relay;
use k8s_openapi::api::batch::v1::Job;
use kube::ResourceExt;
use kube::runtime::{WatchStreamExt, watcher};

use crate::common::*;

/// Starts, hands off, restarts, is suspended and resumed, and completes.
async fn live(space: &Space, name: String, pace: u64) -> Result<()> {
    let await_job = async |job: &str, pointer: &str, wanted: Value| {
        // Fifty of these poll at once, so each is unhurried.
        for _ in 0..400 {
            pause(pace).await;
            if space.get("Job", job).await.is_ok_and(|job| job.pointer(pointer) == Some(&wanted)) {
                return Ok(());
            }
        }
        anyhow::bail!("{job} never had {pointer} = {wanted}: {}", space.get("JobSet", &name).await?["status"])
    };
    let first = format!("{name}-a-0");
    let second = format!("{name}-b-0");
    let attempt = "/metadata/labels/jobset.sigs.k8s.io~1restart-attempt";
    pause(pace * 8 - 3000).await;
    space
        .create(
            &jobset(&name, [stage("a", 1), stage("b", 1).after(&[("a", "Complete")])])
                .with("/spec/failurePolicy/maxRestarts", 5),
        )
        .await?;
    for (job, number, end) in
        [(&first, "0", "succeeded"), (&second, "0", "failed"), (&first, "1", "succeeded"), (&second, "1", "starting")]
    {
        await_job(job, attempt, number.into()).await?;
        space.set_job(job, end).await?;
    }
    for suspend in [true, false] {
        space.suspend(&name, suspend).await?;
        await_job(&second, "/spec/suspend", suspend.into()).await?;
    }
    space.set_job(&second, "succeeded").await?;
    assert_eq!(space.await_status(&name, "/phase", "Completed").await?["restarts"], 1);
    Ok(())
}

#[tokio::test]
async fn fifty_kills_create_each_job_once_for_each_attempt() -> Result<()> {
    let cluster = bare().await;
    let space = bare().await.namespace("kills").await?;
    let mut controller = scoped("kills")?.start(cluster).await?;
    let mut rng = fastrand::Rng::with_seed(1);
    let lives = try_join_all((0..50).map(|index| live(&space, format!("js{index}"), 400 + 20 * index)));
    let kills = async {
        for _ in 0..50 {
            pause(rng.u64(30..700)).await;
            controller.restart(cluster)?;
        }
        anyhow::Ok(())
    };
    let mut uids = BTreeMap::<_, BTreeSet<_>>::new();
    let jobs = watcher(kube::Api::<Job>::namespaced(space.api.client.clone(), "kills"), watcher::Config::default());
    let record = jobs.touched_objects().try_for_each(|job| {
        uids.entry((job.name_any(), job.labels()[keys::RESTART_ATTEMPT].clone())).or_default().insert(job.uid());
        std::future::ready(Ok(()))
    });
    tokio::select! {
        outcome = futures::future::try_join(lives, kills) => drop(outcome?),
        ended = record => anyhow::bail!("the watch ended: {ended:?}"),
    }
    assert!(uids.len() == 200 && uids.values().all(|uids| uids.len() == 1), "{uids:?}");
    // A request whose sender was killed is logged as an error, although it may have been stored.
    let audit = cluster.audit("kills")?;
    for (name, _) in uids.keys() {
        let codes: Vec<u64> = audit
            .iter()
            .filter(|record| record.verb == "create" && record.name == *name)
            .map(|record| record.code)
            .collect();
        let count = |counts: fn(&&u64) -> bool| codes.iter().filter(counts).count();
        assert!(count(|code| **code == 201) <= 2 && count(|code| **code != 409) >= 2, "{name}: {codes:?}");
    }
    Ok(())
}

#[tokio::test]
async fn it_catches_up_after_a_server_restart_a_compaction_and_a_black_hole() -> Result<()> {
    let cluster = ClusterSetup { collects_garbage: false, ..ClusterSetup::without_pods() }.start().await?;
    let relay = Relay::start(cluster.port, Duration::ZERO).await?;
    let kubeconfig = Some(cluster.kubeconfig_for(&cluster.token("controller"), relay.port)?);
    let mut controller = ControllerSetup { kubeconfig, ..scoped("default")? }.start(&cluster).await?;
    let space = cluster.namespace("default").await?;
    let stages = ["a", "b", "c", "d"];
    let after_the_last = |index: usize| stage(stages[index], 1).after(&[(stages[index - 1], "Complete")]);
    space.create(&jobset("js", std::iter::once(stage("a", 1)).chain((1..4).map(after_the_last)))).await?;
    // A Job can be read before its creation is in the audit log, which a killed server would lose.
    let await_created = async |names: &[&str]| {
        eventually(&format!("the creation of {names:?}"), async || holds(created_jobs(&cluster, &space)? == names))
            .await
    };
    await_created(&["js-a-0"]).await?;

    cluster.start_apiserver().await?;
    let space = cluster.namespace("default").await?;
    space.set_job("js-a-0", "succeeded").await?;
    await_created(&["js-a-0", "js-b-0"]).await?;

    // The success comes and is compacted away while the controller is stopped.
    controller.process.signal("STOP")?;
    cluster.start_apiserver().await?;
    let space = cluster.namespace("default").await?;
    space.set_job("js-b-0", "succeeded").await?;
    let revision = text(&space.get("Job", "js-b-0").await?["metadata"]["resourceVersion"]).to_owned();
    let mut etcdctl = cluster.command("etcdctl")?;
    tools::output(
        etcdctl.env_clear().arg(format!("--endpoints=127.0.0.1:{}", cluster.etcd_port)).args(["compact", &revision]),
    )?;
    cluster.start_apiserver().await?;
    controller.process.signal("CONT")?;
    let space = cluster.namespace("default").await?;
    await_created(&["js-a-0", "js-b-0", "js-c-0"]).await?;
    assert_mentions(&controller.process.log(), &["too old resource version"]);

    space.await_message("js", "not ready: js-c-0").await?;
    pause(8000).await;
    relay.black_hole();
    space.set_job("js-c-0", "succeeded").await?;
    relay.heal();
    space.set_job("js-d-0", "succeeded").await?;
    space.await_status("js", "/phase", "Completed").await?;
    assert_mentions(&controller.process.log(), &["the connection has gone silent"]);
    assert_eq!(created_jobs(&cluster, &space)?, ["js-a-0", "js-b-0", "js-c-0", "js-d-0"]);
    controller.process.check()
}
