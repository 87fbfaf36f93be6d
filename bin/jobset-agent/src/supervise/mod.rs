//! The agent of a supervised run. It carries out what its machine decides, and tells the controller what it sees.
//!
//! | File | Holds |
//! |---|---|
//! | `machine` | Every decision |
//! | `link` | The connection to the controller |
//! | `variables` | What the worker is given |
//! | `output`, `trainer`, `tracker` | The two sources of progress, and what they have shown |
//! | `evidence` | Which lines say why a worker failed |

mod evidence;
mod link;
mod machine;
mod output;
mod tracker;
mod trainer;
mod variables;

use std::ffi::OsString;
use std::future::pending;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http::Uri;
use jobset_api::protocol::{self, Cast, Exit, Launch, Report, Round, State, Work};
use rustix::process::{Signal, WaitStatus};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep_until};

use self::link::{Link, News};
use self::machine::{Effect, Event, Machine, Processes};
use self::output::{Pumps, say};
use self::tracker::{Tracker, millis_since};
use crate::processes;
use crate::worker::Worker;

/// A worker that has exited waits this long for a controller. Then the Job's ordinary handling takes over.
const PATIENCE: Duration = Duration::from_mins(2);
/// Processes that outlast SIGKILL by this long are stuck. Freeing a large process's memory takes seconds.
const TIME_TO_DIE: Duration = Duration::from_secs(30);
/// How long an exit waits for the last lines, if a process that was left behind keeps the pipes open.
const TIME_TO_DRAIN: Duration = Duration::from_millis(100);
const TIME_TO_FLUSH: Duration = Duration::from_secs(5);
/// What a shell exits with for a command that it cannot run.
const NOT_RUNNABLE: i32 = 127;

struct Agent<'a> {
    command: &'a [OsString],
    grace: Duration,
    /// Its file says what was last started, for the next agent if the container is killed.
    last_start: PathBuf,
    trainer: Vec<(&'static str, String)>,
    machine: Machine,
    tracker: Arc<Tracker>,
    worker: Option<Worker>,
    pumps: Option<Pumps>,
    started: Option<(Round, Cast, Instant)>,
    exit: Option<(Exit, Instant)>,
    earlier_step: Option<(i32, i64)>,
    /// When the present way of stopping the worker has had its time.
    deadline: Option<Instant>,
    told_to_leave: Option<Instant>,
    alone_since: Option<Instant>,
}

/// The folders can be moved, so that the agent can be tried outside a pod.
fn folder(variable: &str, usual: &str) -> PathBuf {
    std::env::var_os(variable).map_or_else(|| usual.into(), PathBuf::from)
}

/// Returns the container's exit code.
pub async fn run(url: Uri, grace: Duration, command: &[OsString]) -> Result<i32> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut agent = Agent::new(command, grace).await;
    let mut link = Link::open(url, folder("JOBSET_AGENT_CREDENTIALS", protocol::CREDENTIALS));
    let tracker = Arc::clone(&agent.tracker);
    let mut report_at = Instant::now();
    loop {
        let abandoned_at = agent.abandoned_at();
        let event = tokio::select! {
            biased;
            _ = terminate.recv() => Some(Event::Terminated),
            _ = interrupt.recv() => Some(Event::Terminated),
            end = next_end(&mut agent.worker) => Some(agent.note_end(end).await),
            news = link.next() => agent.note(news),
            () = until(agent.deadline) => agent.deadline.take().map(|_| Event::TimeIsUp),
            () = until(abandoned_at) => Some(Event::Abandoned),
            () = tracker.has_news.notified() => None,
            () = sleep_until(report_at) => None,
        };
        if event == Some(Event::Terminated) {
            agent.told_to_leave.get_or_insert_with(Instant::now);
        }
        if let Some(effect) = event.and_then(|event| agent.machine.on(event)) {
            link.send(agent.report());
            if let Some(code) = agent.carry_out(effect).await {
                return Ok(code);
            }
        }
        link.send(agent.report());
        report_at = Instant::now() + agent.report_interval();
    }
}

async fn until(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => pending().await,
    }
}

async fn next_end(worker: &mut Option<Worker>) -> Option<WaitStatus> {
    match worker {
        Some(worker) => worker.next_end().await,
        None => pending().await,
    }
}

impl<'a> Agent<'a> {
    async fn new(command: &'a [OsString], grace: Duration) -> Self {
        let home = folder("JOBSET_AGENT_HOME", protocol::HOME);
        let last_start = home.join("last-start.json");
        let earlier: Option<(Round, Cast)> =
            std::fs::read(&last_start).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let tracker = Arc::<Tracker>::default();
        let trainer = trainer::listen(&home, &tracker).await.unwrap_or_else(|error| {
            say(format!("cannot listen for Kubeflow Trainer's progress reports: {error:#}"));
            Vec::new()
        });
        let now = Instant::now();
        Self {
            command,
            grace,
            last_start,
            trainer,
            machine: earlier.map_or_else(Machine::default, |(round, _)| Machine::after(round)),
            tracker,
            worker: None,
            pumps: None,
            started: earlier.map(|(round, cast)| (round, cast, now)),
            exit: earlier.map(|_| (Exit::default(), now)),
            earlier_step: None,
            deadline: None,
            told_to_leave: None,
            alone_since: Some(now),
        }
    }

    fn abandoned_at(&self) -> Option<Instant> {
        self.machine.unanswered_exit()?;
        Some(self.alone_since?.max(self.exit.as_ref()?.1) + PATIENCE)
    }

