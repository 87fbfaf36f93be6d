//! Routing: news and replies go to runners, and their requests go out in turn.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jobset_agent_core::protocol::Order;

use crate::execute::budget::Budget;
use crate::execute::events::{Events, Queued};
use crate::execute::fair_queue::{Class, FairQueue, FlowId};
use crate::execute::hanging::Hanging;
use crate::execute::matcher::Matcher;
use crate::execute::permissions::Permissions;
use crate::execute::runner::requests::Purpose;
use crate::execute::runner::state::Runner;
use crate::execute::schedule::Schedule;
use crate::execute::shared::{Now, Shared};
use crate::execute::watches::Watches;
use crate::metrics::all::Metrics;
use crate::observe::agents;
use crate::observe::cache::Cache;
use crate::observe::dropped::Dropped;
use crate::observe::entries::CacheChange;
use crate::settings::WriteBudget;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::Request;
use crate::watched::NodeBlame;
use crate::watched::Watch;
use crate::watched::{Heard, Update};
use jobset_planner::Settings;
use jobset_planner::model::key::{Key, Scope};

/// How long a namespace's events wait after one has failed.
const EVENT_PAUSE: Duration = Duration::from_millis(500);

pub struct Engine {
    shared: Shared,
    runners: BTreeMap<Key, Box<Runner>>,
    schedule: Schedule,
    queue: FairQueue,
    budget: Budget,
    in_flight: HashMap<u64, (FlowId, Key, Task)>,
    hanging: Hanging,
    requests_made: u64,
    /// What the CRD dropped when the runners last heard of it.
    dropped: Dropped,
    /// The running watches are of no use any more.
    must_stop_watches: bool,
}

#[derive(Debug)]
enum Task {
    Event(Queued),
    /// With the JobSet's UID. It is unset once the reply is of no use.
    JobSet(Option<Arc<str>>, Purpose),
}

/// What the driver must do about the watches.
pub struct WatchChanges {
    pub stop_all: bool,
    pub start: Vec<(Scope, Watch)>,
}

impl Engine {
    /// `scopes` must be in order.
    pub fn new(settings: Settings, budget: WriteBudget, metrics: Metrics, scopes: Vec<Scope>) -> Self {
        let shared = Shared {
            cache: Cache::new(settings),
            events: Events::default(),
            watches: Watches::new(scopes),
            permissions: Permissions::default(),
            matcher: Matcher::default(),
            metrics,
            may_watch_nodes: true,
            node_failures: Vec::new(),
            orders: Vec::new(),
            awaiting_handoff: HashSet::new(),
        };
        Self {
            shared,
            runners: BTreeMap::new(),
            schedule: Schedule::default(),
            queue: FairQueue::default(),
            budget: Budget::new(budget),
            in_flight: HashMap::new(),
            hanging: Hanging::default(),
            requests_made: 0,
            dropped: Dropped::default(),
            must_stop_watches: false,
        }
    }

    pub(crate) fn is_synced(&self) -> bool {
        self.shared.watches.are_synced()
    }

    pub fn take_watch_changes(&mut self) -> WatchChanges {
        let start = std::mem::take(&mut self.shared.watches.to_start);
        WatchChanges { stop_all: std::mem::take(&mut self.must_stop_watches), start }
    }

    pub fn on_update(&mut self, update: Update, now: Now) {
        if self.must_stop_watches {
            return;
        }
        let concerns_all = self.shared.watches.note(&update);
        if concerns_all {
            let (scope, ..) = update.source();
            let keys = self.runners.keys().filter(|key| key.is_in(scope));
            self.shared.cache.entries.changes.extend(keys.map(|key| (key.clone(), CacheChange::Children)));
        }
        let nodes_have_changed = self.shared.cache.apply(update, now.wall);
        if nodes_have_changed {
            self.shared
                .metrics
                .unhealthy_nodes
                .set(self.shared.cache.nodes.bad.unhealthy.len().try_into().unwrap_or(i64::MAX));
            let keys = self.runners.iter().filter(|(_, runner)| runner.watches_nodes).map(|(key, _)| key);
            self.shared.cache.entries.changes.extend(keys.map(|key| (key.clone(), CacheChange::Children)));
        }
        self.hand_out_changes(now);
    }

    /// Takes the suspect nodes. With `None`, the JobSets that avoid them wait until they are known.
    pub(crate) fn on_suspects(&mut self, suspects: Option<Vec<String>>, now: Now) {
        let was_unread = self.shared.cache.nodes.bad.suspects_are_unread;
        self.shared.metrics.set_suspects(suspects.as_deref().unwrap_or_default());
        self.shared.cache.nodes.edit(|nodes| {
            nodes.suspects_are_unread = suspects.is_none();
            nodes.suspects = suspects.unwrap_or_default();
        });
        // After that, a JobSet takes them in whenever it next has Jobs to make.
        if was_unread {
            self.shared
                .cache
                .entries
                .changes
                .extend(self.runners.keys().map(|key| (key.clone(), CacheChange::Children)));
            self.hand_out_changes(now);
        }
    }

