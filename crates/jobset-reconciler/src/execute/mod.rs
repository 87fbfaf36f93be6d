//! Carrying plans out.
//!
//! [`Engine`] is a state machine with no I/O and no clock: updates and replies go in, requests come
//! out. [`driver`] connects it to a cluster, and the simulator to a model of one.

mod budget;
pub(crate) mod driver;
mod engine;
mod events;
mod lanes;
mod replies;
mod request;
mod resume;
mod steps;
mod work;

use std::time::Duration;

pub(crate) use self::engine::{Engine, Now};
#[cfg(test)]
pub(crate) use self::request::Resource;
pub(crate) use self::request::{Reply, Request, status_message};

/// The pause after this many failures in a row. The cap is how long a freed quota can go unnoticed.
pub(crate) fn backoff(failures: u32) -> Duration {
    (Duration::from_millis(50) * (1 << failures.min(8))).min(Duration::from_secs(7))
}

/// An error and its causes, on one line.
pub(crate) fn chain(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |error| error.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
