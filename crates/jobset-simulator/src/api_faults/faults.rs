//! What goes wrong, and when.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use http::Method;

use crate::cluster::server::refusal;
use jobset_reconciler::internals::Reply;
use jobset_reconciler::internals::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fault {
    CrashBeforeWrite,
    CrashAfterWrite,
    LostReply,
    Timeout,
    Conflict,
    TooManyRequests,
    ServerError,
    ErrorAfterWrite,
    /// A busy quota answers a creation with 409.
    QuotaConflict,
    /// The kind is not served just now, so everything about it is 404.
    NotServed,
    /// A webhook refuses, with a code of its own choosing.
    WebhookCode,
    /// A proxy answers 200 with a page of its own, and passes nothing on.
    ProxyPage,
    SlowRequest,
    LateEvents,
    CoalescedEvents,
    Relist,
    /// Another owner takes a Job's name while a request about it is on the wire.
    NameTaken,
}

impl Fault {
    pub(crate) const ALL: [Self; 17] = [
        Self::CrashBeforeWrite,
        Self::CrashAfterWrite,
        Self::LostReply,
        Self::Timeout,
        Self::Conflict,
        Self::TooManyRequests,
        Self::ServerError,
        Self::ErrorAfterWrite,
        Self::QuotaConflict,
        Self::NotServed,
        Self::WebhookCode,
        Self::ProxyPage,
        Self::SlowRequest,
        Self::LateEvents,
        Self::CoalescedEvents,
        Self::Relist,
        Self::NameTaken,
    ];

    /// The faults that this request can meet.
    pub(crate) fn of_request(request: &Request) -> &'static [Self] {
        match request.method {
            Method::GET => &[Self::LostReply, Self::Timeout, Self::TooManyRequests, Self::NotServed, Self::ProxyPage],
            _ => &Self::ALL[..12],
        }
    }

    /// The answer, for a fault that keeps the request from the model.
    pub(crate) fn answer(self, rng: &mut Rng) -> Option<Reply> {
        Some(match self {
            Self::CrashBeforeWrite | Self::Timeout => Reply::default(),
            Self::Conflict => refusal(409, "Conflict", "jobs", "the object has been modified"),
            Self::TooManyRequests => refusal(429, "TooManyRequests", "", "too many requests"),
            Self::ServerError => refusal(500, "InternalError", "", "internal error"),
            Self::QuotaConflict => {
                refusal(409, "Conflict", "resourcequotas", "Operation cannot be fulfilled on resourcequotas")
            }
            Self::NotServed => refusal(404, "NotFound", "", "the server could not find the requested resource"),
            Self::WebhookCode => {
                let codes = [
                    (404, "NotFound"),
                    (409, "AlreadyExists"),
                    (410, "Gone"),
                    (422, "Invalid"),
                    (429, "TooManyRequests"),
                ];
                let (code, reason) = codes[rng.usize(..codes.len())];
                refusal(code, reason, "jobs", "admission webhook \"policy\" denied the request: not now")
            }
            Self::ProxyPage => Reply { code: 200, body: "<html>".into(), retry_after: None },
            _ => return None,
        })
    }
}

/// A fault that goes on for minutes, so that the JobSet must say why it does not move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lasting {
    QuotaIsFull,
    QuotaIsBusy,
    StatusIsRefused,
    DeletionsAreRefused,
    WebhookHangs,
}

impl Lasting {
    pub(crate) const ALL: [Self; 5] =
        [Self::QuotaIsFull, Self::QuotaIsBusy, Self::StatusIsRefused, Self::DeletionsAreRefused, Self::WebhookHangs];
    pub(crate) const UNTIL: Duration = Duration::from_secs(150);
    /// Each of their answers has these words, and so must whatever reports them.
    const WORDS: &str = "for a long time";

    pub(crate) fn is_quoted_in(words: &[u8]) -> bool {
        memchr::memmem::find(words, Self::WORDS.as_bytes()).is_some()
    }

    pub(crate) fn answer(self, request: &Request) -> Option<Reply> {
        let is_creation = request.method == Method::POST && !request.path.contains("/events");
        let saying = |code, reason, kind, words: &str| refusal(code, reason, kind, &format!("{words} {}", Self::WORDS));
        match self {
            Self::QuotaIsFull if is_creation => Some(saying(403, "Forbidden", "jobs", "exceeded quota: team")),
            Self::QuotaIsBusy if is_creation => {
                Some(saying(409, "Conflict", "resourcequotas", "the quota is contended"))
            }
            Self::WebhookHangs if is_creation => Some(saying(500, "InternalError", "", "failed calling webhook")),
            Self::StatusIsRefused if request.path.contains("/jobsets/") && request.method == Method::PATCH => {
                Some(saying(413, "RequestEntityTooLarge", "", "no room"))
            }
            Self::DeletionsAreRefused if request.path.contains("/jobs/") && request.method == Method::DELETE => {
                Some(saying(404, "NotFound", "jobs", "admission webhook \"policy\" denied the request:"))
            }
            _ => None,
        }
    }

    pub(crate) fn delay(self) -> Duration {
        if self == Self::WebhookHangs { Duration::from_secs(10) } else { Duration::from_millis(5) }
    }
}

pub(crate) struct Faults {
    /// Each run has only some kinds, at its own rates, so that a rare mix is not drowned out.
    rates: [f32; Fault::ALL.len()],
    left: u32,
    pub(crate) fired: BTreeSet<Fault>,
    /// It befalls the first JobSet alone.
    pub(crate) lasting: Option<Lasting>,
}

impl Faults {
    const STOP_AT: Duration = Duration::from_mins(5);

    pub(crate) fn new(rng: &mut Rng, any: bool) -> Self {
        let rates = Fault::ALL.map(|_| if rng.u8(..5) < 2 { rng.f32() * 0.15 } else { 0.0 });
        let mut faults = Self { rates, left: 0, fired: BTreeSet::new(), lasting: None };
        if any && rng.u8(..16) == 0 {
            faults.lasting = rng.choice(Lasting::ALL);
        } else if any {
            faults.left = rng.u32(1..40);
        }
        faults
    }

    pub(crate) fn draw(&mut self, rng: &mut Rng, now: Duration, among: &[Fault]) -> Option<Fault> {
        if self.left == 0 || now >= Self::STOP_AT {
            return None;
        }
        let fault = *among.iter().find(|fault| rng.f32() < self.rates[**fault as usize])?;
        self.left -= 1;
        self.fired.insert(fault);
        Some(fault)
    }
}
