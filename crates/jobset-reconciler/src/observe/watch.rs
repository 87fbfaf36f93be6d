//! Listing and watching one collection.
//!
//! This is not kube's watcher because expectations need each list's version, a bad object must not
//! stop the stream, and a dead connection must be noticed whatever client the embedder supplies.

use std::time::Duration;

use futures::Stream;
use http::Response;
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use kube::api::{ListParams, WatchParams};
use kube::client::Body;
use tokio::time::{Instant, sleep, timeout};

use crate::observe::page::Page;
use crate::observe::stream::{Event, Events, SILENCE_LIMIT};
use crate::transport::clock::ServerClock;
use crate::transport::protobuf;
use crate::transport::reply::Reply;
use crate::transport::retry::backoff;
use crate::transport::send::{describe, reply_of};
use crate::watched::Change;
use jobset_planner::decode::metadata::Seen;
use jobset_planner::decode::metadata::{Decode, DecodeError, Encoded};

/// A page is held whole while it is decoded, so this sets the peak memory of a start.
const PAGE_SIZE: u32 = 200;
/// The server ends a watch within this range of seconds.
const WATCH_SECONDS: std::ops::Range<u32> = 30..40;

pub(crate) struct Collection {
    pub(crate) path: String,
    pub(crate) label_selector: Option<String>,
    pub(crate) format: Format,
    /// What to do if the cluster does not serve it.
    pub(crate) advice: &'static str,
    /// It learns from each list and each renewal of the watch.
    pub(crate) clock: ServerClock,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Json,
    /// JSON, without the spec and status.
    Metadata,
    /// Or JSON, from a server or proxy that has nothing else.
    Protobuf,
}

type Decoder<T> = Box<dyn Fn(Encoded) -> Result<Seen<T>, DecodeError> + Send>;

pub(crate) fn watch<T: Decode + 'static>(client: Client, collection: Collection) -> impl Stream<Item = Change<T>> {
    watch_with(client, collection, Box::new(Encoded::decode))
}

pub(crate) fn watch_with<T>(
    client: Client,
    collection: Collection,
    decoder: Decoder<T>,
) -> impl Stream<Item = Change<T>> {
    let watcher = Watcher { client, collection, decoder, state: State::unlisted(), failures: 0, pause: Duration::ZERO };
    futures::stream::unfold(watcher, |mut watcher| async { Some((watcher.next().await, watcher)) })
}

struct Watcher<T> {
    client: Client,
    collection: Collection,
    decoder: Decoder<T>,
    state: State<T>,
    failures: u32,
    /// How long to wait before the next request.
    pause: Duration,
}

enum State<T> {
    /// The pages so far, and the token of the next. A page that fails is asked for again.
    Listing {
        so_far: Vec<Seen<T>>,
        token: Option<String>,
    },
    /// A watch from a version that the store has not reached stays silent, as after a restore from a
    /// backup. So one that has shown nothing, or has broken, is checked before it is renewed.
    Doubting {
        version: u64,
    },
    Connecting {
        version: u64,
    },
    Watching {
        version: u64,
        events: Events,
        from: u64,
        started: Instant,
    },
}

impl<T> State<T> {
    fn unlisted() -> Self {
        Self::Listing { so_far: Vec::new(), token: None }
    }
}

impl<T> Watcher<T> {
    async fn next(&mut self) -> Change<T> {
        loop {
            if !self.pause.is_zero() {
                sleep(self.pause).await;
                self.pause = Duration::ZERO;
            }
            let step = match self.state {
                State::Listing { .. } => self.next_page().await,
                State::Doubting { version } => self.check(version).await,
                State::Connecting { version } => self.connect(version).await,
                State::Watching { .. } => self.next_event().await,
            };
            match step {
                Ok(Some(change)) => return change,
                Ok(None) => {}
                Err(failure) => return self.fail(&failure),
            }
        }
    }

    fn fail(&mut self, failure: &DecodeError) -> Change<T> {
        let error = describe(&**failure);
        tracing::warn!(path = self.collection.path, error, "cannot watch; trying again");
        self.failures = self.failures.saturating_add(1);
        self.pause = self.pause.max(backoff(self.failures).mul_f32(0.5 + fastrand::f32() / 2.0));
        if let State::Watching { version, .. } = self.state {
            self.state = State::Doubting { version };
        }
        Change::Failing(error)
    }

    async fn next_page(&mut self) -> Result<Option<Change<T>>, DecodeError> {
        let State::Listing { token, .. } = &self.state else { return Ok(None) };
        let params = ListParams { continue_token: token.clone(), ..ListParams::default().limit(PAGE_SIZE) };
        let page = self.list(params, self.collection.format).await?;
        let State::Listing { so_far, token } = &mut self.state else { return Ok(None) };
        let objects = page.items.into_iter().filter_map(|item| decode(&self.collection, &self.decoder, item));
        // A Job or a pod of no JobSet has no name in its key.
        so_far.extend(objects.filter(|seen| !seen.key.name().is_empty()));
        *token = page.token;
        if token.is_some() {
            return Ok(None);
        }
        let all = std::mem::take(so_far);
        self.state = State::Connecting { version: page.version };
        Ok(Some(Change::Listed(all, page.version)))
    }

