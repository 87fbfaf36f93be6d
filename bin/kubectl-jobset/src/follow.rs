//! Following several JobSets at once.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, LocalBoxStream};
use jobset_api::JobSet;
use jobset_api::wait::{WaitError, Waiter};
use kube::ResourceExt;
use kube::core::DeserializeGuard;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};

use crate::cluster::Cluster;
use crate::targets::{AT_ONCE, Target};

/// A target's position, and its latest version or why there will be no more.
pub(crate) type News = (usize, Result<JobSet, WaitError>);

/// A few JobSets get a watch each, which needs the fewest permissions. Many share one.
pub(crate) fn versions(targets: &[Target], poll_interval: Duration) -> LocalBoxStream<'static, News> {
    if targets.len() > AT_ONCE {
        return shared(targets);
    }
    let of_one = |(position, target): (usize, &Target)| {
        let waiter = Waiter::starting_from(target.home.api(), target.jobset.clone()).poll_interval(poll_interval);
        waiter.versions().map(move |version| (position, version)).boxed()
    };
    stream::select_all(targets.iter().enumerate().map(of_one)).boxed_local()
}

fn shared(targets: &[Target]) -> LocalBoxStream<'static, News> {
    let namespaces: BTreeSet<&str> = targets.iter().map(|target| target.home.namespace.as_str()).collect();
    let scopes = if namespaces.len() > AT_ONCE { BTreeSet::from([""]) } else { namespaces };
    let of_scope = |namespace: &str| {
        let scope: Cluster = targets[0].home.at(namespace);
        let within =
            targets.iter().enumerate().filter(|(_, each)| namespace.is_empty() || each.home.namespace == namespace);
        let positions = within.map(|(position, each)| (each.jobset.uid().unwrap_or_default(), position)).collect();
        let mut sorter = Sorter { positions, listed: HashSet::new() };
        let events = watcher(scope.api(), watcher::Config::default()).default_backoff();
        events.flat_map(move |event| stream::iter(sorter.news_of(event))).boxed_local()
    };
    stream::select_all(scopes.into_iter().map(of_scope)).boxed_local()
}

/// Picks the targets out of one watch.
struct Sorter {
    /// By UID.
    positions: HashMap<String, usize>,
    /// Those that the list in progress has shown.
    listed: HashSet<usize>,
}

impl Sorter {
    fn news_of(&mut self, event: watcher::Result<Event<DeserializeGuard<JobSet>>>) -> Vec<News> {
        let position_of = |jobset: &DeserializeGuard<JobSet>| self.positions.get(&jobset.uid()?).copied();
        match event {
            Ok(Event::Init) => self.listed.clear(),
            Ok(Event::InitApply(guard) | Event::Apply(guard)) => {
                let position = position_of(&guard);
                self.listed.extend(position);
                return position
                    .zip(guard.0.ok())
                    .map(|(position, jobset)| (position, unless_deleted(jobset)))
                    .into_iter()
                    .collect();
            }
            Ok(Event::Delete(guard)) => {
                let position = position_of(&guard);
                let ended = guard.0.ok().filter(|last| last.terminal_state().is_some()).ok_or(WaitError::Deleted);
                return position.map(|position| (position, ended)).into_iter().collect();
            }
            Ok(Event::InitDone) => {
                let missing = self.positions.values().filter(|position| !self.listed.contains(position));
                return missing.map(|position| (*position, Err(WaitError::Deleted))).collect();
            }
            Err(
                watcher::Error::InitialListFailed(kube::Error::Api(status))
                | watcher::Error::WatchStartFailed(kube::Error::Api(status))
                | watcher::Error::WatchError(status),
            ) if matches!(status.code, 401 | 403) => {
                let refused = |position: &usize| (*position, Err(WaitError::Read(kube::Error::Api(status.clone()))));
                return self.positions.values().map(refused).collect();
            }
            Err(_) => {}
        }
        Vec::new()
    }
}

fn unless_deleted(jobset: JobSet) -> Result<JobSet, WaitError> {
    let is_going = jobset.metadata.deletion_timestamp.is_some() && jobset.terminal_state().is_none();
    if is_going { Err(WaitError::Deleted) } else { Ok(jobset) }
}
