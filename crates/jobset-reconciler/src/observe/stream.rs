//! The events of one watch connection: a line each in JSON, or a counted frame each in protobuf.

use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use kube::client::Body;
use prost::Message;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, LengthDelimitedCodec, LinesCodec};
use tokio_util::io::StreamReader;

use crate::transport::protobuf::{self, Envelope};
use jobset_planner::decode::metadata::{DecodeError, Encoded};

/// The server ends each watch sooner than this, so a longer silence is a dead connection.
pub(super) const SILENCE_LIMIT: Duration = Duration::from_secs(45);

#[derive(Debug)]
pub(super) enum Event {
    Applied(Encoded),
    Deleted(Encoded),
    /// With an object that has only its version, as JSON.
    Bookmark(Bytes),
    /// With a `Status`, as JSON.
    Error(Bytes),
}

impl Event {
    /// `as_json` gives the payload of an event that is about no object of the watched kind.
    fn of(
        type_: &str,
        object: Encoded,
        as_json: impl FnOnce() -> Result<Bytes, DecodeError>,
    ) -> Result<Self, DecodeError> {
        Ok(match type_ {
            "ERROR" => Self::Error(as_json()?),
            "BOOKMARK" => Self::Bookmark(as_json()?),
            "DELETED" => Self::Deleted(object),
            _ => Self::Applied(object),
        })
    }
}

pub(super) struct Events(BoxStream<'static, Result<Event, DecodeError>>);

impl Events {
    pub(super) fn new(response: http::Response<Body>) -> Self {
        let is_protobuf = protobuf::is_declared_by(response.headers());
        let body = StreamReader::new(response.into_body().into_data_stream().map_err(std::io::Error::other));
        if is_protobuf {
            let frames = LengthDelimitedCodec::builder().max_frame_length(usize::MAX).new_read(body);
            Self(frames.map(|frame| of_frame(frame?.freeze())).boxed())
        } else {
            let lines = FramedRead::new(body, LinesCodec::new());
            Self(lines.map(|line| of_line(&line?.into())).boxed())
        }
    }

    pub(super) async fn next(&mut self) -> Result<Option<Event>, DecodeError> {
        timeout(SILENCE_LIMIT, self.0.next()).await.map_err(|_| "the connection has gone silent")?.transpose()
    }
}

fn of_line(line: &Bytes) -> Result<Event, DecodeError> {
    #[derive(Deserialize)]
    struct Line<'a> {
        #[serde(rename = "type")]
        type_: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    let text = std::str::from_utf8(line)?.trim_end();
    // The usual layout is cut apart without scanning the object.
    let usual = || text.strip_prefix(r#"{"type":""#)?.strip_suffix('}')?.split_once(r#"","object":"#);
    let (type_, object) = match usual() {
        Some(parts) => parts,
        None => serde_json::from_str(text).map(|Line { type_, object }| (type_, object.get()))?,
    };
    let object = line.slice_ref(object.as_bytes());
    Event::of(type_, Encoded::Json(object.clone()), || Ok(object))
}

fn of_frame(frame: Bytes) -> Result<Event, DecodeError> {
    #[derive(Message)]
    struct Frame {
        #[prost(string, tag = "1")]
        type_: String,
        #[prost(message, required, tag = "2")]
        object: Embedded,
    }
    #[derive(Message)]
    struct Embedded {
        #[prost(bytes = "bytes", tag = "1")]
        raw: Bytes,
    }
    let Frame { type_, object } = Frame::decode(frame)?;
    let envelope = Envelope::open(&object.raw)?;
    Event::of(&type_, Encoded::Protobuf(envelope.object.clone()), || Ok(envelope.summary()?.into()))
}
