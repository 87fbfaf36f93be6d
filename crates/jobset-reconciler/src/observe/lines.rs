//! The events of one watch connection.

use std::time::Duration;

use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;

/// The server ends each watch sooner than this, so a longer silence is a dead connection.
pub(super) const SILENCE_LIMIT: Duration = Duration::from_secs(45);

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Lines {
    body: Body,
    buffer: Vec<u8>,
    consumed: usize,
}

impl Lines {
    pub(super) fn new(body: Body) -> Self {
        Self { body, buffer: Vec::new(), consumed: 0 }
    }

    /// The next event's type and object.
    pub(super) async fn next(&mut self) -> Result<Option<(&str, &str)>, Failure> {
        let mut searched = self.consumed;
        loop {
            if let Some(offset) = memchr::memchr(b'\n', &self.buffer[searched..]) {
                let start = self.consumed;
                self.consumed = searched + offset + 1;
                return split_event(&self.buffer[start..self.consumed]).map(Some);
            }
            self.buffer.drain(..self.consumed);
            self.consumed = 0;
            searched = self.buffer.len();
            let frame =
                timeout(SILENCE_LIMIT, self.body.frame()).await.map_err(|_| "the connection has gone silent")?;
            let Some(frame) = frame.transpose()? else { return Ok(None) };
            self.buffer.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
    }
}

/// The usual layout is cut apart without scanning the object.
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
