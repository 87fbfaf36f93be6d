//! One entry for each supervised pod. It holds only the latest order and the latest report, so nothing queues up.

use std::collections::{BTreeMap, HashMap, VecDeque};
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
/// How many of the pods that were given up are remembered, to tell their agents so when their nodes return.
const MAX_GIVEN_UP: usize = 4096;

#[derive(Default)]
pub(crate) struct AgentRegistry {
    state: Mutex<State>,
    has_news: Notify,
}

#[derive(Default)]
struct State {
    is_open: bool,
    authority: String,
    has_new_authority: bool,
    /// By the UID of their pod.
    entries: HashMap<Arc<str>, Entry>,
    runs: HashMap<Key, Run>,
    /// The entries that have `news`.
    with_news: Vec<Arc<str>>,
    /// The UIDs of their pods, oldest first.
    given_up: VecDeque<Arc<str>>,
    connections_made: u64,
}

struct Run {
    pods: Vec<Arc<str>>,
    reviews: Arc<Semaphore>,
}

struct Entry {
    key: Key,
    /// Dropping it ends the connection.
    orders: watch::Sender<Order>,
    /// The number of the connection that holds the entry.
    connection: u64,
    review: Arc<tokio::sync::Mutex<Option<Instant>>>,
    news: Option<(Heard, Instant)>,
}

/// The right to have one pod's token reviewed.
pub(super) struct Turn {
    _pod: tokio::sync::OwnedMutexGuard<Option<Instant>>,
    pub(super) reviews: Arc<Semaphore>,
}

/// A connection's hold on its entry. Dropping it tells the engine that the agent has gone.
pub(super) struct Connection {
    registry: Arc<AgentRegistry>,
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

/// The registry takes connections for as long as this exists.
pub(crate) struct OpenRegistry(Arc<AgentRegistry>);

impl AgentRegistry {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn open(self: &Arc<Self>) -> OpenRegistry {
        let mut state = self.state();
        state.is_open = true;
        state.has_new_authority = true;
        self.has_news.notify_one();
        OpenRegistry(Arc::clone(self))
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
        let found = state.entries.get(pod).and_then(|entry| Some((entry, state.runs.get(&entry.key)?)));
        if found.is_none() && state.given_up.iter().any(|each| **each == *pod) {
            return Err((StatusCode::GONE, "the run has gone on without this pod"));
        }
        let (entry, run) = found.ok_or((StatusCode::FORBIDDEN, "no supervised run has this pod"))?;
        let last = Arc::clone(&entry.review)
            .try_lock_owned()
            .ok()
            .filter(|last| last.is_none_or(|at| at.elapsed() >= REVIEW_INTERVAL));
        let mut last = last.ok_or((StatusCode::TOO_MANY_REQUESTS, "this pod has only just asked"))?;
        *last = Some(Instant::now());
        Ok(Turn { _pod: last, reviews: Arc::clone(&run.reviews) })
    }

    /// Gives a pod's entry to a new connection, which ends any earlier one.
    pub(super) fn connect(self: &Arc<Self>, pod: &str) -> Option<Connection> {
        let mut state = self.state();
        state.connections_made += 1;
        let number = state.connections_made;
        let pod = Arc::clone(state.entries.get_key_value(pod)?.0);
        let entry = state.entries.get_mut(&pod)?;
        let order = entry.orders.borrow().clone();
        let (sender, orders) = watch::channel(order);
        entry.orders = sender;
        entry.connection = number;
        Some(Connection { registry: Arc::clone(self), pod, number, orders })
    }
}

impl Connection {
    pub(super) fn report(&self, report: Report) {
        self.note(Some(report));
    }

    /// With no report, the agent has hung up.
    fn note(&self, report: Option<Report>) {
        let state = &mut *self.registry.state();
        let Some(entry) = state.entries.get_mut(&self.pod).filter(|entry| entry.connection == self.number) else {
            return;
        };
        if entry.news.is_none() {
            state.with_news.push(Arc::clone(&self.pod));
        }
        let (heard, at) = entry.news.get_or_insert_with(|| (Heard::default(), Instant::now()));
        heard.is_connected = report.is_some();
        if let Some(report) = report {
            heard.report = Some((report, Duration::ZERO));
            *at = Instant::now();
        }
        self.registry.has_news.notify_one();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.note(None);
    }
}

impl OpenRegistry {
    /// Replaces all the orders of one JobSet. A pod that has none loses its entry.
    pub(crate) fn give(&self, key: &Key, orders: BTreeMap<Arc<str>, Order>) {
        let state = &mut *self.0.state();
        let before = state.runs.remove(key);
        for pod in before.iter().flat_map(|run| &run.pods).filter(|pod| !orders.contains_key(*pod)) {
            if state.entries.remove(pod).is_some_and(|entry| entry.orders.borrow().is_given_up) {
                state.given_up.push_back(Arc::clone(pod));
            }
        }
        state.given_up.drain(..state.given_up.len().saturating_sub(MAX_GIVEN_UP));
        if !orders.is_empty() {
            let reviews = before.map_or_else(|| Arc::new(Semaphore::new(REVIEWS_PER_JOBSET)), |run| run.reviews);
            state.runs.insert(key.clone(), Run { pods: orders.keys().cloned().collect(), reviews });
        }
        for (pod, order) in orders {
            let new_entry = || Entry {
                key: key.clone(),
                orders: watch::Sender::default(),
                connection: 0,
                review: Arc::default(),
                news: None,
            };
            let entry = state.entries.entry(pod).or_insert_with(new_entry);
            if *entry.orders.borrow() != order {
                entry.orders.send_replace(order);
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
        for pod in std::mem::take(&mut state.with_news) {
            let Some(entry) = state.entries.get_mut(&pod) else { continue };
            let Some((mut heard, at)) = entry.news.take() else { continue };
            heard.report = heard.report.map(|(report, _)| (report, at.elapsed()));
            news.agents.push((entry.key.clone(), pod, heard));
        }
        news
    }
}

impl Drop for OpenRegistry {
    fn drop(&mut self) {
        let state = &mut *self.0.state();
        *state = State {
            authority: std::mem::take(&mut state.authority),
            connections_made: state.connections_made,
            ..State::default()
        };
    }
}
