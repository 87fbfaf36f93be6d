//! A JobSet that was restored without its status. Its Jobs say how often it has restarted.

use crate::plan::facts::all::Facts;
use crate::plan::judge::verdict::{Transition, Verdict};

/// Otherwise a failed Job would never become outdated, and its one failure would be charged again and again.
pub(crate) fn judge(facts: &Facts<'_>) -> Verdict {
    if facts.jobs.ahead.is_empty() { Verdict::Nothing } else { Verdict::Now(Transition::Recount) }
}
