//! A reply, and what it means.
//!
//! A code alone says little. A webhook chooses its own, a busy quota answers a creation with 409,
//! and a server that is not serving a kind just now answers everything about it with 404.

use std::time::Duration;

use bytes::Bytes;
use jobset_api::Reason;
use jobset_planner::decode::metadata::{Decode, Seen};
use jobset_planner::model::observed::Obstacle;
use jobset_syntax::one_line;
use kube::core::Status;

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// 0 when none came; the body then says why.
    pub code: u16,
    /// JSON, also where the server answered in protobuf.
    pub body: Bytes,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Done,
    /// A creation met an object of that name.
    AlreadyExists,
    /// The object is gone, or its name is now another's.
    Gone,
    /// Nothing was written, because the object or a quota changed meanwhile.
    Conflict,
    /// The API server wants fewer requests.
    Overloaded,
    /// A webhook wants fewer requests.
    Throttled,
    /// RBAC does not allow it.
    NotPermitted,
    /// Trying the same again will not help until something else changes.
    Refused,
    /// It may or may not have taken effect.
    Unknown,
}

/// Why a request did not have its effect.
#[derive(Clone, Debug)]
pub(crate) struct RequestError {
    pub(crate) reason: Reason,
    pub message: String,
    pub(crate) is_not_permitted: bool,
    /// How long the server asks us to stay away.
    pub(crate) pause: Duration,
}

impl RequestError {
    /// For a failure that no reply puts into words.
    pub(crate) fn refused(message: impl Into<String>) -> Self {
        Self { reason: Reason::RequestRefused, message: message.into(), is_not_permitted: false, pause: Duration::ZERO }
    }

    /// `what` is what could not be done, such as "create Job a".
    pub(crate) fn obstacle(&self, what: &str) -> Obstacle {
        Obstacle { reason: self.reason, note: format!("cannot {what}: {}", self.message) }
    }
}

impl Reply {
    pub(crate) fn lost(why: String) -> Self {
        Self { body: why.into(), ..Self::default() }
    }

    pub fn meaning(&self) -> Meaning {
        match self.code {
            200..300 if self.body.trim_ascii_start().starts_with(b"{") => Meaning::Done,
            // A success that is not JSON is some proxy's.
            ..300 | 408 | 500.. => Meaning::Unknown,
            _ => self.meaning_of_refusal(),
        }
    }

    fn meaning_of_refusal(&self) -> Meaning {
        let Status { reason, message, details, .. } = self.status();
        let (name, kind) = details.map(|details| (details.name, details.kind)).unwrap_or_default();
        let is_webhooks = message.starts_with("admission webhook \"");
        let names_the_object = !name.is_empty() && kind != "namespaces";
        match (self.code, reason.as_str()) {
            (429, _) if is_webhooks => Meaning::Throttled,
            (429, _) => Meaning::Overloaded,
            (409, _) if is_webhooks => Meaning::Conflict,
            _ if is_webhooks => Meaning::Refused,
            (409, "AlreadyExists") => Meaning::AlreadyExists,
            (409, _) if message.contains("UID in") && kind != "resourcequotas" => Meaning::Gone,
            (409, _) => Meaning::Conflict,
            (404, "NotFound") if names_the_object => Meaning::Gone,
            (422, _) if message.contains("metadata.uid: ") => Meaning::Gone,
            (403, _) if message.contains(" cannot ") && message.contains(" resource \"") => Meaning::NotPermitted,
            _ => Meaning::Refused,
        }
    }

    pub(crate) fn error(&self) -> RequestError {
        let is_not_permitted = self.meaning() == Meaning::NotPermitted;
        RequestError { reason: self.reason(), message: self.message(), is_not_permitted, pause: self.pause() }
    }

    /// How a JobSet's status files it, when it is a failure.
    fn reason(&self) -> Reason {
        let message = self.status().message;
        match self.meaning() {
            _ if message.contains("exceeded quota: ") || message.contains("failed quota: ") => Reason::QuotaExceeded,
            Meaning::NotPermitted | Meaning::Refused => Reason::RequestRefused,
            _ => Reason::RequestFailing,
        }
    }

