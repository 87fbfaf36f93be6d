//! Which watches run. JobSets, Jobs and pods are always watched, and any other kind once a JobSet needs it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::watched::Update;
use crate::watched::Watch;
use jobset_planner::model::key::{Key, Scope};
use jobset_planner::model::observed::Listing;

/// How long a plan waits for a new watch's list. After that it goes ahead, and learns from the replies.
const TIMEOUT: Duration = Duration::from_secs(1);
/// A watch that fails this often in a row is reported to the JobSets that need it.
const FAILURES_WORTH_SHOWING: u32 = 3;

pub(crate) struct Watches {
    scopes: Vec<Scope>,
    running: BTreeMap<(Scope, Watch), State>,
    /// Those that the driver has yet to start.
    pub(crate) to_start: Vec<(Scope, Watch)>,
}

#[derive(Default)]
struct State {
    started_at: Duration,
    has_listed: bool,
    failures: u32,
    last_failure: String,
}

impl Watches {
    /// `scopes` must be in order.
    pub(crate) fn new(scopes: Vec<Scope>) -> Self {
        let of_scope = |scope: &Scope| [Watch::JobSets, Watch::Jobs].map(|watch| (Arc::clone(scope), watch));
        let to_start: Vec<_> = scopes.iter().flat_map(of_scope).collect();
        let running = to_start.iter().map(|id| (id.clone(), State::default())).collect();
        Self { scopes, running, to_start }
    }

    /// The same scopes, with nothing listed.
    pub(crate) fn afresh(&self) -> Self {
        Self::new(self.scopes.clone())
    }

    fn id(&self, key: &Key, watch: Watch) -> (Scope, Watch) {
        if watch == Watch::Nodes {
            return ("".into(), watch);
        }
        let position = self.scopes.binary_search_by(|scope| (**scope).cmp(key.namespace())).unwrap_or(0);
        (Arc::clone(&self.scopes[position]), watch)
    }

    /// Whether every scope's JobSets and Jobs have been listed.
    pub(crate) fn are_synced(&self) -> bool {
        self.running
            .iter()
            .all(|((_, watch), state)| state.has_listed || !matches!(watch, Watch::JobSets | Watch::Jobs))
    }

    pub(crate) fn has_listed(&self, key: &Key, watch: Watch) -> bool {
        self.running.get(&self.id(key, watch)).is_some_and(|state| state.has_listed)
    }

    /// Whether a watch has yet to list, and is not known to be failing.
    pub(crate) fn is_about_to_list(&self, key: &Key, watch: Watch) -> bool {
        self.running
            .get(&self.id(key, watch))
            .is_none_or(|state| !state.has_listed && state.failures < FAILURES_WORTH_SHOWING)
    }

    /// Starts the watch if need be. Returns until when it is worth waiting for its list.
    pub(crate) fn need(&mut self, key: &Key, watch: Watch, now: Duration) -> Option<Duration> {
        let id = self.id(key, watch);
        if !self.running.contains_key(&id) {
            self.to_start.push(id.clone());
        }
        let state = self.running.entry(id).or_insert_with(|| State { started_at: now, ..State::default() });
        let until = state.started_at + TIMEOUT;
        if state.has_listed || state.failures > 0 || until <= now { None } else { Some(until) }
    }

    /// Why a watch keeps failing, if it does.
    pub(crate) fn trouble(&self, key: &Key, watch: Watch) -> Option<&str> {
        let state = self.running.get(&self.id(key, watch))?;
        if state.failures >= FAILURES_WORTH_SHOWING { Some(&state.last_failure) } else { None }
    }

    pub(crate) fn listing(&self, key: &Key, watch: Watch) -> Listing {
        match self.trouble(key, watch) {
            Some(why) => Listing::Failing(why.to_owned()),
            None if self.has_listed(key, watch) => Listing::Complete,
            None => Listing::Pending,
        }
    }

    /// Says whether the JobSets in the update's scope should be planned again, whatever the update holds.
    pub(crate) fn note(&mut self, update: &Update) -> bool {
        let (scope, watch, progress) = update.source();
        let Some(state) = self.running.get_mut(&(Arc::clone(scope), watch)) else { return false };
        if let Err(why) = progress {
            state.failures = state.failures.saturating_add(1);
            why.clone_into(&mut state.last_failure);
            return state.failures == FAILURES_WORTH_SHOWING || (state.failures == 1 && !state.has_listed);
        }
        let was_stuck = !state.has_listed || state.failures >= FAILURES_WORTH_SHOWING;
        state.has_listed = true;
        state.failures = 0;
        // The pods are by far the longest list, and would slow down the one that the first writes wait for.
        let pods = (Arc::clone(scope), Watch::Pods);
        if watch == Watch::Jobs && !self.running.contains_key(&pods) {
            self.running.insert(pods.clone(), State::default());
            self.to_start.push(pods);
        }
        was_stuck
    }
}
