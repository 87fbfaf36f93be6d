//! When to plan, and whose request goes next.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use jobset_api::{JobSet, ReplicatedJobPhase};
use k8s_openapi::jiff::Timestamp;

use super::budget::Budget;
use super::events::{Events, Queued};
use super::request::Request;
use super::work::{Decision, Errand, Freshness, Work};
use crate::metrics::Metrics;
use crate::observe::{Cache, Cached, Change, Companion, Key, News, Update};
use crate::{Action, Plan, Settings, WriteBudget, plan};

/// A plan is linear in the JobSet's size, and so is the rest after it: a burst of events then takes
/// a fixed share of a core. For 2,000 Jobs the rest is 100 ms.
const REST_PER_OBJECT: Duration = Duration::from_micros(50);
/// The least time between status writes that move only counters.
const COALESCE: Duration = Duration::from_millis(250);
const COALESCE_LIMIT: Duration = Duration::from_secs(2);
/// A wait for a wall-clock time is cut into pieces, in case the clock is set.
const LONGEST_SLEEP: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Now {
    pub(crate) wall: Timestamp,
    /// Since the engine started.
    pub(crate) monotonic: Duration,
}

#[derive(Debug)]
pub(super) enum Task {
    Event(Queued),
    JobSet { key: Key, uid: Arc<str>, errand: Errand },
}

pub(crate) struct Engine {
    pub(super) cache: Cache,
    pub(super) work: HashMap<Key, Box<Work>>,
    pub(super) budget: Budget,
    pub(super) events: Events,
    pub(super) metrics: Metrics,
    pub(super) in_flight: HashMap<u64, Task>,
    /// Requests that continue a task, by when they are due.
    pub(super) follow_ups: BTreeMap<(Duration, u64), (Task, Request)>,
    /// The JobSets that may have a request to make. Each makes one, then goes to the back.
    line: VecDeque<Key>,
    agenda: BTreeSet<(Duration, Key)>,
    /// The watches that have yet to list. Nothing is planned until there is none.
    unlisted: BTreeSet<(Arc<str>, Watched)>,
    /// The JobSets whose pods are to be watched (true) or no longer (false).
    pod_watches: Vec<(Key, bool)>,
    requests_made: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Watched {
    JobSets,
    Jobs,
    Companions(Companion),
}

impl Engine {
    pub(crate) fn new(settings: Settings, budget: WriteBudget, metrics: Metrics, scopes: &[Arc<str>]) -> Self {
        let watched = [
            Watched::JobSets,
            Watched::Jobs,
            Watched::Companions(Companion::Service),
            Watched::Companions(Companion::Claim),
        ];
        Self {
            cache: Cache::new(settings),
            work: HashMap::new(),
            budget: Budget::new(budget),
            events: Events::default(),
            metrics,
            in_flight: HashMap::new(),
            follow_ups: BTreeMap::new(),
            line: VecDeque::new(),
            agenda: BTreeSet::new(),
            unlisted: scopes.iter().flat_map(|scope| watched.map(|each| (Arc::clone(scope), each))).collect(),
            pod_watches: Vec::new(),
            requests_made: 0,
        }
    }

    pub(crate) fn is_synced(&self) -> bool {
        self.unlisted.is_empty()
    }

    pub(crate) fn take_pod_watch_changes(&mut self) -> Vec<(Key, bool)> {
        std::mem::take(&mut self.pod_watches)
    }

    pub(crate) fn on_update(&mut self, update: Update, now: Now) {
        let listed = match &update {
            Update::JobSets(scope, Change::Listed(..)) => Some((scope, Watched::JobSets)),
            Update::Jobs(scope, Change::Listed(..)) => Some((scope, Watched::Jobs)),
            Update::Companions(scope, kind, Change::Listed(..)) => Some((scope, Watched::Companions(*kind))),
            // Left over from a watch that has been stopped.
            Update::Pods(key, _) if !self.work.get(key).is_some_and(|work| work.watches_pods) => return,
            _ => None,
        };
        if let Some((scope, watched)) = listed {
            self.unlisted.remove(&(Arc::clone(scope), watched));
        }
        self.cache.apply(update);
        self.take_news(now.monotonic);
    }

    pub(super) fn take_news(&mut self, now: Duration) {
        for (key, news) in std::mem::take(&mut self.cache.news) {
            if news == News::JobSet {
                self.track_jobset(&key);
            }
            let Some(work) = self.work.get_mut(&key) else { continue };
            work.changed_at.get_or_insert(now);
            match news {
                News::Children => {}
                News::JobSet => work.rested_at = now,
                News::ChildVanished => work.freshness.doubt(),
            }
            self.plan_soon(&key, now);
        }
    }