    pub(crate) fn forbid_nodes(&mut self) {
        self.shared.may_watch_nodes = false;
    }

    pub(crate) fn take_node_failures(&mut self) -> Vec<NodeBlame> {
        std::mem::take(&mut self.shared.node_failures)
    }

    /// Takes the certificates that agents are to trust.
    pub fn on_authority(&mut self, authority: &str, now: Now) {
        let Some(agents) = &mut self.shared.cache.settings.agents else { return };
        authority.clone_into(&mut Arc::make_mut(agents).authority);
        let keys = self.runners.iter().filter(|(_, runner)| runner.follows_pods).map(|(key, _)| key);
        self.shared.cache.entries.changes.extend(keys.map(|key| (key.clone(), CacheChange::Children)));
        self.hand_out_changes(now);
    }

    /// Takes what has been heard from the agent of the pod with this UID.
    pub fn on_agent(&mut self, key: &Key, pod: &Arc<str>, heard: Heard, now: Now) {
        let Some(cached) = self.shared.cache.entries.get(key) else { return };
        if agents::note(&mut cached.observed, pod, heard, now.wall) {
            self.shared.cache.entries.changes.push((key.clone(), CacheChange::Children));
            self.hand_out_changes(now);
        }
    }

    /// Each JobSet's orders replace all its earlier ones.
    pub fn take_orders(&mut self) -> Vec<(Key, BTreeMap<Arc<str>, Order>)> {
        std::mem::take(&mut self.shared.orders)
    }

    pub fn on_reply(&mut self, id: u64, reply: &Reply, now: Now) {
        let Some((flow, key, task)) = self.in_flight.remove(&id) else { return };
        let meaning = reply.meaning();
        let mut pause = Duration::ZERO;
        self.budget.give_back();
        self.hanging.answered(id);
        if meaning == Meaning::Overloaded {
            self.budget.end_burst();
            pause = reply.pause();
        }
        match task {
            Task::Event(sent) => {
                let is_queued_again = self.shared.events.on_reply(key.clone(), sent, reply);
                if is_queued_again {
                    pause = reply.pause().max(EVENT_PAUSE);
                }
            }
            Task::JobSet(uid, purpose) => self.on_runners_reply(&key, uid.as_deref(), purpose, reply, now),
        }
        self.queue.answered(&flow, meaning == Meaning::Done, now.monotonic + pause);
        self.queue.join(&key, flow.class);
    }

    fn on_runners_reply(&mut self, key: &Key, uid: Option<&str>, purpose: Purpose, reply: &Reply, now: Now) {
        let Some(runner) = self.runners.get_mut(key).filter(|runner| Some(&*runner.uid) == uid) else { return };
        let is_about_status = matches!(purpose, Purpose::Status(_));
        runner.on_reply(key, purpose, reply, &mut self.shared, now);
        // While the runner still awaits this reply, it knows that the news is its own doing.
        self.hand_out_changes(now);
        if is_about_status {
            if let Some(runner) = self.runners.get_mut(key) {
                runner.status.confirm();
            }
            self.follow_the_crd(now.monotonic);
        }
        self.attend_to(key);
    }

    fn hand_out_changes(&mut self, now: Now) {
        if self.shared.cache.is_from_the_future {
            return self.start_afresh();
        }
        for (key, change) in std::mem::take(&mut self.shared.cache.entries.changes) {
            if change == CacheChange::JobSet {
                self.track(&key);
            }
            if let Some(runner) = self.runners.get_mut(&key) {
                runner.on_change(&key, change, &mut self.shared, now);
                if let Some(at) = runner.plan_at.take() {
                    self.schedule.no_later_than(&key, at);
                }
            }
        }
    }

    /// Starts, keeps or ends the runner of a JobSet that has changed.
    fn track(&mut self, key: &Key) {
        let jobset = self.shared.cache.get(key).and_then(|cached| cached.jobset.as_deref());
        let uid: Option<Arc<str>> = jobset.map(|jobset| jobset.metadata.uid.as_deref().unwrap_or_default().into());
        if self.runners.get(key).map(|runner| &runner.uid) == uid.as_ref() {
            return;
        }
        self.retire(key);
        if let Some(uid) = uid {
            self.runners.insert(key.clone(), Box::new(Runner::new(&uid)));
        }
    }

    fn retire(&mut self, key: &Key) {
        let Some(mut runner) = self.runners.remove(key) else { return };
        runner.announcer.retire(key, &self.shared.metrics);
        if runner.has_agents {
            self.shared.orders.push((key.clone(), BTreeMap::new()));
        }
        self.schedule.cancel(key);
        self.shared.matcher.cancel(key);
        self.shared.awaiting_handoff.remove(key);
        // A successor may have the same UID, as after a restore, and knows nothing of these requests.
        for (.., task) in self.in_flight.values_mut().filter(|(_, each, _)| each == key) {
            if let Task::JobSet(uid, _) = task {
                *uid = None;
            }
        }
    }

