//! What the agents of a supervised run have said, and what they are told.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jobset_agent_core::protocol::{Exit, Order, Report};
use k8s_openapi::jiff::Timestamp;

/// One pod's agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Agent {
    pub report: Report,
    /// When that report arrived.
    pub heard_at: Timestamp,
    /// Unset while it is not connected.
    pub connected_since: Option<Timestamp>,
}

impl Agent {
    /// A time in its report, by our clock.
    pub fn time_of(&self, millis_ago: u64) -> Timestamp {
        self.heard_at
            .checked_sub(Duration::from_millis(millis_ago))
            .unwrap_or(Timestamp::MIN)
            .max(Timestamp::UNIX_EPOCH)
    }
}

/// What a failure policy's patterns are tried on when a worker exits. The first stands for all in messages.
pub fn words_of(exit: &Exit) -> impl Iterator<Item = String> {
    let code = exit.code.map(|code| format!("exit code {code}"));
    let lines = exit.last_lines.lines().chain(exit.summary.lines()).chain([&*exit.last_lines, &*exit.summary]);
    code.into_iter().chain(lines.filter(|line| !line.is_empty()).map(str::to_owned))
}

/// The exit of the worker that failed first.
pub fn first_failure(agents: &BTreeMap<Arc<str>, Agent>) -> Option<&Exit> {
    let exits = agents.values().filter_map(|agent| Some((agent, agent.report.work()?.exit.as_ref()?)));
    exits
        .filter(|(_, exit)| exit.code != Some(0))
        .min_by_key(|(agent, exit)| agent.time_of(exit.at))
        .map(|(_, exit)| exit)
}

/// Every agent of one JobSet, by the UID of its pod. One that is in neither field is forgotten.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Orders {
    /// Only these may connect.
    pub by_pod: BTreeMap<Arc<str>, Order>,
    /// Their pods have ended, and their last reports still matter.
    pub remembered: Vec<Arc<str>>,
}
