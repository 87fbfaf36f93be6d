//! A training run on four real nodes meets one incident after another, under Kubernetes' default timers.

mod manifest;
mod trainer;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jobset_syntax::json::text;
use jobset_testkit::{Controller, ControllerSetup, Space, free_port, tools};
use serde_json::json;
use tokio::time::{Instant, sleep};

use self::manifest::Saves;
pub use self::trainer::train;
use super::table::Unit::{Count, Seconds};
use super::table::{Figure, median};
use super::trial::is_ours;
use crate::real::{HOST_ADDRESS, RealCluster};

const AGENT_IMAGE: &str = "jobset-agent:bench";
/// How long the run trains before each incident.
const CALM: Duration = Duration::from_secs(20);
/// How long a rebooted node is off.
const REBOOT: Duration = Duration::from_secs(20);
/// It is more than Kubernetes takes to evict a dead node's pods, and to let their grace period pass.
const TIME_LIMIT: Duration = Duration::from_mins(7);
const POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Incident {
    Crash,
    Hang,
    Drain,
    Reboot,
    DeadNode,
}

const INCIDENTS: [(Incident, &str); 5] = [
    (Incident::Crash, "A rank crashes"),
    (Incident::Hang, "A rank hangs"),
    (Incident::Drain, "A node is drained"),
    (Incident::Reboot, "A node reboots"),
    (Incident::DeadNode, "A node dies"),
];

struct Day {
    _controller: Controller,
    real: RealCluster,
    space: Space,
    steps_file: PathBuf,
    steps: Vec<Step>,
}

/// A step that rank 0 has taken.
#[derive(Clone, Copy)]
struct Step {
    number: u32,
    /// When its process began, which tells one start from another.
    start: u128,
    seen_at: Instant,
}

/// The last step before a restart, and the first one after it.
struct Restart {
    before: Step,
    after: Step,
}

pub async fn measure(controller: &Path, torch: Option<&Path>) -> Result<Vec<Figure>> {
    let mut day = Day::begin(controller, torch, Saves::AlsoAtSigterm).await?;
    let began = day.first_step().await?.seen_at;
    let mut figures = Vec::new();
    for (incident, name) in INCIDENTS {
        day.follow_for(CALM).await?;
        let struck_at = Instant::now();
        let restart = day.meet(incident).await?;
        let seconds = restart.as_ref().map_or(f64::INFINITY, |it| (it.after.seen_at - struck_at).as_secs_f64());
        figures.extend([
            Seconds.figure(format!("{name}: until the next step"), seconds),
            Count.figure("Steps lost", restart.map_or(0, |it| it.steps_lost())),
        ]);
    }
    day.follow_for(CALM).await?;

    let step_time = median(day.steps.windows(2).map(|pair| (pair[1].seen_at - pair[0].seen_at).as_secs_f64()));
    let new_steps = day.steps.iter().map(|step| step.number).max().unwrap_or(0);
    let share = f64::from(new_steps) * step_time / began.elapsed().as_secs_f64();
    figures.push(Count.figure("Percent of the time that made new steps", 100.0 * share));
    Ok(figures)
}

/// The drain begins half way between two checkpoints. Upstream has no such option, so it runs without it both times.
pub async fn planned_drain(controller: &Path, torch: Option<&Path>) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for (waits, name) in [(false, "A planned drain"), (true, "The same under checkpoint-wait")] {
        let mut day = Day::begin(controller, torch, Saves::EachMinute { waits }).await?;
        day.first_step().await?;
        day.follow_for(Duration::from_secs(90)).await?;
        let restart = day.meet(Incident::Drain).await?.context("the run has not come back from its drain")?;
        let pause = restart.after.seen_at - restart.before.seen_at;
        figures.extend([
            Seconds.figure(format!("{name}: with no step"), pause.as_secs_f64()),
            Count.figure("Steps lost", restart.steps_lost()),
        ]);
    }
    Ok(figures)
}

impl Restart {
    fn steps_lost(&self) -> u32 {
        (self.before.number + 1).saturating_sub(self.after.number)
    }
}

impl Day {
    /// `None` if the run does not come back in time.
    async fn meet(&mut self, incident: Incident) -> Result<Option<Restart>> {
        let known = self.steps.len().saturating_sub(1);
        let node = self.node_of_rank_1().await?;
        self.inflict(incident, node).await?;
        let find_restart = |steps: &[Step]| {
            let pair = steps[known..].windows(2).find(|pair| pair[0].start != pair[1].start)?;
            Some(Restart { before: pair[0], after: pair[1] })
        };
        let restart = self.follow_until(find_restart).await?;
        self.kubectl(&["uncordon", &self.real.nodes[node].name])?;
        Ok(restart)
    }

