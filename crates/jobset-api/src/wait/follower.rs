//! Each version of one JobSet: from a watch, and from reads where the watch fails or is forbidden.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use kube::api::{Api, WatchEvent, WatchParams};
use tokio::time::{Instant, sleep_until, timeout};

use super::error::WaitError;
use crate::JobSet;

/// A watch is renewed this often, so a dead connection hides a change for no longer.
const WATCH_SECONDS: u32 = 40;
const SILENCE_LIMIT: Duration = Duration::from_secs(45);

type Events = BoxStream<'static, kube::Result<WatchEvent<JobSet>>>;

pub(super) struct Follower {
    api: Api<JobSet>,
    name: String,
    interval: Duration,
    /// The version to begin with, in place of a first read.
    known: Option<Box<JobSet>>,
    uid: Option<String>,
    /// The last version that was handed out.
    version: Option<String>,
    /// Where the next watch begins. Empty means the present.
    resume_from: String,
    watch: Option<Events>,
    watched_at: Instant,
    may_watch: bool,
}

impl Follower {
    pub(super) fn new(api: Api<JobSet>, name: &str, interval: Duration, known: Option<Box<JobSet>>) -> Self {
        Self {
            api,
            name: name.to_owned(),
            interval,
            known,
            uid: None,
            version: None,
            resume_from: String::new(),
            watch: None,
            watched_at: Instant::now(),
            may_watch: true,
        }
    }

    pub(super) async fn next(&mut self) -> Result<JobSet, WaitError> {
        if self.interval.is_zero() {
            return Err(WaitError::InvalidInterval(self.interval));
        }
        loop {
            let seen = match self.known.take() {
                Some(known) => Some(*known),
                None if self.uid.is_none() => self.read().await?,
                None => self.watch_or_poll().await?,
            };
            let Some(jobset) = seen else { continue };
            let uid = jobset.metadata.uid.as_deref().unwrap_or_default();
            let first_uid = self.uid.get_or_insert_with(|| uid.to_owned());
            if first_uid != uid {
                return Err(WaitError::Replaced);
            }
            if jobset.metadata.deletion_timestamp.is_some() && jobset.terminal_state().is_none() {
                return Err(WaitError::Deleted);
            }
            if self.version != jobset.metadata.resource_version {
                self.version.clone_from(&jobset.metadata.resource_version);
                self.resume_from = self.version.clone().unwrap_or_default();
                return Ok(jobset);
            }
        }
    }

    async fn watch_or_poll(&mut self) -> Result<Option<JobSet>, WaitError> {
        match timeout(SILENCE_LIMIT, self.next_event()).await.ok().flatten() {
            Some(WatchEvent::Added(jobset) | WatchEvent::Modified(jobset)) => return Ok(Some(jobset)),
            Some(WatchEvent::Deleted(last)) if last.terminal_state().is_some() => return Ok(Some(last)),
            Some(WatchEvent::Deleted(_)) => return Err(WaitError::Deleted),
            Some(WatchEvent::Bookmark(bookmark)) => {
                self.resume_from = bookmark.metadata.resource_version;
                return Ok(None);
            }
            Some(WatchEvent::Error(status)) if status.code == 410 => self.resume_from.clear(),
            Some(WatchEvent::Error(_)) | None => {}
        }
        self.watch = None;
        sleep_until(self.watched_at + self.interval).await;
        match self.read().await {
            Err(WaitError::Deleted) => self.missed_end().await.map(Some).ok_or(WaitError::Deleted),
            other => other,
        }
    }

    async fn next_event(&mut self) -> Option<WatchEvent<JobSet>> {
        if self.watch.is_none() {
            self.watched_at = Instant::now();
            self.watch = Some(self.open(WATCH_SECONDS).await);
        }
        let event = self.watch.as_mut()?.next().await?;
        self.may_watch = !matches!(&event, Err(kube::Error::Api(status)) if status.code == 403);
        event.ok()
    }

    async fn open(&mut self, seconds: u32) -> Events {
        if !self.may_watch {
            return stream::empty().boxed();
        }
        let params = WatchParams::default().fields(&format!("metadata.name={}", self.name)).timeout(seconds);
        match self.api.watch(&params, &self.resume_from).await {
            Ok(events) => events.boxed(),
            Err(error) => stream::iter([Err(error)]).boxed(),
        }
    }

    /// A TTL can remove the JobSet between two watches. The API server still has its last changes then.
    async fn missed_end(&mut self) -> Option<JobSet> {
        let search = async {
            let mut events = self.open(1).await;
            loop {
                if let WatchEvent::Modified(last) | WatchEvent::Deleted(last) = events.next().await?.ok()?
                    && last.terminal_state().is_some()
                {
                    return Some(last);
                }
            }
        };
        timeout(SILENCE_LIMIT, search).await.ok().flatten()
    }

    /// `None` stands for a passing error.
    async fn read(&mut self) -> Result<Option<JobSet>, WaitError> {
        let first = self.uid.is_none();
        match timeout(SILENCE_LIMIT, self.api.get(&self.name)).await {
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
