//! The cache's entry for each JobSet, and the changes to them.

use std::collections::HashMap;

use jobset_api::JobSet;

use jobset_planner::model::key::Key;
use jobset_planner::model::observed::Observed;

/// A JobSet and its children. Either may come before the other, or outlast it.
#[derive(Default)]
pub(crate) struct Cached {
    pub(crate) jobset: Option<Box<JobSet>>,
    pub(crate) version: u64,
    pub(crate) observed: Observed,
}

/// What a change means for one JobSet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CacheChange {
    /// It was added, changed, replaced or removed.
    JobSet,
    /// Its status is no longer the one that was cached.
    StatusChanged,
    Children,
    /// A pod has come, or has got further on its way to running.
    UntroubledPod,
    /// A pod has come whose Job is being stopped already. The last plan may have started the next run beside it.
    LatePod,
    /// It may have changed unseen, as when the garbage collector deletes a child ahead of our JobSet watch.
    Doubt,
}

#[derive(Default)]
pub(crate) struct Entries {
    by_key: HashMap<Key, Box<Cached>>,
    pub(crate) changes: Vec<(Key, CacheChange)>,
}

impl Entries {
    pub(crate) fn get(&mut self, key: &Key) -> Option<&mut Cached> {
        self.by_key.get_mut(key).map(AsMut::as_mut)
    }

    pub(super) fn get_or_add(&mut self, key: &Key) -> &mut Cached {
        self.by_key.entry(key.clone()).or_default()
    }

    /// An equal key that shares its text with the entry's, if there is one.
    pub(super) fn own_key(&self, key: Key) -> Key {
        self.by_key.get_key_value(&key).map_or(key, |(own, _)| own.clone())
    }

    /// In order, so that a relist has the same effect each time.
    pub(super) fn keys_in(&self, scope: &str) -> Vec<Key> {
        let mut keys: Vec<Key> = self.by_key.keys().filter(|key| key.is_in(scope)).cloned().collect();
        keys.sort_unstable();
        keys
    }

    /// Tells of a change to an entry, and drops the entry if that has left it empty.
    pub(super) fn changed(&mut self, key: &Key, change: CacheChange) {
        self.changes.push((key.clone(), change));
        let Some(Cached { jobset: None, observed, .. }) = self.get(key) else { return };
        if observed.jobs.is_empty() && observed.pods.is_empty() && observed.companions.is_empty() {
            self.by_key.remove(key);
        }
    }

    pub(super) fn len(&self) -> usize {
        self.by_key.len()
    }
}
