//! One JobSet's queued actions.
//!
//! Actions that would fail for the same reason share a lane. A lane starts slowly and pauses as a
//! whole, so a full quota or an invalid template costs a few calls.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::backoff;
use crate::Action;

/// Each success then widens the window by one, which doubles it with every round trip.
const FIRST_WINDOW: usize = 4;
/// Past this, a window grows only while replies stay fast. Once they slow down the server is the
/// limit, and more requests would only queue ahead of other JobSets'.
const SAFE_WINDOW: usize = 16;
/// A passing error is shown in the status once it has come this often.
const FAILURES_WORTH_SHOWING: u32 = 3;

/// In order of priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LaneId {
    Suspend,
    ClearStartTime,
    Companions,
    Placement,
    Scale,
    Resume(usize),
    Delete,
    Create(usize),
}

impl LaneId {
    pub(super) fn of(action: &Action) -> Self {
        match action {
            Action::SuspendJob(_) => Self::Suspend,
            Action::ClearStartTime(_) => Self::ClearStartTime,
            Action::CreateService(_) | Action::CreateClaim(_) => Self::Companions,
            Action::ReadNode { .. } | Action::EvictPod(_) => Self::Placement,
            Action::ScaleJob { .. } => Self::Scale,
            Action::ResumeJob { stage, .. } => Self::Resume(*stage),
            Action::DeleteJob(_) | Action::DeleteJobSet => Self::Delete,
            Action::CreateJob { stage, .. } => Self::Create(*stage),
        }
    }
}

#[derive(Default)]
pub(super) struct Lanes {
    lanes: BTreeMap<LaneId, Box<Lane>>,
    in_flight: usize,
}

#[derive(Default)]
struct Lane {
    queue: VecDeque<Action>,
    window: usize,
    in_flight: usize,
    /// How long its quickest success took.
    fastest: Option<Duration>,
    failures: u32,
    paused_until: Duration,
    /// The first name that was refused, and why. Later ones are left out, so the message holds still.
    refusal: Option<(Arc<str>, String)>,
}

/// What follows from a failure.
pub(super) struct Setback {
    /// When the name may be tried again: after the lane's pause, so that the others go first.
    pub(super) hold_until: Duration,
    /// It opened a new pause, and is worth an event.
    pub(super) is_reportable: bool,
}

impl Lanes {
    pub(super) fn clear(&mut self) {
        self.lanes.values_mut().for_each(|lane| lane.queue.clear());
    }

    /// Replaces the queues, and forgets the lanes that have nothing left to do.
    pub(super) fn load(&mut self, actions: Vec<Action>) {
        self.clear();
        for action in actions {
            let new = || Box::new(Lane { window: FIRST_WINDOW, ..Lane::default() });
            self.lanes.entry(LaneId::of(&action)).or_insert_with(new).queue.push_back(action);
        }
        self.lanes.retain(|_, lane| !lane.queue.is_empty() || lane.in_flight > 0);
        if self.lanes.is_empty() {
            self.lanes = BTreeMap::new();
        }
    }

    /// The next action for which `start` gives something. Those that it passes over are dropped.
    pub(super) fn next<T>(
        &mut self,
        now: Duration,
        share: usize,
        mut start: impl FnMut(Action) -> Option<T>,
    ) -> Option<T> {
        if self.in_flight >= share {
            return None;
        }
        for (id, lane) in &mut self.lanes {
            let is_open = lane.in_flight < lane.window && lane.paused_until <= now;
            if is_open && let Some(started) = std::iter::from_fn(|| lane.queue.pop_front()).find_map(&mut start) {
                lane.in_flight += 1;
                self.in_flight += 1;
                return Some(started);
            }
            // If this stage's template is refused, later stages would hold accelerators for nothing.
            if matches!(id, LaneId::Create(_)) && lane.fastest.is_none() {
                break;
            }
        }
        None
    }

    pub(super) fn succeeded(&mut self, id: LaneId, name: &str, took: Duration) {
        let Some(lane) = self.finish(id) else { return };
        let fastest = *lane.fastest.insert(lane.fastest.unwrap_or(took).min(took));
        let is_queueing = lane.window >= SAFE_WINDOW && took > 2 * fastest;
        // A window that is not being filled has proved nothing.
        let widest = (lane.window + 1).min(SAFE_WINDOW.max(2 * lane.in_flight + 2));
        (lane.window, lane.failures) = (if is_queueing { SAFE_WINDOW.max(lane.window - 1) } else { widest }, 0);
        lane.refusal.take_if(|(refused, _)| **refused == *name);
    }

    pub(super) fn failed(
        &mut self,
        id: LaneId,
        name: &Arc<str>,
        text: &str,
        is_refusal: bool,
        now: Duration,
    ) -> Option<Setback> {
        let lane = self.finish(id)?;
        let is_new_round = lane.paused_until <= now;
        if is_new_round {
            lane.failures = lane.failures.saturating_add(1);
            lane.paused_until = now + backoff(lane.failures);
        }
        lane.window = 1;
        let shows = is_refusal || lane.failures >= FAILURES_WORTH_SHOWING;
        if shows && lane.refusal.as_ref().is_none_or(|(refused, _)| refused == name) {
            lane.refusal = Some((Arc::clone(name), text.to_owned()));
        }
        let hold_until = lane.paused_until + Duration::from_millis(20);
        Some(Setback { hold_until, is_reportable: shows && is_new_round })
    }

    fn finish(&mut self, id: LaneId) -> Option<&mut Lane> {
        let lane = self.lanes.get_mut(&id)?;
        lane.in_flight -= 1;
        self.in_flight -= 1;
        Some(lane)
    }

    pub(super) fn refusal(&self) -> Option<&str> {
        self.lanes.values().find_map(|lane| Some(lane.refusal.as_ref()?.1.as_str()))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    pub(super) fn is_creating(&self) -> bool {
        self.lanes.range(LaneId::Create(0)..).any(|(_, lane)| lane.in_flight > 0)
    }

    pub(super) fn next_unpause(&self, now: Duration) -> Option<Duration> {
        self.lanes.values().map(|lane| lane.paused_until).filter(|until| *until > now).min()
    }
}
