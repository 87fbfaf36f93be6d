//! What is known of the cluster: watches, the slim objects that they yield, and our own unseen writes.

mod cache;
mod expectations;
mod job;
mod pod;
pub(crate) mod watch;
pub(crate) mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;

use jobset_api::JobSet;

pub(crate) use self::cache::{Cache, Cached, News};
pub(crate) use self::expectations::{Attempt, Expectations};
pub use self::job::ObservedJob;
pub(crate) use self::job::{Failure, JobState};
pub(crate) use self::pod::ObservedPod;
#[cfg(test)]
pub(crate) use self::pod::Placement;
use crate::Settings;

/// What a plan is made from, beside the JobSet itself.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub(crate) settings: Settings,
    /// Jobs that carry the JobSet's name, whoever owns them.
    pub(crate) jobs: BTreeMap<Arc<str>, Box<ObservedJob>>,
    pub(crate) expectations: Expectations,
    /// The Service and claims that are known to exist.
    pub(crate) companions: Vec<(Companion, String)>,
    /// `None` until they have been listed, which only some JobSets need.
    pub(crate) pods: Option<BTreeMap<Arc<str>, ObservedPod>>,
    /// By node and label key: the label's value, if the node has one.
    pub(crate) domains: BTreeMap<(Arc<str>, Arc<str>), Option<String>>,
    /// What the API server is refusing to do.
    pub(crate) refusal: Option<String>,
}

impl Observed {
    /// A namespace with none of the JobSet's children in it.
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// Adds a Job, or replaces the one of the same name.
    pub fn add_job(&mut self, job: ObservedJob) {
        self.jobs.insert(Arc::clone(&job.name), Box::new(job));
    }

    /// Records that a Service exists.
    pub fn add_service(&mut self, name: impl Into<String>) {
        self.companions.push((Companion::Service, name.into()));
    }

    /// Records that a PersistentVolumeClaim exists.
    pub fn add_claim(&mut self, name: impl Into<String>) {
        self.companions.push((Companion::Claim, name.into()));
    }

    pub(crate) fn has(&self, kind: Companion, name: &str) -> bool {
        self.companions.iter().any(|(each, known)| *each == kind && known == name)
    }
}

/// The children of which only the name matters: they are made once and never changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Companion {
    Service,
    Claim,
}

/// A namespace and a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(Arc<str>);

impl Key {
    pub(crate) fn new(namespace: &str, name: &str) -> Self {
        Self([namespace, name].join("/").into())
    }

    pub(crate) fn namespace(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().0
    }

    pub(crate) fn name(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().1
    }

    /// Whether a watch of `scope`, a namespace or "" for all, covers this.
    pub(crate) fn is_in(&self, scope: &str) -> bool {
        scope.is_empty() || scope == self.namespace()
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// One version of an object. The key is that of the JobSet which it concerns, or a companion's own.
#[derive(Clone, Debug)]
pub(crate) struct Seen<T> {
    pub(crate) key: Key,
    pub(crate) version: u64,
    pub(crate) object: T,
}

#[derive(Clone, Debug)]
pub(crate) enum Change<T> {
    /// Everything in the watch's scope, as of a version.
    Listed(Vec<Seen<T>>, u64),
    Applied(Seen<T>),
    Deleted(Seen<T>),
}

/// A stored JobSet, or why it cannot be decoded.
pub(crate) type StoredJobSet = Result<Box<JobSet>, String>;

/// News from one watch. Each but the last names its scope: a namespace, or "" for all.
#[derive(Clone, Debug)]
pub(crate) enum Update {
    JobSets(Arc<str>, Change<StoredJobSet>),
    Jobs(Arc<str>, Change<Box<ObservedJob>>),
    Companions(Arc<str>, Companion, Change<()>),
    Pods(Key, Change<ObservedPod>),
}
