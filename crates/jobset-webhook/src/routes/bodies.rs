//! Reading request bodies, within one limit for all that are unfinished.
//!
//! Any pod can reach this port, and the API server cannot be told from a stranger. But the API server sends a body in
//! milliseconds. So when memory is short, the request that has been arriving for longest is the one that is dropped.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use futures::StreamExt;

pub(super) const MAX_BYTES: usize = 8 << 20;
const MAX_UNFINISHED_BYTES: usize = 96 << 20;
/// The API server's own default timeout for a webhook.
const READ_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) type Refusal = (StatusCode, &'static str);
pub(super) const TOO_LARGE: Refusal =
    (StatusCode::PAYLOAD_TOO_LARGE, "the request is cut short, or is larger than 8 MiB");
const TOO_SLOW: Refusal = (StatusCode::REQUEST_TIMEOUT, "the request took too long to arrive");

#[derive(Default)]
pub(super) struct Bodies(Mutex<Unfinished>);

#[derive(Default)]
struct Unfinished {
    /// In the order in which they began.
    bodies: BTreeMap<u64, Vec<u8>>,
    begun: u64,
    /// The sum of their capacities.
    bytes: usize,
}

/// One unfinished body. Dropping it frees what has arrived.
struct Reading<'a> {
    bodies: &'a Bodies,
    number: u64,
}

impl Bodies {
    pub(super) async fn read(&self, body: Body) -> Result<Vec<u8>, Refusal> {
        let reading = Reading { bodies: self, number: self.unfinished().begin() };
        let read_all = async {
            let mut chunks = body.into_data_stream();
            while let Some(chunk) = chunks.next().await {
                self.unfinished().extend(reading.number, &chunk.map_err(|_| TOO_LARGE)?)?;
            }
            self.unfinished().take(reading.number).ok_or(TOO_SLOW)
        };
        tokio::time::timeout(READ_TIMEOUT, read_all).await.unwrap_or(Err(TOO_SLOW))
    }

    fn unfinished(&self) -> MutexGuard<'_, Unfinished> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Unfinished {
    fn begin(&mut self) -> u64 {
        self.begun += 1;
        self.bodies.insert(self.begun, Vec::new());
        self.begun
    }

    fn extend(&mut self, number: u64, chunk: &[u8]) -> Result<(), Refusal> {
        let body = self.bodies.get_mut(&number).ok_or(TOO_SLOW)?;
        if body.len() + chunk.len() > MAX_BYTES {
            return Err(TOO_LARGE);
        }
        self.bytes -= body.capacity();
        body.extend_from_slice(chunk);
        self.bytes += body.capacity();
        while self.bytes > MAX_UNFINISHED_BYTES
            && let Some((_, oldest)) = self.bodies.pop_first()
        {
            self.bytes -= oldest.capacity();
        }
        Ok(())
    }

    fn take(&mut self, number: u64) -> Option<Vec<u8>> {
        let body = self.bodies.remove(&number)?;
        self.bytes -= body.capacity();
        Some(body)
    }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        self.bodies.unfinished().take(self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_bodies_make_room_for_the_newest() {
        let mut unfinished = Unfinished::default();
        let chunk = vec![0; MAX_BYTES - 1];
        for _ in 0..40 {
            let number = unfinished.begin();
            assert_eq!(unfinished.extend(number, &chunk), Ok(()));
            assert!(unfinished.bodies.values().map(Vec::capacity).sum::<usize>() <= MAX_UNFINISHED_BYTES);
        }
        assert_eq!([unfinished.extend(1, b" "), unfinished.extend(39, b"  ")], [Err(TOO_SLOW), Err(TOO_LARGE)]);
        assert_eq!(unfinished.take(40), Some(chunk));
    }
}
