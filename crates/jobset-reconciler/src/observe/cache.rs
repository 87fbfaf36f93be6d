//! The cache: each JobSet with its children, and how far each watch has got.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jobset_api::JobSet;
use k8s_openapi::jiff::Timestamp;

use crate::observe::companions::Companions;
use crate::observe::dropped::Dropped;
use crate::observe::entries::{CacheChange, Cached, Entries};
use crate::observe::jobs::Jobs;
use crate::observe::nodes::Nodes;
use crate::observe::pods::Pods;
use crate::watched::Change;
use crate::watched::Update;
use crate::watched::Watch;
use jobset_planner::Settings;
use jobset_planner::decode::jobset::StoredJobSet;
use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::companion::{Companion, Kind, ObservedCompanion};
use jobset_planner::model::key::{Key, Scope};
use jobset_planner::model::observed::Observed;
use jobset_planner::render;

#[derive(Default)]
pub(crate) struct Cache {
    pub(crate) settings: Settings,
    pub(crate) dropped: Dropped,
    pub(crate) entries: Entries,
    /// The API server's store has gone back to a backup, so nothing here can be trusted.
    pub(crate) is_from_the_future: bool,
    pub(crate) nodes: Nodes,
    jobs: Jobs,
    pods: Pods,
    companions: Companions,
    /// How far each watch has got, once it has listed.
    versions: HashMap<Watch, HashMap<Scope, u64>>,
}

impl Cache {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    pub(crate) fn get(&mut self, key: &Key) -> Option<&mut Cached> {
        self.entries.get(key)
    }

    /// Has a JobSet read again before anything more is done about it.
    pub(crate) fn doubt(&mut self, key: &Key) {
        self.entries.changed(key, CacheChange::Doubt);
    }

    /// How far a watch has got in a JobSet's namespace; `None` until it has listed.
    pub(crate) fn version_of(&self, watch: Watch, key: &Key) -> Option<u64> {
        let by_scope = self.versions.get(&watch)?;
        by_scope.get("").or_else(|| by_scope.get(key.namespace())).copied()
    }

    /// Whether a watch has caught up with a write of this version.
    pub(crate) fn shows(&self, watch: Watch, key: &Key, version: u64) -> bool {
        self.version_of(watch, key).is_some_and(|reached| reached >= version)
    }

    /// Says whether the cluster's unhealthy nodes have changed.
    pub(crate) fn apply(&mut self, update: Update, now: Timestamp) -> bool {
        let (scope, watch, progress) = update.source();
        let Ok(version) = progress else { return false };
        let before = self.versions.entry(watch).or_default().insert(Arc::clone(scope), version);
        if update.is_list() && before.is_some_and(|before| version < before) {
            self.is_from_the_future = true;
        }
        match update {
            Update::JobSets(scope, change) => self.change_jobsets(&scope, change),
            Update::Jobs(scope, change) => self.jobs.apply(&mut self.entries, &scope, change),
            Update::Pods(scope, change) => self.pods.apply(&mut self.entries, &scope, change),
            Update::Companions(scope, kind, change) => self.companions.apply(&mut self.entries, &scope, kind, change),
            Update::Nodes(_, change) => return self.nodes.apply(change, now),
        }
        false
    }

    fn change_jobsets(&mut self, scope: &str, change: Change<StoredJobSet>) {
        match change {
            Change::Applied(seen) => self.store_jobset(seen),
            Change::Deleted(seen) => self.remove_jobset(&seen.key, seen.version),
            Change::Listed(all, version) => {
                let listed: HashSet<&Key> = all.iter().map(|seen| &seen.key).collect();
                for key in self.entries.keys_in(scope).iter().filter(|key| !listed.contains(key)) {
                    self.remove_jobset(key, version);
                }
                for seen in all {
                    // Either a reply of ours is ahead of the list, or the store has gone back. A read tells.
                    if self.has_later_than(&seen.key, seen.version) {
                        self.entries.changed(&seen.key, CacheChange::Doubt);
                    }
                    self.store_jobset(seen);
                }
            }
            Change::Failing(_) => {}
        }
    }

    fn has_later_than(&mut self, key: &Key, version: u64) -> bool {
        self.get(key).is_some_and(|cached| cached.jobset.is_some() && cached.version > version)
    }

