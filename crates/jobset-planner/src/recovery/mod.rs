//! Everything between "something went wrong" and "this is what we do".
//!
//! | File | Answers |
//! |---|---|
//! | `detect/` | What happened, where, and the least that cures it |
//! | `rules`, `pod_failure_policy` | What the failure policy makes of it |
//! | `scope`, `shortcut` | Which Jobs restart, and how deeply |
//! | `budget` | Whether the JobSet can afford that, or fails |
//! | `cause`, `evidence` | What began it, and whether enough is known to judge |
//! | `lost_nodes`, `hang` | Whether a node that has died is behind it, or a rank that has hung |
//! | `apply`, `end`, `announce` | What that does to the status, and in which words |
//! | `backoff`, `executions`, `history`, `progress`, `stops`, `goodput` | What else the status keeps of restarts |

mod announce;
pub(crate) mod apply;
pub(crate) mod backoff;
pub(crate) mod budget;
pub(crate) mod cause;
pub(crate) mod detect;
pub(crate) mod end;
mod evidence;
pub(crate) mod executions;
pub(crate) mod goodput;
pub(crate) mod hang;
pub(crate) mod history;
pub(crate) mod lost_nodes;
mod pod_failure_policy;
pub(crate) mod progress;
mod rules;
mod scope;
mod shortcut;
pub(crate) mod stops;

use crate::facts::all::Facts;
use crate::feature::PlannerFeature;
use crate::model::restart::{Jobs, Outcome};
use crate::recovery::scope::Scope;
use crate::status::draft::Draft;
use crate::steps::Steps;

/// The status that answers whatever has gone wrong, if anything has and it is time to answer.
pub(crate) fn decide(facts: &Facts<'_>, features: &[&dyn PlannerFeature], steps: &mut Steps) -> Option<Draft> {
    if steps.block_everything() {
        return None;
    }
    let incidents = features.iter().map(|feature| feature.detect(facts, steps)).find(|found| !found.is_empty())?;
    let scope = Scope::new(facts, &incidents);
    let judge = |incidents| rules::verdicts(facts, incidents).map(|verdict| scope.choose(verdict));
    let losses = lost_nodes::all(facts);
    let decisions = judge(incidents).filter_map(|decision| match lost_nodes::reassigned(facts, &losses, &decision) {
        Some(incident) => judge(vec![incident]).next(),
        None => Some(decision),
    });
    let mut outcome = budget::outcome(facts, decisions)?;

    let has_failed = matches!(outcome, Outcome::Fails(..));
    for decision in outcome.decisions_mut() {
        let among = if has_failed { Jobs::All } else { decision.restart.jobs };
        decision.cause = hang::explained(facts, decision.incident(), cause::of(facts, decision.incident(), among));
        steps.awaits_cause |= cause::may_yet_show(facts, decision.incident(), &decision.cause);
    }
    evidence::is_complete(facts, &outcome, steps).then(|| apply::outcome(facts, &outcome))
}
