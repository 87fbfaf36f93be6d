//! Kubernetes' and Go's spellings: names, quantities, regexes, durations, YAML and kubeconfigs.
//!
//! The other jobset-rs crates share this one. It has no stable API, and none of its types is in theirs.

#[cfg(feature = "kubeconfig")]
pub mod credentials;
pub mod devices;
pub mod gang;
pub mod go;
pub mod go_regex;
pub mod grouper;
pub mod json;
#[cfg(feature = "kubeconfig")]
pub mod kubeconfig;
pub mod masking;
pub mod names;
pub mod pod;
pub mod quantity;
pub mod queue;
#[cfg(feature = "yaml")]
pub mod yaml;

/// The reason of a Job whose pods have failed too often.
pub const BACKOFF_LIMIT_EXCEEDED: &str = "BackoffLimitExceeded";

/// The reasons with which a Job fails: Kubernetes' own, and last those that our timeouts give.
pub const JOB_FAILURE_REASONS: [&str; 8] = [
    BACKOFF_LIMIT_EXCEEDED,
    "DeadlineExceeded",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
    "PodFailurePolicy",
    READY_TIMEOUT_REASON,
    STALLED_REASON,
    DIVERGED_REASON,
];
/// What `jobset-rs/nan-timeout` gives.
pub const DIVERGED_REASON: &str = "Diverged";
/// What `jobset-rs/stall-timeout` gives.
pub const STALLED_REASON: &str = "Stalled";
/// What `jobset-rs/ready-timeout` gives.
pub const READY_TIMEOUT_REASON: &str = "ReadyTimeout";

/// The end of `text`, at most `limit` bytes of it. A traceback ends with what matters.
pub fn last_bytes(text: &str, limit: usize) -> &str {
    let text = text.trim();
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}

/// `text` cut to at most `limit` bytes, with nothing in it that moves a cursor or reorders a line.
pub fn one_line(text: &str, limit: usize) -> String {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.len() <= limit {
        return text.replace(is_unsafe, " ");
    }
    text[..text.floor_char_boundary(limit.saturating_sub(3))].replace(is_unsafe, " ") + "..."
}
