//! What is measured. No pods run, so each scenario writes the Jobs' status itself.

use std::time::Duration;

use anyhow::Result;
use jobset_api::keys;
use jobset_testkit::fixtures::{Edit, jobset, stage, training_stage};
use jobset_testkit::{Record, Space};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{Bench, for_each};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Scenario {
    /// One JobSet is created, suspended, resumed and restarted, then left alone
    Wide,
    /// JobSets of four Jobs each are created
    Many,
    /// A dependency completes, alone and while another JobSet starts
    Handoff,
    /// One JobSet of ten times the size starts; compare with Start
    StartLarge,
    /// One JobSet starts
    Start,
    /// Suspended JobSets pile up, to half the size and then to five times it
    Queue,
    /// JobSets, two and a half times the size in all, are created and deleted
    Churn,
}

impl Scenario {
    pub(super) async fn run(self, bench: &mut Bench, size: i32) -> Result<()> {
        match self {
            Self::Wide => wide(bench, size).await,
            Self::Many => many(bench, size / 4).await,
            Self::Handoff => handoff(bench, size).await,
            Self::Start => start(bench, size).await.and_then(|()| bench.note_costs("")),
            Self::StartLarge => start(bench, size * 10).await.and_then(|()| bench.note_costs("")),
            Self::Queue => queue(bench, size / 2).await,
            Self::Churn => churn(bench, size / 4).await,
        }
    }
}

fn seconds(from: Timestamp, to: &Record) -> f64 {
    to.at.duration_since(from).as_secs_f64()
}

fn wide_jobset(size: i32) -> Value {
    jobset("wide", [training_stage("w", size)]).with("/spec/failurePolicy/maxRestarts", 1)
}

async fn start(bench: &mut Bench, size: i32) -> Result<()> {
    let began = Timestamp::now();
    bench.space.create(&wide_jobset(size)).await?;
    let last = bench.await_writes(size, Record::created_a_job).await?;
    bench.note(format!("create {size} Jobs, s"), seconds(began, &last));
    bench.settle().await
}

async fn wide(bench: &mut Bench, size: i32) -> Result<()> {
    let space = bench.space.clone();
    start(bench, size).await?;
    for (name, state, suspend) in [("suspend, s", "ready", true), ("resume, s", "stopped", false)] {
        for_each(0..size, async |index| space.set_job(&format!("wide-w-{index}"), state).await).await?;
        bench.settle().await?;
        let began = Timestamp::now();
        space.suspend("wide", suspend).await?;
        let last = bench.await_writes(size, |record| record.resource == "jobs").await?;
        bench.note(name, seconds(began, &last));
        bench.settle().await?;
    }
    let began = Timestamp::now();
    space.set_job("wide-w-0", "failed").await?;
    let last = bench.await_writes(size, Record::created_a_job).await?;
    bench.note("restart, s", seconds(began, &last));
    bench.settle().await?;
    bench.note_costs("")?;

    let before = bench.controller.process.cpu_seconds()?;
    tokio::time::sleep(Duration::from_mins(1)).await;
    let writes = u32::try_from(bench.new_writes()?.len())?;
    bench.note("CPU in an idle minute, s", bench.controller.process.cpu_seconds()? - before);
    bench.note("writes in an idle minute", writes.into());
    Ok(())
}

async fn create_all(space: &Space, indexes: std::ops::Range<i32>, model: &Value) -> Result<()> {
    let create =
        async |index| Ok(space.create(&model.clone().with("/metadata/name", format!("js{index}"))).await.map(drop)?);
    for_each(indexes, create).await
}

async fn many(bench: &mut Bench, count: i32) -> Result<()> {
    let began = Timestamp::now();
    create_all(&bench.space, 0..count, &jobset("", [training_stage("w", 4)])).await?;
    let last = bench.await_writes(count * 4, Record::created_a_job).await?;
    bench.note(format!("start {count} JobSets, s"), seconds(began, &last));
    bench.settle().await?;
    bench.note_costs("")
}

async fn handoff(bench: &mut Bench, size: i32) -> Result<()> {
    const ROUNDS: i32 = 9;
    let space = bench.space.clone();
    create_all(&space, 0..ROUNDS + 1, &jobset("", [stage("a", 1), stage("b", 1).after(&[("a", "Complete")])])).await?;
    let mut times = Vec::new();
    for round in 0..=ROUNDS {
        bench.settle().await?;
        if round == ROUNDS {
            space.create(&wide_jobset(size)).await?;
            bench.await_writes(size / 20, Record::created_a_job).await?;
        }
        space.set_job(&format!("js{round}-a-0"), "succeeded").await?;
        let began = Timestamp::now();
        let next = format!("js{round}-b-0");
        times.push(1000.0 * seconds(began, &bench.await_writes(1, |record| record.name == next).await?));
    }
    let busy = times.pop().unwrap_or_default();
    times.sort_by(f64::total_cmp);
    bench.note("idle, median, ms", times[times.len() / 2]);
    bench.note("while another JobSet starts, ms", busy);
    Ok(())
}

async fn queue(bench: &mut Bench, count: i32) -> Result<()> {
    let queued =
        jobset("", [training_stage("w", 1)]).with("/spec/suspend", true).annotated(keys::SUSPEND_POLICY, "DeleteJobs");
    for range in [0..count, count..count * 10] {
        create_all(&bench.space, range.clone(), &queued).await?;
        bench.await_writes(range.end - range.start, |record| record.resource == "jobsets/status").await?;
        bench.settle().await?;
        bench.note_costs(&format!("{} JobSets: ", range.end))?;
    }
    Ok(())
}

async fn churn(bench: &mut Bench, batch: i32) -> Result<()> {
    let space = bench.space.clone();
    for round in 0..10 {
        let range = round * batch..(round + 1) * batch;
        create_all(&space, range.clone(), &jobset("", [stage("w", 1)])).await?;
        bench.await_writes(batch, Record::created_a_job).await?;
        for_each(range.clone(), async |index| Ok(space.delete("JobSet", &format!("js{index}")).await.map(drop)?))
            .await?;
        space.await_names("Job", &[]).await?;
        bench.note(format!("memory after {} JobSets, MiB", range.end), bench.controller.process.memory_mib()?);
    }
    Ok(())
}
