//! Every decision, as one pure function. This file holds the order of the policies, and nothing else.
//!
//! A policy reads [`Facts`] and returns a value. It changes nothing, and imports no other policy.

mod act;
mod facts;
pub(crate) mod hold;
mod judge;
mod report;
#[cfg(test)]
mod tests;

use jobset_api::{JobSet, JobSetStatus};
use k8s_openapi::jiff::Timestamp;

use crate::child::resolve;
use crate::model::observed::Observed;
use crate::model::plan::Plan;
use crate::plan::act::effects::Effects;
use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::{Hold, Holds};
use crate::plan::judge::verdict::{Judgement, Verdict};

/// Does it end or restart? The first verdict wins.
const JUDGES: &[fn(&Facts<'_>) -> Verdict] = &[
    judge::recount::judge,
    judge::deadline::judge,
    judge::healthy::judge,
    judge::failure::judge,
    judge::success::judge,
    judge::resize::judge,
    judge::request::judge,
    judge::in_place::judge,
    judge::ready_timeout::judge,
];

/// What must wait, and why? The first hold that speaks gives the message.
const HOLDS: &[fn(&Facts<'_>) -> Vec<Hold>] = &[
    hold::ended::hold,
    hold::obstacle::hold,
    hold::size::hold,
    hold::failing::hold,
    hold::backoff::hold,
    hold::in_place::hold,
    hold::taken::hold,
    hold::old_attempt::hold,
    hold::suspend::hold,
    hold::unrecorded::hold,
    hold::groups::hold,
    hold::unplaced::hold,
    hold::unready::hold,
    hold::companions::hold,
    hold::dependencies::hold,
    hold::unusable::hold,
];

/// What to send?
const ACTS: &[fn(&Facts<'_>, &Holds) -> Effects] = &[
    act::ttl::act,
    act::cleanup::act,
    act::stuck_pods::act,
    act::placement::act,
    act::suspend::act,
    act::companions::act,
    act::old_groups::act,
    act::scale::act,
    act::start::act,
];

/// Decides what to do next. It reads no clock, does no I/O, and is linear in the number of Jobs.
pub fn plan(jobset: &JobSet, observed: &Observed, now: Timestamp) -> Plan {
    let resolved = observed.resolved.clone().unwrap_or_else(|| resolve::of(jobset, &observed.settings).into());
    let no_status = JobSetStatus::default();
    let stored = jobset.status.as_ref().unwrap_or(&no_status);
    let facts = Facts::new(jobset, stored, &resolved, observed, now);
    if !observed.settings.manages(jobset) {
        return act::ttl::act(&facts, &Holds::default()).into();
    }
    if jobset.metadata.deletion_timestamp.is_some() {
        return act::stuck_pods::act(&facts, &Holds::default()).into();
    }

    let judgement = Judgement::first_of(JUDGES, &facts);
    // A transition is stored first, and acted on by the next plan.
    if let Some(transition) = judgement.transition {
        let draft = report::transition::apply(&facts, &transition);
        let after = Facts::new(jobset, &draft.status, &resolved, observed, now);
        let holds = Holds::all_of(HOLDS, &after);
        let plan = Plan {
            events: draft.events,
            inquests: transition.inquests(),
            void_tombstones: facts.void_tombstones(),
            ..Plan::default()
        };
        return report::status::finish(plan, &after, &holds, stored, false);
    }
    let holds = Holds::all_of(HOLDS, &facts);
    let mut effects: Effects = ACTS.iter().map(|act| act(&facts, &holds)).sum();
    effects.wake_by(judgement.due_at);
    let plan = Plan { void_tombstones: facts.void_tombstones(), ..effects.into() };
    report::status::finish(plan, &facts, &holds, stored, true)
}
