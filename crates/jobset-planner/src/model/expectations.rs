//! Our writes that the cache has yet to show. A name with an expectation gets no other write.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::model::job::Attempt;

/// A stalled watch is noticed within a minute, so this is for an event that will never come.
const TIMEOUT: Duration = Duration::from_mins(5);

#[derive(Clone, Debug, Default)]
pub struct Expectations(BTreeMap<Arc<str>, Expectation>);

#[derive(Clone, Debug)]
struct Expectation {
    /// Set when the write creates a Job.
    creates: Option<Attempt>,
    /// The cache shows the write once it has this version. Unset until the reply, and for a pause.
    version: Option<u64>,
    /// Unset while the request is in flight.
    expires: Option<Duration>,
}

impl Expectations {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Whether a write is in flight, or has yet to show. A pause is neither.
    pub fn awaits(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|expectation| expectation.expires.is_none() || expectation.version.is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The Jobs that may exist although the cache lacks them.
    pub fn creations(&self) -> impl Iterator<Item = (&Arc<str>, Attempt)> {
        self.0.iter().filter_map(|(name, expectation)| Some((name, expectation.creates?)))
    }

    pub fn sent(&mut self, name: Arc<str>, creates: Option<Attempt>) {
        self.0.insert(name, Expectation { creates, version: None, expires: None });
    }

    pub fn written(&mut self, name: &str, version: u64, now: Duration) {
        if let Some(expectation) = self.0.get_mut(name) {
            expectation.version = Some(version);
            expectation.expires = Some(now + TIMEOUT);
        }
    }

    /// Nothing was written; leave the name alone until `until`, or until there is news of it.
    pub fn pause(&mut self, name: Arc<str>, until: Duration) {
        self.0.insert(name, Expectation { creates: None, version: None, expires: Some(until) });
    }

    pub fn release(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// The cache has this version of the name.
    pub fn seen(&mut self, name: &str, version: u64) {
        if self.0.get(name).is_some_and(|expectation| expectation.is_met_by(version)) {
            self.0.remove(name);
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