    /// Forgets everything, as a new process would.
    fn start_afresh(&mut self) {
        tracing::warn!("resource versions have gone back, as after a restore of etcd; reading everything again");
        for key in self.runners.keys().cloned().collect::<Vec<_>>() {
            self.retire(&key);
        }
        let suspects = self.shared.cache.nodes.bad.suspects.clone();
        self.shared.cache = Cache::new(self.shared.cache.settings.clone());
        self.shared.cache.nodes.edit(|nodes| nodes.suspects = suspects);
        self.shared.watches = self.shared.watches.afresh();
        self.must_stop_watches = true;
    }

    /// Acts on what the last status write has shown of the installed CRD.
    fn follow_the_crd(&mut self, now: Duration) {
        let cache = &mut self.shared.cache;
        if cache.dropped == self.dropped {
            return;
        }
        if self.dropped.is_empty() {
            tracing::warn!(fields = %cache.dropped, "the installed CRD drops status fields; apply ours to keep them");
        }
        let has_gained_fields = self.dropped.exceeds(&cache.dropped);
        self.dropped = cache.dropped.clone();
        cache.settings.drops_execution_attempts = self.dropped.has("executionAttempts");
        cache.settings.drops_succeeded_indexes = self.dropped.has("replicatedJobsStatus.succeededIndexes");
        for (key, runner) in &mut self.runners {
            runner.status.is_behind |= has_gained_fields;
            self.schedule.no_later_than(key, now);
        }
    }

    /// Schedules a runner's next plan, and queues it for whatever it may have to send.
    fn attend_to(&mut self, key: &Key) {
        let Some(runner) = self.runners.get_mut(key) else { return };
        if let Some(at) = runner.plan_at.take() {
            self.schedule.no_later_than(key, at);
        }
        // An action goes first: a hand-off is a single creation, and a pod is waiting on it.
        if runner.may_have_action() {
            self.queue.join(key, Class::Children);
        }
        if runner.may_have_status_request() {
            self.queue.join(key, runner.status_class());
        }
    }

    /// Makes the plans that are due, and returns the requests that the budget allows, each with its id.
    pub fn poll(&mut self, now: Now) -> Vec<(u64, Request)> {
        if let Some(matched) = self.shared.matcher.step(&mut self.shared.cache, now.monotonic) {
            self.schedule.no_later_than(&matched, now.monotonic);
        }
        while let Some(key) = self.schedule.take_due(now.monotonic) {
            if let Some(runner) = self.runners.get_mut(&key) {
                runner.replan(&key, &mut self.shared, now);
            }
            self.attend_to(&key);
        }
        for namespace in self.shared.events.grown.drain(..) {
            self.queue.join(&namespace, Class::Events);
        }
        self.budget.refill(now.monotonic);
        let mut requests = Vec::new();
        while self.budget.has_room() {
            let Some((flow, key)) = self.queue.next_turn(now.monotonic, self.budget.slots()) else { break };
            let Some((task, request)) = self.next_task(&key, flow.class, now.monotonic) else {
                self.queue.passed(flow);
                continue;
            };
            self.queue.sent(&flow);
            self.budget.take();
            self.requests_made += 1;
            self.hanging.sent(self.requests_made, &flow, now.monotonic);
            self.in_flight.insert(self.requests_made, (flow, key, task));
            requests.push((self.requests_made, request));
        }
        requests
    }

    /// The requests to give up on, so that others can be sent. Each must still be answered, as lost.
    pub fn take_abandoned(&mut self, now: Now) -> Vec<u64> {
        let abandoned = self.hanging.abandon(&self.queue, self.budget.slots(), now.monotonic);
        for (_, flow) in &abandoned {
            self.queue.note_hanging(flow, now.monotonic);
        }
        abandoned.into_iter().map(|(id, _)| id).collect()
    }

    fn next_task(&mut self, key: &Key, class: Class, now: Duration) -> Option<(Task, Request)> {
        if class == Class::Events {
            let queued = self.shared.events.next(key)?;
            let request = queued.request.clone();
            return Some((Task::Event(queued), request));
        }
        let runner = self.runners.get_mut(key)?;
        let (purpose, request) = match class {
            Class::Status | Class::Progress => runner.next_status_request(key, &mut self.shared, now)?,
            _ => runner.next_action(key, &mut self.shared, self.budget.share(), now)?,
        };
        Some((Task::JobSet(Some(Arc::clone(&runner.uid)), purpose), request))
    }

    /// When to poll next, if no update or reply comes first.
    pub fn next_poll(&self) -> Option<Duration> {
        let request = self.queue.next_turn_at().zip(self.budget.room_at()).map(|(turn, room)| turn.max(room));
        [
            request,
            self.hanging.next_at(&self.queue, self.budget.slots()),
            self.schedule.next_at(),
            self.shared.matcher.next_step_at(),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// How many objects are held, to show that nothing is left behind.
    pub fn size(&self) -> usize {
        let shared = self.shared.cache.size() + self.shared.awaiting_handoff.len();
        shared + self.runners.len() + self.queue.len() + self.in_flight.len()
    }
}
