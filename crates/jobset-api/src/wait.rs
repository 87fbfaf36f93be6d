//! Following a JobSet, and waiting for it to reach a phase.
//!
//! ```no_run
//! # async fn example(client: kube::Client) -> Result<(), jobset_api::wait::WaitError> {
//! use std::time::Duration;
//! use jobset_api::{Phase, wait::Waiter};
//!
//! let waiter = Waiter::new(kube::Api::namespaced(client, "ml"), "train");
//! println!("{}", waiter.wait_for(&[Phase::Completed], Duration::from_secs(3600)).await?);
//! # Ok(()) }
//! ```

use std::pin::pin;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use kube::api::{Api, WatchEvent, WatchParams};

use crate::{JobSet, Phase, Progress};

/// A watch is renewed this often, so a dead connection hides a change for no longer.
const WATCH_SECONDS: u32 = 40;
const SILENCE_LIMIT: Duration = Duration::from_secs(45);
const DEFAULT_INTERVAL: Duration = Duration::from_secs(2);

/// Why waiting stopped short.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WaitError {
    /// The polling interval is zero, or is not shorter than the timeout. No request was made.
    #[error("the polling interval ({0:?}) must be positive and shorter than the timeout")]
    InvalidInterval(Duration),
    /// There is no such JobSet.
    #[error("the JobSet does not exist")]
    NotFound,
    /// The JobSet was deleted.
    #[error("the JobSet was deleted")]
    Deleted,
    /// Another JobSet has taken its name.
    #[error("the JobSet was replaced by another of the same name")]
    Replaced,
    /// The JobSet ended in a phase that was not awaited.
    #[error("the JobSet ended as {}", .0.phase)]
    Ended(Box<Progress>),
    /// Time ran out. It holds the last progress seen, if the JobSet was read at all.
    #[error("timed out{}", .0.as_ref().map(|last| format!(" while the JobSet was {}", last.phase)).unwrap_or_default())]
    Timeout(Option<Box<Progress>>),
    /// The API server refused to show the JobSet, or could not be reached for the first read.
    #[error("cannot read the JobSet")]
    Read(#[source] kube::Error),
}

/// Follows one JobSet. It watches, and polls where watching is forbidden.
#[derive(Clone, Debug)]
pub struct Waiter {
    api: Api<JobSet>,
    name: String,
    interval: Option<Duration>,
}

impl Waiter {
    /// Follows the JobSet that has this name when it is first read.
    pub fn new(api: Api<JobSet>, name: impl Into<String>) -> Self {
        Self { api, name: name.into(), interval: None }
    }

    /// Sets how often to poll, and to retry after an error. The default is two seconds, or a
    /// quarter of a short timeout.
    #[must_use]
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.interval = Some(interval);
        self
    }

    /// Each version of the JobSet. The stream ends after a terminal phase or an error.
    pub fn versions(&self) -> impl Stream<Item = Result<JobSet, WaitError>> + Send + use<> {
        let interval = self.interval.unwrap_or(DEFAULT_INTERVAL);
        let follower = Follower { waiter: self.clone(), interval, uid: None, version: None, watch: None, poll: false };
        stream::unfold(Some(follower), |follower| async {
            let mut follower = follower?;
            let next = follower.next().await;
            let goes_on = next.as_ref().is_ok_and(|jobset| jobset.terminal_state().is_none());
            Some((next, goes_on.then_some(follower)))
        })
    }

    /// The progress now, then after each change. The stream ends after a terminal phase or an error.
    pub fn progress(&self) -> impl Stream<Item = Result<Progress, WaitError>> + Send + use<> {
        let mut last = None;
        self.versions().filter_map(move |version| {
            let progress = version.map(|jobset| Progress::of(&jobset));
            let repeats = progress.is_ok() && progress.as_ref().ok() == last.as_ref();
            last = progress.as_ref().ok().cloned();
            std::future::ready((!repeats).then_some(progress))
        })
    }

    /// Waits until the JobSet is in one of `phases`. The timeout runs on the monotonic clock.
    pub async fn wait_for(&self, phases: &[Phase], timeout: Duration) -> Result<Progress, WaitError> {
        if let Some(interval) = self.interval.filter(|interval| *interval >= timeout) {
            return Err(WaitError::InvalidInterval(interval));
        }
        let interval = self.interval.unwrap_or((timeout / 4).clamp(Duration::from_millis(1), DEFAULT_INTERVAL));
        let mut updates = pin!(self.clone().poll_interval(interval).progress());
        let mut last = None;
        let waiting = async {
            loop {
                let progress = updates.next().await.unwrap_or(Err(WaitError::Deleted))?;
                if phases.contains(&progress.phase) {
                    return Ok(progress);
                } else if progress.phase.is_terminal() {
                    return Err(WaitError::Ended(Box::new(progress)));
                }
                last = Some(Box::new(progress));
            }
        };
        let outcome = tokio::time::timeout(timeout, waiting).await;
        outcome.unwrap_or(Err(WaitError::Timeout(last)))
    }
}

