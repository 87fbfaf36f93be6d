//! `jobset-rs/restart`: a person or a watchdog asks for a restart by changing a token.

use jobset_api::{CauseKind, Recovery, keys};
use jobset_syntax::one_line;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::feature::PlannerFeature;
use crate::model::incident::Incident;
use crate::model::restart::{Depth, Jobs, Restart};
use crate::status::draft::Draft;
use crate::steps::Steps;

pub(crate) struct Request;

impl PlannerFeature for Request {
    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        let Some(token) = token(facts) else { return Vec::new() };
        let is_new = facts.recovery().is_some_and(|recovery| recovery.restart_token.as_ref() != Some(&token));
        let is_suspended = facts.spec.is_suspended() || clocks::suspension_is_stored(facts);
        if !is_new || is_suspended || facts.status.restarts == i32::MAX {
            return Vec::new();
        }
        vec![Incident::request(
            CauseKind::Requested,
            format!("{} changed to {:?}", keys::RESTART, one_line(&token, 128)),
        )]
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        // Any restart answers a request for one. A record that is new or was erased takes the token as it
        // finds it, so that none restarts twice. After any other decision, `detect` has yet to see the token.
        let makes_every_job_again = draft.restart == Some(Restart { jobs: Jobs::All, depth: Depth::Jobs });
        let is_answered = !draft.has_decision || makes_every_job_again || draft.is_new_record;
        // A token that is removed stays on record, so that putting it back restarts nothing.
        if let Some(token) = token(facts).filter(|_| is_answered) {
            draft.recovery().restart_token = Some(token);
        }
    }
}

fn token(facts: &Facts<'_>) -> Option<String> {
    facts.resolved.options.restart.as_deref().map(Recovery::token_for)
}
