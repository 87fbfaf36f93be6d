//! Filing Jobs under their JobSets.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::observe::entries::{CacheChange, Cached, Entries};
use crate::watched::Change;
use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::expectations::Target;
use jobset_planner::model::job::{JobState, ObservedJob};
use jobset_planner::model::key::Key;

#[derive(Default)]
pub(super) struct Jobs {
    /// Where each Job is filed, by UID, since its owner and label can change.
    homes: HashMap<Arc<str>, Key>,
}

impl Jobs {
    pub(super) fn apply(&mut self, entries: &mut Entries, scope: &str, change: Change<Box<ObservedJob>>) {
        match change {
            Change::Applied(seen) => self.store(entries, seen),
            Change::Deleted(seen) => {
                let key = seen.key.clone();
                let name = Arc::clone(&seen.object.name);
                // Its last state may be news too.
                self.store(entries, seen);
                self.remove(entries, &key, &name);
            }
            Change::Listed(all, version) => self.replace(entries, scope, all, version),
            Change::Failing(_) => {}
        }
    }

    fn replace(&mut self, entries: &mut Entries, scope: &str, all: Vec<Seen<Box<ObservedJob>>>, version: u64) {
        let listed: HashSet<&str> = all.iter().map(|seen| &*seen.object.uid).collect();
        for key in entries.keys_in(scope) {
            let Some(Cached { observed, .. }) = entries.get(&key) else { continue };
            observed.expectations.listed(version);
            let mut vanished = Vec::new();
            for job in observed.jobs.values_mut().filter(|job| !job.gone) {
                if listed.contains(&*job.uid) {
                    // The list has the last word. At worst a deletion is sent again.
                    job.deleting = false;
                } else {
                    vanished.push(Arc::clone(&job.name));
                }
            }
            entries.changed(&key, CacheChange::Children);
            for name in vanished {
                self.remove(entries, &key, &name);
            }
        }
        for seen in all {
            self.store(entries, seen);
        }
    }

    fn store(&mut self, entries: &mut Entries, Seen { key, version, object: mut job }: Seen<Box<ObservedJob>>) {
        let home = self.homes.get(&job.uid).cloned();
        if let Some(former) = home.as_ref().filter(|home| **home != key) {
            self.remove(entries, former, &job.name);
        }
        // It has nothing to do with any JobSet.
        if key.name().is_empty() {
            return;
        }
        if home.as_ref() != Some(&key) {
            self.homes.insert(Arc::clone(&job.uid), key.clone());
        }
        let observed = &mut entries.get_or_add(&key).observed;
        observed.expectations.seen(&Target::Job(Arc::clone(&job.name)), version);
        if let Some(cached) = observed.jobs.get_mut(&job.name) {
            job.inherit(cached);
            *cached = job;
        } else {
            observed.jobs.insert(Arc::clone(&job.name), job);
        }
        entries.changed(&key, CacheChange::Children);
    }

    /// A finished Job leaves a tombstone, so that its outcome is not lost to its own TTL.
    fn remove(&mut self, entries: &mut Entries, key: &Key, name: &str) {
        let Some(Cached { jobset, observed, .. }) = entries.get(key) else { return };
        let Some(job) = observed.jobs.get_mut(name) else { return };
        self.homes.remove(&job.uid);
        let owner_uid = jobset.as_ref().and_then(|jobset| jobset.metadata.uid.as_deref());
        let is_own = owner_uid == Some(&job.owner_uid);
        let has_outcome = match &job.state {
            JobState::Unfinished | JobState::Succeeding => false,
            JobState::Succeeded => true,
            JobState::Failed(failure) => !failure.after_deletion,
        };
        job.gone = is_own && has_outcome;
        let is_surprise = is_own && !has_outcome && !job.deleted_here;
        let displaced = job.displaced.take();
        if let Some(tombstone) = displaced.filter(|tombstone| owner_uid == Some(&tombstone.owner_uid)) {
            *job = tombstone;
        } else if !job.gone {
            observed.jobs.remove(name);
        }
        entries.changed(key, if is_surprise { CacheChange::Doubt } else { CacheChange::Children });
    }

    pub(super) fn len(&self) -> usize {
        self.homes.len()
    }
}
