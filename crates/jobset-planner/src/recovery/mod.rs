//! Everything between "something went wrong" and "this is what we do".
//!
//! ```text
//! detect/ -> Incident -> rules, budget -> Remedy -> cause -> remedy, history -> the status
//! ```

pub(crate) mod budget;
pub(crate) mod cause;
pub(crate) mod detect;
pub(crate) mod goodput;
pub(crate) mod history;
pub(crate) mod progress;
pub(crate) mod remedy;
mod rules;

use jobset_api::Reason;

use crate::facts::all::Facts;
use crate::feature::Feature;
use crate::model::incident::{FailureDecision, IncidentKind, Remedy};
use crate::recovery::cause::Scope;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

/// The status that answers whatever has gone wrong, if anything has and it is time to answer.
pub(crate) fn decide(facts: &Facts<'_>, features: &[&dyn Feature], steps: &mut Steps) -> Option<Draft> {
    if steps.block_everything() {
        return None;
    }
    let incidents = features.iter().map(|feature| feature.detect(facts, steps)).find(|found| !found.is_empty())?;
    let mut remedy = rules::remedy_for(facts, features, incidents)?;
    let restarts_single_jobs = matches!(remedy, Remedy::Jobs(_));
    for decision in remedy.decisions_mut() {
        let scope = decision.incident.place.filter(|_| restarts_single_jobs).map_or(Scope::Attempt, Scope::Job);
        decision.cause = cause::of(facts, &decision.incident, scope);
        steps.awaits_cause |= cause::may_yet_show(facts, &decision.incident, &decision.cause);
    }
    if let Remedy::Fail(_, decision) = &remedy
        && let Some(why) = reason_to_delay_the_end(facts, decision, steps)
    {
        let note = format!("{}; {why}", remedy::in_words(facts, decision));
        steps.wait(Wait::saying(Reason::JobFailing, note).blocking(Blocks::Everything));
        return None;
    }

    let mut draft = remedy::store(facts, &remedy);
    if !matches!(remedy, Remedy::Fail(..)) {
        for feature in features {
            feature.note_restart(facts, &remedy, &mut draft);
        }
    }
    Some(draft)
}

fn reason_to_delay_the_end(facts: &Facts<'_>, decision: &FailureDecision, steps: &mut Steps) -> Option<&'static str> {
    // A queue frees the quota when a JobSet ends, so it does not end while the failed Job's pods still run.
    if decision.incident.kind == (IncidentKind::Failure { pods_have_stopped: false }) {
        return Some("waiting for its pods to stop");
    }
    let is_final = steps.has_reached(decision.is_final_from?, facts.now);
    if is_final { None } else { Some("waiting a moment to see whether other Jobs fail with it") }
}
