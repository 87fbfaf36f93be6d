//! The caches, filed by the JobSet that each object concerns.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jobset_api::JobSet;

use super::{Change, Companion, JobState, Key, Observed, ObservedJob, ObservedPod, Seen, StoredJobSet, Update};
use crate::plan::suspend;
use crate::{Settings, render};

#[derive(Default)]
pub(crate) struct Cached {
    pub(crate) jobset: Option<Box<JobSet>>,
    pub(crate) version: u64,
    pub(crate) observed: Observed,
    /// Lets a creation's late reply see that the object has been deleted since.
    pub(crate) companions_lost: u32,
}

/// What a change means for one JobSet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum News {
    /// It was added, changed, replaced or removed.
    JobSet,
    Children,
    /// Someone else deleted a child. It may be the garbage collector, ahead of our JobSet watch.
    ChildVanished,
}

#[derive(Default)]
pub(crate) struct Cache {
    pub(crate) settings: Settings,
    pub(crate) news: Vec<(Key, News)>,
    entries: HashMap<Key, Box<Cached>>,
    /// Where each Job is filed, by UID, since its owner and label can change.
    homes: HashMap<Arc<str>, Key>,
    companions: HashSet<(Companion, Key)>,
    /// Each companion that a JobSet needs, with that JobSet.
    users: BTreeSet<(Companion, Key, Key)>,
    /// How far each scope's watches have got.
    jobset_versions: HashMap<Arc<str>, u64>,
    job_versions: HashMap<Arc<str>, u64>,
}

impl Cache {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    pub(crate) fn get(&mut self, key: &Key) -> Option<&mut Cached> {
        self.entries.get_mut(key).map(AsMut::as_mut)
    }

    /// The entry, brought up to date with what is kept outside it.
    pub(crate) fn for_planning(&mut self, key: &Key) -> Option<&mut Cached> {
        let Cached { jobset, observed, .. } = &mut **self.entries.get_mut(key)?;
        observed.settings.clone_from(&self.settings);
        for (kind, name) in render::companions(jobset.as_ref()?) {
            if !observed.has(kind, &name) && self.companions.contains(&(kind, Key::new(key.namespace(), &name))) {
                observed.companions.push((kind, name));
            }
        }
        self.get(key)
    }

    /// Whether the Job cache has caught up with a write of this version.
    pub(crate) fn shows_jobs_up_to(&self, key: &Key, version: u64) -> bool {
        self.job_versions.get(key.namespace()).or(self.job_versions.get("")).is_some_and(|seen| *seen >= version)
    }

    pub(crate) fn apply(&mut self, update: Update) {
        match update {
            Update::JobSets(scope, change) => self.change_jobsets(&scope, change),
            Update::Jobs(scope, change) => self.change_jobs(&scope, change),
            Update::Companions(scope, kind, change) => self.change_companions(&scope, kind, change),
            Update::Pods(key, change) => self.change_pods(key, change),
        }
    }

    fn keys_in(&self, scope: &str) -> Vec<Key> {
        self.entries.keys().filter(|key| key.is_in(scope)).cloned().collect()
    }

    fn drop_if_empty(&mut self, key: &Key) {
        if self.entries.get(key).is_some_and(|cached| cached.jobset.is_none() && cached.observed.jobs.is_empty()) {
            self.entries.remove(key);
        }
    }

    fn change_jobsets(&mut self, scope: &Arc<str>, change: Change<StoredJobSet>) {
        let before = self.jobset_versions.insert(Arc::clone(scope), change.version());
        match change {
            Change::Applied(seen) => self.store_jobset(seen),
            Change::Deleted(seen) => self.set_jobset(&seen.key, None),
            Change::Listed(all, version) => {
                // A store restored from a backup counts from an earlier version again.
                let went_back = before.is_some_and(|before| version < before);
                let listed: HashSet<&Key> = all.iter().map(|seen| &seen.key).collect();
                for key in self.keys_in(scope).iter().filter(|key| went_back || !listed.contains(key)) {
                    self.set_jobset(key, None);
                }
                for seen in all {
                    self.store_jobset(seen);
                }
            }
        }
    }