    async fn begin(binary: &Path, torch: Option<&Path>, saves: Saves) -> Result<Self> {
        let real = RealCluster::start(4).await?;
        let mut setup = ControllerSetup::of(binary);
        setup.config = json!({"webhook": {"host": "0.0.0.0"}});
        if is_ours(binary) {
            real.add_busybox(AGENT_IMAGE, Some(&binary.with_file_name("jobset-agent")))?;
            setup.webhook_port = Some(free_port());
            let url = format!("https://{HOST_ADDRESS}:{}", setup.webhook_port.unwrap_or_default());
            setup.flags = vec![format!("--agent-image={AGENT_IMAGE}"), format!("--agent-url={url}")];
        }
        let controller = setup.start(&real.cluster).await?;
        let shared = real.cluster.file("shared");
        std::fs::create_dir(&shared)?;
        let space = real.cluster.namespace("bench").await?;
        space.create(&manifest::of(is_ours(binary), &shared, torch, saves)?).await?;
        Ok(Self {
            _controller: controller,
            real,
            space,
            steps_file: shared.join(trainer::STEPS_FILE),
            steps: Vec::new(),
        })
    }

    async fn follow_for(&mut self, time: Duration) -> Result<()> {
        let end = Instant::now() + time;
        while Instant::now() < end {
            sleep(Duration::from_millis(10)).await;
            let all = std::fs::read_to_string(&self.steps_file).unwrap_or_default();
            for line in all.split_inclusive('\n').skip(self.steps.len()).filter_map(|line| line.strip_suffix('\n')) {
                let (number, start) = line.split_once(' ').context("a step has no start")?;
                self.steps.push(Step { number: number.parse()?, start: start.parse()?, seen_at: Instant::now() });
            }
        }
        Ok(())
    }

    async fn follow_until<T>(&mut self, find: impl Fn(&[Step]) -> Option<T>) -> Result<Option<T>> {
        let limit = Instant::now() + TIME_LIMIT;
        while Instant::now() < limit && find(&self.steps).is_none() {
            self.follow_for(POLL).await?;
        }
        Ok(find(&self.steps))
    }

    async fn first_step(&mut self) -> Result<Step> {
        self.follow_until(|steps| steps.first().copied()).await?.context("the run has not started")
    }

    /// Its position among the nodes.
    async fn node_of_rank_1(&self) -> Result<usize> {
        let pods = self.space.list("Pod").await?;
        let mut running = pods.iter().filter(|pod| pod["status"]["phase"] == "Running");
        let pod = running
            .find(|pod| text(&pod["metadata"]["name"]).starts_with("js-node-1-"))
            .context("rank 1 has no pod")?;
        self.real.nodes.iter().position(|node| pod["spec"]["nodeName"] == *node.name).context("rank 1 has no node")
    }

    async fn inflict(&mut self, incident: Incident, node: usize) -> Result<()> {
        match incident {
            Incident::Crash => signal_rank_1("KILL")?,
            Incident::Hang => signal_rank_1("STOP")?,
            Incident::Drain => {
                let mut drain = self.real.cluster.command("kubectl")?;
                drain.args(["drain", &self.real.nodes[node].name, "--delete-emptydir-data", "--force"]);
                let mut drain = self.real.cluster.spawn("drain", &mut drain)?;
                while drain.exit_code().is_none() {
                    self.follow_for(POLL).await?;
                }
                ensure!(drain.exit_code() == Some(0), "the drain has failed: {}", drain.log());
            }
            Incident::Reboot => {
                self.real.nodes[node].power_off();
                self.follow_for(REBOOT).await?;
                self.real.nodes[node].power_on(&self.real.cluster).await?;
            }
            Incident::DeadNode => self.real.nodes[node].power_off(),
        }
        Ok(())
    }

    fn kubectl(&self, arguments: &[&str]) -> Result<()> {
        tools::output(self.real.cluster.command("kubectl")?.args(arguments)).map(drop)
    }
}

/// Every process of the pods is in this process's namespace too. A launcher is left alone.
fn signal_rank_1(signal: &str) -> Result<()> {
    let is_rank_1 = |process: &PathBuf| {
        let [variables, command] =
            ["environ", "cmdline"].map(|file| std::fs::read_to_string(process.join(file)).unwrap_or_default());
        let is_the_trainer = command.ends_with("xtask\0train\0") || command.contains("\0-u\0");
        is_the_trainer && variables.split('\0').any(|each| each == "PET_NODE_RANK=1")
    };
    let processes = std::fs::read_dir("/proc")?.flatten().map(|entry| entry.path()).filter(is_rank_1);
    let ids: Vec<_> = processes.filter_map(|process| Some(process.file_name()?.to_owned())).collect();
    ensure!(!ids.is_empty(), "rank 1 has no process");
    tools::run(Command::new("sh").args(["-c", r#"kill -s "$0" "$@""#, signal]).args(ids))
}