struct Follower {
    waiter: Waiter,
    interval: Duration,
    uid: Option<String>,
    version: Option<String>,
    watch: Option<BoxStream<'static, kube::Result<WatchEvent<JobSet>>>>,
    /// Watching is forbidden.
    poll: bool,
}

impl Follower {
    async fn next(&mut self) -> Result<JobSet, WaitError> {
        if self.interval.is_zero() {
            return Err(WaitError::InvalidInterval(self.interval));
        }
        loop {
            let seen = if self.uid.is_none() { self.read().await? } else { self.watch_or_poll().await? };
            let Some(jobset) = seen else { continue };
            let uid = jobset.metadata.uid.as_deref().unwrap_or_default();
            let first_uid = self.uid.get_or_insert_with(|| uid.to_owned());
            if first_uid != uid {
                return Err(WaitError::Replaced);
            } else if jobset.metadata.deletion_timestamp.is_some() && jobset.terminal_state().is_none() {
                return Err(WaitError::Deleted);
            } else if self.version != jobset.metadata.resource_version {
                self.version.clone_from(&jobset.metadata.resource_version);
                return Ok(jobset);
            }
        }
    }

    async fn watch_or_poll(&mut self) -> Result<Option<JobSet>, WaitError> {
        match tokio::time::timeout(SILENCE_LIMIT, self.next_event()).await {
            Ok(Some(WatchEvent::Added(jobset) | WatchEvent::Modified(jobset))) => Ok(Some(jobset)),
            Ok(Some(WatchEvent::Deleted(_))) => Err(WaitError::Deleted),
            Ok(Some(WatchEvent::Bookmark(_))) => Ok(None),
            _ => {
                self.watch = None;
                tokio::time::sleep(self.interval).await;
                // A watch of a quiet object can only be renewed from the present.
                self.read().await
            }
        }
    }

    async fn next_event(&mut self) -> Option<WatchEvent<JobSet>> {
        if self.watch.is_none() && !self.poll {
            let params =
                WatchParams::default().fields(&format!("metadata.name={}", self.waiter.name)).timeout(WATCH_SECONDS);
            self.watch = Some(match self.waiter.api.watch(&params, self.version.as_deref()?).await {
                Ok(events) => events.boxed(),
                Err(error) => stream::iter([Err(error)]).boxed(),
            });
        }
        let event = self.watch.as_mut()?.next().await?;
        self.poll = matches!(&event, Err(kube::Error::Api(status)) if status.code == 403);
        event.ok()
    }

    /// `None` stands for a passing error.
    async fn read(&mut self) -> Result<Option<JobSet>, WaitError> {
        let first = self.uid.is_none();
        match tokio::time::timeout(SILENCE_LIMIT, self.waiter.api.get(&self.waiter.name)).await {
            Ok(Ok(found)) => Ok(Some(found)),
            // A 404 that names no object comes from a server that does not serve JobSets just now.
            Ok(Err(kube::Error::Api(status))) if status.code == 404 && (first || names_an_object(&status)) => {
                Err(if first { WaitError::NotFound } else { WaitError::Deleted })
            }
            Ok(Err(kube::Error::Api(status))) if matches!(status.code, 401 | 403) => {
                Err(WaitError::Read(kube::Error::Api(status)))
            }
            Ok(Err(error)) if first => Err(WaitError::Read(error)),
            _ => Ok(None),
        }
    }
}

fn names_an_object(status: &kube::core::Status) -> bool {
    status.details.as_ref().is_some_and(|details| !details.name.is_empty())
}
