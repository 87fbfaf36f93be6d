//! The model cluster's objects, and the log of changes that watches read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use jobset_api::JobSet;
use k8s_openapi::jiff::Timestamp;

use super::invariants::Truth;
use crate::ObservedJob;
use crate::observe::{Change, Companion, Key, ObservedPod, Seen, Update};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stream {
    JobSets,
    Jobs,
    Services,
    Claims,
    Pods,
}

impl Stream {
    pub(super) const ALL: [Self; 5] = [Self::JobSets, Self::Jobs, Self::Services, Self::Claims, Self::Pods];
}

pub(super) struct Job {
    pub(super) view: ObservedJob,
    /// As created or last patched. `view` has what has happened to it since.
    pub(super) json: Bytes,
}

/// One namespace, in which a JobSet called `js` comes and goes.
#[derive(Default)]
pub(super) struct Model {
    pub(super) now: Timestamp,
    pub(super) version: u64,
    pub(super) jobset: Option<JobSet>,
    pub(super) jobs: BTreeMap<Arc<str>, Job>,
    /// With the owner's UID.
    pub(super) companions: BTreeMap<(Companion, String), String>,
    /// With the Job's UID.
    pub(super) pods: BTreeMap<Arc<str>, (ObservedPod, Arc<str>)>,
    pub(super) logs: [Vec<Update>; Stream::ALL.len()],
    pub(super) drops_added_status: bool,
    pub(super) truth: Truth,
    /// The features that this run has exercised.
    pub(super) happened: BTreeSet<String>,
}

pub(super) fn key() -> Key {
    Key::new("default", "js")
}

impl Model {
    pub(super) fn note(&mut self, what: &str) {
        if !self.happened.contains(what) {
            self.happened.insert(what.to_owned());
        }
    }

    pub(super) fn new_uid(&mut self) -> String {
        self.version += 1;
        format!("uid-{}", self.version)
    }

    pub(super) fn jobset_uid(&self) -> &str {
        self.jobset.as_ref().and_then(|jobset| jobset.metadata.uid.as_deref()).unwrap_or("none")
    }

    fn change<T>(&mut self, key: Key, object: T, is_deletion: bool) -> Change<T> {
        self.version += 1;
        let seen = Seen { key, version: self.version, object };
        if is_deletion { Change::Deleted(seen) } else { Change::Applied(seen) }
    }

    pub(super) fn store_jobset(&mut self, mut jobset: JobSet, is_deletion: bool) {
        jobset.metadata.resource_version = Some((self.version + 1).to_string());
        let change = self.change(key(), Ok(Box::new(jobset.clone())), is_deletion);
        self.logs[Stream::JobSets as usize].push(Update::JobSets("".into(), change));
        self.jobset = Some(jobset).filter(|_| !is_deletion);
    }

    /// Stores a Job that was taken out of `jobs`, or a new one.
    pub(super) fn store_job(&mut self, mut job: Job, is_deletion: bool) {
        job.view.version = self.version + 1;
        self.truth.observe(&job.view);
        let change = self.change(key(), Box::new(job.view.clone()), is_deletion);
        self.logs[Stream::Jobs as usize].push(Update::Jobs("".into(), change));
        if !is_deletion {
            self.jobs.insert(Arc::clone(&job.view.name), job);
        }
    }

    /// With no owner, it is deleted.
    pub(super) fn store_companion(&mut self, kind: Companion, name: &str, owner: Option<String>) {
        let change = self.change(Key::new("default", name), (), owner.is_none());
        let stream = if kind == Companion::Service { Stream::Services } else { Stream::Claims };
        self.logs[stream as usize].push(Update::Companions("".into(), kind, change));
        match owner {
            Some(owner) => self.companions.insert((kind, name.to_owned()), owner),
            None => self.companions.remove(&(kind, name.to_owned())),
        };
    }

    /// With no Job, it is deleted.
    pub(super) fn store_pod(&mut self, pod: ObservedPod, job_uid: Option<Arc<str>>) {
        let change = self.change(key(), pod.clone(), job_uid.is_none());
        self.logs[Stream::Pods as usize].push(Update::Pods(key(), change));
        match job_uid {
            Some(job_uid) => self.pods.insert(Arc::clone(&pod.name), (pod, job_uid)),
            None => self.pods.remove(&pod.name),
        };
    }

    pub(super) fn list(&self, stream: Stream) -> Update {
        fn listed<T>(version: u64, all: impl Iterator<Item = (Key, u64, T)>) -> Change<T> {
            Change::Listed(all.map(|(key, version, object)| Seen { key, version, object }).collect(), version)
        }
        let companions = |kind| {
            let names = self.companions.keys().filter(|(each, _)| *each == kind);
            Update::Companions(
                "".into(),
                kind,
                listed(self.version, names.map(|(_, name)| (Key::new("default", name), 0, ()))),
            )
        };
        match stream {
            Stream::JobSets => {
                let all = self.jobset.iter().map(|jobset| (key(), version_of(jobset), Ok(Box::new(jobset.clone()))));
                Update::JobSets("".into(), listed(self.version, all))
            }
            Stream::Jobs => {
                let all = self.jobs.values().map(|job| (key(), job.view.version, Box::new(job.view.clone())));
                Update::Jobs("".into(), listed(self.version, all))
            }
            Stream::Services => companions(Companion::Service),
            Stream::Claims => companions(Companion::Claim),
            Stream::Pods => {
                Update::Pods(key(), listed(self.version, self.pods.values().map(|(pod, _)| (key(), 0, pod.clone()))))
            }
        }
    }
}

pub(super) fn version_of(jobset: &JobSet) -> u64 {
    jobset.metadata.resource_version.as_deref().unwrap().parse().unwrap()
}