    /// How long the server asks us to stay away; zero if it does not.
    pub(crate) fn pause(&self) -> Duration {
        let default = if self.code == 429 { Duration::from_secs(1) } else { Duration::ZERO };
        self.retry_after.unwrap_or(default).min(LONGEST_RETRY_AFTER)
    }

    /// Why it failed, short and without the objects that a refusal may quote, which can hold a pod's environment.
    pub fn message(&self) -> String {
        let message = self.status().message;
        match (message.find('{'), message.rfind('}')) {
            (Some(open), Some(close)) if open < close => {
                one_line(&format!("{}{{...{}", &message[..open], &message[close..]), 700)
            }
            _ if message.is_empty() => format!("HTTP {}", self.code),
            _ => one_line(message.trim_end(), 700),
        }
    }

    /// Whether the API server's own words, uncut, have this in them.
    pub(crate) fn says(&self, words: &str) -> bool {
        self.status().message.contains(words)
    }

    /// The object of a success.
    pub(crate) fn json(&self) -> Option<&str> {
        if self.meaning() == Meaning::Done { std::str::from_utf8(&self.body).ok() } else { None }
    }

    /// The object of a success, decoded.
    pub(crate) fn object<T: Decode>(&self) -> Option<Seen<T>> {
        T::decode(self.json()?).ok()
    }

    /// The version of that object; 0 if it has none.
    pub(crate) fn version(&self) -> u64 {
        self.object::<()>().map_or(0, |seen| seen.version)
    }

    fn status(&self) -> Status {
        let as_text = |_| Status { message: String::from_utf8_lossy(&self.body).into(), ..Status::default() };
        serde_json::from_slice(&self.body).unwrap_or_else(as_text)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_reply_is_read_by_its_reason() {
        let hook = "admission webhook \"policy\" denied the request: no";
        let table = [
            (409, "AlreadyExists", "jobs.batch \"a\" already exists", "jobs", Meaning::AlreadyExists),
            (409, "Conflict", "Operation cannot be fulfilled on resourcequotas", "resourcequotas", Meaning::Conflict),
            (409, "Conflict", "Precondition failed: UID in precondition: 1", "jobs", Meaning::Gone),
            (409, "AlreadyExists", hook, "jobs", Meaning::Conflict),
            (404, "NotFound", "jobs.batch \"a\" not found", "jobs", Meaning::Gone),
            (404, "NotFound", "namespaces \"a\" not found", "namespaces", Meaning::Refused),
            (404, "NotFound", "the server could not find the requested resource", "", Meaning::Refused),
            (404, "NotFound", hook, "jobs", Meaning::Refused),
            (422, "Invalid", "metadata.uid: Invalid value: field is immutable", "Job", Meaning::Gone),
            (429, "TooManyRequests", "please try again later", "", Meaning::Overloaded),
            (429, "TooManyRequests", hook, "", Meaning::Throttled),
            (403, "Forbidden", "User \"u\" cannot patch resource \"services\"", "services", Meaning::NotPermitted),
            (403, "Forbidden", "exceeded quota: team", "jobs", Meaning::Refused),
            (413, "RequestEntityTooLarge", "limit is 3145728", "", Meaning::Refused),
            (500, "InternalError", "etcdserver: leader changed", "", Meaning::Unknown),
            (504, "Timeout", "request did not complete", "", Meaning::Unknown),
        ];
        for (code, reason, message, kind, meaning) in table {
            let details = json!({"kind": kind, "name": if kind.is_empty() { "" } else { "a" }});
            let body = json!({"reason": reason, "message": message, "details": details}).to_string().into();
            assert_eq!(Reply { code, body, retry_after: None }.meaning(), meaning, "{code} {message}");
        }
        for (code, meaning) in [(200, Meaning::Unknown), (404, Meaning::Refused), (502, Meaning::Unknown)] {
            assert_eq!(Reply { code, body: "<html>".into(), retry_after: None }.meaning(), meaning);
        }
    }
}
