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

mod error;
mod follower;
mod pods;

use std::pin::pin;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use kube::api::Api;

pub use self::error::WaitError;
use self::follower::Follower;
pub use self::pods::pods_have_stopped;
use crate::{JobSet, Phase, Progress};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(2);

/// Follows one JobSet. It watches, and polls where watching is forbidden.
#[derive(Clone, Debug)]
pub struct Waiter {
    api: Api<JobSet>,
    name: String,
    interval: Option<Duration>,
    known: Option<Box<JobSet>>,
}

impl Waiter {
    /// Follows the JobSet that has this name when it is first read.
    pub fn new(api: Api<JobSet>, name: impl Into<String>) -> Self {
        Self { api, name: name.into(), interval: None, known: None }
    }

    /// Follows a JobSet from a version that you already have, such as the reply to its creation.
    ///
    /// Its end is then seen even if its TTL removes it at once.
    pub fn starting_from(api: Api<JobSet>, jobset: JobSet) -> Self {
        Self { api, name: jobset.name().to_owned(), interval: None, known: Some(jobset.into()) }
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
        let follower = Follower::new(self.api.clone(), &self.name, interval, self.known.clone());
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
    ///
    /// Only a [settled phase](JobSet::settled_phase) counts, and `Suspended` only once the pods have stopped.
    pub async fn wait_for(&self, phases: &[Phase], timeout: Duration) -> Result<Progress, WaitError> {
        if let Some(interval) = self.interval.filter(|interval| *interval >= timeout) {
            return Err(WaitError::InvalidInterval(interval));
        }
        let interval = self.interval.unwrap_or((timeout / 4).clamp(Duration::from_millis(1), DEFAULT_INTERVAL));
        let mut versions = pin!(self.clone().poll_interval(interval).versions());
        let mut last = None;
        let waiting = async {
            let mut jobset = versions.next().await.unwrap_or(Err(WaitError::Deleted))?;
            loop {
                let progress = Progress::of(&jobset);
                last = Some(Box::new(progress.clone()));
                let reached = jobset.settled_phase().filter(|phase| phases.contains(phase));
                let is_there = match reached {
                    Some(Phase::Suspended) => pods_have_stopped(&self.api.clone().into_client(), &jobset).await,
                    other => other.is_some(),
                };
                if is_there {
                    return Ok(progress);
                }
                if progress.phase.is_terminal() {
                    return Err(WaitError::Ended(Box::new(progress)));
                }
                // The last pod can stop with no change to the JobSet.
                if let Ok(next) = tokio::time::timeout(interval, versions.next()).await {
                    jobset = next.unwrap_or(Err(WaitError::Deleted))?;
                }
            }
        };
        let outcome = tokio::time::timeout(timeout, waiting).await;
        outcome.unwrap_or(Err(WaitError::Timeout(last)))
    }
}
