//! A status in the making, and the events that go with it.

use jobset_api::{Cause, JobSetStatus, Recovery, condition};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::model::plan::{Answer, Event};
use crate::model::restart::Restart;

pub(crate) struct Draft {
    pub(crate) status: JobSetStatus,
    pub(crate) events: Vec<Event>,
    pub(crate) answers: Vec<Answer>,
    pub(crate) now: Time,
    /// It stores a change of state, so some features have yet to see the facts that it leads to.
    pub(crate) has_decision: bool,
    /// The restart that it stores, or the last of several.
    pub(crate) restart: Option<Restart>,
    /// The stored status has no `recovery`, because it is new or was erased.
    pub(crate) is_new_record: bool,
    /// A feature needs the stages' status, even while the first Job is refused.
    pub(crate) needs_stages: bool,
}

impl Draft {
    /// The status as it stands, with the counters as they are now, to store a decision in.
    pub(crate) fn new(facts: &Facts<'_>) -> Self {
        let mut status = facts.status.clone();
        status.replicated_jobs_status = facts.stages.iter().map(|stage| stage.counts.clone()).collect();
        Self {
            status,
            events: Vec::new(),
            answers: Vec::new(),
            now: clocks::to_second(facts.now),
            has_decision: true,
            restart: None,
            is_new_record: facts.recovery().is_none(),
            needs_stages: false,
        }
    }

    /// The same, where there is nothing to decide.
    pub(crate) fn undecided(facts: &Facts<'_>) -> Self {
        Self { has_decision: false, ..Self::new(facts) }
    }

    /// This draft, with the counters that follow from its own decision.
    pub(crate) fn continued(&self, after: &Facts<'_>) -> Self {
        Self {
            events: self.events.clone(),
            answers: self.answers.clone(),
            restart: self.restart.clone(),
            is_new_record: self.is_new_record,
            ..Self::new(after)
        }
    }

    /// What began each of the restarts that it stores.
    pub(crate) fn causes_of_restarts(&self) -> Vec<Cause> {
        self.answers.iter().filter(|answer| answer.restarts.is_some()).map(|answer| answer.cause.clone()).collect()
    }

    pub(crate) fn recovery(&mut self) -> &mut Recovery {
        self.status.recovery.get_or_insert_default()
    }

    /// A change is also an event.
    pub(crate) fn set_condition(&mut self, type_: &str, holds: bool, reason: &str, message: &str) {
        if !self.would_change(type_, holds, reason, message) {
            return;
        }
        self.set_condition_quietly(type_, holds, reason, message);
        let is_warning = holds && matches!(type_, condition::FAILED | condition::RESTARTING);
        self.events.push(Event { is_warning, reason: reason.to_owned(), note: message.to_owned() });
    }

    /// A condition that was never True is not added as False.
    pub(crate) fn would_change(&self, type_: &str, holds: bool, reason: &str, message: &str) -> bool {
        let Some(stored) = self.status.conditions.iter().find(|each| each.type_ == type_) else { return holds };
        // Other messages are left out of this, so that upstream's wording is not rewritten on takeover.
        let tells_of_another_restart = holds && type_ == condition::RESTARTING && stored.message != message;
        stored.status != truth(holds) || stored.reason != reason || tells_of_another_restart
    }

    pub(crate) fn set_condition_quietly(&mut self, type_: &str, holds: bool, reason: &str, message: &str) {
        let mut updated = Condition {
            type_: type_.to_owned(),
            status: truth(holds).to_owned(),
            reason: reason.to_owned(),
            message: message.to_owned(),
            last_transition_time: self.now.clone(),
            observed_generation: None,
        };
        let Some(stored) = self.status.conditions.iter_mut().find(|each| each.type_ == type_) else {
            return self.status.conditions.push(updated);
        };
        if stored.status == updated.status {
            updated.last_transition_time = stored.last_transition_time.clone();
        }
        *stored = updated;
    }

    /// Makes a condition False, keeping its reason, with no event.
    pub(crate) fn retract(&mut self, type_: &str) {
        if let Some(held) = self.status.conditions.iter_mut().find(|each| each.type_ == type_ && each.status == "True")
        {
            truth(false).clone_into(&mut held.status);
            held.last_transition_time = self.now.clone();
        }
    }
}

fn truth(holds: bool) -> &'static str {
    if holds { "True" } else { "False" }
}
