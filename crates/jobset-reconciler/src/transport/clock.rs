//! The API server's time. Other programs' timestamps are in it, and ours must be comparable with them.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use http::HeaderMap;
use k8s_openapi::jiff::fmt::rfc2822::DateTimeParser;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

/// The `Date` header is rounded down to the second, and a smaller difference than this does no harm.
const TOLERANCE_SECONDS: i64 = 2;

/// This machine's clock, and how many seconds the API server's is ahead of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct ServerClock(Arc<AtomicI64>);

impl ServerClock {
    pub(crate) fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        now.checked_add(SignedDuration::from_secs(self.0.load(Ordering::Relaxed))).unwrap_or(now)
    }

    /// Learns from the reply to a request that was sent and answered at these times, by this machine's clock.
    pub(crate) fn note_reply(&self, headers: &HeaderMap, sent: Timestamp, answered: Timestamp) {
        let date = headers.get(http::header::DATE).and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        let Some(date) = date.map(Timestamp::as_second) else { return };
        let least = date - answered.as_second();
        let most = date - sent.as_second();
        let is_plausible = |ahead: &i64| (least - TOLERANCE_SECONDS..=most + TOLERANCE_SECONDS).contains(ahead);
        let ahead = [0, self.0.load(Ordering::Relaxed)].into_iter().find(is_plausible);
        self.0.store(ahead.unwrap_or(least.midpoint(most)), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_difference_that_no_delay_explains_is_corrected() {
        let headers = HeaderMap::from_iter([(http::header::DATE, "Thu, 01 Jan 1970 01:00:00 GMT".parse().unwrap())]);
        let clock = ServerClock::default();
        // When the request was sent and answered, and the correction after it.
        for (sent, answered, ahead) in [
            (3601, 3601, 0),
            (3599, 3640, 0),
            (3900, 3900, -300),
            (3901, 3901, -300),
            (3300, 3302, 299),
            (3600, 3600, 0),
        ] {
            clock.note_reply(
                &headers,
                Timestamp::from_second(sent).unwrap(),
                Timestamp::from_second(answered).unwrap(),
            );
            assert_eq!(clock.0.load(Ordering::Relaxed), ahead, "{sent} {answered}");
        }
    }
}
