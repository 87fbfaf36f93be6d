//! `cargo xtask bench`: a controller's time, CPU and memory on a real API server.
//!
//! Pods run only on the bad day and in its planned drain. Each other scenario writes the Jobs' status itself.

mod agents;
mod bad_day;
mod compared;
mod growth;
mod nodes;
mod table;
mod trial;

use std::path::{Path, PathBuf};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};

pub use self::bad_day::train;
use self::table::Figure;
use self::trial::Trial;
use crate::real;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Options {
    /// What to measure
    #[arg(default_values = ["wide", "handoff", "many", "crowded", "pods"])]
    scenarios: Vec<Scenario>,
    /// Another controller to measure too, such as a build of upstream
    #[arg(long, value_name = "BINARY")]
    peer: Option<PathBuf>,
    /// Measure the programs in this folder, and build nothing
    #[arg(long, value_name = "FOLDER")]
    bin_dir: Option<PathBuf>,
    /// On the bad day, train with the PyTorch in this conda prefix rather than with the light trainer
    #[arg(long, value_name = "PREFIX")]
    torch: Option<PathBuf>,
    /// Jobs in each scenario
    #[arg(long, default_value = "2000", value_parser = clap::value_parser!(i32).range(20..=15_000))]
    size: i32,
    /// Each figure is the median of this many runs, in which the controllers take turns
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Scenario {
    /// A run on four real nodes meets a crash, a hang, a drain, a reboot and a dead node; needs root
    BadDay,
    /// A run that saves each minute and ignores SIGTERM is drained, without and with checkpoint-wait; needs root
    PlannedDrain,
    /// One JobSet is created, suspended, resumed and restarted
    Wide,
    /// A dependency completes, alone and while another JobSet starts
    Handoff,
    /// JobSets of two stages and four Jobs each are run
    Many,
    /// The controller starts beside four of its pods for each Job, and as many of strangers
    Crowded,
    /// One JobSet starts, and four pods for each Job turn ready
    Pods,
    /// One JobSet starts
    Start,
    /// One JobSet of ten times the size starts
    StartLarge,
    /// One JobSet starts, and is left alone for a minute
    Idle,
    /// Suspended JobSets pile up, to half the size and then to five times it
    Queue,
    /// JobSets, two and a half times the size in all, are created and deleted
    Churn,
    /// A supervised run has that many Jobs of one pod. One worker exits, and then the leader changes
    Agents,
    /// One real agent passes on a flood of lines, and one endless line
    AgentOutput,
    /// The same with no pattern, where the lines that match are Megatron's
    AgentFormats,
    /// A supervised run with that many pods of eight ranks hangs, and its stacks are grouped
    Hang,
    /// A node under a run of 16 pods is marked, among two and a half times the size of others that keep changing
    Nodes,
}

pub async fn run(options: &Options) -> Result<()> {
    let folder = match &options.bin_dir {
        Some(folder) => folder.clone(),
        None => Target::HOST_LINUX.build(&["jobset-controller", "jobset-agent"])?,
    };
    let needs_nodes = options.scenarios.iter().any(|each| matches!(each, Scenario::BadDay | Scenario::PlannedDrain));
    if needs_nodes && !real::is_isolated() {
        real::prepare()?;
        let built = ["--bin-dir".into(), folder.into()];
        return real::run_isolated(if options.bin_dir.is_none() { &built } else { &[] });
    }
    let ours = folder.join("jobset-controller");
    let controllers: Vec<&Path> = std::iter::once(&ours).chain(&options.peer).map(PathBuf::as_path).collect();
    let turns = controllers.repeat(options.runs.into());
    println!("{}", table::head(options.peer.is_some()));
    for scenario in &options.scenarios {
        let runs = measure(*scenario, &turns, options).await?;
        for row in table::rows(&runs, controllers.len()) {
            println!("{row}");
        }
    }
    Ok(())
}

/// The figures of each turn.
async fn measure(scenario: Scenario, turns: &[&Path], options: &Options) -> Result<Vec<Vec<Figure>>> {
    let size = options.size;
    match scenario {
        Scenario::BadDay => {
            let days = stream::iter(turns).then(|controller| bad_day::measure(controller, options.torch.as_deref()));
            days.try_collect().await
        }
        Scenario::PlannedDrain => {
            let drains =
                stream::iter(turns).then(|controller| bad_day::planned_drain(controller, options.torch.as_deref()));
            drains.try_collect().await
        }
        Scenario::Wide => on_fresh_clusters(turns, size, compared::wide).await,
        Scenario::Handoff => on_fresh_clusters(turns, size, compared::handoff).await,
        Scenario::Many => on_fresh_clusters(turns, size / 4, compared::many).await,
        Scenario::Crowded => compared::crowded(turns, size).await,
        Scenario::Pods => on_fresh_clusters(turns, size, compared::pods).await,
        Scenario::Start => on_fresh_clusters(turns, size, growth::start).await,
        Scenario::StartLarge => on_fresh_clusters(turns, size * 10, growth::start).await,
        Scenario::Idle => on_fresh_clusters(turns, size, growth::idle).await,
        Scenario::Queue => on_fresh_clusters(turns, size / 2, growth::queue).await,
        Scenario::Agents => on_fresh_clusters(turns, size, agents::restart).await,
        Scenario::AgentOutput => on_fresh_clusters(turns, size, agents::output).await,
        Scenario::AgentFormats => on_fresh_clusters(turns, size, agents::output_with_no_pattern).await,
        Scenario::Hang => on_fresh_clusters(turns, size, agents::hang).await,
        Scenario::Nodes => on_fresh_clusters(turns, size * 5 / 2, nodes::watch).await,
        Scenario::Churn => on_fresh_clusters(turns, size / 4, growth::churn).await,
    }
}

async fn on_fresh_clusters(
    turns: &[&Path],
    size: i32,
    scenario: impl AsyncFn(&mut Trial, i32) -> Result<Vec<Figure>>,
) -> Result<Vec<Vec<Figure>>> {
    let mut runs = Vec::new();
    for binary in turns {
        let mut trial = Trial::start(binary).await?;
        runs.push(scenario(&mut trial, size).await?);
    }
    Ok(runs)
}
