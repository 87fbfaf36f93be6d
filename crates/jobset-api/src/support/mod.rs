//! Shared by this project's crates. It is not public API, and changes in any release.

mod flags;
pub mod go_regex;
mod json;
pub mod phases;
pub mod quantity;
pub mod rules;
#[cfg(feature = "yaml")]
pub mod yaml;

pub use self::flags::{gate_setting, gates_with, go_bool, go_duration};
pub use self::json::{CONTAINER_LISTS, append, items, mounts, object_at, text};
pub use crate::crd::schema;

/// The annotation in which the Job controller numbers an Indexed Job's pods; also a label.
pub const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";

/// How many pods a Job runs at once.
pub fn pods_at_once(parallelism: Option<i32>, completions: Option<i32>) -> i32 {
    parallelism.unwrap_or(1).min(completions.unwrap_or(i32::MAX))
}

/// `text` cut to at most `limit` bytes, with nothing in it that moves a cursor or reorders a line.
pub fn one_line(text: &str, limit: usize) -> String {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.len() <= limit {
        return text.replace(is_unsafe, " ");
    }
    text[..text.floor_char_boundary(limit.saturating_sub(3))].replace(is_unsafe, " ") + "..."
}
