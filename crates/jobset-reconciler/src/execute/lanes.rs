//! One JobSet's queued actions.
//!
//! Actions that would fail for the same reason share a lane. A lane starts slowly and pauses as a
//! whole, so a full quota or an invalid template costs a few calls.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::execute::window::{SAFE_SIZE, Window};
use crate::transport::retry::backoff;
use jobset_planner::model::companion::Kind;
use jobset_planner::model::expectations::Target;
use jobset_planner::model::observed::Obstacle;
use jobset_planner::model::plan::Action;

const FIRST_WINDOW: usize = 4;
/// A passing error is shown in the status once it has come this often.
const FAILURES_WORTH_SHOWING: u32 = 3;

/// In order of priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum LaneId {
    StopPods,
    KeepPod,
    ForceDelete,
    Suspend,
    ClearStartTime,
    CreateCompanion(Kind),
    UpdateCompanion(Kind),
    DeleteCompanion(Kind),
    ReadNode,
    Evict,
    Scale,
    Resume(usize),
    Delete,
    ReturnAdmission,
    SetTtl,
    DiscardPod,
    RenewAuthority,
    Create(usize),
    Relabel,
}

impl LaneId {
    pub(crate) fn of(action: &Action) -> Self {
        match action {
            Action::StopPods(_) => Self::StopPods,
            Action::ForceDeletePod(_) => Self::ForceDelete,
            Action::SuspendJob(_) => Self::Suspend,
            Action::ClearStartTime(_) => Self::ClearStartTime,
            Action::CreateCompanion(wanted) => Self::CreateCompanion(wanted.companion.kind),
            Action::UpdateCompanion(wanted) => Self::UpdateCompanion(wanted.companion.kind),
            Action::DeleteCompanion(companion) => Self::DeleteCompanion(companion.kind),
            Action::ReadNode { .. } => Self::ReadNode,
            Action::EvictPod(_) => Self::Evict,
            Action::ReturnAdmission => Self::ReturnAdmission,
            Action::KeepPod { .. } => Self::KeepPod,
            Action::DiscardPod(_) => Self::DiscardPod,
            Action::RenewAuthority { .. } => Self::RenewAuthority,
            Action::ScaleJob { .. } => Self::Scale,
            Action::RelabelJob { .. } => Self::Relabel,
            Action::SetJobTtl { .. } => Self::SetTtl,
            Action::ResumeJob { stage, .. } => Self::Resume(*stage),
            Action::DeleteJob(_) | Action::DeleteJobSet => Self::Delete,
            Action::CreateJob { stage, .. } => Self::Create(*stage),
        }
    }
}

#[derive(Default)]
pub(crate) struct Lanes {
    by_id: BTreeMap<LaneId, Box<Lane>>,
    in_flight: usize,
    /// How many stages have had a first Job accepted since the lanes were last empty.
    proven_stages: usize,
}

struct Lane {
    queue: VecDeque<Action>,
    window: Window,
    /// How long its quickest success took.
    fastest: Option<Duration>,
    failures: u32,
    paused_until: Duration,
    /// The first object that was refused, and why. Later ones are left out, so the message holds still.
    obstacle: Option<(Target, Obstacle)>,
}

/// Why an action failed.
#[derive(Debug)]
pub(crate) struct ActionFailure {
    pub(crate) obstacle: Obstacle,
    /// It is worth showing the first time, rather than only once it repeats.
    pub(crate) is_lasting: bool,
    /// How long the server asks us to stay away.
    pub(crate) pause: Duration,
}

/// What follows from a failure.
pub(crate) struct Setback {
    /// When the object may be tried again: after the lane's pause, so that the others go first.
    pub(crate) retry_at: Duration,
    /// It opened a new pause, and is worth an event.
    pub(crate) is_reportable: bool,
}

impl Lane {
    fn new() -> Self {
        let window = Window::new(FIRST_WINDOW);
        Self {
            queue: VecDeque::new(),
            window,
            fastest: None,
            failures: 0,
            paused_until: Duration::ZERO,
            obstacle: None,
        }
    }

    fn is_open(&self, now: Duration) -> bool {
        self.window.is_open() && self.paused_until <= now
    }
}

impl Lanes {
    pub(crate) fn clear(&mut self) {
        for lane in self.by_id.values_mut() {
            lane.queue.clear();
        }
    }

    /// Replaces the queues, and forgets the lanes that have nothing left to do.
    pub(crate) fn load(&mut self, actions: Vec<Action>) {
        self.clear();
        for action in actions {
            let new = || Box::new(Lane::new());
            self.by_id.entry(LaneId::of(&action)).or_insert_with(new).queue.push_back(action);
        }
        self.by_id.retain(|_, lane| !lane.queue.is_empty() || lane.window.in_flight() > 0);
        if self.by_id.is_empty() {
            *self = Self::default();
        }
    }