    async fn check(&mut self, version: u64) -> Result<Option<Change<T>>, DecodeError> {
        let reached = self.list(ListParams::default().limit(1), Format::Metadata).await?.version;
        self.state = if reached < version { State::unlisted() } else { State::Connecting { version } };
        Ok(None)
    }

    async fn list(&mut self, mut params: ListParams, format: Format) -> Result<Page, DecodeError> {
        params.label_selector.clone_from(&self.collection.label_selector);
        let builder = kube::core::Request::new(&self.collection.path);
        let request = if format == Format::Metadata { builder.list_metadata(&params) } else { builder.list(&params) };
        let (head, body) = self.open(request?, format).await?.into_parts();
        let body = timeout(SILENCE_LIMIT, body.collect_bytes()).await??;
        if protobuf::is_declared_by(&head.headers) { Page::of_protobuf(&body) } else { Page::of_json(&body) }
    }

    async fn connect(&mut self, version: u64) -> Result<Option<Change<T>>, DecodeError> {
        let format = self.collection.format;
        let params = WatchParams {
            label_selector: self.collection.label_selector.clone(),
            ..WatchParams::default().timeout(fastrand::u32(WATCH_SECONDS))
        };
        let builder = kube::core::Request::new(&self.collection.path);
        let from = version.to_string();
        let request = if format == Format::Metadata {
            builder.watch_metadata(&params, &from)
        } else {
            builder.watch(&params, &from)
        };
        let events = Events::new(self.open(request?, format).await?);
        self.state = State::Watching { version, events, from: version, started: Instant::now() };
        Ok(None)
    }

    async fn next_event(&mut self) -> Result<Option<Change<T>>, DecodeError> {
        let State::Watching { version, events, from, started } = &mut self.state else { return Ok(None) };
        let Some(event) = events.next().await? else {
            if started.elapsed() < Duration::from_secs(1) {
                return Err("the watch ended at once".into());
            }
            let version = *version;
            self.failures = 0;
            self.state = if version > *from { State::Connecting { version } } else { State::Doubting { version } };
            return Ok(None);
        };
        let change = match event {
            Event::Error(status) => {
                self.state = State::unlisted();
                return Err(Reply { body: status, ..Reply::default() }.message().into());
            }
            Event::Bookmark(object) => {
                *version = Encoded::Json(object).decode::<()>()?.version;
                None
            }
            Event::Applied(object) => decode(&self.collection, &self.decoder, object).map(Change::Applied),
            Event::Deleted(object) => decode(&self.collection, &self.decoder, object).map(Change::Deleted),
        };
        self.failures = 0;
        if let Some(Change::Applied(seen) | Change::Deleted(seen)) = &change {
            *version = seen.version;
        }
        Ok(change)
    }

    async fn open(
        &mut self,
        mut request: http::Request<Vec<u8>>,
        format: Format,
    ) -> Result<Response<Body>, DecodeError> {
        if format == Format::Protobuf {
            let accept = format!("{},application/json", protobuf::MEDIA_TYPE);
            request.headers_mut().insert(http::header::ACCEPT, accept.parse()?);
        }
        let sent = Timestamp::now();
        let reply = match timeout(SILENCE_LIMIT, self.client.send(request.map(Body::from))).await {
            Ok(Ok(response)) if response.status().is_success() => {
                self.collection.clock.note_reply(response.headers(), sent, Timestamp::now());
                return Ok(response);
            }
            Ok(Ok(response)) => timeout(SILENCE_LIMIT, reply_of(response)).await??,
            Ok(Err(error)) => Reply::lost(describe(&error)),
            Err(elapsed) => Reply::lost(elapsed.to_string()),
        };
        let is_listing = matches!(self.state, State::Listing { .. });
        let has_expired = matches!(reply.code, 400 | 410) || reply.says("Too large resource version");
        // A server that was away may have come back from a backup, and caught up with our version since.
        let was_away = matches!(reply.code, 0 | 502..=504) && !is_listing;
        if has_expired || was_away {
            self.state = State::unlisted();
        }
        self.pause = reply.pause();
        let advice = if reply.code == 404 { format!("; {}", self.collection.advice) } else { String::new() };
        Err(format!("{}{advice}", reply.message()).into())
    }
}

fn decode<T>(collection: &Collection, decoder: &Decoder<T>, object: Encoded) -> Option<Seen<T>> {
    let seen = decoder(object);
    if let Err(error) = &seen {
        tracing::error!(path = collection.path, %error, "cannot decode an object");
    }
    seen.ok()
}
