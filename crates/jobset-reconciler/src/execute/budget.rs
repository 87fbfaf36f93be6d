//! The limits that all JobSets share: a token bucket, a cap on requests in flight, and the server's 429.

use std::time::Duration;

use crate::WriteBudget;

pub(super) struct Budget {
    limits: WriteBudget,
    tokens: f64,
    refilled_at: Duration,
    in_flight: usize,
    paused_until: Duration,
}

impl Budget {
    pub(super) fn new(limits: WriteBudget) -> Self {
        Self {
            limits,
            tokens: limits.burst.into(),
            refilled_at: Duration::ZERO,
            in_flight: 0,
            paused_until: Duration::ZERO,
        }
    }

    /// The most that one JobSet may have in flight, so that another always finds room.
    pub(super) fn share(&self) -> usize {
        self.limits.in_flight - self.limits.in_flight / 3
    }

    pub(super) fn has_room(&mut self, now: Duration) -> bool {
        let elapsed = now.saturating_sub(self.refilled_at).as_secs_f64();
        // `min` also turns the NaN of an unlimited rate times no time into a full bucket.
        self.tokens = (self.tokens + elapsed * self.limits.per_second).min(self.limits.burst.into());
        self.refilled_at = now;
        self.tokens >= 1.0 && self.in_flight < self.limits.in_flight && now >= self.paused_until
    }

    /// When there will be room, unless that hangs on a reply.
    pub(super) fn room_at(&self) -> Option<Duration> {
        let wait = ((1.0 - self.tokens) / self.limits.per_second).clamp(0.0, 3600.0);
        let refilled = self.refilled_at + Duration::from_secs_f64(wait) + Duration::from_micros(1);
        (self.in_flight < self.limits.in_flight).then_some(refilled.max(self.paused_until))
    }

    pub(super) fn take(&mut self) {
        self.tokens -= 1.0;
        self.in_flight += 1;
    }

    pub(super) fn give_back(&mut self) {
        self.in_flight -= 1;
    }

    /// Stops everything for as long as the server asks, and starts again with no burst.
    pub(super) fn pause(&mut self, now: Duration, retry_after: Option<Duration>) {
        let pause =
            retry_after.unwrap_or(Duration::from_secs(1)).clamp(Duration::from_millis(100), Duration::from_secs(30));
        self.paused_until = self.paused_until.max(now + pause);
        self.tokens = 0.0;
    }
}
