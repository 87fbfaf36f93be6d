//! What a runner holds, and how it takes changes.

use std::sync::Arc;
use std::time::Duration;

use jobset_api::{JobSet, Reason, ReplicatedJobPhase};

use crate::execute::announcer::Announcer;
use crate::execute::lanes::Lanes;
use crate::execute::operation::any::Subject;
use crate::execute::operation::contract::Operation;
use crate::execute::repeats::Repeats;
use crate::execute::shared::{Now, Shared};
use crate::execute::status_writer::StatusWriter;
use crate::metrics::states::JobSetState;
use crate::observe::entries::CacheChange;
use crate::transport::request::Request;
use crate::watched::Watch;
use jobset_planner::model::expectations::Target;
use jobset_planner::model::key::{Key, fingerprint};
use jobset_planner::model::observed::Obstacle;
use jobset_planner::model::plan::Action;

/// The reason of the event that reports a status which cannot be stored.
pub(super) const STATUS_EVENT: &str = "StatusUpdateFailed";

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent findings of the last plan")]
pub(crate) struct Runner {
    pub(crate) uid: Arc<str>,
    pub(crate) status: StatusWriter,
    pub(crate) announcer: Announcer,
    pub(super) lanes: Lanes,
    /// Until when a status waits for the pods to show the cause of the failure that it tells of.
    pub(super) awaits_cause_until: Option<Duration>,
    pub(super) repeats: Option<Box<Repeats>>,
    /// A Job that may or may not have been made, and why. Its name is held for longer than its lane may last.
    pub(super) unsure: Option<Box<(Target, Obstacle)>>,
    /// The next requests of operations under way, each with when it is due.
    pub(super) continuations: Vec<(Duration, Box<Step>, Request)>,

    /// When it wants its next plan. The engine takes this.
    pub(crate) plan_at: Option<Duration>,
    /// The earliest that a change to its children may cause a plan.
    pub(super) rested_at: Duration,
    /// When the oldest change that no plan has seen arrived.
    pub(super) changed_at: Option<Duration>,
    /// A stage that has just been released and has no Job yet, and when its dependency was seen to be met.
    pub(super) handoff: Option<(usize, Duration)>,
    generation: Option<i64>,
    /// At the last plan, writes were queued or had yet to show in the cache.
    pub(super) was_busy: bool,
    /// The last plan read pods that are only starting or running.
    pub(crate) follows_pods: bool,
    /// The last plan read the health of nodes.
    pub(crate) watches_nodes: bool,
    /// The last plan gave orders to agents.
    pub(crate) has_agents: bool,
    /// The kind of group that the last plan read.
    pub(super) reads_groups: Option<Watch>,
}

/// An action under way.
#[derive(Debug)]
pub(crate) struct Step {
    pub(super) action: Action,
    pub(super) subject: Subject,
    pub(super) operation: Box<dyn Operation>,
    pub(super) sent_at: Duration,
}

impl Runner {
    pub(crate) fn new(uid: &str) -> Self {
        Self { uid: uid.into(), ..Self::default() }
    }

    pub(crate) fn on_change(&mut self, key: &Key, change: CacheChange, shared: &mut Shared, now: Now) {
        match change {
            CacheChange::UntroubledPod if !self.follows_pods => return,
            CacheChange::Children | CacheChange::UntroubledPod => {}
            // The next plan may have to wait for a status write, and no queued Job may be made meanwhile.
            CacheChange::LatePod => self.lanes.clear(),
            CacheChange::Doubt => self.status.doubt(),
            CacheChange::JobSet => self.on_jobset(key, shared, now.monotonic),
            CacheChange::StatusChanged => self.on_status_changed(key, shared, now),
        }
        self.changed_at.get_or_insert(now.monotonic);
        self.plan_soon(now.monotonic);
    }

    /// Someone else has changed the status. If they keep doing that, ours is written less and less often.
    fn on_status_changed(&mut self, key: &Key, shared: &mut Shared, now: Now) {
        let jobset = shared.cache.entries.get(key).and_then(|cached| cached.jobset.as_deref());
        let is_ours = jobset.is_some_and(|jobset| shared.cache.settings.manages(jobset));
        if !is_ours || !self.status.would_be_undone(now.monotonic) {
            return;
        }
        let repeats = self.repeats.get_or_insert_default();
        let Some(next_try) = repeats.note(fingerprint(STATUS_EVENT), now.monotonic) else { return };
        self.status.pause_until(next_try);
        let note = "someone else keeps rewriting the status; is another JobSet controller running?".to_owned();
        self.announcer.failing(key, STATUS_EVENT, &Obstacle { reason: Reason::WriteUndone, note }, shared, now);
    }

    fn on_jobset(&mut self, key: &Key, shared: &mut Shared, now: Duration) {
        self.drop_plan();
        self.rested_at = now;
        self.count_state(key, shared);
        let generation = shared.cache.get(key).and_then(|cached| cached.jobset.as_ref()?.metadata.generation);
        if generation != self.generation {
            self.generation = generation;
            // A new spec may rightly ask for an earlier write again, and may have other patterns.
            self.repeats = None;
            shared.matcher.cancel(key);
        }
    }

    /// Brings the gauges, and what other runners know of this one, up to date.
    pub(super) fn count_state(&mut self, key: &Key, shared: &mut Shared) {
        let cached = shared.cache.entries.get(key).map(|cached| &*cached);
        let managed =
            cached.and_then(|cached| cached.jobset.as_deref()).filter(|jobset| shared.cache.settings.manages(jobset));
        let resolved = cached.and_then(|cached| cached.observed.resolved.as_deref());
        let state = managed.zip(resolved).map(|(jobset, resolved)| JobSetState::of(jobset, resolved));
        self.announcer.count_state(key, state, &shared.metrics);
        shared.metrics.runs.change(key, state.zip(managed.and_then(|jobset| jobset.status.as_ref())));
        if managed.is_some_and(awaits_handoff) {
            shared.awaiting_handoff.insert(key.clone());
        } else {
            shared.awaiting_handoff.remove(key);
        }
    }

    /// Forgets the last plan, which no longer holds.
    pub(super) fn drop_plan(&mut self) {
        self.lanes.clear();
        self.status.pending = None;
    }

    pub(crate) fn plan_soon(&mut self, now: Duration) {
        self.plan_by(Some(now.max(self.rested_at)));
    }

    /// The earliest time wins.
    pub(super) fn plan_by(&mut self, time: Option<Duration>) {
        self.plan_at = self.plan_at.into_iter().chain(time).min();
    }
}

fn awaits_handoff(jobset: &JobSet) -> bool {
    let mut stages = jobset.status.iter().flat_map(|status| &status.replicated_jobs_status);
    !jobset.spec.is_suspended() && stages.any(|stage| stage.phase == Some(ReplicatedJobPhase::Waiting))
}
