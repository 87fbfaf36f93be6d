//! Our writes that the cache has yet to show. An object with an expectation gets no other write.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::model::companion::Companion;
use crate::model::counts::Generation;

/// A stalled watch is noticed within a minute, so this is for an event that will never come.
const TIMEOUT: Duration = Duration::from_mins(5);

#[derive(Clone, Debug, Default)]
pub struct Expectations(BTreeMap<Target, Expectation>);

/// What a request is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Job(Arc<str>),
    Pod(Arc<str>),
    /// The pods of some Jobs, by the name of the first.
    PodsOf(Arc<str>),
    Companion(Companion),
    /// A companion that is to be deleted.
    OldCompanion(Companion),
    NodeLabel {
        node: Arc<str>,
        label: Arc<str>,
    },
    /// Kueue's.
    Workload,
    JobSet,
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Job(name) => write!(f, "Job {name}"),
            Self::Pod(name) => write!(f, "pod {name}"),
            Self::PodsOf(job) => write!(f, "the pods of Job {job}"),
            Self::Companion(companion) => companion.fmt(f),
            Self::OldCompanion(companion) => write!(f, "the old {companion}"),
            Self::NodeLabel { node, label } => write!(f, "the label {label} of node {node}"),
            Self::Workload => f.write_str("its Kueue Workload"),
            Self::JobSet => f.write_str("the JobSet"),
        }
    }
}

#[derive(Clone, Debug)]
struct Expectation {
    /// Set when the write creates a Job.
    creates: Option<Generation>,
    /// The cache shows the write once it has this version. Unset until the reply, and for a pause.
    version: Option<u64>,
    /// Unset while the request is in flight.
    expires: Option<Duration>,
}

impl Expectations {
    pub fn has(&self, target: &Target) -> bool {
        self.0.contains_key(target)
    }

    /// Whether a write is in flight, or has yet to show. A pause is neither.
    pub fn awaits(&self, target: &Target) -> bool {
        self.0.get(target).is_some_and(|expectation| expectation.expires.is_none() || expectation.version.is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The Jobs that may exist although the cache lacks them.
    pub fn creations(&self) -> impl Iterator<Item = (&Arc<str>, Generation)> {
        self.0.iter().filter_map(|(target, expectation)| match target {
            Target::Job(name) => Some((name, expectation.creates?)),
            _ => None,
        })
    }

    pub fn sent(&mut self, target: Target, creates: Option<Generation>) {
        self.0.insert(target, Expectation { creates, version: None, expires: None });
    }

    pub fn written(&mut self, target: &Target, version: u64, now: Duration) {
        if let Some(expectation) = self.0.get_mut(target) {
            expectation.version = Some(version);
            expectation.expires = Some(now + TIMEOUT);
        }
    }

    /// Nothing was written; leave the object alone until `until`, or until there is news of it.
    pub fn pause(&mut self, target: Target, until: Duration) {
        self.0.insert(target, Expectation { creates: None, version: None, expires: Some(until) });
    }

    pub fn release(&mut self, target: &Target) {
        self.0.remove(target);
    }

    /// The cache has this version of the object.
    pub fn seen(&mut self, target: &Target, version: u64) {
        if self.0.get(target).is_some_and(|expectation| expectation.is_met_by(version)) {
            self.0.remove(target);
        }
    }

    /// The cache has everything up to this version.
    pub fn listed(&mut self, version: u64) {
        self.0.retain(|_, expectation| !expectation.is_met_by(version));
    }

    /// Drops those that are due, and says when the next is.
    pub fn expire(&mut self, now: Duration) -> Option<Duration> {
        self.0.retain(|_, expectation| expectation.expires.is_none_or(|expires| expires > now));
        if self.0.is_empty() {
            // An emptied map keeps its root node, and most JobSets are idle.
            *self = Self::default();
        }
        self.0.values().filter_map(|expectation| expectation.expires).min()
    }
}

impl Expectation {
    fn is_met_by(&self, version: u64) -> bool {
        self.expires.is_some() && self.version.is_none_or(|written| written <= version)
    }
}