    fn report_interval(&self) -> Duration {
        let wanted = self.machine.order.as_ref().and_then(|order| order.report_every_ms);
        wanted.map_or(protocol::HEARTBEAT, |millis| Duration::from_millis(millis).min(protocol::HEARTBEAT))
    }

    fn note(&mut self, news: News) -> Option<Event> {
        match news {
            News::Order(order) => {
                self.alone_since = None;
                self.tracker.set_pattern(order.progress_pattern.as_deref());
                Some(Event::Ordered(order))
            }
            News::Lost => {
                self.alone_since = Some(Instant::now());
                None
            }
        }
    }

    async fn note_end(&mut self, end: Option<WaitStatus>) -> Event {
        let Some(status) = end else {
            self.worker = None;
            self.deadline = None;
            return Event::AllGone;
        };
        let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).unwrap_or(1);
        self.note_exit(code).await
    }

    async fn note_exit(&mut self, code: i32) -> Event {
        let at = Instant::now();
        self.drain(TIME_TO_DRAIN).await;
        let (last_lines, summary) = if code == 0 { Default::default() } else { self.tracker.last_words() };
        self.exit = Some((Exit { at: 0, code: Some(code), last_lines, summary }, at));
        Event::Exited(code)
    }

    async fn drain(&mut self, patience: Duration) {
        if let Some(pumps) = &mut self.pumps {
            let _ = tokio::time::timeout(patience, pumps.ended()).await;
        }
    }

    /// Returns an exit code if the agent is to end.
    async fn carry_out(&mut self, effect: Effect) -> Option<i32> {
        match effect {
            Effect::Start(round, launch) => self.start(round, &launch).await,
            Effect::Stop { dump_stacks } => {
                if dump_stacks {
                    processes::dump_stacks().await;
                }
                // A process that is stopped takes SIGTERM only once it runs again.
                self.signal(&[Signal::TERM, Signal::CONT], self.grace);
            }
            Effect::Kill => self.signal(&[Signal::KILL], TIME_TO_DIE),
            Effect::Exit(code) => {
                self.worker = None;
                self.drain(TIME_TO_FLUSH).await;
                return Some(code);
            }
        }
        None
    }

    fn signal(&mut self, signals: &[Signal], patience: Duration) {
        let Some(worker) = &self.worker else { return };
        for signal in signals {
            worker.signal_all(*signal);
        }
        self.deadline = Some(Instant::now() + patience);
    }

    async fn start(&mut self, round: Round, launch: &Launch) {
        // The earlier worker's last lines must come before the mark, and must not count as this one's progress.
        self.drain(TIME_TO_DRAIN).await;
        let last_step = self.tracker.begin();
        self.earlier_step = self.started.map(|(round, ..)| round.attempt).zip(last_step);
        self.started = Some((round, launch.cast, Instant::now()));
        self.exit = None;
        let _ = std::fs::write(&self.last_start, serde_json::json!((round, launch.cast)).to_string());

        let own = variables::of(round, launch, self.grace).into_iter().chain(self.trainer.iter().cloned());
        let added: Vec<_> = own.filter(|(name, _)| std::env::var_os(name).is_none()).collect();
        let mut words = self.command.iter().map(|word| variables::expand(word, &added));
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).envs(added.iter().cloned());
        let mark = format!(
            "attempt {} begins, with this pod as rank {} of {}",
            round.attempt, launch.rank, launch.cast.world_size
        );
        let started = Pumps::attach(&mut command, &self.tracker, &mark).and_then(|pumps| {
            self.pumps = Some(pumps);
            Worker::start(&mut command)
        });
        let program = command.get_program().to_owned();
        // It holds the pipes' other ends, which would keep them open.
        drop(command);
        match started {
            Ok(worker) => self.worker = Some(worker),
            Err(error) => {
                let summary = format!("cannot run {}: {error}", program.display());
                say(summary.clone());
                self.exit = Some((
                    Exit { at: 0, code: Some(NOT_RUNNABLE), last_lines: summary.clone(), summary },
                    Instant::now(),
                ));
                self.machine.on(Event::Exited(NOT_RUNNABLE));
                self.machine.on(Event::AllGone);
            }
        }
    }

    fn report(&self) -> Report {
        let round = self.machine.round();
        let state = match (self.machine.run, self.started) {
            (Some(run), _) if Some(run.round) != round => {
                State::Stopping { attempt: run.round.attempt, is_stuck: run.processes == Processes::Stuck }
            }
            (Some(run), Some((started, cast, at))) if started == run.round => {
                State::Started(Box::new(self.work(cast, at)))
            }
            _ => State::Waiting,
        };
        Report { round, state, leaving: self.told_to_leave.map(millis_since), earlier_step: self.earlier_step }
    }

    fn work(&self, cast: Cast, started: Instant) -> Work {
        let (last_output, progress) = self.tracker.latest();
        // Once the kubelet has told it to stop, its exit says nothing about the work.
        let own_exit = self.exit.as_ref().filter(|(_, at)| self.told_to_leave.is_none_or(|told| *at < told));
        let exit = own_exit.map(|(exit, at)| Exit { at: millis_since(*at), ..exit.clone() });
        let has_stopped_process = self.worker.is_some() && processes::any_is_stopped();
        Work { cast, started: millis_since(started), last_output, progress, has_stopped_process, exit }
    }
}
