//! The restart budgets: `failurePolicy.maxRestarts`, and `jobset-rs/max-restarts` on the JobSet and on a stage.

use jobset_api::FailurePolicyAction;

use crate::facts::all::Facts;
use crate::model::incident::IncidentKind;
use crate::model::restart::{Decision, Jobs, Outcome, Verdict};

/// The JobSet's budget. With none, any failure ends it.
pub(crate) fn max_restarts(facts: &Facts<'_>) -> Option<i32> {
    facts.resolved.options.max_restarts.or(facts.spec.failure_policy.as_ref().map(|policy| policy.max_restarts))
}

/// The first of the `decisions` settles whether the JobSet goes on. `None` only if there are none.
pub(super) fn outcome(facts: &Facts<'_>, decisions: impl Iterator<Item = Decision>) -> Option<Outcome> {
    let mut decisions = decisions.peekable();
    let charged_by_stage = facts.stages.iter().map(|stage| stage.counts.charged_restarts).collect();
    let mut budget = RestartBudget { facts, charged: facts.status.charged_restarts(), charged_by_stage };
    let first = decisions.peek()?;
    if budget.refusal(first).is_some() {
        return budget.failure(decisions);
    }
    if first.restart.jobs == Jobs::All {
        return Some(Outcome::Restarts(decisions.take(1).collect()));
    }
    // Single Jobs restart together, as far as the budget goes. Whatever ranks after them is left for the next plan.
    let affordable = decisions.take_while(|decision| decision.restart.jobs != Jobs::All && budget.spend(decision));
    Some(Outcome::Restarts(affordable.collect()))
}

struct RestartBudget<'f, 'a> {
    facts: &'f Facts<'a>,
    charged: i64,
    charged_by_stage: Vec<i32>,
}

impl RestartBudget<'_, '_> {
    /// Why the JobSet fails rather than restart: the reason of its end, and words.
    fn refusal(&self, decision: &Decision) -> Option<(&'static str, String)> {
        let Verdict { incident, action, explanation, .. } = &decision.verdict;
        if self.facts.status.restarts == i32::MAX && incident.kind != IncidentKind::Request {
            return Some(("ReachedMaxRestarts", "the restart counter is at its maximum".to_owned()));
        }
        if !incident.kind.is_a_failure() || decision.is_excused {
            return None;
        }
        let Some(max) = max_restarts(self.facts) else {
            return Some(("FailedJobs", "there is no failure policy".to_owned()));
        };
        if *action == FailurePolicyAction::FailJobSet {
            return Some(("FailJobSetFailurePolicyAction", explanation.clone()));
        }
        if !action.is_charged() {
            return None;
        }
        let used_up = |what, max| ("ReachedMaxRestarts", format!("{explanation}, but {what} ({max}) is used up"));
        let refund = i32::try_from(decision.supersedes.len()).unwrap_or(i32::MAX);
        if self.charged + i64::from(incident.kind.restarts()) - i64::from(refund) > max.into() {
            return Some(used_up("maxRestarts", max));
        }
        let stage = incident.site.stage()?;
        let max = self.facts.stages[stage].resolved.options.max_restarts?;
        (self.charged_by_stage[stage].saturating_sub(refund) >= max)
            .then(|| used_up("its ReplicatedJob's max-restarts", max))
    }

    /// Says whether there was enough left.
    fn spend(&mut self, decision: &Decision) -> bool {
        if self.refusal(decision).is_some() {
            return false;
        }
        if let Some(stage) = decision.incident().site.stage().filter(|_| decision.is_charged()) {
            self.charged += 1;
            self.charged_by_stage[stage] = self.charged_by_stage[stage].saturating_add(1);
        }
        true
    }

    /// Of the fatal incidents, one whose pods have stopped can end the JobSet now.
    fn failure(&self, decisions: impl Iterator<Item = Decision>) -> Option<Outcome> {
        let mut fatal = decisions.filter_map(|decision| Some((self.refusal(&decision)?, decision))).peekable();
        let first = fatal.peek()?.clone();
        let is_stopping = IncidentKind::Failure { pods_have_stopped: false };
        let ((reason, explanation), mut decision) =
            fatal.find(|(_, it)| it.incident().kind != is_stopping).unwrap_or(first);
        decision.verdict.explanation = explanation;
        Some(Outcome::Fails(reason, Box::new(decision)))
    }
}
