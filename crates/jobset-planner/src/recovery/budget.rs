//! The restart budgets: `failurePolicy.maxRestarts`, and `jobset-rs/max-restarts` on the JobSet and on a stage.

use jobset_api::FailurePolicyAction;

use crate::facts::all::Facts;
use crate::model::incident::{FailureDecision, IncidentKind};

/// The JobSet's budget. With none, any failure ends it.
pub(crate) fn max_restarts(facts: &Facts<'_>) -> Option<i32> {
    facts.resolved.options.max_restarts.or(facts.spec.failure_policy.as_ref().map(|policy| policy.max_restarts))
}

/// The restarts that are left, as single Jobs use them up.
pub(super) struct Budget<'f, 'a> {
    facts: &'f Facts<'a>,
    charged: i64,
    charged_by_stage: Vec<i32>,
}

impl<'f, 'a> Budget<'f, 'a> {
    pub(super) fn new(facts: &'f Facts<'a>) -> Self {
        let charged_by_stage = facts.stages.iter().map(|stage| stage.counts.charged_restarts).collect();
        Self { facts, charged: facts.status.charged_restarts(), charged_by_stage }
    }

    /// Why the JobSet fails rather than take this action: the reason of its end, and words.
    pub(super) fn refusal(&self, decision: &FailureDecision) -> Option<(&'static str, String)> {
        let FailureDecision { incident, action, explanation, .. } = decision;
        if self.facts.status.restarts == i32::MAX {
            return Some(("ReachedMaxRestarts", "the restart counter is at its maximum".to_owned()));
        }
        if !incident.kind.is_a_failure() {
            return None;
        }
        let used_up = |what: &str, max: i32| {
            Some(("ReachedMaxRestarts", format!("{explanation}, but {what} ({max}) is used up")))
        };
        let Some(max) = max_restarts(self.facts) else {
            return Some(("FailedJobs", "there is no failure policy".to_owned()));
        };
        if *action == FailurePolicyAction::FailJobSet {
            return Some(("FailJobSetFailurePolicyAction", explanation.clone()));
        }
        let cost = if let IncidentKind::WorkersRestarted { times } = incident.kind { times } else { 1 };
        let refund = i32::try_from(decision.supersedes.len()).unwrap_or(i32::MAX);
        if action.is_charged() && self.charged + i64::from(cost) - i64::from(refund) > max.into() {
            return used_up("maxRestarts", max);
        }
        if let Some((stage, _)) = incident.place
            && let Some(max) = self.facts.stages[stage].resolved.options.max_restarts
            && action.is_charged()
            && self.charged_by_stage[stage].saturating_sub(refund) >= max
        {
            return used_up("its ReplicatedJob's max-restarts", max);
        }
        None
    }

    pub(super) fn charge(&mut self, decision: &FailureDecision) {
        if let Some((stage, _)) = decision.incident.place
            && decision.action.is_charged()
        {
            self.charged += 1;
            self.charged_by_stage[stage] = self.charged_by_stage[stage].saturating_add(1);
        }
    }
}
