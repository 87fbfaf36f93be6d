//! Writes that succeed and must then be made again, because someone else keeps undoing them.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jobset_api::Reason;

use crate::transport::retry::backoff;
use jobset_planner::model::observed::Obstacle;

/// From this many repeats on, each waits longer and the JobSet says so.
const REPEATS_WORTH_SHOWING: u32 = 3;
/// After this long without a write, everything is forgotten.
const MEMORY: Duration = Duration::from_secs(30);
/// How long a conflict is still reported after the next repeat was allowed and not needed.
const AFTERMATH: Duration = Duration::from_secs(8);

/// Writes are known by a fingerprint, which is the same only for the same change to the same object.
#[derive(Default)]
pub(crate) struct Repeats {
    written: HashSet<u64>,
    /// How often each has been repeated, and until when the next must wait.
    repeated: HashMap<u64, (u32, Duration)>,
    last_write: Duration,
    /// The first conflict, and until when it is reported.
    conflict: Option<(Obstacle, Duration)>,
}

impl Repeats {
    pub(crate) fn is_quiet(&self, now: Duration) -> bool {
        now >= self.last_write + MEMORY
    }

    pub(crate) fn has_repeats(&self) -> bool {
        !self.repeated.is_empty()
    }

    pub(crate) fn any_must_wait(&self) -> bool {
        self.conflict.is_some()
    }

    /// Until when this write must wait, if it must.
    pub(crate) fn wait_for(&self, write: u64, now: Duration) -> Option<Duration> {
        let (count, until) = *self.repeated.get(&write)?;
        if count >= REPEATS_WORTH_SHOWING && until > now { Some(until) } else { None }
    }

    /// Notes that a write was needed. If it keeps being needed, returns until when the next must wait.
    pub(crate) fn note(&mut self, write: u64, now: Duration) -> Option<Duration> {
        self.last_write = now;
        let is_first = self.written.insert(write);
        if is_first {
            return None;
        }
        let (count, until) = self.repeated.entry(write).or_default();
        *count = count.saturating_add(1);
        *until = now + backoff(*count);
        self.wait_for(write, now)
    }

    /// Keeps a conflict over a child for the JobSet's message. The first one stands, so that the message holds still.
    pub(crate) fn report(&mut self, what: &str, next_try: Duration) -> &Obstacle {
        let note = format!("had to {what} again and again, because someone else keeps undoing it");
        let (obstacle, shown_until) =
            self.conflict.get_or_insert((Obstacle { reason: Reason::WriteUndone, note }, Duration::ZERO));
        *shown_until = (next_try + AFTERMATH).max(*shown_until);
        obstacle
    }

    /// The conflict that goes on, and until when it is reported.
    pub(crate) fn conflict(&mut self, now: Duration) -> Option<&(Obstacle, Duration)> {
        if self.conflict.as_ref().is_some_and(|(_, until)| *until <= now) {
            self.conflict = None;
        }
        self.conflict.as_ref()
    }
}
