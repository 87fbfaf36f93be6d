//! What the node watch costs, and how soon a run leaves a node that has been marked.

use std::time::Duration;

use anyhow::{Context, Result};
use jobset_api::keys;
use jobset_testkit::Space;
use jobset_testkit::fixtures::{Edit, jobset, stage};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::table::Unit::{Mebibytes, Milliseconds};
use super::table::{Figure, grouped};
use super::trial::{Trial, for_each, run_job};

/// Each node's status changes this often.
const HEARTBEAT: Duration = Duration::from_mins(3);
const MEASURED_FOR: Duration = Duration::from_secs(30);

/// With as many labels and images as a real one.
fn node(index: i32) -> Value {
    let labels: Value = (0..40).map(|n| (format!("example.com/feature-{n}"), json!("present"))).collect();
    let images: Value = (0..50)
        .map(|n| json!({"names": [format!("example.com/team/image-{n}@sha256:{n:064}")], "sizeBytes": 1}))
        .collect();
    json!({"metadata": {"name": format!("node-{index}"), "labels": labels}, "status": {"images": images}})
}

async fn report(space: &Space, index: i32, is_deadlocked: &str) -> Result<()> {
    let now = Timestamp::now().strftime("%FT%TZ").to_string();
    let conditions = json!([{"type": "KernelDeadlock", "status": is_deadlocked, "lastHeartbeatTime": now}]);
    space
        .api
        .patch(&format!("/api/v1/nodes/node-{index}/status"), &json!({"status": {"conditions": conditions}}))
        .await?;
    Ok(())
}

pub async fn watch(trial: &mut Trial, count: i32) -> Result<Vec<Figure>> {
    let space = trial.space.clone();
    for_each(0..count, async |index| Ok(space.api.post("/api/v1/nodes", &node(index)).await.map(drop)?)).await?;
    space.create(&jobset("js", [stage("w", 4).pods(4)])).await?;
    for index in 0..4 {
        run_job(&space, &format!("js-w-{index}"), &format!("node-{index}")).await?;
    }
    trial.settle().await?;
    let memory_before = trial.process().memory_mib()?;
    space.patch("JobSet", "js", &json!({}).annotated(keys::ON_DISRUPTION, "Restart")).await?;
    tokio::time::sleep(Duration::from_secs(15)).await;

    let cpu_before = trial.process().cpu_seconds()?;
    let began = tokio::time::Instant::now();
    let mut ticks = tokio::time::interval(HEARTBEAT / u32::try_from(count)?);
    for index in (0..count).take_while(|_| began.elapsed() < MEASURED_FOR) {
        ticks.tick().await;
        report(&space, index, "False").await?;
    }
    let cpu = (trial.process().cpu_seconds()? - cpu_before) / began.elapsed().as_secs_f64();
    let memory = trial.process().peak_memory_mib()? - memory_before;

    let marked = Timestamp::now();
    report(&space, 0, "True").await?;
    trial.settle().await?;
    let deletions = trial.cluster.audit(&space.name)?.into_iter().filter(|record| record.verb == "deletecollection");
    let stopped = deletions.map(|record| record.at).max().context("no pod was told to stop")?;
    Ok(vec![
        Mebibytes.figure(format!("Watching {} nodes: more peak memory", grouped(count)), memory),
        Milliseconds.figure("Their CPU in each second", cpu * 1000.0),
        Milliseconds.figure(
            "From a node's mark until 16 pods are told to stop",
            stopped.duration_since(marked).as_secs_f64() * 1000.0,
        ),
    ])
}
