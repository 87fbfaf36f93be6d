//! Why waiting stopped short.

use std::time::Duration;

use crate::Progress;

/// Why waiting stopped short.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WaitError {
    /// The polling interval is zero, or is not shorter than the timeout. No request was made.
    #[error("the polling interval ({0:?}) must be positive and shorter than the timeout")]
    InvalidInterval(Duration),
    /// There is no such JobSet.
    #[error("the JobSet does not exist")]
    NotFound,
    /// The JobSet was deleted.
    #[error("the JobSet was deleted")]
    Deleted,
    /// Another JobSet has taken its name.
    #[error("the JobSet was replaced by another of the same name")]
    Replaced,
    /// The JobSet ended in a phase that was not awaited.
    #[error("the JobSet ended as {}", .0.phase)]
    Ended(Box<Progress>),
    /// Time ran out. It holds the last progress seen, if the JobSet was read at all.
    #[error("timed out{}", .0.as_ref().map(|last| format!(" while the JobSet was {}", last.phase)).unwrap_or_default())]
    Timeout(Option<Box<Progress>>),
    /// The API server refused to show the JobSet, or could not be reached for the first read.
    #[error("cannot read the JobSet")]
    Read(#[source] kube::Error),
}
