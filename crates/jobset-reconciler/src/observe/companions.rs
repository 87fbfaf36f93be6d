//! Every companion of a watched kind, filed under its owner and under whoever else needs its name.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::observe::entries::{CacheChange, Entries};
use crate::watched::Change;
use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::companion::{Companion, Kind, ObservedCompanion};
use jobset_planner::model::key::Key;

#[derive(Default)]
pub(super) struct Companions(HashMap<(Kind, Key), Record>);

#[derive(Default)]
struct Record {
    object: Arc<ObservedCompanion>,
    /// The JobSets that need it and do not own it.
    borrowers: Vec<Key>,
}

impl Record {
    fn homes(&self, key: &Key) -> Vec<Key> {
        let owner = self.object.owner.as_ref().map(|(name, _)| Key::new(key.namespace(), name));
        self.borrowers.iter().cloned().chain(owner).collect()
    }
}

impl Companions {
    pub(super) fn apply(
        &mut self,
        entries: &mut Entries,
        scope: &str,
        kind: Kind,
        change: Change<Arc<ObservedCompanion>>,
    ) {
        match change {
            Change::Applied(seen) => self.store(entries, kind, seen),
            Change::Deleted(seen) => self.remove(entries, kind, &seen.key, seen.version),
            Change::Listed(all, version) => {
                let listed: HashSet<&Key> = all.iter().map(|seen| &seen.key).collect();
                let known = self.0.keys().filter(|(each, key)| *each == kind && key.is_in(scope));
                let mut vanished: Vec<Key> =
                    known.map(|(_, key)| key).filter(|key| !listed.contains(key)).cloned().collect();
                vanished.sort_unstable();
                for key in vanished {
                    self.remove(entries, kind, &key, version);
                }
                for seen in all {
                    self.store(entries, kind, seen);
                }
            }
            Change::Failing(_) => {}
        }
    }

    /// Takes one from a watch or from a reply, unless a later version is already here.
    pub(super) fn store(&mut self, entries: &mut Entries, kind: Kind, seen: Seen<Arc<ObservedCompanion>>) {
        let record = self.0.entry((kind, seen.key.clone())).or_default();
        if seen.version > 0 && record.object.version >= seen.version {
            return;
        }
        let companion = Companion::new(kind, seen.key.name());
        let former_homes = record.homes(&seen.key);
        let was_deleted = record.object.deleting && record.object.uid == seen.object.uid;
        record.object = seen.object;
        // The watch may be behind our own deletion.
        if was_deleted {
            Arc::make_mut(&mut record.object).deleting = true;
        }
        let homes = record.homes(&seen.key);
        for home in former_homes.iter().filter(|home| !homes.contains(home)) {
            entries.get_or_add(home).observed.companions.remove(&companion);
            entries.changed(home, CacheChange::Children);
        }
        for home in homes {
            entries.get_or_add(&home).observed.companions.insert(companion.clone(), Arc::clone(&record.object));
            entries.changed(&home, CacheChange::Children);
        }
    }

    /// We have deleted it. With no watch to say when it has gone, it is taken to have.
    pub(super) fn note_deleted(&mut self, entries: &mut Entries, kind: Kind, key: &Key, uid: &str, is_watched: bool) {
        let Some(record) = self.0.get(&(kind, key.clone())).filter(|record| *record.object.uid == *uid) else { return };
        let object = Arc::new(ObservedCompanion { deleting: true, ..(*record.object).clone() });
        self.store(entries, kind, Seen { key: key.clone(), version: 0, object });
        if !is_watched {
            self.remove(entries, kind, key, u64::MAX);
        }
    }

    /// It was gone at `version`.
    fn remove(&mut self, entries: &mut Entries, kind: Kind, key: &Key, version: u64) {
        let id = (kind, key.clone());
        if self.0.get(&id).is_some_and(|record| record.object.version > version) {
            return;
        }
        let Some(record) = self.0.remove(&id) else { return };
        for home in record.homes(key) {
            let removed = entries.get_or_add(&home).observed.companions.remove(&Companion::new(kind, key.name()));
            let is_surprise = removed.is_some_and(|companion| !companion.deleting);
            entries.changed(&home, if is_surprise { CacheChange::Doubt } else { CacheChange::Children });
        }
    }

    /// The companion, if it exists. From then on the JobSet hears of its changes.
    pub(super) fn borrow(&mut self, jobset: &Key, companion: &Companion) -> Option<Arc<ObservedCompanion>> {
        let record = self.0.get_mut(&(companion.kind, Key::new(jobset.namespace(), &companion.name)))?;
        if !record.borrowers.contains(jobset) {
            record.borrowers.push(jobset.clone());
        }
        Some(Arc::clone(&record.object))
    }

    /// Those of a kind, in a JobSet's namespace, that no JobSet owns.
    pub(super) fn unowned(&self, kind: Kind, jobset: &Key) -> Vec<Companion> {
        let nearby = self.0.iter().filter(|((each, key), _)| *each == kind && key.namespace() == jobset.namespace());
        nearby
            .filter(|(_, it)| it.object.owner.is_none())
            .map(|((_, key), _)| Companion::new(kind, key.name()))
            .collect()
    }

    pub(super) fn give_back(&mut self, jobset: &Key, companion: &Companion) {
        if let Some(record) = self.0.get_mut(&(companion.kind, Key::new(jobset.namespace(), &companion.name))) {
            record.borrowers.retain(|borrower| borrower != jobset);
        }
    }

    pub(super) fn borrowers(&self) -> usize {
        self.0.values().map(|record| record.borrowers.len()).sum()
    }
}