    /// The next action for which `start` gives something. Those that it passes over are dropped.
    pub(crate) fn next<T>(
        &mut self,
        now: Duration,
        share: usize,
        mut start: impl FnMut(Action) -> Option<T>,
    ) -> Option<T> {
        if self.in_flight >= share {
            return None;
        }
        let mut unproven_stages = 0;
        for (id, lane) in &mut self.by_id {
            while lane.is_open(now) {
                let Some(action) = lane.queue.pop_front() else { break };
                let Some(started) = start(action) else { continue };
                lane.window.sent();
                self.in_flight += 1;
                return Some(started);
            }
            // If a stage's template is refused, later stages would hold accelerators for nothing. So
            // only as many are tried at once as have already been accepted.
            if matches!(id, LaneId::Create(_)) && lane.fastest.is_none() {
                unproven_stages += 1;
                if lane.failures > 0 || unproven_stages >= self.proven_stages {
                    break;
                }
            }
        }
        None
    }

    pub(crate) fn succeeded(&mut self, id: LaneId, target: &Target, took: Duration, leaves_room: bool) {
        let Some(lane) = self.finish(id) else { return };
        let is_first = lane.fastest.is_none();
        let fastest = lane.fastest.unwrap_or(took).min(took);
        lane.fastest = Some(fastest);
        lane.failures = 0;
        // Once replies slow down the server is the limit, and more requests would queue ahead of a hand-off.
        // While 1,000 Jobs start, a hand-off takes 61 ms with this rule and 102 ms without.
        let is_queueing = leaves_room && lane.window.size() >= SAFE_SIZE && took > 2 * fastest;
        if is_queueing {
            lane.window.narrow_to(SAFE_SIZE.max(lane.window.size() - 1));
        } else {
            lane.window.widen();
        }
        if lane.obstacle.as_ref().is_some_and(|(refused, _)| refused == target) {
            lane.obstacle = None;
        }
        if is_first && matches!(id, LaneId::Create(_)) {
            self.proven_stages += 1;
        }
    }

    pub(crate) fn failed(
        &mut self,
        id: LaneId,
        target: &Target,
        failure: &ActionFailure,
        now: Duration,
    ) -> Option<Setback> {
        let lane = self.finish(id)?;
        let is_new_round = lane.paused_until <= now;
        if is_new_round {
            lane.failures = lane.failures.saturating_add(1);
            lane.paused_until = now + backoff(lane.failures).max(failure.pause);
        }
        lane.window.narrow_to(1);
        let shows = failure.is_lasting || lane.failures >= FAILURES_WORTH_SHOWING;
        if shows && lane.obstacle.as_ref().is_none_or(|(refused, _)| refused == target) {
            lane.obstacle = Some((target.clone(), failure.obstacle.clone()));
        }
        let retry_at = lane.paused_until + Duration::from_millis(20);
        Some(Setback { retry_at, is_reportable: shows && is_new_round })
    }

    fn finish(&mut self, id: LaneId) -> Option<&mut Lane> {
        let lane = self.by_id.get_mut(&id)?;
        lane.window.answered();
        self.in_flight -= 1;
        Some(lane)
    }

    pub(crate) fn obstacle(&self) -> Option<&Obstacle> {
        self.by_id.values().find_map(|lane| Some(&lane.obstacle.as_ref()?.1))
    }

    pub(crate) fn wants_creations(&self) -> bool {
        self.creations().next().is_some()
    }

    fn creations(&self) -> impl Iterator<Item = &Lane> {
        self.by_id.range(LaneId::Create(0)..).map(|(_, lane)| lane.as_ref())
    }

    pub(crate) fn queued(&self) -> usize {
        self.by_id.values().map(|lane| lane.queue.len()).sum()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub(crate) fn is_creating(&self) -> bool {
        self.creations().any(|lane| lane.window.in_flight() > 0)
    }

    pub(crate) fn next_unpause(&self, now: Duration) -> Option<Duration> {
        self.by_id.values().map(|lane| lane.paused_until).filter(|until| *until > now).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many requests are in flight once a server has slowed down.
    fn in_flight_under_load(leaves_room: bool) -> usize {
        let mut lanes = Lanes::default();
        lanes.load((0..1000).map(|index| Action::CreateJob { stage: 0, index }).collect());
        for reply in 0..200 {
            while lanes.next(Duration::ZERO, 48, Some).is_some() {}
            let took = Duration::from_millis(if reply == 0 { 10 } else { 100 });
            lanes.succeeded(LaneId::Create(0), &Target::JobSet, took, leaves_room);
        }
        lanes.in_flight + 1
    }

    #[test]
    fn a_window_widens_even_if_all_its_replies_come_at_once() {
        let mut lanes = Lanes::default();
        lanes.load((0..1000).map(|index| Action::CreateJob { stage: 0, index }).collect());
        for window in [4, 8, 16, 32, 48, 48] {
            assert_eq!(std::iter::from_fn(|| lanes.next(Duration::ZERO, 48, Some)).count(), window);
            for _ in 0..window {
                lanes.succeeded(LaneId::Create(0), &Target::JobSet, Duration::from_millis(10), false);
            }
        }
    }

    #[test]
    fn a_slow_server_narrows_the_window_only_for_the_sake_of_a_hand_off() {
        assert_eq!(in_flight_under_load(true), SAFE_SIZE);
        assert_eq!(in_flight_under_load(false), 48);
    }
}
