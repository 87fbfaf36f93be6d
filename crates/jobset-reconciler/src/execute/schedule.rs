//! When each JobSet is next planned.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use jobset_planner::model::key::Key;

#[derive(Default)]
pub(crate) struct Schedule {
    by_time: BTreeSet<(Duration, Key)>,
    by_key: HashMap<Key, Duration>,
}

impl Schedule {
    /// An earlier time stands.
    pub(crate) fn no_later_than(&mut self, key: &Key, at: Duration) {
        if self.by_key.get(key).is_some_and(|planned| *planned <= at) {
            return;
        }
        self.cancel(key);
        self.by_key.insert(key.clone(), at);
        self.by_time.insert((at, key.clone()));
    }

    pub(crate) fn cancel(&mut self, key: &Key) {
        if let Some(at) = self.by_key.remove(key) {
            self.by_time.remove(&(at, key.clone()));
        }
    }

    pub(crate) fn take_due(&mut self, now: Duration) -> Option<Key> {
        let (_, key) = self.by_time.first().filter(|(at, _)| *at <= now)?.clone();
        self.cancel(&key);
        Some(key)
    }

    pub(crate) fn next_at(&self) -> Option<Duration> {
        self.by_time.first().map(|(at, _)| *at)
    }
}
