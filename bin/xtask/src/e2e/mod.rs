//! `cargo xtask e2e`: the image, installed as users install it, on a node that runs real containers.

mod doctor;
mod proxy;

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use jobset_syntax::json::items;
use jobset_testkit::{Cluster, Space, eventually_within, generated, tools};
use serde_json::json;

use crate::archive::in_dist;
use crate::image;
use crate::real::{self, Node, RealCluster};

const TIME_LIMIT: Duration = Duration::from_mins(4);

pub async fn run() -> Result<()> {
    if real::is_isolated() {
        return check().await;
    }
    real::prepare()?;
    image::build(image::TAG, &[crate::target::Target::HOST_LINUX])?;
    tools::binary("kubectl-jobset")?;
    tools::program("helm")?;
    real::run_isolated(&[])
}

async fn check() -> Result<()> {
    let real = RealCluster::start(1).await?;
    real.add_image(&in_dist("jobset-controller.tar"))?;
    real.add_image(&in_dist("jobset-agent.tar"))?;
    real.add_busybox("busybox-with-agent:1.37", Some(&in_dist("jobset-agent")))?;
    let cluster = &real.cluster;
    let outcome = async {
        install(cluster).await?;
        let space = cluster.namespace("default").await?;
        chain(cluster, &space).await?;
        let status = complete(cluster, &space, "restart.yaml", "restart").await?;
        ensure!(status["restarts"] == 1, "it should have restarted once: {status}");
        println!("ok: a failing container restarted its JobSet");
        in_place(cluster, &space).await?;
        install_chart(cluster).await?;
        supervised(cluster, &space).await?;
        doctor::check(cluster)
    };
    let outcome = outcome.await;
    if outcome.is_err() {
        tools::run(cluster.command("kubectl")?.args(["get", "jobsets,pods,events", "-A", "-o", "wide"]))?;
        for log in real.nodes.iter().map(Node::log) {
            eprintln!("{}", &log[log.floor_char_boundary(log.len().saturating_sub(2000))..]);
        }
    }
    outcome
}

/// As the manual does it, with no ConfigMap at first.
async fn install(cluster: &Cluster) -> Result<()> {
    let space = cluster.namespace("jobset-system").await?;
    tools::output(cluster.command("kubectl")?.args(["apply", "--server-side", "--force-conflicts", "-k", "deploy"]))?;
    let deployment = "deployment/jobset-controller-manager";
    let rolled_out = || {
        tools::output(cluster.command("kubectl")?.args([
            "-n",
            &space.name,
            "rollout",
            "status",
            deployment,
            "--timeout=3m",
        ]))
    };
    rolled_out()?;
    let configuration =
        "apiVersion: config.jobset.x-k8s.io/v1alpha1\nkind: Configuration\nfeatureGates: {InPlaceRestart: true}\n";
    let data = json!({"controller_manager_config.yaml": configuration});
    let metadata = json!({"name": "jobset-manager-config"});
    space.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await?;
    tools::output(cluster.command("kubectl")?.args(["-n", &space.name, "rollout", "restart", deployment]))?;
    rolled_out()?;
    space.await_admission().await?;
    println!("ok: two replicas run from {}, and have rolled over to a new configuration", generated::INSTALL_FILE);
    Ok(())
}

/// In place of the manifests. It has two replicas too, so an agent may first reach the one that does not lead.
async fn install_chart(cluster: &Cluster) -> Result<()> {
    tools::output(cluster.command("kubectl")?.args(["delete", "-k", "deploy"]))?;
    let url = "--set=controller.extraArgs={--agent-url=https://jobset-webhook-service.jobset-system.svc:9443}";
    tools::output(cluster.command("helm")?.args([
        "install",
        "jobset",
        "deploy/chart",
        "-n",
        "jobset-system",
        "--wait",
        url,
    ]))?;
    cluster.namespace("default").await?.await_admission().await?;
    proxy::start(&cluster.namespace("jobset-system").await?, "jobset-webhook-service").await?;
    println!("ok: two replicas run from the chart");
    Ok(())
}

/// Returns its last status.
async fn complete(cluster: &Cluster, space: &Space, example: &str, name: &str) -> Result<serde_json::Value> {
    tools::output(cluster.command("kubectl")?.args(["apply", "-f", &format!("examples/{example}")]))?;
    let ended = async || {
        let status = space.get("JobSet", name).await?["status"].take();
        ensure!(status["terminalState"].is_string(), "its status is {status}");
        Ok(status)
    };
    let status = eventually_within(TIME_LIMIT, &format!("{name} to end"), ended).await?;
    ensure!(status["phase"] == "Completed", "{name} has failed: {status}");
    Ok(status)
}

async fn chain(cluster: &Cluster, space: &Space) -> Result<()> {
    complete(cluster, space, "depends-on.yaml", "chain").await?;
    let mut plugin = Command::new(tools::target_folder().join("debug/kubectl-jobset"));
    let logs = tools::output(plugin.env("KUBECONFIG", cluster.kubeconfig()).args(["logs", "chain"]))?;
    ensure!((0..4).all(|index| logs.contains(&format!("reached chain-worker-0-{index}"))), "the logs are:\n{logs}");
    println!("ok: depends-on.yaml completed, and each worker reached the next by its hostname");
    Ok(())
}

async fn in_place(cluster: &Cluster, space: &Space) -> Result<()> {
    let status = complete(cluster, space, "in-place-restart.yaml", "in-place").await?;
    ensure!(status["restarts"] == 0 && status["currentInPlaceRestartAttempt"] == 1, "its status is {status}");
    let pods = space
        .api
        .get(&format!("{}?labelSelector={}%3Din-place", space.path("Pod"), jobset_api::keys::JOBSET_NAME))
        .await?;
    let restarts: Vec<_> =
        items(&pods["items"]).iter().map(|pod| &pod["status"]["containerStatuses"][0]["restartCount"]).collect();
    ensure!(restarts == [&json!(1); 2], "two pods should have restarted once each, not {restarts:?}");
    println!("ok: the agent restarted both workers in their pods");
    Ok(())
}

async fn supervised(cluster: &Cluster, space: &Space) -> Result<()> {
    let status = complete(cluster, space, "supervised.yaml", "supervised").await?;
    let causes: Vec<_> = items(&status["attempts"]).iter().map(|attempt| attempt["cause"].as_str()).collect();
    ensure!(
        causes == [Some("Error"), Some("Stalled"), None] && status["progress"]["step"] == 60,
        "its status is {status}"
    );
    let pods = space.names("Pod").await?.iter().filter(|name| name.starts_with("supervised-")).count();
    ensure!(pods == 3, "its three pods should have stayed, and there are {pods}");
    println!("ok: a supervised run came through a crash and a hang in the same pods");
    Ok(())
}
