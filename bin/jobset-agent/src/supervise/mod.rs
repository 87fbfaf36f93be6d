//! The agent of a supervised run. It carries out what its machine decides, and tells the controller what it sees.
//!
//! | File | Holds |
//! |---|---|
//! | `link` | The connection to the controller |
//! | `contact` | Whether its node is cut off |
//! | `variables` | What the worker is given |
//! | `output`, `terminal`, `log` | The container's log |
//! | `tracker`, `trainer` | The two sources of progress, and what they have shown |
//! | `evidence`, `memory`, `ending` | What says why a worker failed, and how it stopped |
//! | `stacks`, `dump` | Where the ranks are: read while they run, and written to the log at a stall |
//! | `secrets` | What must not leave the pod |

mod contact;
mod dump;
mod ending;
mod evidence;
mod link;
mod log;
mod memory;
mod output;
mod secrets;
mod stacks;
mod terminal;
mod tracker;
mod trainer;
mod variables;

use std::ffi::OsString;
use std::future::pending;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http::Uri;
use jobset_agent_core::machine::{Effect, Event, Machine, PAUSE_AFTER};
use jobset_agent_core::protocol::{self, Exit, Launch, Report, Round, Work};
use jobset_agent_core::setup::{self, Setup};
use rustix::process::{Signal, WaitStatus};
use tokio::time::{Instant, sleep_until};

use self::contact::Contact;
use self::ending::Endings;
use self::link::{Controller, Link};
use self::log::say;
use self::memory::MemoryKills;
use self::output::Pumps;
use self::secrets::Secrets;
use self::stacks::StackReader;
use self::terminal::Terminal;
use self::tracker::Tracker;
use self::variables::Template;
use crate::signals::{Signals, is_a_stop};
use crate::worker::{self, Worker};
use crate::{processes, stopping};

/// How long an exit waits for the last lines, if a process that was left behind keeps the pipes open.
const TIME_TO_DRAIN: Duration = Duration::from_millis(100);
const TIME_TO_FLUSH: Duration = Duration::from_secs(5);
/// What a shell exits with for a command that it cannot run.
const NOT_RUNNABLE: i32 = 127;

struct Agent {
    began: Instant,
    template: Template,
    /// Its file says what was last started, for the next agent if the container is killed.
    last_start: PathBuf,
    terminal: Option<Terminal>,
    machine: Machine,
    controller: Controller,
    link: Link,
    tracker: Arc<Tracker>,
    secrets: Secrets,
    stacks: StackReader,
    endings: Endings,
    state: State,
    /// The kubelet sends SIGINT if the image asks for it.
    stop_signal: Signal,
}

/// What the agent holds of its latest worker. The machine decides when that changes.
enum State {
    NeverStarted,
    /// Some of the worker's processes are left.
    Running(Started, Running),
    Gone(Started),
}

#[derive(Clone, Copy)]
struct Started {
    attempt: i32,
    /// The attempt and the last step of the worker before it.
    earlier_step: Option<(i32, i64)>,
}

impl State {
    fn started(&self) -> Option<Started> {
        match self {
            Self::NeverStarted => None,
            Self::Running(started, _) | Self::Gone(started) => Some(*started),
        }
    }

    fn running(&mut self) -> Option<&mut Running> {
        if let Self::Running(_, running) = self { Some(running) } else { None }
    }
}

struct Running {
    worker: Worker,
    pumps: Pumps,
    memory_kills: MemoryKills,
}

/// The folders can be moved, so that the agent can be tried outside a pod.
fn folder(variable: &str, usual: &str) -> PathBuf {
    std::env::var_os(variable).map_or_else(|| usual.into(), PathBuf::from)
}

fn home() -> PathBuf {
    folder("JOBSET_AGENT_HOME", setup::HOME)
}

/// The stacks of this container's ranks, as JSON.
pub fn ask_for_stacks() -> Result<String> {
    stacks::ask(&home())
}

