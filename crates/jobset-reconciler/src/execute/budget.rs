//! The limits that all JobSets share: a token bucket, and a cap on requests in flight.

use std::time::Duration;

use crate::settings::WriteBudget;

/// How many requests may be in flight, and how many more than are.
#[derive(Clone, Copy)]
pub(crate) struct Slots {
    pub(crate) free: usize,
    pub(crate) all: usize,
}

pub(crate) struct Budget {
    limits: WriteBudget,
    tokens: f64,
    refilled_at: Duration,
    in_flight: usize,
}

impl Budget {
    pub(crate) fn new(limits: WriteBudget) -> Self {
        Self { limits, tokens: limits.burst.into(), refilled_at: Duration::ZERO, in_flight: 0 }
    }

    /// The most actions that one JobSet may have in flight, so that another in its namespace finds room.
    pub(crate) fn share(&self) -> usize {
        self.limits.in_flight.div_ceil(2)
    }

    /// How many more requests may be in flight.
    fn free(&self) -> usize {
        self.limits.in_flight - self.in_flight
    }

    pub(crate) fn slots(&self) -> Slots {
        Slots { free: self.free(), all: self.limits.in_flight }
    }

    pub(crate) fn refill(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(self.refilled_at).as_secs_f64();
        // `min` also turns the NaN of an unlimited rate times no time into a full bucket.
        self.tokens = (self.tokens + elapsed * self.limits.per_second).min(self.limits.burst.into());
        self.refilled_at = now;
    }

    pub(crate) fn has_room(&self) -> bool {
        self.tokens >= 1.0 && self.free() > 0
    }

    /// When there will be room, unless that hangs on a reply.
    pub(crate) fn room_at(&self) -> Option<Duration> {
        let wait = ((1.0 - self.tokens) / self.limits.per_second).clamp(0.0, 3600.0);
        let refilled = self.refilled_at + Duration::from_secs_f64(wait) + Duration::from_micros(1);
        if self.free() > 0 { Some(refilled) } else { None }
    }

    pub(crate) fn take(&mut self) {
        self.tokens -= 1.0;
        self.in_flight += 1;
    }

    pub(crate) fn give_back(&mut self) {
        self.in_flight -= 1;
    }

    /// For a server that says it is overloaded.
    pub(crate) fn end_burst(&mut self) {
        self.tokens = self.tokens.min(0.0);
    }
}