    /// Starts, keeps or ends the work for a JobSet that has changed.
    fn track_jobset(&mut self, key: &Key) {
        let settings = self.cache.settings.clone();
        let jobset = self.cache.get(key).and_then(|cached| cached.jobset.as_deref());
        let uid = jobset.map(|jobset| jobset.metadata.uid.as_deref().unwrap_or_default());
        if self.work.get(key).is_some_and(|work| Some(&*work.uid) != uid)
            && let Some(ended) = self.work.remove(key)
        {
            self.metrics.move_phase(ended.measures.phase, None);
            ended.measures.end_mark.inspect(|mark| self.metrics.forget(key, *mark));
            ended.plan_at.map(|at| self.agenda.remove(&(at, key.clone())));
            self.pod_watches.extend(ended.watches_pods.then(|| (key.clone(), false)));
        }
        let Some((jobset, uid)) = jobset.zip(uid) else { return };
        let work =
            self.work.entry(key.clone()).or_insert_with(|| Box::new(Work { uid: uid.into(), ..Work::default() }));
        work.drop_plan();
        let phase = || jobset.status.as_ref().and_then(|status| status.phase).unwrap_or_else(|| jobset.phase());
        let phase = settings.manages(jobset).then(phase);
        self.metrics.move_phase(std::mem::replace(&mut work.measures.phase, phase), phase);
    }

    pub(super) fn plan_soon(&mut self, key: &Key, now: Duration) {
        let rested_at = self.work.get(key).map_or(now, |work| work.rested_at);
        self.plan_at(key, now.max(rested_at));
    }

    fn plan_at(&mut self, key: &Key, at: Duration) {
        let Some(work) = self.work.get_mut(key).filter(|work| work.plan_at.is_none_or(|planned| at < planned)) else {
            return;
        };
        if let Some(later) = work.plan_at.replace(at) {
            self.agenda.remove(&(later, key.clone()));
        }
        self.agenda.insert((at, key.clone()));
    }

    pub(super) fn join_line(&mut self, key: &Key) {
        if self.work.get_mut(key).is_some_and(|work| !std::mem::replace(&mut work.in_line, true)) {
            self.line.push_back(key.clone());
        }
    }

    /// Makes the plans that are due, and returns the requests that the budget allows, each with its id.
    pub(crate) fn poll(&mut self, now: Now) -> Vec<(u64, Request)> {
        while self.is_synced() && self.agenda.first().is_some_and(|(at, _)| *at <= now.monotonic) {
            let Some((_, key)) = self.agenda.pop_first() else { break };
            self.replan(&key, now);
        }
        let mut requests = Vec::new();
        while self.budget.has_room(now.monotonic) {
            let Some((task, request)) = self.next_task(now.monotonic) else { break };
            self.budget.take();
            self.requests_made += 1;
            self.in_flight.insert(self.requests_made, task);
            requests.push((self.requests_made, request));
        }
        requests
    }

    /// When to poll next, if no update or reply comes first.
    pub(crate) fn next_poll(&self) -> Option<Duration> {
        let ready = (!self.line.is_empty() || self.events.has_next()).then_some(Duration::ZERO);
        let wanted = ready.or(self.follow_ups.keys().next().map(|(at, _)| *at));
        let request = wanted.zip(self.budget.room_at()).map(|(wanted, room)| wanted.max(room));
        let plan = self.agenda.first().filter(|_| self.is_synced()).map(|(at, _)| *at);
        request.into_iter().chain(plan).min()
    }

    fn next_task(&mut self, now: Duration) -> Option<(Task, Request)> {
        if let Some(due) = self.follow_ups.first_entry().filter(|entry| entry.key().0 <= now) {
            return Some(due.remove());
        }
        // Events take every other turn, so that neither they nor the work can starve.
        let event = |events: &mut Events| events.next().map(|queued| (queued.request.clone(), queued));
        let early = self.requests_made.is_multiple_of(2).then(|| event(&mut self.events)).flatten();
        while early.is_none()
            && let Some(key) = self.line.pop_front()
        {
            let Some((work, cached)) = self.work.get_mut(&key).zip(self.cache.get(&key)) else { continue };
            let Some((errand, request)) = work.next(&key, cached, now, self.budget.share()) else {
                work.in_line = false;
                continue;
            };
            self.line.push_back(key.clone());
            return Some((Task::JobSet { key, uid: Arc::clone(&work.uid), errand }, request));
        }
        early.or_else(|| event(&mut self.events)).map(|(request, queued)| (Task::Event(queued), request))
    }

