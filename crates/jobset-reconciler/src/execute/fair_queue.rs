//! Whose request goes next.
//!
//! Each namespace has a flow for each class of request. Flows take turns, and the JobSets in a flow take
//! turns. A flow starts with a small window, and never takes the last free slots. So a webhook that hangs
//! or throttles holds up only the flow that it is in, and the status that reports it still gets out.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jobset_planner::model::key::Key;

use crate::execute::budget::Slots;
use crate::execute::window::Window;

/// Twice what one JobSet starts with.
const FIRST_WINDOW: usize = 8;
/// A status write costs the server as much as two Jobs, and no pod waits for a report of progress. With this
/// limit 250 JobSets start in 4.1 s and are released in 2.8 s. Without it, they take 5.5 s and 4.8 s.
const YIELDING_WINDOW: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Class {
    Children,
    Status,
    /// A status that says only how far a start has got.
    Progress,
    Events,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FlowId {
    pub(crate) namespace: Arc<str>,
    pub(crate) class: Class,
}

#[derive(Default)]
pub(crate) struct FairQueue {
    /// Only those with someone waiting or a request in flight.
    flows: HashMap<FlowId, Flow>,
    /// A flow in which someone waits is in exactly one of these three.
    open: VecDeque<FlowId>,
    full: Vec<FlowId>,
    paused: BTreeSet<(Duration, FlowId)>,
    /// The flows in which a request was abandoned, and until when that is held against them.
    hanging: HashMap<FlowId, Duration>,
}

struct Flow {
    waiting: VecDeque<Key>,
    /// The same keys.
    members: HashSet<Key>,
    window: Window,
    paused_until: Duration,
}

impl Default for Flow {
    fn default() -> Self {
        let window = Window::new(FIRST_WINDOW);
        Self { waiting: VecDeque::new(), members: HashSet::new(), window, paused_until: Duration::ZERO }
    }
}

impl FairQueue {
    /// The JobSet may have a request of this class to make.
    pub(crate) fn join(&mut self, key: &Key, class: Class) {
        let id = FlowId { namespace: key.namespace().into(), class };
        let flow = self.flows.entry(id.clone()).or_default();
        if flow.members.contains(key) {
            return;
        }
        if flow.waiting.is_empty() {
            self.open.push_back(id);
        }
        flow.members.insert(key.clone());
        flow.waiting.push_back(key.clone());
    }

    /// Whose turn it is, with these slots. Answer with [`Self::sent`] or [`Self::passed`].
    pub(crate) fn next_turn(&mut self, now: Duration, slots: Slots) -> Option<(FlowId, Key)> {
        self.hanging.retain(|_, until| *until > now);
        while self.paused.first().is_some_and(|(until, _)| *until <= now) {
            self.open.extend(self.paused.pop_first().map(|(_, id)| id));
        }
        while let Some(id) = self.open.pop_front() {
            let Some(flow) = self.flows.get(&id) else { continue };
            if flow.paused_until > now {
                self.paused.insert((flow.paused_until, id));
            } else if !self.has_room(&id, flow, slots) {
                self.full.push(id);
            } else if let Some(key) = flow.waiting.front() {
                return Some((id, key.clone()));
            }
        }
        None
    }

    fn has_room(&self, id: &FlowId, flow: &Flow, slots: Slots) -> bool {
        let in_flight = flow.window.in_flight();
        // No flow takes more than two thirds of the slots that the others have left.
        if in_flight >= 2 * slots.free {
            return false;
        }
        // The flows that are known to hang leave a quarter of the slots to the others.
        if self.hanging.contains_key(id) && slots.free <= slots.all / 4 {
            return false;
        }
        let children = self.flows.get(&FlowId { class: Class::Children, ..id.clone() });
        let is_busy_with_children = children.is_some_and(|children| children.window.in_flight() >= FIRST_WINDOW);
        if id.class == Class::Progress && is_busy_with_children {
            return in_flight < YIELDING_WINDOW;
        }
        flow.window.is_open()
    }

    /// The JobSet has made a request, and goes to the back.
    pub(crate) fn sent(&mut self, id: &FlowId) {
        let Some(flow) = self.flows.get_mut(id) else { return };
        flow.window.sent();
        flow.waiting.rotate_left(1);
        self.open.push_back(id.clone());
    }

    /// The JobSet had nothing to send, and leaves the queue.
    pub(crate) fn passed(&mut self, id: FlowId) {
        let Some(flow) = self.flows.get_mut(&id) else { return };
        if let Some(key) = flow.waiting.pop_front() {
            flow.members.remove(&key);
        }
        if !flow.waiting.is_empty() {
            self.open.push_front(id);
        } else if flow.window.in_flight() == 0 {
            self.flows.remove(&id);
        }
    }

    /// A reply has come. Join again before the next turn, or the pause is forgotten with the idle flow.
    pub(crate) fn answered(&mut self, id: &FlowId, is_success: bool, paused_until: Duration) {
        self.open.extend(self.full.drain(..));
        let Some(flow) = self.flows.get_mut(id) else { return };
        flow.window.answered();
        if is_success {
            self.hanging.remove(id);
            flow.window.widen();
        } else {
            flow.window.narrow_to(FIRST_WINDOW);
        }
        flow.paused_until = flow.paused_until.max(paused_until);
    }

    pub(crate) fn note_hanging(&mut self, id: &FlowId, now: Duration) {
        self.hanging.insert(id.clone(), now + Duration::from_mins(2));
    }

    /// Whether a flow that is not known to hang has nothing in flight, and waits for a slot.
    pub(crate) fn has_starved_flow(&self) -> bool {
        let is_starved = |id: &FlowId| {
            !self.hanging.contains_key(id) && self.flows.get(id).is_some_and(|flow| flow.window.in_flight() == 0)
        };
        self.open.iter().chain(&self.full).any(is_starved)
    }

    /// When there may be a turn, unless that hangs on a reply.
    pub(crate) fn next_turn_at(&self) -> Option<Duration> {
        if self.open.is_empty() { self.paused.first().map(|(until, _)| *until) } else { Some(Duration::ZERO) }
    }

    pub(crate) fn len(&self) -> usize {
        self.flows.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends all that the queue allows, and says how many requests that is.
    fn fill(queue: &mut FairQueue, namespace: &str, class: Class) -> usize {
        queue.join(&Key::new(namespace, "js"), class);
        let mut count = 0;
        while let Some((flow, _)) = queue.next_turn(Duration::ZERO, Slots { free: 96, all: 96 }) {
            queue.sent(&flow);
            count += 1;
        }
        count
    }

    #[test]
    fn a_window_widens_even_if_all_its_replies_come_at_once() {
        let mut queue = FairQueue::default();
        let flow = FlowId { namespace: "a".into(), class: Class::Children };
        for window in [8, 16, 32] {
            assert_eq!(fill(&mut queue, "a", Class::Children), window);
            for _ in 0..window {
                queue.answered(&flow, true, Duration::ZERO);
            }
        }
    }

    #[test]
    fn only_progress_yields_and_only_to_its_own_namespace() {
        let mut queue = FairQueue::default();
        assert_eq!(fill(&mut queue, "busy", Class::Children), FIRST_WINDOW);
        assert_eq!(fill(&mut queue, "busy", Class::Progress), YIELDING_WINDOW);
        assert_eq!(fill(&mut queue, "busy", Class::Status), FIRST_WINDOW);
        assert_eq!(fill(&mut queue, "quiet", Class::Progress), FIRST_WINDOW);
    }
}
