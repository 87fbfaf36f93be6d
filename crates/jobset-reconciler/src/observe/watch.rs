//! Listing and watching one collection.
//!
//! This is not kube's watcher because expectations need each list's version, a bad object must not
//! stop the stream, and a dead connection must be noticed whatever client the embedder supplies.

use std::time::Duration;

use futures::Stream;
use http_body_util::BodyExt;
use kube::Client;
use kube::api::{ListParams, WatchParams};
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout};

use super::wire::Decode;
use super::{Change, Seen};
use crate::execute::{backoff, status_message};

/// A page is held whole while it is decoded, so this sets the peak memory of a start.
const PAGE_SIZE: u32 = 200;
/// The server ends a watch within this range of seconds, so a longer silence is a dead connection.
const WATCH_SECONDS: std::ops::Range<u32> = 30..40;
const SILENCE_LIMIT: Duration = Duration::from_secs(45);

pub(crate) struct Collection {
    pub(crate) path: String,
    pub(crate) label_selector: Option<String>,
    pub(crate) metadata_only: bool,
}

pub(crate) fn watch<T: Decode>(client: Client, collection: Collection) -> impl Stream<Item = Change<T>> {
    let watcher = Watcher { client, collection, version: None, events: None, failures: 0 };
    futures::stream::unfold(watcher, |mut watcher| async { Some((watcher.next().await, watcher)) })
}

struct Watcher {
    client: Client,
    collection: Collection,
    /// `None` calls for a list.
    version: Option<u64>,
    events: Option<Lines>,
    failures: u32,
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Deserialize)]
struct Page<'a> {
    metadata: kube::core::ListMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

/// An event's type and object. The usual layout is cut apart without scanning the object.
fn split_event(line: &[u8]) -> Result<(&str, &str), Failure> {
    #[derive(Deserialize)]
    struct Event<'a> {
        #[serde(rename = "type")]
        type_: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    let line = std::str::from_utf8(line)?.trim_end();
    let usual = || line.strip_prefix(r#"{"type":""#)?.strip_suffix('}')?.split_once(r#"","object":"#);
    Ok(match usual() {
        Some(parts) => parts,
        None => serde_json::from_str(line).map(|Event { type_, object }| (type_, object.get()))?,
    })
}

impl Watcher {
    async fn next<T: Decode>(&mut self) -> Change<T> {
        loop {
            let step = match self.version {
                None => self.list().await.map(Some),
                Some(version) => self.next_event(version).await,
            };
            match step {
                Ok(Some(change)) => return change,
                Ok(None) => {}
                Err(error) => {
                    tracing::warn!(
                        path = self.collection.path,
                        error = crate::execute::chain(&*error),
                        "cannot watch; trying again"
                    );
                    (self.events, self.failures) = (None, self.failures.saturating_add(1));
                    tokio::time::sleep(backoff(self.failures).mul_f32(0.5 + fastrand::f32() / 2.0)).await;
                }
            }
        }
    }

    async fn list<T: Decode>(&mut self) -> Result<Change<T>, Failure> {
        let Collection { path, label_selector, metadata_only } = &self.collection;
        let (builder, metadata_only) = (kube::core::Request::new(path), *metadata_only);
        let mut params =
            ListParams { label_selector: label_selector.clone(), ..ListParams::default().limit(PAGE_SIZE) };
        let mut all = Vec::new();
        loop {
            let request = if metadata_only { builder.list_metadata(&params) } else { builder.list(&params) };
            let body = self.open(request?).await?;
            let body = timeout(SILENCE_LIMIT, body.collect_bytes()).await??;
            let page: Page<'_> = serde_json::from_slice(&body)?;
            all.extend(page.items.into_iter().flatten().filter_map(|item| decode(&self.collection, item.get())));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                let version = page.metadata.resource_version.unwrap_or_default().parse()?;
                self.version = Some(version);
                return Ok(Change::Listed(all, version));
            }
        }
    }

    async fn next_event<T: Decode>(&mut self, version: u64) -> Result<Option<Change<T>>, Failure> {
        let Some(events) = &mut self.events else {
            self.events = Some(self.start_watch(version).await?);
            return Ok(None);
        };
        let started = events.started;
        let Some(line) = events.next().await? else {
            self.events = None;
            if started.elapsed() < Duration::from_secs(1) {
                return Err("the watch ended at once".into());
            }
            self.failures = 0;
            return Ok(None);
        };
        let (type_, object) = split_event(line)?;
        if type_ == "ERROR" {
            self.version = None;
            return Err(status_message(object.as_bytes()).into());
        }
        self.failures = 0;
        let seen = (type_ != "BOOKMARK").then(|| decode(&self.collection, object)).flatten();
        let Some(seen) = seen else {
            self.version = Some(<()>::decode(object).map_or(version, |bookmark| bookmark.version));
            return Ok(None);
        };
        self.version = Some(seen.version);
        Ok(Some(if type_ == "DELETED" { Change::Deleted(seen) } else { Change::Applied(seen) }))
    }

    async fn start_watch(&mut self, version: u64) -> Result<Lines, Failure> {
        let Collection { path, label_selector, metadata_only } = &self.collection;
        let params = WatchParams {
            label_selector: label_selector.clone(),
            ..WatchParams::default().timeout(fastrand::u32(WATCH_SECONDS))
        };
        let (builder, version) = (kube::core::Request::new(path), version.to_string());
        let request =
            if *metadata_only { builder.watch_metadata(&params, &version) } else { builder.watch(&params, &version) };
        Ok(Lines { body: self.open(request?).await?, buffer: Vec::new(), consumed: 0, started: Instant::now() })
    }

    async fn open(&mut self, request: http::Request<Vec<u8>>) -> Result<Body, Failure> {
        let response = timeout(SILENCE_LIMIT, self.client.send(request.map(Body::from))).await??;
        let (code, body) = (response.status(), response.into_body());
        if code.is_success() {
            return Ok(body);
        }
        // The server no longer has our version, or has gone back to before it.
        if matches!(code.as_u16(), 410 | 504) {
            self.version = None;
        }
        let hint = if code == 404 { "; is the JobSet CRD installed?" } else { "" };
        Err(format!("{code}: {}{hint}", status_message(&timeout(SILENCE_LIMIT, body.collect_bytes()).await??)).into())
    }
}

fn decode<T: Decode>(collection: &Collection, object: &str) -> Option<Seen<T>> {
    T::decode(object)
        .inspect_err(|error| {
            tracing::error!(path = collection.path, column = error.column(), "cannot decode an object");
        })
        .ok()
}

struct Lines {
    body: Body,
    buffer: Vec<u8>,
    consumed: usize,
    started: Instant,
}

impl Lines {
    async fn next(&mut self) -> Result<Option<&[u8]>, Failure> {
        let mut searched = self.consumed;
        loop {
            if let Some(offset) = memchr::memchr(b'\n', &self.buffer[searched..]) {
                let start = std::mem::replace(&mut self.consumed, searched + offset + 1);
                return Ok(Some(&self.buffer[start..self.consumed]));
            }
            self.buffer.drain(..std::mem::take(&mut self.consumed));
            searched = self.buffer.len();
            let frame =
                timeout(SILENCE_LIMIT, self.body.frame()).await.map_err(|_| "the connection has gone silent")?;
            let Some(frame) = frame.transpose()? else { return Ok(None) };
            self.buffer.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
    }
}
