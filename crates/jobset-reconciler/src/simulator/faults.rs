//! What goes wrong, and when.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    CrashBeforeWrite,
    CrashAfterWrite,
    LostReply,
    Timeout,
    Conflict,
    TooManyRequests,
    ServerError,
    ErrorAfterWrite,
    SlowRequest,
    LateEvents,
    CoalescedEvents,
    Relist,
    /// Another owner takes a Job's name while a request about it is on the wire.
    NameTaken,
}

impl Fault {
    pub(super) const ALL: [Self; 13] = [
        Self::CrashBeforeWrite,
        Self::CrashAfterWrite,
        Self::LostReply,
        Self::Timeout,
        Self::Conflict,
        Self::TooManyRequests,
        Self::ServerError,
        Self::ErrorAfterWrite,
        Self::SlowRequest,
        Self::LateEvents,
        Self::CoalescedEvents,
        Self::Relist,
        Self::NameTaken,
    ];
}

pub(super) struct Faults {
    /// Each run has only some kinds, at its own rates, so that a rare mix is not drowned out.
    rates: [f32; Fault::ALL.len()],
    left: u32,
    pub(super) fired: BTreeSet<Fault>,
}

impl Faults {
    const STOP_AT: Duration = Duration::from_mins(5);

    pub(super) fn new(rng: &mut Rng, any: bool) -> Self {
        let rates = Fault::ALL.map(|_| if rng.bool() { rng.f32() * 0.15 } else { 0.0 });
        Self { rates, left: if any { rng.u32(1..40) } else { 0 }, fired: BTreeSet::new() }
    }

    pub(super) fn draw(&mut self, rng: &mut Rng, now: Duration, among: &[Fault]) -> Option<Fault> {
        let fault = *among
            .iter()
            .find(|fault| self.left > 0 && now < Self::STOP_AT && rng.f32() < self.rates[**fault as usize])?;
        self.left -= 1;
        self.fired.insert(fault);
        Some(fault)
    }
}