    fn replan(&mut self, key: &Key, now: Now) {
        let Some((work, cached)) = self.work.get_mut(key).zip(self.cache.for_planning(key)) else { return };
        work.plan_at = None;
        if work.freshness != Freshness::Fresh {
            // The reply that makes it fresh also asks for a plan.
            return self.join_line(key);
        }
        let timer = self.metrics.plan_seconds.start_timer();
        let next_expiry = cached.observed.expectations.expire(now.monotonic);
        let Ok(Some(mut plan)) = catch_unwind(AssertUnwindSafe(|| plan_and_load(work, cached, now))) else {
            return tracing::error!(jobset = %key, "cannot plan; leaving the JobSet alone until it changes");
        };
        timer.observe_duration();
        self.metrics.plans.inc();

        let Cached { jobset: Some(jobset), observed, .. } = cached else { return };
        let objects = observed.jobs.len() + observed.pods.as_ref().map_or(0, BTreeMap::len);
        let objects = objects.max(usize::try_from(jobset.spec.total_jobs().min(jobset_api::MAX_JOBS)).unwrap_or(0));
        let rest = REST_PER_OBJECT * u32::try_from(objects).unwrap_or(u32::MAX);
        // A timer is no finer than a millisecond, and a small plan is not worth that wait.
        work.rested_at = now.monotonic + if rest < Duration::from_millis(1) { Duration::ZERO } else { rest };
        // The end of a batch of writes is what a queue waits for, so its counters are not held back.
        let is_busy = !work.lanes.is_empty() || !observed.expectations.is_empty();
        plan.is_urgent |= std::mem::replace(&mut work.was_busy, is_busy) && !is_busy;
        let status_due =
            take_status(work, jobset, &mut plan, (rest * 10).clamp(COALESCE, COALESCE_LIMIT), now.monotonic);
        if std::mem::replace(&mut work.watches_pods, plan.needs_pods) != plan.needs_pods {
            (observed.pods, observed.domains) = Default::default();
            self.pod_watches.push((key.clone(), plan.needs_pods));
        }
        let look_again = plan.look_again_at.map(|at| {
            let wait = Duration::try_from(at.duration_since(now.wall)).unwrap_or_default();
            now.monotonic + wait.clamp(Duration::from_millis(1), LONGEST_SLEEP)
        });
        let unpause = work.lanes.next_unpause(now.monotonic);
        if let Some(at) = [next_expiry, status_due, look_again, unpause].into_iter().flatten().min() {
            self.plan_at(key, at);
        }
        self.join_line(key);
    }

    /// How many objects are held, to show that nothing is left behind.
    #[cfg(test)]
    pub(crate) fn size(&self) -> usize {
        self.cache.size() + self.work.len() + self.agenda.len() + self.in_flight.len() + self.follow_ups.len()
    }
}

/// Plans, and queues the actions.
fn plan_and_load(work: &mut Work, cached: &mut Cached, now: Now) -> Option<Plan> {
    let (jobset, observed) = (cached.jobset.as_deref()?, &mut cached.observed);
    work.drop_plan();
    work.has_acted = false;
    loop {
        observed.refusal = work.lanes.refusal().map(str::to_owned);
        let mut plan = plan(jobset, observed, now.wall);
        if let Some((stage, since)) = newly_released(jobset, &plan).zip(work.changed_at.take()) {
            work.measures.released_at.get_or_insert((stage, since));
        }
        work.lanes.load(std::mem::take(&mut plan.actions));
        // If the refused action is no longer wanted, the message must not mention it.
        if observed.refusal.as_deref() == work.lanes.refusal() {
            if observed.refusal.is_none() {
                work.series = Vec::new();
            }
            return Some(plan);
        }
    }
}

fn newly_released(jobset: &JobSet, plan: &Plan) -> Option<usize> {
    let stored = &jobset.status.as_ref()?.replicated_jobs_status;
    plan.actions.iter().find_map(|action| match action {
        Action::CreateJob { stage, .. } if stored.get(*stage)?.phase == Some(ReplicatedJobPhase::Waiting) => {
            Some(*stage)
        }
        _ => None,
    })
}

/// Queues the plan's status, or says when it will be due.
fn take_status(
    work: &mut Work,
    jobset: &JobSet,
    plan: &mut Plan,
    interval: Duration,
    now: Duration,
) -> Option<Duration> {
    let status = plan.status.take()?;
    let coalesced = work.status_written_at.filter(|_| !plan.is_urgent).map(|written| written + interval);
    let due = coalesced.unwrap_or_default().max(work.status_paused_until);
    if due > now {
        return Some(due);
    }
    work.decision = Some(Box::new(Decision {
        status,
        events: std::mem::take(&mut plan.events),
        was_live: jobset.terminal_state().is_none(),
        restarts_before: jobset.status.as_ref().map_or(0, |status| status.restarts),
    }));
    None
}
