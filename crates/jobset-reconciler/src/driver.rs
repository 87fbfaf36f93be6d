//! Connects the engine to a cluster and a clock.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::future::abortable;
use futures::stream::{BoxStream, FuturesUnordered, SelectAll};
use futures::{FutureExt, StreamExt};
use jobset_api::keys;
use jobset_api::nodes::{HealthRules, RecordKeeper};
use jobset_planner::decode::node;
use kube::Client;
use tokio::time::{Instant, sleep_until, timeout};

use crate::agents::registry::{AgentRegistry, News};
use crate::execute::engine::Engine;
use crate::execute::shared::Now;
use crate::observe::watch::{Collection, Format, watch, watch_with};
use crate::suspects::suspects;
use crate::transport::clock::ServerClock;
use crate::transport::reply::Reply;
use crate::transport::request::Resource;
use crate::transport::send::send;
use crate::watched::Update;
use crate::watched::Watch;
use jobset_planner::model::companion::Kind;
use jobset_planner::model::key::Scope;

const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);
const ABANDONED: &str = "the API server, or a webhook, was slow to answer while other namespaces were waiting";
/// How much that is already waiting is taken in before planning.
const BATCH: usize = 256;

/// Tells a readiness probe whether a reconciler has read the cluster.
#[derive(Clone, Debug, Default)]
pub struct Readiness(Arc<AtomicBool>);

impl Readiness {
    /// Whether the first lists of JobSets and Jobs have arrived, so that the reconciler acts.
    pub fn is_ready(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    fn set(&self, ready: bool) {
        self.0.store(ready, Ordering::Relaxed);
    }
}

pub(crate) struct Driver {
    pub(crate) client: Client,
    /// Of the JobSets to run.
    pub(crate) label_selector: Option<String>,
    /// `None` if the nodes are not to be read.
    pub(crate) health_rules: Option<HealthRules>,
    pub(crate) record_keeper: RecordKeeper,
    pub(crate) agent_registry: Arc<AgentRegistry>,
    pub(crate) engine: Engine,
    pub(crate) readiness: Readiness,
}

impl Driver {
    pub(crate) async fn run(self, shutdown: impl Future) {
        let Self { client, label_selector, health_rules, record_keeper, agent_registry, mut engine, readiness } = self;
        let started = Instant::now();
        let clock = ServerClock::default();
        let now = || Now { wall: clock.now(), monotonic: started.elapsed() };
        let mut updates = SelectAll::new();
        let mut replies = FuturesUnordered::new();
        let mut handles = HashMap::new();
        let (failures, failures_to_record) = futures::channel::mpsc::unbounded();
        let mut suspects = suspects(client.clone(), health_rules.is_some(), record_keeper, failures_to_record).boxed();
        engine.on_suspects(None, now());
        if health_rules.is_none() {
            engine.forbid_nodes();
        }
        let selectors = Selectors { label_selector, health_rules: health_rules.unwrap_or_default() };
        let agents = agent_registry.open();
        let mut shutdown = pin!(shutdown);
        let mut timer = pin!(sleep_until(started));
        loop {
            for (id, request) in engine.poll(now()) {
                let (exchange, handle) = abortable(send(&client, request));
                handles.insert(id, handle);
                replies
                    .push(exchange.map(move |reply| (id, reply.unwrap_or_else(|_| Reply::lost(ABANDONED.to_owned())))));
            }
            for id in engine.take_abandoned(now()) {
                if let Some(handle) = handles.get(&id) {
                    handle.abort();
                }
            }
            for failure in engine.take_node_failures() {
                let _ = failures.unbounded_send(failure);
            }
            for (key, orders) in engine.take_orders() {
                agents.give(&key, orders);
            }
            let changes = engine.take_watch_changes();
            if changes.stop_all {
                updates.clear();
            }
            if changes.stop_all || !readiness.is_ready() {
                readiness.set(engine.is_synced());
            }
            for (scope, watch) in changes.start {
                updates.push(updates_of(client.clone(), scope, watch, &selectors, clock.clone()));
            }
            let next_poll = engine.next_poll().map(|at| started + at);
            if let Some(at) = next_poll.filter(|at| *at != timer.deadline()) {
                timer.as_mut().reset(at);
            }
            tokio::select! {
                biased;
                _ = &mut shutdown => break,
                Some((id, reply)) = replies.next() => {
                    handles.remove(&id);
                    engine.on_reply(id, &reply, now());
                }
                Some(update) = updates.next() => engine.on_update(update, now()),
                news = agents.news() => tell(&mut engine, news, now()),
                Some(names) = suspects.next() => engine.on_suspects(Some(names), now()),
                () = &mut timer, if next_poll.is_some() => {}
            }
            if let Some(news) = agents.news().now_or_never() {
                tell(&mut engine, news, now());
            }
            for (id, reply) in std::iter::from_fn(|| replies.next().now_or_never()?) {
                handles.remove(&id);
                engine.on_reply(id, &reply, now());
            }
            for update in std::iter::from_fn(|| updates.next().now_or_never()?).take(BATCH) {
                engine.on_update(update, now());
            }
        }
        readiness.set(false);
        drop(agents);
        // So that a successor's first list shows whatever these wrote.
        let _ = timeout(SHUTDOWN_GRACE, replies.count()).await;
    }
}

fn tell(engine: &mut Engine, news: News, now: Now) {
    if let Some(authority) = news.authority {
        engine.on_authority(&authority, now);
    }
    for (key, pod, heard) in news.agents {
        engine.on_agent(&key, &pod, heard, now);
    }
}

/// What the watches pick out.
struct Selectors {
    label_selector: Option<String>,
    health_rules: HealthRules,
}

/// Jobs and companions are watched whatever their labels: a Job can lose ours, and users bring their own Services.
fn updates_of(
    client: Client,
    scope: Scope,
    what: Watch,
    selectors: &Selectors,
    clock: ServerClock,
) -> BoxStream<'static, Update> {
    let label_selector = match what {
        Watch::JobSets => selectors.label_selector.as_deref(),
        Watch::Pods => Some(keys::JOBSET_NAME),
        Watch::Jobs | Watch::Companions(_) | Watch::Nodes => None,
    };
    let format = match what {
        Watch::Jobs | Watch::Pods | Watch::Nodes => Format::Protobuf,
        Watch::Companions(Kind::Claim) => Format::Metadata,
        _ => Format::Json,
    };
    let collection = Collection {
        path: Resource::from(what).path(&scope),
        label_selector: label_selector.map(str::to_owned),
        format,
        advice: if let Watch::Companions(kind) = what { kind.advice() } else { "is its CRD installed?" },
        clock,
    };
    let scope = move || Arc::clone(&scope);
    match what {
        Watch::JobSets => watch(client, collection).map(move |change| Update::JobSets(scope(), change)).boxed(),
        Watch::Jobs => watch(client, collection).map(move |change| Update::Jobs(scope(), change)).boxed(),
        Watch::Pods => watch(client, collection).map(move |change| Update::Pods(scope(), change)).boxed(),
        Watch::Nodes => {
            let rules = selectors.health_rules.clone();
            let decoder = Box::new(move |encoded| node::decode(encoded, &rules));
            watch_with(client, collection, decoder).map(move |change| Update::Nodes(scope(), change)).boxed()
        }
        Watch::Companions(kind) => {
            watch(client, collection).map(move |change| Update::Companions(scope(), kind, change)).boxed()
        }
    }
}
