//! What an agent and the controller say to each other.
//!
//! The agent asks for [`PATH`] over HTTPS, with its token, and upgrades the connection to [`VERSION`]. Each side
//! then sends lines of JSON. A message is its sender's whole state, so any may be lost or repeated. The controller
//! answers each [`Report`] with an empty line, and sends an [`Order`] whenever that changes.
//!
//! An agent outlives the controller that injected it. So within one version, fields are only added, with defaults.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use jobset_syntax::{last_bytes, one_line};
use serde::{Deserialize, Serialize};

use crate::stacks::{self, Stack};

pub const PATH: &str = "/agents";
/// The value of the `Upgrade` header.
pub const VERSION: &str = "jobset-agent.v1";
/// The audience of an agent's token. The API server does not accept such a token.
pub const AUDIENCE: &str = "jobset-rs-agent";
/// The most bytes in one line.
pub const MAX_MESSAGE: usize = 32 << 10;
/// An agent that sends more in one second is cut off.
pub const MAX_REPORTS_PER_SECOND: u32 = 100;
/// An agent reports at least this often.
pub const HEARTBEAT: Duration = Duration::from_secs(5);
/// Either side hangs up after hearing nothing for this long.
pub const SILENCE_LIMIT: Duration = Duration::from_secs(20);

pub const MAX_METRICS: usize = 8;
pub const MAX_LAST_LINES: usize = 4 << 10;
pub const MAX_SUMMARY: usize = 1 << 10;

/// A time as messages have it.
pub fn millis(span: Duration) -> u64 {
    span.as_millis().try_into().unwrap_or(u64::MAX)
}

/// One start of a Job's workers. A pod runs its worker at most once in each round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    /// The JobSet's `restarts`.
    pub attempt: i32,
    /// The Job's own entry in `jobRestarts`.
    pub of_job: i32,
}

/// From the controller. A worker of any other round must stop.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a field of the protocol")]
pub struct Order {
    pub round: Round,
    pub command: Command,
    /// The pod was made in this round, so a worker that its agent has started by itself belongs to it. The agent took
    /// that worker's round from its Job's template, which a restart that keeps the Job leaves behind.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_first_round: bool,
    /// The earlier round has stalled, so its worker's stacks are wanted.
    pub dump_stacks: bool,
    /// The worker of this round must stop too. A restart or an end will follow once the cause is known.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub must_stop: bool,
    pub progress_pattern: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint_pattern: Option<Arc<str>>,
    /// The world has long been silent, so the ranks' stacks are to be read, without disturbing them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub read_stacks: bool,
    /// Reports are wanted more often than [`HEARTBEAT`].
    pub report_every_ms: Option<u64>,
    /// The pod is being deleted, with this many seconds of grace. Only the kubelet may then tell its worker to stop,
    /// because only the kubelet knows when the `preStop` hook has ended, and which signal the image asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_grace_s: Option<u64>,
    /// That grace has passed, and a successor may be running. The worker is killed with no chance to save.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_given_up: bool,
    /// The agent of a pod on another node, which this one is to ping.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub neighbour: Option<PingTarget>,
}

/// Where an agent answers pings. It echoes a UDP datagram that holds its key, and nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PingTarget {
    pub address: SocketAddr,
    pub key: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    /// Start nothing. A worker of this round carries on.
    #[default]
    Hold,
    Run(Launch),
    /// The worker will not be needed again, so exit as it did.
    Finish,
}

/// A worker's place in the run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub rank: i64,
    pub leader: Arc<str>,
    #[serde(rename = "cast")]
    pub membership: Membership,
    /// Unset if the controller is from before worlds. The world is then the whole run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub world: Option<PlaceInWorld>,
}

/// A pod's place among those that it trains with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlaceInWorld {
    pub rank: i64,
    pub size: i64,
    /// The host name of the world's rank 0.
    pub first_host: Arc<str>,
}

/// The pods that started together. Agents repeat it, so that any controller can tell when they have changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Membership {
    /// How many pods the whole run has.
    pub world_size: i64,
    /// How many of them are in this pod's world. An agent from before worlds leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_world_size: Option<i64>,
    /// When the newest of them was created, in seconds since 1970.
    pub newest_pod: i64,
}

/// From an agent. Its times are milliseconds before it was sent, so the two clocks need not agree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// The latest round that it has been told of.
    pub round: Option<Round>,
    pub state: State,
    /// The kubelet has told it to stop, and this is how long ago.
    pub leaving: Option<u64>,
    /// The attempt and the last step of the worker before this one.
    pub earlier_step: Option<(i32, i64)>,
    /// Its pod is on its way out, and none of its worker's processes is left.
    pub has_no_worker: bool,
    pub ping_target: Option<PingTarget>,
    /// The key of the neighbour that last answered a ping, and how long ago that was.
    pub neighbour_answered: Option<(u64, u64)>,
    /// How the latest worker to have gone ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Box<Ending>>,
}

/// What became of a worker between the order to stop and the end of its last process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ending {
    pub attempt: i32,
    pub at: u64,
    pub was_killed: bool,
    /// Its latest checkpoint, and whether that came after it had been told to stop.
    pub save: Option<Save>,
    pub saved_at_stop: bool,
    /// The epoch of its last step.
    pub epoch: Option<i64>,
}

/// A checkpoint that is complete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Save {
    pub at: u64,
    /// How many this worker has told of.
    pub count: u32,
    pub step: Option<i64>,
    pub epoch: Option<i64>,
    pub usual_gap: Option<u64>,
}

/// One reading of a pod's ranks. Those that could not be read are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub at: u64,
    /// How many readings this agent has made.
    pub count: u32,
    pub stacks: Vec<Stack>,
}

