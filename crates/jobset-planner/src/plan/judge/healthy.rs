//! `jobset-rs/healthy-after`.

use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::judge::verdict::{Transition, Verdict};

pub(crate) fn judge(facts: &Facts<'_>) -> Verdict {
    let Some(span) = facts.options.healthy_after else { return Verdict::Nothing };
    match clocks::healthy_at(facts, span) {
        _ if facts.status.charged_restarts() <= 0 => Verdict::Nothing,
        None => Verdict::Nothing,
        Some(due) if facts.now < due => Verdict::Later(due),
        Some(_) => Verdict::Now(Transition::Refund),
    }
}