/// Returns the container's exit code.
pub async fn run(url: Uri, grace: Duration, command: &[OsString]) -> Result<i32> {
    let mut signals = Signals::listen()?;
    let contact = Contact::start();
    let credentials = folder("JOBSET_AGENT_CREDENTIALS", setup::CREDENTIALS);
    let mut agent = Agent::new(command, grace, Controller { url, credentials, contact: Arc::clone(&contact) }).await?;
    let tracker = Arc::clone(&agent.tracker);
    let mut report_at = Instant::now();
    loop {
        let deadline = agent.machine.deadline().and_then(|deadline| agent.began.checked_add(deadline));
        let event = tokio::select! {
            biased;
            // An agent that was frozen must pause its worker before it believes anything that it hears.
            () = until(deadline) => Some(Event::TimeIsUp),
            signal = signals.next() => agent.note_signal(signal).await,
            end = next_end(agent.state.running()) => Some(agent.note_end(end).await),
            news = agent.link.next() => Some(agent.note(news)),
            () = contact.answered.notified() => Some(Event::Answered),
            ranks = agent.stacks.next() => {
                agent.stacks.note(&ranks, &agent.secrets);
                None
            }
            () = tracker.has_news.notified() => None,
            () = sleep_until(report_at) => None,
        };
        let is_worth_a_report = event != Some(Event::Answered);
        if let Some(effect) = event.and_then(|event| agent.decide(event))
            && let Some(code) = agent.carry_out(effect).await
        {
            return Ok(code);
        }
        if !is_worth_a_report {
            continue;
        }
        agent.report();
        report_at = Instant::now() + agent.report_interval();
    }
}

async fn until(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => pending().await,
    }
}

async fn next_end(running: Option<&mut Running>) -> Option<WaitStatus> {
    match running {
        Some(running) => running.worker.next_end().await,
        None => pending().await,
    }
}

impl Agent {
    async fn new(command: &[OsString], grace: Duration, controller: Controller) -> Result<Self> {
        let setup: Setup = std::env::var(setup::SETUP_VARIABLE)
            .ok()
            .and_then(|json| serde_json::from_str(&json).ok())
            .unwrap_or_default();
        let home = home();
        let last_start = home.join("last-start.json");
        let earlier = std::fs::read(&last_start).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let tracker = Arc::<Tracker>::default();
        let for_trainer = trainer::listen(&home, &tracker).await.unwrap_or_else(|error| {
            say(format!("cannot listen for Kubeflow Trainer's progress reports: {error:#}"));
            Vec::new()
        });
        let environment = std::env::vars_os().collect();
        let index = std::env::var("JOB_COMPLETION_INDEX").ok().and_then(|index| index.parse().ok());
        let unattended_start =
            setup.unattended_start.zip(index).map(|((round, launch), index)| (round, launch.of_pod(index)));
        Ok(Self {
            began: Instant::now(),
            template: Template { command: command.to_vec(), environment, grace, gpus: setup.gpus, for_trainer },
            last_start,
            terminal: Terminal::of_container()?,
            machine: Machine::new(grace, unattended_start, earlier).with_ignored_codes(setup.ignored_codes),
            link: Link::open(&controller),
            controller,
            tracker,
            secrets: Secrets::new(setup.secret_paths.into_iter().map(PathBuf::from).collect()),
            stacks: StackReader::new(&home),
            endings: Endings::default(),
            state: State::NeverStarted,
            stop_signal: Signal::TERM,
        })
    }

    fn decide(&mut self, event: Event) -> Option<Effect> {
        self.machine.on(event, self.began.elapsed())
    }

    fn report_interval(&self) -> Duration {
        let wanted = self.machine.order().and_then(|order| order.report_every_ms);
        wanted.map_or(protocol::HEARTBEAT, |millis| Duration::from_millis(millis).min(protocol::HEARTBEAT))
    }

    fn note(&mut self, news: Event) -> Event {
        if let Event::Ordered(order) = &news {
            self.tracker.set_patterns(order);
            self.stacks.set_wanted(order.read_stacks);
            self.controller.contact.set_neighbour(order.neighbour);
        }
        news
    }

    /// A node that had lost only the control plane has paused nothing, and its pod may have been given up all the same.
    async fn was_given_up_unheard(&mut self) -> bool {
        if self.controller.contact.silence_of_controller().is_none_or(|silence| silence < PAUSE_AFTER) {
            return false;
        }
        let was_given_up = Link::open(&self.controller).says_it_is_given_up().await;
        self.link = Link::open(&self.controller);
        was_given_up
    }

    async fn note_signal(&mut self, signal: Signal) -> Option<Event> {
        if is_a_stop(signal) {
            self.stop_signal = signal;
            return Some(if self.was_given_up_unheard().await { Event::GivenUp } else { Event::Terminated });
        }
        match &self.terminal {
            Some(terminal) if signal == Signal::WINCH => terminal.follow_size(),
            _ => stopping::pass_on(signal),
        }
        None
    }