/// A metric that is NaN or infinite: since when, and when it was last seen to be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct NotANumber {
    pub metric: String,
    pub since: u64,
    pub seen: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    /// It has no process, and has not run in this round.
    #[default]
    Waiting,
    /// It still has processes from an earlier round, of this attempt. They are stuck if SIGKILL has not ended them.
    Stopping { attempt: i32, is_stuck: bool },
    /// It has started its worker in this round.
    Started(Box<Work>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    #[serde(rename = "cast")]
    pub membership: Membership,
    pub started: u64,
    /// When its agent last kept it paused. That is zero for as long as the pause lasts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused: Option<u64>,
    pub last_output: Option<u64>,
    pub progress: Option<WorkerProgress>,
    /// One of its processes is stopped, as by SIGSTOP.
    pub has_stopped_process: bool,
    pub exit: Option<Exit>,
    /// The usual time from one step to the next or, with no steps, from one output to the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_gap: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub save: Option<Save>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reading: Option<Reading>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkerProgress {
    pub at: u64,
    pub step: Option<i64>,
    pub total: Option<i64>,
    /// This worker's first step, and when that was.
    pub first: Option<(i64, u64)>,
    /// The epochs of the latest and the first step, if steps begin again in each.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_epoch: Option<i64>,
    pub metrics: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_a_number: Option<Box<NotANumber>>,
    /// It comes from a bar with no title, which may count something other than steps.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_a_guess: bool,
    /// It came in Kubeflow Trainer's protocol, which only the first process of a training speaks.
    pub is_from_trainer: bool,
    /// Its step has gone back, as at the start of an epoch, so it says nothing of how far the run has got.
    pub has_fallen: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exit {
    pub at: u64,
    /// Unset if the whole container was killed, and this is its next agent.
    pub code: Option<i32>,
    pub last_lines: String,
    /// The lines that best say why, such as a traceback.
    pub summary: String,
    /// The kernel had just killed one of its processes at the container's memory limit.
    pub is_out_of_memory: bool,
    /// The controller had told it to stop, so its code says nothing about the work.
    pub was_ordered: bool,
    /// Its code is 0, and its output ends with a traceback, as when a pipe hides a crash.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub follows_a_traceback: bool,
}

impl Launch {
    /// Turns the launch of a Job's first pod into that of the pod with this completion index.
    #[must_use]
    pub fn of_pod(mut self, index: i32) -> Self {
        self.rank += i64::from(index);
        if let Some(world) = &mut self.world {
            world.rank += i64::from(index);
        }
        self
    }
}

impl Membership {
    /// The `newest_pod` of a worker that was started with no controller to say.
    pub const UNKNOWN: i64 = i64::MAX;
}

impl Exit {
    pub fn is_a_success(&self) -> bool {
        self.code == Some(0) && !self.was_ordered
    }
}

impl Report {
    pub fn work(&self) -> Option<&Work> {
        if let State::Started(work) = &self.state { Some(work) } else { None }
    }

    /// Cuts its text to size and makes it safe to show. The worker's owner can make an agent say anything.
    pub fn sanitize(&mut self) {
        let State::Started(work) = &mut self.state else { return };
        if let Some(progress) = &mut work.progress {
            let metrics = progress.metrics.iter().take(MAX_METRICS);
            progress.metrics = metrics.map(|(name, value)| (one_line(name, 64), one_line(value, 64))).collect();
            if let Some(bad) = &mut progress.not_a_number {
                bad.metric = one_line(&bad.metric, 64);
            }
        }
        if let Some(reading) = &mut work.reading {
            stacks::sanitize(&mut reading.stacks);
        }
        if let Some(exit) = &mut work.exit {
            exit.last_lines = plain_lines(&exit.last_lines, MAX_LAST_LINES);
            exit.summary = plain_lines(&exit.summary, MAX_SUMMARY);
        }
    }

    /// Whether it differs from `earlier` by more than times, steps and metrics.
    pub fn is_news_after(&self, earlier: &Self) -> bool {
        let outline = |work: &Work| {
            let progress = work.progress.as_ref().map(|each| (each.step.is_some(), each.is_from_trainer));
            let counts = (work.save.map(|save| save.count), work.reading.as_ref().map(|reading| reading.count));
            (work.exit.is_some(), work.last_output.is_some(), progress, counts)
        };
        let state_differs = match (self.work(), earlier.work()) {
            (Some(now), Some(before)) => outline(now) != outline(before),
            _ => self.state != earlier.state,
        };
        let rest = |report: &Self| (report.round, report.leaving.is_some(), report.has_no_worker, report.ping_target);
        state_differs || rest(self) != rest(earlier)
    }
}

fn plain_lines(text: &str, limit: usize) -> String {
    last_bytes(text, limit).lines().map(|line| one_line(line, limit)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_version_stays_readable() {
        let report = r#"{"round":{"attempt":2,"of_job":0},"state":{"Started":{"exit":{"code":1,"summary":"a\u001b[2J\nb"}}},"later":1}"#;
        let mut report: Report = serde_json::from_str(report).unwrap();
        report.sanitize();
        assert_eq!(report.work().unwrap().exit.as_ref().unwrap().summary, "a [2J\nb");

        let order = Order { command: Command::Run(Launch::default()), ..Order::default() };
        let expected = r#"{"round":{"attempt":0,"of_job":0},"command":{"Run":{"rank":0,"leader":"","cast":{"world_size":0,"newest_pod":0}}},"dump_stacks":false,"progress_pattern":null,"report_every_ms":null}"#;
        assert_eq!(serde_json::to_string(&order).unwrap(), expected);
    }
}
