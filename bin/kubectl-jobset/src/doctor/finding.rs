//! One thing that `doctor` has found.

use serde::Serialize;

use crate::output::{Colour, safe};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Verdict {
    Ok,
    Note,
    Fault,
}

#[derive(Serialize)]
pub(super) struct Finding {
    check: &'static str,
    pub(super) verdict: Verdict,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    remedy: Option<String>,
}

impl Finding {
    pub(super) fn ok(detail: impl Into<String>) -> Self {
        Self { check: "", verdict: Verdict::Ok, detail: detail.into(), remedy: None }
    }

    pub(super) fn note(detail: impl Into<String>) -> Self {
        Self { verdict: Verdict::Note, ..Self::ok(detail) }
    }

    pub(super) fn fault(detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { verdict: Verdict::Fault, ..Self::ok(detail).mended_by(remedy) }
    }

    pub(super) fn mended_by(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub(super) fn of(self, check: &'static str) -> Self {
        Self { check, ..self }
    }

    pub(super) fn text(&self) -> String {
        let verdict = match self.verdict {
            Verdict::Ok => Colour::GREEN.paint("ok   "),
            Verdict::Note => Colour::YELLOW.paint("note "),
            Verdict::Fault => Colour::RED.paint("fault"),
        };
        let remedy = self.remedy.as_ref().map(|remedy| format!("\n       To do: {}", safe(remedy)));
        format!("{verdict}  {}: {}{}", self.check, safe(&self.detail), remedy.unwrap_or_default())
    }
}

/// Such as `a, b, c and 4 more`.
pub(super) fn some_of(all: &[String]) -> String {
    const SHOWN: usize = 10;
    let more = all.len().checked_sub(SHOWN + 1).map(|more| format!(" and {} more", more + 1));
    format!("{}{}", all[..all.len().min(SHOWN)].join(", "), more.unwrap_or_default())
}
