//! The scenarios that show how costs grow.

use std::time::Duration;

use anyhow::Result;
use jobset_api::keys;
use jobset_testkit::Record;
use jobset_testkit::fixtures::{Edit, jobset, stage, training_stage};

use super::table::Unit::{Count, Mebibytes, Seconds};
use super::table::{Figure, grouped};
use super::trial::{Trial, create_all, for_each};

/// Totals since the controller started.
fn costs(trial: &Trial, load: &str) -> Result<Vec<Figure>> {
    Ok(vec![
        Seconds.figure(format!("{load}: CPU"), trial.process().cpu_seconds()?),
        Mebibytes.figure(format!("{load}: peak memory"), trial.process().peak_memory_mib()?),
        Count.figure(format!("{load}: writes"), trial.writes),
    ])
}

pub async fn start(trial: &mut Trial, size: i32) -> Result<Vec<Figure>> {
    trial.start_wide(size).await?;
    costs(trial, &format!("Starting {} Jobs", grouped(size)))
}

pub async fn idle(trial: &mut Trial, size: i32) -> Result<Vec<Figure>> {
    trial.start_wide(size).await?;
    let before = trial.process().cpu_seconds()?;
    tokio::time::sleep(Duration::from_mins(1)).await;
    let writes = u32::try_from(trial.new_writes()?.len())?;
    Ok(vec![
        Seconds.figure("An idle minute: CPU", trial.process().cpu_seconds()? - before),
        Count.figure("An idle minute: writes", writes),
    ])
}

pub async fn queue(trial: &mut Trial, count: i32) -> Result<Vec<Figure>> {
    let suspended = jobset("js", [training_stage("w", 1)]).with("/spec/suspend", true);
    let queued = suspended.annotated(keys::SUSPEND_POLICY, "DeleteJobs");
    let mut figures = Vec::new();
    for range in [0..count, count..count * 10] {
        create_all(&trial.space, range.clone(), &queued).await?;
        trial.await_writes(range.end - range.start, |record| record.resource == "jobsets/status").await?;
        trial.settle().await?;
        figures.extend(costs(trial, &format!("Queueing {} JobSets", grouped(range.end)))?);
    }
    Ok(figures)
}

pub async fn churn(trial: &mut Trial, batch: i32) -> Result<Vec<Figure>> {
    let space = trial.space.clone();
    let delete = async |index: i32| Ok(space.delete("JobSet", &format!("js{index}")).await.map(drop)?);
    let mut figures = Vec::new();
    for round in 0..10 {
        let range = round * batch..(round + 1) * batch;
        create_all(&space, range.clone(), &jobset("js", [stage("w", 1)])).await?;
        trial.await_writes(batch, Record::created_a_job).await?;
        for_each(range.clone(), delete).await?;
        space.await_names("Job", &[]).await?;
        let name = format!("Memory after {} JobSets", grouped(range.end));
        figures.push(Mebibytes.figure(name, trial.process().memory_mib()?));
    }
    Ok(figures)
}
