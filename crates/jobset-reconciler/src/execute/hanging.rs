//! However many namespaces hang, the others are served within seconds.
//!
//! An API server allows 100 requests at once on a connection, and a webhook may sit on each for 30 s.
//! So when every slot is taken and some flow has none, the oldest requests are given up.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use crate::execute::budget::Slots;
use crate::execute::fair_queue::{FairQueue, FlowId};

const HANGS_AFTER: Duration = Duration::from_secs(2);
/// Fewer namespaces than this cannot take all the slots of a budget of any useful size.
const FEWEST_NAMESPACES: usize = 3;

#[derive(Default)]
pub(crate) struct Hanging {
    /// By their ids, and so oldest first.
    in_flight: BTreeMap<u64, (FlowId, Duration)>,
    /// Those that have been given up, and whose slots are not free yet.
    abandoned: HashSet<u64>,
}

impl Hanging {
    pub(crate) fn sent(&mut self, id: u64, flow: &FlowId, now: Duration) {
        self.in_flight.insert(id, (flow.clone(), now));
    }

    pub(crate) fn answered(&mut self, id: u64) {
        self.in_flight.remove(&id);
        self.abandoned.remove(&id);
    }

    /// When the oldest request is to be given up, if room is needed.
    pub(crate) fn next_at(&self, queue: &FairQueue, slots: Slots) -> Option<Duration> {
        if slots.free > 0 || !self.abandoned.is_empty() || !queue.has_starved_flow() {
            return None;
        }
        let namespaces: HashSet<&str> = self.in_flight.values().map(|(flow, _)| &*flow.namespace).collect();
        let (_, sent_at) = self.in_flight.values().next()?;
        (namespaces.len() >= FEWEST_NAMESPACES).then_some(*sent_at + HANGS_AFTER)
    }

    /// Gives up to a quarter of the requests up.
    pub(crate) fn abandon(&mut self, queue: &FairQueue, slots: Slots, now: Duration) -> Vec<(u64, FlowId)> {
        if self.next_at(queue, slots).is_none_or(|due| now < due) {
            return Vec::new();
        }
        let hanging = self.in_flight.iter().take_while(|(_, (_, sent_at))| *sent_at + HANGS_AFTER <= now);
        let oldest: Vec<_> = hanging.take(slots.all.div_ceil(4)).map(|(id, (flow, _))| (*id, flow.clone())).collect();
        self.abandoned.extend(oldest.iter().map(|(id, _)| *id));
        oldest
    }
}
