//! `cargo xtask bench`: a controller's time, CPU and memory on a real API server.

mod scenarios;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt};
use jobset_testkit::{Cluster, ClusterSetup, Controller, ControllerSetup, Record, Relay, Space, tools};
use tokio::time::{Instant, sleep};

/// Added to each reply, as between a pod and a managed control plane.
const LATENCY: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_mins(30);

#[derive(clap::Args)]
pub struct Options {
    /// What to measure
    #[arg(default_values = ["wide", "many", "handoff"])]
    scenarios: Vec<scenarios::Scenario>,
    /// Another controller to measure too, such as a build of upstream
    #[arg(long, value_name = "BINARY")]
    peer: Option<PathBuf>,
    /// Jobs in each scenario
    #[arg(long, default_value = "2000", value_parser = clap::value_parser!(i32).range(20..=10_000))]
    size: i32,
}

pub async fn run(options: &Options) -> Result<()> {
    tools::run(tools::cargo().args(["build", "--release", "--package", "jobset-controller"]))?;
    let ours = tools::target_folder().join("release/jobset-controller");
    println!("{:52} {:>10}{}", "", "ours", if options.peer.is_some() { "       peer  peer/ours" } else { "" });
    for scenario in &options.scenarios {
        let figures = measure(&ours, *scenario, options.size).await?;
        let of_peer = match &options.peer {
            Some(peer) => measure(peer, *scenario, options.size).await?,
            None => Vec::new(),
        };
        for (position, (name, own)) in figures.iter().enumerate() {
            let ratio = |peer: f64| if *own > 0.0 { format!(" {:10.1}", peer / own) } else { String::new() };
            let beside = of_peer.get(position).map(|(_, peer)| format!(" {peer:10.2}{}", ratio(*peer)));
            println!("{:52} {own:10.2}{}", format!("{scenario:?}: {name}"), beside.unwrap_or_default());
        }
    }
    Ok(())
}

async fn measure(binary: &Path, scenario: scenarios::Scenario, size: i32) -> Result<Vec<(String, f64)>> {
    let cluster = ClusterSetup::without_pods().start().await?;
    let relay = Relay::start(cluster.port, LATENCY).await?;
    let kubeconfig = cluster.kubeconfig_for(&cluster.token("controller"), relay.port)?;
    let controller =
        ControllerSetup { kubeconfig: Some(kubeconfig), ..ControllerSetup::of(binary) }.start(&cluster).await?;
    let space = cluster.namespace("bench").await?;
    let mut bench = Bench { controller, cluster, space, position: 0, writes: 0, refused: 0, figures: Vec::new() };
    scenario.run(&mut bench, size).await?;
    Ok(bench.figures)
}

/// One controller on its own cluster. Its progress is read from the audit log, which costs the server nothing.
struct Bench {
    controller: Controller,
    cluster: Cluster,
    space: Space,
    position: u64,
    writes: u32,
    refused: u32,
    figures: Vec<(String, f64)>,
}

impl Bench {
    fn new_writes(&mut self) -> Result<Vec<Record>> {
        let mut records = self.cluster.audit_from(&mut self.position)?;
        records.retain(Record::is_write);
        for record in &records {
            self.writes += 1;
            self.refused += u32::from(record.code >= 400);
        }
        Ok(records)
    }

    /// Waits for accepted writes to this many objects, and returns the last.
    async fn await_writes(&mut self, count: i32, counts: impl Fn(&Record) -> bool) -> Result<Record> {
        let deadline = Instant::now() + PATIENCE;
        let mut names = std::collections::HashSet::new();
        loop {
            for record in self.new_writes()?.into_iter().filter(|record| record.code < 300 && counts(record)) {
                if names.insert(record.name.clone()) && names.len() == usize::try_from(count)? {
                    return Ok(record);
                }
            }
            self.controller.process.check()?;
            ensure!(Instant::now() < deadline, "only {} of {count} writes came", names.len());
            sleep(Duration::from_millis(20)).await;
        }
    }

    /// Waits until two seconds pass with no write.
    async fn settle(&mut self) -> Result<()> {
        sleep(Duration::from_secs(2)).await;
        while !self.new_writes()?.is_empty() {
            sleep(Duration::from_secs(2)).await;
        }
        Ok(())
    }

    fn note(&mut self, name: impl Into<String>, figure: f64) {
        self.figures.push((name.into(), figure));
    }

    /// Totals since the controller started.
    fn note_costs(&mut self, prefix: &str) -> Result<()> {
        self.note(format!("{prefix}CPU, s"), self.controller.process.cpu_seconds()?);
        self.note(format!("{prefix}peak memory, MiB"), self.controller.process.peak_memory_mib()?);
        self.note(format!("{prefix}writes"), self.writes.into());
        self.note(format!("{prefix}refused writes"), self.refused.into());
        Ok(())
    }
}

async fn for_each(indexes: std::ops::Range<i32>, action: impl AsyncFn(i32) -> Result<()>) -> Result<()> {
    futures::stream::iter(indexes).map(|index| action(index)).buffer_unordered(16).try_collect().await
}
