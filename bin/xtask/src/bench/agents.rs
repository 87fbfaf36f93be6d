//! What agents cost the controller, how fast they restart, and what one costs its worker.

use std::cell::{Cell, RefCell};
use std::process::{Command as Program, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::join_all;
use jobset_agent_core::dialing::{CONNECT_TIMEOUT, LONGEST_PAUSE_MS};
use jobset_agent_core::protocol::{Command, Exit, HEARTBEAT, Reading, Report, State, Work, WorkerProgress};
use jobset_agent_core::setup::{AUTHORITY_FILE, TOKEN_FILE};
use jobset_agent_core::stacks::{self, Frame, Stack};
use jobset_api::keys;
use jobset_testkit::fixtures::{Edit, stage, supervised};
use jobset_testkit::{AgentConnection, Dialer, agent_token, eventually_within};
use k8s_openapi::jiff::Timestamp;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use super::table::Unit::{Count, Mebibytes, Seconds};
use super::table::{Figure, grouped};
use super::trial::{Trial, for_each, run_job};

const TIME_LIMIT: Duration = Duration::from_mins(5);
const PATTERN: &str = r"step (?P<step>\d+)/(?P<total>\d+) loss (?P<loss>\S+)";

/// Agents that are tasks of this process. Their workers start and stop in no time.
#[derive(Default)]
struct Fleet {
    connected: Cell<usize>,
    starts: Cell<usize>,
    crash: Notify,
    /// Like real ranks, they can take a step only once all have started.
    step: watch::Sender<()>,
    /// The ranks have stopped, a minute after their last step.
    is_hung: Cell<bool>,
    readings: Cell<usize>,
}

impl Fleet {
    async fn agent(&self, dialer: &Dialer, token: &str) {
        let mut report = Report::default();
        loop {
            if let Ok(Ok(connection)) = timeout(CONNECT_TIMEOUT, dialer.connect(token)).await {
                self.connected.set(self.connected.get() + 1);
                self.obey(connection, &mut report).await;
                self.connected.set(self.connected.get() - 1);
            }
            sleep(Duration::from_millis(fastrand::u64(LONGEST_PAUSE_MS / 4..LONGEST_PAUSE_MS))).await;
        }
    }

    /// Of eight ranks. One rank of the whole run is apart.
    fn reading(&self) -> Reading {
        let pod = i64::try_from(self.readings.replace(self.readings.get() + 1)).unwrap_or(0);
        let stack = |rank| {
            let function = if rank == 517 { "load_batch" } else { "all_reduce" };
            let frame = Frame { function: function.to_owned(), path: "train.py".to_owned(), line: 88 };
            Stack::of(rank, &[frame], false, str::to_owned)
        };
        let mut all = stacks::merged((8 * pod..8 * pod + 8).filter_map(stack));
        stacks::sanitize(&mut all);
        Reading { at: 0, count: 1, stacks: all }
    }

    async fn obey(&self, mut connection: AgentConnection, report: &mut Report) -> Option<()> {
        let mut step = self.step.subscribe();
        loop {
            tokio::select! {
                order = connection.order() => {
                    let order = order?;
                    if report.round.replace(order.round) != Some(order.round) {
                        report.state = State::Waiting;
                    }
                    if let State::Started(work) = &mut report.state && order.read_stacks && work.reading.is_none() {
                        work.reading = Some(self.reading());
                    }
                    if let (Command::Run(launch), State::Waiting) = (order.command, &report.state) {
                        report.state = State::Started(Box::new(Work { membership: launch.membership, ..Work::default() }));
                        self.starts.set(self.starts.get() + 1);
                    }
                }
                () = self.crash.notified() => if let State::Started(work) = &mut report.state {
                    work.exit = Some(Exit { code: Some(1), ..Exit::default() });
                },
                _ = step.changed() => if let State::Started(work) = &mut report.state {
                    work.progress = Some(WorkerProgress { at: if self.is_hung.get() { 60_000 } else { 0 }, step: Some(1), ..WorkerProgress::default() });
                },
                () = sleep(HEARTBEAT) => {}
            }
            connection.report(report).await.ok()?;
        }
    }
}

/// The seconds until a count has come to `wanted`.
async fn time_until(count: &Cell<usize>, wanted: usize) -> Result<f64> {
    let began = Instant::now();
    while count.get() != wanted {
        anyhow::ensure!(began.elapsed() < TIME_LIMIT, "only {} of {wanted} agents got there", count.get());
        sleep(Duration::from_millis(2)).await;
    }
    Ok(began.elapsed().as_secs_f64())
}

/// Starts a supervised JobSet and its pods, and returns their tokens.
async fn start(trial: &mut Trial, jobs: i32, pattern: Option<&str>) -> Result<Vec<String>> {
    trial.register_as_installed()?;
    let space = trial.space.clone();
    let jobset = supervised("js", [stage("w", jobs)]).annotated(keys::MAX_RESTARTS, "9");
    space.create(&jobset.annotated(keys::PROGRESS_PATTERN, pattern.unwrap_or("None"))).await?;
    let tokens = RefCell::new(Vec::new());
    let run = async |index| {
        for pod in run_job(&space, &format!("js-w-{index}"), "node").await? {
            let token = agent_token(&space.api, &pod).await?;
            tokens.borrow_mut().push(token);
        }
        Ok(())
    };
    for_each(0..jobs, run).await?;
    trial.settle().await?;
    Ok(tokens.into_inner())
}

pub async fn restart(trial: &mut Trial, size: i32) -> Result<Vec<Figure>> {
    let tokens = start(trial, size, Some(PATTERN)).await?;
    let count = tokens.len();
    let dialer = Dialer::new(&trial.cluster, trial.controller.webhook_port)?;
    let fleet = Fleet::default();
    let memory_before = trial.process().memory_mib()?;
    let measure = async {
        time_until(&fleet.starts, count).await?;
        fleet.step.send_replace(());
        trial.space.await_status("js", "/phase", "Running").await?;
        trial.settle().await?;
        fleet.crash.notify_one();
        let restart = time_until(&fleet.starts, 2 * count).await?;
        let restarted = Timestamp::now();
        fleet.step.send_replace(());
        trial.space.await_status("js", "/phase", "Running").await?;
        let writes = u32::try_from(trial.new_writes()?.iter().filter(|write| write.at <= restarted).count())?;
        trial.settle().await?;
        let relabelled = Timestamp::now().duration_since(restarted).as_secs_f64();
        let memory = (trial.process().memory_mib()? - memory_before) * 1024.0 / f64::from(size);

        trial.controller.restart(&trial.cluster)?;
        let lost = time_until(&fleet.connected, 0).await?;
        Ok(vec![
            Seconds.figure(format!("{} agents: from one exit until all have started again", grouped(size)), restart),
            Count.figure("API writes in that time", writes),
            Seconds.figure("From then until the Jobs' labels have followed, and the writes stop", relabelled),
            Count.figure("The controller's KiB for each agent", memory),
            Seconds.figure("All connected to a new controller", lost + time_until(&fleet.connected, count).await?),
        ])
    };
    tokio::select! {
        figures = measure => figures,
        _ = join_all(tokens.iter().map(|token| fleet.agent(&dialer, token))) => anyhow::bail!("the agents have stopped"),
    }
}

pub async fn hang(trial: &mut Trial, size: i32) -> Result<Vec<Figure>> {
    let tokens = start(trial, size, Some(PATTERN)).await?;
    let dialer = Dialer::new(&trial.cluster, trial.controller.webhook_port)?;
    let fleet = Fleet::default();
    let measure = async {
        time_until(&fleet.starts, tokens.len()).await?;
        fleet.step.send_replace(());
        trial.space.await_status("js", "/phase", "Running").await?;
        trial.settle().await?;
        let memory_before = trial.process().memory_mib()?;
        fleet.is_hung.set(true);
        fleet.step.send_replace(());
        time_until(&fleet.readings, tokens.len()).await?;
        let read_at = Instant::now();
        trial.space.await_status("js", "/stacks/1/ranks", "517").await?;
        let seconds = read_at.elapsed().as_secs_f64();
        sleep(2 * HEARTBEAT).await;
        Ok(vec![
            Seconds
                .figure(format!("{} agents of eight ranks: from the last stack to the status", grouped(size)), seconds),
            Count.figure("API writes during the hang", u32::try_from(trial.new_writes()?.len())?),
            Mebibytes.figure("The controller's growth", trial.process().memory_mib()? - memory_before),
        ])
    };
    tokio::select! {
        figures = measure => figures,
        _ = join_all(tokens.iter().map(|token| fleet.agent(&dialer, token))) => anyhow::bail!("the agents have stopped"),
    }
}

pub async fn output(trial: &mut Trial, _: i32) -> Result<Vec<Figure>> {
    floods(trial, Some(PATTERN), "yes 'step 1234/9999 loss 0.123'").await
}

pub async fn output_with_no_pattern(trial: &mut Trial, _: i32) -> Result<Vec<Figure>> {
    floods(
        trial,
        None,
        "yes ' iteration 120/ 50000 | consumed samples: 7680 | learning rate: 4.5E-05 | lm loss: 7.25E+00 |'",
    )
    .await
}

async fn floods(trial: &mut Trial, pattern: Option<&str>, progress: &str) -> Result<Vec<Figure>> {
    let token = start(trial, 1, pattern).await?.pop().context("there is no pod")?;
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join(TOKEN_FILE), token)?;
    std::fs::copy(trial.cluster.file("ca.crt"), folder.path().join(AUTHORITY_FILE))?;
    let loads = [
        (
            "lines that do not match",
            "yes 'INFO loader: read shard 1234 of the training set, with 4096 samples, in 12 ms'",
        ),
        ("lines that match", progress),
        ("one line", "cat /dev/zero"),
    ];
    let floods: Vec<String> = loads
        .iter()
        .enumerate()
        .map(|(number, (_, load))| format!("{load} | head -c 1000000000; touch after-{number}"))
        .collect();
    let mut agent = Program::new(trial.setup.binary.with_file_name("jobset-agent"));
    agent.args(["supervise", &format!("https://127.0.0.1:{}", trial.controller.webhook_port), "1", "--", "sh", "-c"]);
    agent.arg(format!("touch before; {}; sleep 5", floods.join("; "))).current_dir(folder.path());
    agent
        .env("JOBSET_AGENT_HOME", ".")
        .env("JOBSET_AGENT_CREDENTIALS", ".")
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut agent = agent.spawn()?;

    let time_of = async |file: &str| {
        eventually_within(TIME_LIMIT, file, async || Ok(folder.path().join(file).metadata()?.modified()?)).await
    };
    let mut figures = Vec::new();
    let mut before = time_of("before").await?;
    for (number, (name, _)) in loads.iter().enumerate() {
        let after = time_of(&format!("after-{number}")).await?;
        figures.push(
            Count.figure(
                format!("The agent's MB a second: {name}"),
                1000.0 / after.duration_since(before)?.as_secs_f64(),
            ),
        );
        before = after;
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", agent.id()))?;
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    figures.push(Mebibytes.figure("The agent's peak memory", peak.context("it has no peak")? / 1024.0));
    agent.wait()?;
    Ok(figures)
}