    /// Takes a JobSet from a watch or from a reply, unless a later version is already here.
    pub(crate) fn store_jobset(&mut self, Seen { key, version, object }: Seen<StoredJobSet>) {
        if self.entries.get(&key).is_some_and(|cached| cached.jobset.is_some() && cached.version >= version) {
            return;
        }
        let jobset = object.inspect_err(
            |problem| tracing::error!(jobset = %key, problem, "cannot decode the JobSet; leaving it alone"),
        );
        self.set_jobset(&key, jobset.ok());
        if let Some(cached) = self.get(&key) {
            cached.version = version;
        }
    }

    fn set_jobset(&mut self, key: &Key, jobset: Option<Box<JobSet>>) {
        let cached = self.entries.entry(key.clone()).or_default();
        let uses = |jobset: &Option<Box<JobSet>>| -> Vec<_> {
            let companions = jobset.iter().flat_map(|jobset| render::companions(jobset));
            companions.map(|(kind, name)| (kind, Key::new(key.namespace(), &name), key.clone())).collect()
        };
        let [was, is] = [&cached.jobset, &jobset]
            .map(|each| each.as_ref().map(|each| (&each.metadata.uid, each.metadata.generation)));
        if was != is {
            for companion in uses(&cached.jobset) {
                self.users.remove(&companion);
            }
            self.users.extend(uses(&jobset));
        }
        if was.map(|(uid, _)| uid) != is.map(|(uid, _)| uid) {
            let mut jobs = std::mem::take(&mut cached.observed.jobs);
            jobs.retain(|_, job| !job.gone);
            cached.observed = Observed { jobs, ..Observed::default() };
        }
        cached.jobset = jobset;
        self.news.push((key.clone(), News::JobSet));
        self.drop_if_empty(key);
    }

    fn change_jobs(&mut self, scope: &Arc<str>, change: Change<Box<ObservedJob>>) {
        self.job_versions.insert(Arc::clone(scope), change.version());
        match change {
            Change::Applied(seen) => self.store_job(seen),
            Change::Deleted(seen) => {
                // Its last state may be news too.
                let (key, name) = (seen.key.clone(), Arc::clone(&seen.object.name));
                self.store_job(seen);
                self.remove_job(&key, &name);
            }
            Change::Listed(all, version) => {
                let listed: HashSet<&str> = all.iter().map(|seen| &*seen.object.uid).collect();
                for key in self.keys_in(scope) {
                    let Some(Cached { observed, .. }) = self.get(&key) else { continue };
                    observed.expectations.listed(version);
                    let vanished = observed.jobs.values().filter(|job| !job.gone && !listed.contains(&*job.uid));
                    for name in vanished.map(|job| Arc::clone(&job.name)).collect::<Vec<_>>() {
                        self.remove_job(&key, &name);
                    }
                    self.news.push((key, News::Children));
                }
                for seen in all {
                    self.store_job(seen);
                }
            }
        }
    }

    fn store_job(&mut self, Seen { key, version, object: mut job }: Seen<Box<ObservedJob>>) {
        match self.homes.get(&job.uid).cloned() {
            Some(home) if home == key => {}
            home => {
                home.inspect(|home| self.remove_job(home, &job.name));
                self.homes.insert(Arc::clone(&job.uid), key.clone());
            }
        }
        let observed = &mut self.entries.entry(key.clone()).or_default().observed;
        observed.expectations.seen(&job.name, version);
        if let Some(cached) = observed.jobs.get_mut(&job.name) {
            job.succeed(cached);
            *cached = job;
        } else {
            observed.jobs.insert(Arc::clone(&job.name), job);
        }
        self.news.push((key, News::Children));
    }

