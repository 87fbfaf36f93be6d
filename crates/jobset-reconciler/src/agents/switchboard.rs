//! One line for each supervised pod. It holds only the latest order and the latest report, so nothing queues up.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use jobset_agent_core::protocol::{Order, Report};
use jobset_planner::model::key::Key;
use tokio::sync::{Notify, Semaphore, watch};

use crate::watched::Heard;

/// How many of one JobSet's tokens are reviewed at once. However many ask, other JobSets have their own turns.
const REVIEWS_PER_JOBSET: usize = 32;
/// The least time between two reviews for one pod.
const REVIEW_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Switchboard {
    state: Mutex<State>,
    has_news: Notify,
}

#[derive(Default)]
struct State {
    is_open: bool,
    authority: String,
    has_new_authority: bool,
    /// By the UID of their pod.
    lines: HashMap<Arc<str>, Line>,
    runs: HashMap<Key, Run>,
    /// The lines that have `news`.
    ringing: Vec<Arc<str>>,
    calls_made: u64,
}

struct Run {
    pods: Vec<Arc<str>>,
    reviews: Arc<Semaphore>,
}

struct Line {
    key: Key,
    /// Dropping it ends the connection.
    orders: watch::Sender<Order>,
    /// The number of the connection that holds the line.
    call: u64,
    review: Arc<tokio::sync::Mutex<Option<Instant>>>,
    news: Option<(Heard, Instant)>,
}

/// The right to have one pod's token reviewed.
pub(super) struct Turn {
    _pod: tokio::sync::OwnedMutexGuard<Option<Instant>>,
    pub(super) reviews: Arc<Semaphore>,
}

/// A connection's hold on its line. Dropping it tells the engine that the agent has gone.
pub(super) struct Call {
    board: Arc<Switchboard>,
    pod: Arc<str>,
    number: u64,
    pub(super) orders: watch::Receiver<Order>,
}

/// What the engine has yet to hear.
#[derive(Default)]
pub(crate) struct News {
    pub(crate) authority: Option<String>,
    pub(crate) agents: Vec<(Key, Arc<str>, Heard)>,
}

/// The switchboard takes calls for as long as this exists.
pub(crate) struct Shift(Arc<Switchboard>);

impl Switchboard {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn open(self: &Arc<Self>) -> Shift {
        let mut state = self.state();
        state.is_open = true;
        state.has_new_authority = true;
        self.has_news.notify_one();
        Shift(Arc::clone(self))
    }

    pub(super) fn set_authority(&self, pem: &str) {
        let mut state = self.state();
        if state.authority != pem {
            pem.clone_into(&mut state.authority);
            state.has_new_authority = true;
            self.has_news.notify_one();
        }
    }

    /// Refuses, at no cost to the API server, whoever claims a pod that no run has or asks too often.
    pub(super) fn turn_for(&self, pod: &str) -> Result<Turn, (StatusCode, &'static str)> {
        let state = self.state();
        if !state.is_open {
            return Err((StatusCode::SERVICE_UNAVAILABLE, "this replica is not the leader"));
        }
        let found = state.lines.get(pod).and_then(|line| Some((line, state.runs.get(&line.key)?)));
        let (line, run) = found.ok_or((StatusCode::FORBIDDEN, "no supervised run has this pod"))?;
        let last = Arc::clone(&line.review)
            .try_lock_owned()
            .ok()
            .filter(|last| last.is_none_or(|at| at.elapsed() >= REVIEW_INTERVAL));
        let mut last = last.ok_or((StatusCode::TOO_MANY_REQUESTS, "this pod has only just asked"))?;
        *last = Some(Instant::now());
        Ok(Turn { _pod: last, reviews: Arc::clone(&run.reviews) })
    }

    /// Gives a pod's line to a new connection, which ends any earlier one.
    pub(super) fn connect(self: &Arc<Self>, pod: &str) -> Option<Call> {
        let mut state = self.state();
        state.calls_made += 1;
        let number = state.calls_made;
        let pod = Arc::clone(state.lines.get_key_value(pod)?.0);
        let line = state.lines.get_mut(&pod)?;
        let order = line.orders.borrow().clone();
        let (sender, orders) = watch::channel(order);
        line.orders = sender;
        line.call = number;
        Some(Call { board: Arc::clone(self), pod, number, orders })
    }
}

impl Call {
    pub(super) fn report(&self, report: Report) {
        self.ring(Some(report));
    }

    /// With no report, the agent has hung up.
    fn ring(&self, report: Option<Report>) {
        let state = &mut *self.board.state();
        let Some(line) = state.lines.get_mut(&self.pod).filter(|line| line.call == self.number) else { return };
        if line.news.is_none() {
            state.ringing.push(Arc::clone(&self.pod));
        }
        let (heard, at) = line.news.get_or_insert_with(|| (Heard::default(), Instant::now()));
        heard.is_connected = report.is_some();
        if let Some(report) = report {
            heard.report = Some((report, Duration::ZERO));
            *at = Instant::now();
        }
        self.board.has_news.notify_one();
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.ring(None);
    }
}

impl Shift {
    /// Replaces all the orders of one JobSet. A pod that has none loses its line.
    pub(crate) fn give(&self, key: &Key, orders: BTreeMap<Arc<str>, Order>) {
        let state = &mut *self.0.state();
        let before = state.runs.remove(key);
        for pod in before.iter().flat_map(|run| &run.pods).filter(|pod| !orders.contains_key(*pod)) {
            state.lines.remove(pod);
        }
        if !orders.is_empty() {
            let reviews = before.map_or_else(|| Arc::new(Semaphore::new(REVIEWS_PER_JOBSET)), |run| run.reviews);
            state.runs.insert(key.clone(), Run { pods: orders.keys().cloned().collect(), reviews });
        }
        for (pod, order) in orders {
            let new_line = || Line {
                key: key.clone(),
                orders: watch::Sender::default(),
                call: 0,
                review: Arc::default(),
                news: None,
            };
            let line = state.lines.entry(pod).or_insert_with(new_line);
            if *line.orders.borrow() != order {
                line.orders.send_replace(order);
            }
        }
    }

    pub(crate) async fn news(&self) -> News {
        self.0.has_news.notified().await;
        let state = &mut *self.0.state();
        let mut news = News {
            authority: std::mem::take(&mut state.has_new_authority).then(|| state.authority.clone()),
            agents: Vec::new(),
        };
        for pod in std::mem::take(&mut state.ringing) {
            let Some(line) = state.lines.get_mut(&pod) else { continue };
            let Some((mut heard, at)) = line.news.take() else { continue };
            heard.report = heard.report.map(|(report, _)| (report, at.elapsed()));
            news.agents.push((line.key.clone(), pod, heard));
        }
        news
    }
}

impl Drop for Shift {
    fn drop(&mut self) {
        let state = &mut *self.0.state();
        *state =
            State { authority: std::mem::take(&mut state.authority), calls_made: state.calls_made, ..State::default() };
    }
}
