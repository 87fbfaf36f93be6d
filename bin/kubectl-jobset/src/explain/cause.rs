//! One reason that a JobSet is where it is.

use serde::Serialize;

use crate::output::safe;

/// Of each kind of cause; the rest are counted.
const SHOWN: usize = 3;

/// The most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) enum Kind {
    Failure,
    Controller,
    Suspension,
    Queue,
    Quota,
    Refusal,
    Node,
    Hang,
    Backoff,
    Gang,
    Unschedulable,
    ImagePull,
    CrashLoop,
    Terminating,
    Training,
    NotReady,
    Dependency,
    Nothing,
    Timeout,
    AvoidedNodes,
    LastRestart,
}

impl Kind {
    /// Whether it is only background, which leaves open why released Jobs are not running.
    pub(super) fn is_background(self) -> bool {
        matches!(self, Self::Dependency | Self::Timeout | Self::AvoidedNodes | Self::LastRestart)
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub(super) kind: Kind,
    /// Such as `pod/train-workers-0-0-abcde`.
    object: String,
    detail: String,
}

impl Finding {
    pub(super) fn new(kind: Kind, resource: &str, name: &str, detail: impl Into<String>) -> Self {
        Self { kind, object: format!("{resource}/{name}"), detail: detail.into() }
    }

    pub(crate) fn line(&self) -> String {
        safe(&format!("{} {}", self.object, self.detail))
    }
}

pub fn text(causes: &[Finding]) -> String {
    let mut lines = Vec::new();
    for alike in causes.chunk_by(|a, b| a.kind == b.kind) {
        lines.extend(alike.iter().take(SHOWN).map(|cause| format!("- {}", cause.line())));
        if alike.len() > SHOWN {
            lines.push(format!("  and {} more of that kind", alike.len() - SHOWN));
        }
    }
    lines.join("\n")
}
