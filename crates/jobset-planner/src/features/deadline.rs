//! Ends that do not come from the Jobs: `activeDeadlineSeconds` and `jobset-rs/terminate`.

use jobset_syntax::one_line;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::feature::PlannerFeature;
use crate::recovery::end;
use crate::status::draft::Draft;
use crate::steps::Steps;

pub(crate) struct Deadline;

impl PlannerFeature for Deadline {
    /// A JobSet that has met its success policy by then completes.
    fn decide(&self, facts: &Facts<'_>, steps: &mut Steps) -> Option<Draft> {
        let terminated = facts.resolved.options.terminate.as_ref().map(|reason| ("Terminated", one_line(reason, 1000)));
        let (reason, message) = terminated.or_else(|| overdue(facts, steps))?;
        Some(if facts.meets_success_policy() { end::complete(facts) } else { end::fail(facts, reason, &message) })
    }
}

fn overdue(facts: &Facts<'_>, steps: &mut Steps) -> Option<(&'static str, String)> {
    let seconds = facts.spec.active_deadline_seconds?;
    if !facts.has_gate(jobset_api::Feature::JobSetActiveDeadlineSeconds) {
        return None;
    }
    let deadline = clocks::seconds_after(clocks::start_time(facts)?.0, seconds);
    let is_due = steps.has_reached(deadline, facts.now);
    is_due.then(|| ("DeadlineExceeded", format!("it ran for longer than activeDeadlineSeconds ({seconds})")))
}
