//! Reading the ranks' stacks when the controller wants them, or `kubectl jobset stacks` does.

use std::future::pending;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use jobset_agent_core::protocol::{Reading, millis};
use jobset_agent_core::stacks::{self, Stack};
use rustix::process::getpid;
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use super::secrets::Secrets;
use crate::ranks::{self, Rank};

const SOCKET: &str = "stacks.sock";
/// While the silence lasts, the stacks are read again, ever more seldom.
const FIRST_PAUSE: Duration = Duration::from_mins(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
/// A reading stays in the reports for this long after the silence has ended. The end may be a collective's timeout.
const KEPT_FOR: Duration = Duration::from_mins(2);
const TIME_TO_READ: Duration = Duration::from_secs(20);

pub struct StackReader {
    listener: Option<UnixListener>,
    /// Those who wait for the reading that is under way.
    askers: Vec<UnixStream>,
    under_way: JoinSet<Vec<Rank>>,
    pod_rank: i64,
    demand: Demand,
    latest: Option<(Instant, Vec<Stack>)>,
    count: u32,
}

#[derive(Clone, Copy)]
enum Demand {
    Wanted { next: Instant, pause: Duration },
    Unwanted { since: Instant },
}

impl StackReader {
    pub fn new(home: &Path) -> Self {
        let _ = std::fs::remove_file(home.join(SOCKET));
        Self {
            listener: UnixListener::bind(home.join(SOCKET)).ok(),
            askers: Vec::new(),
            under_way: JoinSet::new(),
            pod_rank: 0,
            demand: Demand::Unwanted { since: Instant::now() },
            latest: None,
            count: 0,
        }
    }

    /// Makes ready for a new worker.
    pub fn begin(&mut self, pod_rank: i64) {
        self.pod_rank = pod_rank;
        self.latest = None;
        self.askers.clear();
        self.under_way = JoinSet::new();
    }

    pub fn set_wanted(&mut self, is_wanted: bool) {
        self.demand = match (self.demand, is_wanted) {
            (Demand::Unwanted { .. }, true) => Demand::Wanted { next: Instant::now(), pause: FIRST_PAUSE },
            (Demand::Wanted { .. }, false) => Demand::Unwanted { since: Instant::now() },
            (same, _) => same,
        };
    }

    /// Completes with each reading. It can be cancelled at any point.
    pub async fn next(&mut self) -> Vec<Rank> {
        loop {
            let due = if let Demand::Wanted { next, .. } = self.demand { Some(next) } else { None };
            tokio::select! {
                Some(ranks) = self.under_way.join_next() => return ranks.unwrap_or_default(),
                Ok(asker) = accept(self.listener.as_ref()) => self.askers.push(asker),
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => self.put_off(),
            }
            if self.under_way.is_empty() {
                let pod_rank = self.pod_rank;
                let reading = tokio::task::spawn_blocking(move || read(pod_rank).unwrap_or_default());
                self.under_way.spawn(async {
                    timeout(TIME_TO_READ, reading).await.ok().and_then(Result::ok).unwrap_or_default()
                });
            }
        }
    }

    fn put_off(&mut self) {
        if let Demand::Wanted { pause, .. } = self.demand {
            self.demand = Demand::Wanted { next: Instant::now() + pause, pause: (pause * 2).min(LONGEST_PAUSE) };
        }
    }

    pub fn note(&mut self, ranks: &[Rank], secrets: &Secrets) {
        let stack = |rank: &Rank| Stack::of(rank.number, &rank.frames, rank.is_moving, |name| secrets.mask(name));
        let mut all = stacks::merged(ranks.iter().filter_map(stack));
        for mut asker in self.askers.drain(..) {
            let answer = serde_json::to_vec(&all).unwrap_or_default();
            tokio::spawn(async move { timeout(TIME_TO_READ, asker.write_all(&answer)).await });
        }
        // What a peer's failure has left of the ranks must not take the place of where they hung.
        if matches!(self.demand, Demand::Wanted { .. }) {
            stacks::sanitize(&mut all);
            self.latest = Some((Instant::now(), all));
            self.count += 1;
        }
    }

    pub fn latest(&mut self) -> Option<Reading> {
        self.latest.take_if(|_| matches!(self.demand, Demand::Unwanted { since } if since.elapsed() > KEPT_FOR));
        let (at, stacks) = self.latest.as_ref()?;
        Some(Reading { at: millis(at.elapsed()), count: self.count, stacks: stacks.clone() })
    }
}

async fn accept(listener: Option<&UnixListener>) -> std::io::Result<UnixStream> {
    match listener {
        Some(listener) => Ok(listener.accept().await?.0),
        None => pending().await,
    }
}

/// A child does the reading, so that its memory goes with it. Under Yama's usual rule only an ancestor of the ranks
/// may read them, so there the agent does it itself.
fn read(pod_rank: i64) -> Option<Vec<Rank>> {
    if std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").is_ok_and(|scope| scope.trim() == "1") {
        return Some(ranks::read(getpid(), pod_rank));
    }
    let mut command = Command::new(std::env::current_exe().ok()?);
    command.args(["read-ranks", &pod_rank.to_string()]).stdin(Stdio::null()).stderr(Stdio::null());
    let mut child = command.stdout(Stdio::piped()).spawn().ok()?;
    let ranks = serde_json::from_reader(std::io::BufReader::new(child.stdout.take()?)).ok();
    // The worker's reaper may have been first.
    let _ = child.wait();
    ranks
}

/// What `jobset-agent stacks` prints: the answer of the agent that runs in this container.
pub fn ask(home: &Path) -> Result<String> {
    let mut agent = std::os::unix::net::UnixStream::connect(home.join(SOCKET)).context("cannot reach the agent")?;
    let mut answer = String::new();
    agent.read_to_string(&mut answer)?;
    Ok(answer)
}