    async fn note_end(&mut self, end: Option<WaitStatus>) -> Event {
        let Some(code) = end.map(worker::exit_code) else {
            // This worker's last lines must come before the next one's mark, and before the container's end.
            self.drain(TIME_TO_FLUSH).await;
            self.state = self.state.started().map_or(State::NeverStarted, State::Gone);
            if let Some(started) = self.state.started() {
                self.endings.note_gone(started.attempt, &self.tracker.latest(&self.secrets));
            }
            return Event::AllGone;
        };
        self.drain(TIME_TO_DRAIN).await;
        let mut exit = Exit { code: Some(code), ..Exit::default() };
        self.secrets.read_files();
        let [out, errors] = self.tracker.last_output(&self.secrets);
        if code == 0 {
            exit.follows_a_traceback =
                evidence::ends_with_a_traceback(&out) || evidence::ends_with_a_traceback(&errors);
        } else {
            (exit.last_lines, exit.summary) = evidence::of(&out, &errors);
            exit.is_out_of_memory = self.state.running().is_some_and(|running| running.memory_kills.any_is_recent());
        }
        Event::Exited(exit)
    }

    async fn drain(&mut self, timeout: Duration) {
        if let Some(running) = self.state.running() {
            let _ = tokio::time::timeout(timeout, running.pumps.ended()).await;
        }
    }

    /// Returns an exit code if the agent is to end.
    async fn carry_out(&mut self, effect: Effect) -> Option<i32> {
        match &effect {
            Effect::Start(round, launch) => self.start(*round, launch),
            Effect::Pause => self.pause(),
            Effect::Resume => self.resume(),
            Effect::Stop { .. } => {
                self.endings.note_stop(&self.tracker.latest(&self.secrets));
                self.resume();
            }
            Effect::Kill => self.endings.note_kill(),
            Effect::Exit(_) => {}
        }
        // The rest can take a while, and the controller should know first.
        self.report();
        match (effect, self.state.running()) {
            (Effect::Stop { dump_stacks }, Some(running)) => {
                if dump_stacks {
                    dump::stacks().await;
                }
                running.worker.stop(self.stop_signal);
            }
            (Effect::Kill, Some(running)) => running.worker.kill(),
            (Effect::Exit(code), running) => {
                if let Some(running) = running {
                    running.worker.kill();
                }
                self.drain(TIME_TO_FLUSH).await;
                link::flush().await;
                return Some(code);
            }
            _ => {}
        }
        None
    }

    fn pause(&mut self) {
        if let Some(running) = self.state.running() {
            running.worker.pause();
            say("nothing in the cluster answers, so the worker is paused until it is known not to have a successor"
                .to_owned());
        }
        self.link = Link::open(&self.controller);
    }

    fn resume(&mut self) {
        if let Some(paused_for) = self.state.running().and_then(|running| running.worker.resume()) {
            say(format!("the worker goes on after a pause of {} s", paused_for.as_secs()));
        }
    }

    fn start(&mut self, round: Round, launch: &Launch) {
        let earlier_step = self.state.started().map(|earlier| earlier.attempt).zip(self.tracker.begin());
        let started = Started { attempt: round.attempt, earlier_step };
        let _ = std::fs::write(&self.last_start, serde_json::json!((round, launch)).to_string());
        self.stacks.begin(launch.world.as_ref().map_or(launch.rank, |world| world.rank));
        let command = self.template.command(round, launch);
        let program = command.get_program().to_owned();
        let mark = format!(
            "attempt {} begins, with this pod as rank {} of {}",
            round.attempt, launch.rank, launch.membership.world_size
        );
        let memory_kills = MemoryKills::new();
        match Worker::start(|| output::spawn(command, self.terminal.as_ref(), &self.tracker, mark)) {
            Ok((worker, pumps)) => self.state = State::Running(started, Running { worker, pumps, memory_kills }),
            Err(error) => {
                let summary = self.secrets.mask(&format!("cannot run {}: {error}", program.display()));
                say(summary.clone());
                self.state = State::Gone(started);
                let exit = Exit { code: Some(NOT_RUNNABLE), last_lines: summary.clone(), summary, ..Exit::default() };
                self.decide(Event::Exited(exit));
                self.decide(Event::AllGone);
            }
        }
    }

    fn report(&mut self) {
        if let Some(running) = self.state.running() {
            running.memory_kills.look();
        }
        self.secrets.read_files_if_due();
        let has_stopped_process = self.state.running().is_some() && processes::any_is_stopped();
        let shown = Work { has_stopped_process, reading: self.stacks.latest(), ..self.tracker.latest(&self.secrets) };
        let earlier_step = self.state.started().and_then(|started| started.earlier_step);
        let (ping_target, neighbour_answered) = self.controller.contact.latest();
        let report = self.machine.report(self.began.elapsed(), shown);
        self.link.send(Report {
            earlier_step,
            ping_target,
            neighbour_answered,
            ending: self.endings.latest(),
            ..report
        });
    }
}
