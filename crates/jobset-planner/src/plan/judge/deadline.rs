//! Ends that do not come from the Jobs: `activeDeadlineSeconds` and the terminate annotation.

use jobset_api::Feature;
use jobset_syntax::one_line;

use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::judge::verdict::{Transition, Verdict};

/// A JobSet that has met its success policy by then completes.
pub(crate) fn judge(facts: &Facts<'_>) -> Verdict {
    match end(facts) {
        Verdict::Now(_) if facts.meets_success_policy() => Verdict::Now(Transition::Complete),
        verdict => verdict,
    }
}

fn end(facts: &Facts<'_>) -> Verdict {
    if let Some(reason) = &facts.options.terminate {
        let reason = if reason.is_empty() { "terminated on request" } else { reason };
        return Verdict::fail("Terminated", one_line(reason, 1000));
    }
    let Some(seconds) = facts.spec.active_deadline_seconds else { return Verdict::Nothing };
    let Some(start) = clocks::start_time(facts) else { return Verdict::Nothing };
    let deadline = clocks::seconds_after(start.0, seconds);
    if !facts.has_feature(Feature::JobSetActiveDeadlineSeconds) {
        Verdict::Nothing
    } else if facts.now < deadline {
        Verdict::Later(deadline)
    } else {
        Verdict::fail("DeadlineExceeded", format!("it ran for longer than activeDeadlineSeconds ({seconds})"))
    }
}