    /// It was gone at `version`.
    fn remove_jobset(&mut self, key: &Key, version: u64) {
        if self.has_later_than(key, version) {
            self.entries.changed(key, CacheChange::Doubt);
        } else {
            self.set_jobset(key, None);
        }
    }

    /// Takes a JobSet from a watch or from a reply, unless that version or a later one is already here.
    pub(crate) fn store_jobset(&mut self, Seen { key, version, object }: Seen<StoredJobSet>) {
        if self.has_later_than(&key, version.saturating_sub(1)) {
            return;
        }
        if let Err(problem) = &object {
            tracing::error!(jobset = %key, problem, "cannot decode the JobSet; leaving it alone");
        }
        self.set_jobset(&key, object.ok());
        if let Some(cached) = self.get(&key) {
            cached.version = version;
        }
    }

    fn set_jobset(&mut self, key: &Key, mut jobset: Option<Box<JobSet>>) {
        let cached = self.entries.get_or_add(key);
        let mut status_changed = false;
        match (&cached.jobset, &mut jobset) {
            (Some(old), Some(new)) if old.metadata.uid == new.metadata.uid => {
                if let (Some(remembered), Some(stored)) = (&old.status, &mut new.status) {
                    self.dropped.restore(stored, remembered);
                }
                status_changed = old.status != new.status;
                if old.metadata != new.metadata {
                    cached.observed.resolved = None;
                    cached.observed.matches.clear();
                }
            }
            _ => keep_only_children(key, &mut cached.observed, &mut self.companions),
        }
        if let Some(jobset) = &jobset
            && cached.observed.resolved.is_none()
        {
            cached.observed.resolved = Some(Arc::new(render::resolve(jobset, &self.settings)));
        }
        cached.jobset = jobset;
        self.entries.changed(key, CacheChange::JobSet);
        if status_changed {
            self.entries.changed(key, CacheChange::StatusChanged);
        }
    }

    /// Takes a companion from a reply, unless its watch is further on.
    pub(crate) fn store_companion(&mut self, kind: Kind, seen: Seen<Arc<ObservedCompanion>>) {
        if !self.shows(Watch::Companions(kind), &seen.key, seen.version) {
            self.companions.store(&mut self.entries, kind, seen);
        }
    }

    pub(crate) fn note_companion_deleted(&mut self, jobset: &Key, companion: &Companion, uid: &str) {
        let key = Key::new(jobset.namespace(), &companion.name);
        let is_watched = self.version_of(Watch::Companions(companion.kind), &key).is_some();
        self.companions.note_deleted(&mut self.entries, companion.kind, &key, uid, is_watched);
    }

    /// Shows a JobSet the companions among these that exist, whoever owns them. Says whether there was one.
    pub(crate) fn borrow_companions(&mut self, key: &Key, missing: impl Iterator<Item = Companion>) -> bool {
        let Some(Cached { observed, .. }) = self.entries.get(key) else { return false };
        let before = observed.companions.len();
        for companion in missing {
            if let Some(object) = self.companions.borrow(key, &companion) {
                observed.companions.insert(companion, object);
            }
        }
        observed.companions.len() > before
    }

    /// The same for the PodDisruptionBudgets that users have made beside it.
    pub(crate) fn borrow_budgets(&mut self, key: &Key) -> bool {
        self.borrow_companions(key, self.companions.unowned(Kind::Budget, key).into_iter())
    }

    /// How many objects are held, to show that nothing is left behind.
    pub(crate) fn size(&self) -> usize {
        self.entries.len() + self.jobs.len() + self.pods.len() + self.companions.borrowers()
    }
}

/// Forgets what was about a JobSet that is gone, and keeps the objects that are still filed under its name.
fn keep_only_children(key: &Key, observed: &mut Observed, store: &mut Companions) {
    let Observed { mut jobs, mut companions, pods, .. } = std::mem::take(observed);
    jobs.retain(|_, job| !job.gone);
    for companion in companions.keys() {
        store.give_back(key, companion);
    }
    companions.retain(|_, object| object.owner.as_ref().is_some_and(|(name, _)| **name == *key.name()));
    *observed = Observed { jobs, companions, pods, ..Observed::default() };
}