    /// A finished Job stays behind as `gone`, so that its outcome is not lost to its own TTL.
    fn remove_job(&mut self, key: &Key, name: &str) {
        let Some(Cached { jobset, observed, .. }) = self.entries.get_mut(key).map(AsMut::as_mut) else { return };
        let Some(job) = observed.jobs.get_mut(name) else { return };
        self.homes.remove(&job.uid);
        let owner_of = |job: &ObservedJob| {
            jobset.as_deref().filter(|jobset| jobset.metadata.uid.as_deref() == Some(&job.owner_uid))
        };
        let owner = owner_of(job);
        job.gone = owner.is_some_and(|owner| match &job.state {
            JobState::Unfinished => false,
            JobState::Succeeded => true,
            JobState::Failed(failure) => !failure.after_deletion && !suspend::is_clearing(owner, &self.settings),
        });
        let is_surprise = owner.is_some() && !job.gone && !job.deleted_here;
        match job.displaced.take().filter(|own| owner_of(own).is_some()) {
            Some(own) => *job = own,
            None if job.gone => {}
            None => drop(observed.jobs.remove(name)),
        }
        self.news.push((key.clone(), if is_surprise { News::ChildVanished } else { News::Children }));
        self.drop_if_empty(key);
    }

    fn change_companions(&mut self, scope: &str, kind: Companion, change: Change<()>) {
        match change {
            Change::Applied(seen) => drop(self.companions.insert((kind, seen.key))),
            Change::Deleted(seen) => self.remove_companion(kind, seen.key),
            Change::Listed(all, _) => {
                let listed: HashSet<Key> = all.into_iter().map(|seen| seen.key).collect();
                let known = self
                    .companions
                    .iter()
                    .map(|(kind, key)| (kind, key))
                    .chain(self.users.iter().map(|(kind, key, _)| (kind, key)));
                let absent = known.filter(|(each, key)| **each == kind && key.is_in(scope) && !listed.contains(key));
                for key in absent.map(|(_, key)| key.clone()).collect::<BTreeSet<_>>() {
                    self.remove_companion(kind, key);
                }
                self.companions.extend(listed.into_iter().map(|key| (kind, key)));
            }
        }
    }

    fn remove_companion(&mut self, kind: Companion, key: Key) {
        let from = (kind, key.clone(), Key::new(key.namespace(), ""));
        for (.., user) in self.users.range(from..).take_while(|(each, used, _)| (*each, used) == (kind, &key)) {
            let Some(cached) = self.entries.get_mut(user) else { continue };
            let was_known = cached.observed.has(kind, key.name());
            cached.observed.companions.retain(|(each, name)| (*each, name.as_str()) != (kind, key.name()));
            cached.companions_lost = cached.companions_lost.wrapping_add(1);
            self.news.push((user.clone(), if was_known { News::ChildVanished } else { News::Children }));
        }
        self.companions.remove(&(kind, key));
    }

    fn change_pods(&mut self, key: Key, change: Change<ObservedPod>) {
        let Some(Cached { observed, .. }) = self.get(&key) else { return };
        match (change, &mut observed.pods) {
            (Change::Listed(all, _), pods) => {
                *pods = Some(all.into_iter().map(|seen| (Arc::clone(&seen.object.name), seen.object)).collect());
            }
            (Change::Applied(Seen { object: mut pod, .. }), Some(pods)) => {
                let cached = pods.get(&pod.name);
                pod.deleting |= cached.is_some_and(|cached| cached.uid == pod.uid && cached.deleting);
                if cached == Some(&pod) {
                    return;
                }
                pods.insert(Arc::clone(&pod.name), pod);
            }
            (Change::Deleted(seen), Some(pods)) => drop(pods.remove(&seen.object.name)),
            (_, None) => return,
        }
        self.news.push((key, News::Children));
    }

    /// How many objects are held, to show that nothing is left behind.
    #[cfg(test)]
    pub(crate) fn size(&self) -> usize {
        self.entries.len() + self.homes.len() + self.users.len()
    }
}

impl<T> Change<T> {
    fn version(&self) -> u64 {
        match self {
            Self::Listed(_, version) => *version,
            Self::Applied(seen) | Self::Deleted(seen) => seen.version,
        }
    }
}
