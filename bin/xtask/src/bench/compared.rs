//! The scenarios of the comparison with upstream.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jobset_testkit::fixtures::{Edit, jobset, stage, training_stage};
use jobset_testkit::{Record, Space};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::table::Unit::{Count, Mebibytes, Milliseconds, Seconds};
use super::table::{Figure, grouped, median};
use super::trial::{Trial, create_all, for_each, pod_of, wide_jobset};

pub async fn wide(trial: &mut Trial, size: i32) -> Result<Vec<Figure>> {
    let wrote_a_job = |record: &Record| record.resource == "jobs";
    let set_suspend = |suspend: bool| async move |space: &Space| Ok(space.suspend("wide", suspend).await.map(drop)?);
    let create = trial.start_wide(size).await?;
    set_wide_jobs(trial, size, "ready").await?;
    let suspend = trial.time(set_suspend(true), size, wrote_a_job).await?;
    set_wide_jobs(trial, size, "stopped").await?;
    let resume = trial.time(set_suspend(false), size, wrote_a_job).await?;
    let restart =
        trial.time(async |space| space.set_job("wide-w-0", "failed").await, size, Record::created_a_job).await?;
    Ok(vec![
        Seconds.figure(format!("One JobSet of {} Jobs: create", grouped(size)), create),
        Seconds.figure("Suspend it", suspend),
        Seconds.figure("Resume it", resume),
        Seconds.figure("Restart it", restart),
        Seconds.figure("CPU for all of that", trial.process().cpu_seconds()?),
        Mebibytes.figure("Peak memory", trial.process().peak_memory_mib()?),
        Count.figure("Writes", trial.writes),
        Count.figure("Of those, refused", trial.refused_writes),
    ])
}

async fn set_wide_jobs(trial: &mut Trial, size: i32, state: &str) -> Result<()> {
    for_each(0..size, async |index| trial.space.set_job(&format!("wide-w-{index}"), state).await).await?;
    trial.settle().await
}

pub async fn handoff(trial: &mut Trial, size: i32) -> Result<Vec<Figure>> {
    const IDLE_ROUNDS: i32 = 15;
    let chain = jobset("js", [stage("a", 1), stage("b", 1).after(&[("a", "Complete")])]);
    create_all(&trial.space, 0..IDLE_ROUNDS + 1, &chain).await?;
    trial.settle().await?;
    let mut idle = Vec::new();
    for round in 0..IDLE_ROUNDS {
        idle.push(hand_off(trial, round).await?);
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    trial.space.create(&wide_jobset(size)).await?;
    trial.await_writes(size / 20, Record::created_a_job).await?;
    let busy = hand_off(trial, IDLE_ROUNDS).await?;
    Ok(vec![
        Milliseconds.figure("Dependency hand-off, idle", median(idle)),
        Milliseconds.figure(format!("Hand-off while {} other Jobs start", grouped(size)), busy),
    ])
}

/// The milliseconds from a Job's success until its dependant exists.
async fn hand_off(trial: &mut Trial, index: i32) -> Result<f64> {
    trial.space.set_job(&format!("js{index}-a-0"), "succeeded").await?;
    let began = Timestamp::now();
    let dependant = format!("js{index}-b-0");
    let ended = trial.await_writes(1, |record| record.name == dependant).await?;
    Ok(ended.duration_since(began).as_millis_f64())
}

pub async fn many(trial: &mut Trial, count: i32) -> Result<Vec<Figure>> {
    const WORKERS: i32 = 3;
    let model = jobset("js", [training_stage("a", 1), training_stage("b", WORKERS).after(&[("a", "Complete")])]);
    let create = async |space: &Space| create_all(space, 0..count, &model).await;
    let release = async |space: &Space| {
        for_each(0..count, async |index| space.set_job(&format!("js{index}-a-0"), "succeeded").await).await
    };
    let first_stage = trial.time(create, count, Record::created_a_job).await?;
    let second_stage = trial.time(release, count * WORKERS, Record::created_a_job).await?;
    Ok(vec![
        Seconds.figure(format!("{} JobSets of two stages: time", grouped(count)), first_stage + second_stage),
        Seconds.figure("Their CPU", trial.process().cpu_seconds()?),
        Mebibytes.figure("Their peak memory", trial.process().peak_memory_mib()?),
        Count.figure("Their writes", trial.writes),
    ])
}

/// Making the pods takes minutes, so every turn is on one cluster.
pub async fn crowded(turns: &[&Path], size: i32) -> Result<Vec<Vec<Figure>>> {
    let mut trial = Trial::start(turns[0]).await?;
    let space = trial.space.clone();
    trial.start_wide(size).await?;
    trial.stop_controller()?;
    let own_pod = pod_of(&space.get("Job", "wide-w-1").await?);
    let strange_pod = own_pod.clone().with("/metadata", json!({"name": "stranger-"}));
    create_all(&space, 0..size * 4, &own_pod).await?;
    create_all(&space, 0..size * 4, &strange_pod).await?;

    let mut runs = Vec::new();
    for binary in turns {
        space.delete("Job", "wide-w-0").await?;
        trial.settle().await?;
        let began = Timestamp::now();
        trial.spawn_controller(binary)?;
        let first_write = trial.await_writes(1, Record::created_a_job).await?.duration_since(began);
        trial.settle().await?;
        runs.push(vec![
            Seconds.figure(format!("Start beside {} pods: first write", grouped(size * 8)), first_write.as_secs_f64()),
            Mebibytes.figure("Peak memory beside them", trial.process().peak_memory_mib()?),
        ]);
        trial.stop_controller()?;
    }
    Ok(runs)
}

/// Each pod is created, bound, started and ready, and then its Job says so.
pub async fn pods(trial: &mut Trial, size: i32) -> Result<Vec<Figure>> {
    let space = trial.space.clone();
    trial.register_as_installed()?;
    trial.start_wide(size).await?;
    let run_pods = async |index: i32| {
        let job = format!("wide-w-{index}");
        let model = pod_of(&space.get("Job", &job).await?);
        for name in (0..4).map(|pod| format!("{job}-{pod}")) {
            space.create(&model.clone().with("/metadata/name", &*name)).await?;
            let binding = json!({"metadata": {"name": name}, "target": {"name": format!("node-{index}")}});
            space.api.post(&format!("{}/{name}/binding", space.path("Pod")), &binding).await?;
            for (phase, ready) in [("Pending", "False"), ("Running", "True")] {
                let status = json!({"status": {"phase": phase, "conditions": [{"type": "Ready", "status": ready}]}});
                space.patch("Pod", &format!("{name}/status"), &status).await?;
            }
        }
        space.set_job(&job, "ready").await
    };
    for_each(0..size, run_pods).await?;
    trial.settle().await?;
    Ok(vec![
        Seconds.figure(
            format!("{} Jobs with {} pods start and turn ready: CPU", grouped(size), grouped(size * 4)),
            trial.process().cpu_seconds()?,
        ),
        Mebibytes.figure("Peak memory with those pods", trial.process().peak_memory_mib()?),
    ])
}
