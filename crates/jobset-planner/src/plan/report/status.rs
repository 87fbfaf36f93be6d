//! Finishing a plan with its status, if that is worth a write.

use jobset_api::JobSetStatus;

use crate::model::plan::Plan;
use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::Holds;
use crate::plan::report::draft::Draft;
use crate::plan::report::{attempts, conditions, counters, message, phase, recovery};

/// `is_settled` says that no judge had anything to decide.
pub(crate) fn finish(
    mut plan: Plan,
    facts: &Facts<'_>,
    holds: &Holds,
    stored: &JobSetStatus,
    is_settled: bool,
) -> Plan {
    let mut draft = Draft::new(facts);
    if is_settled && !facts.has_ended {
        conditions::update(&mut draft, facts);
    }
    attempts::begin_if_new(&mut draft, facts);
    phase::update(&mut draft, facts);
    attempts::note_phase(&mut draft);
    // Any restart answers a request for one.
    recovery::update(&mut draft, facts, is_settled || facts.status.restarts > stored.restarts);
    counters::update(&mut draft.status, facts);
    message::update(&mut draft.status, holds);

    plan.warnings = message::warnings(holds);
    for hold in &holds.0 {
        plan.look_again_at = plan.look_again_at.into_iter().chain(hold.until).min();
        plan.watches.extend(hold.watch);
        plan.inquests.extend(hold.inquest.clone());
    }
    if facts.jobset.status.is_none() || draft.status != *stored {
        plan.is_urgent = counters::without_counters(&draft.status) != counters::without_counters(stored);
        plan.status = Some(draft.status);
        plan.events.extend(draft.events);
    }
    plan
}
