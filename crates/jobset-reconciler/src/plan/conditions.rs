//! Setting conditions. A change is also an event, unless it is made quietly.

use jobset_api::{TerminalState, condition};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::{Draft, Event};

impl Draft<'_> {
    pub(super) fn set_condition(&mut self, type_: &str, holds: bool, reason: &str, message: &str) {
        if self.set_condition_quietly(type_, holds, reason, message) {
            self.event(holds && matches!(type_, condition::FAILED | condition::RESTARTING), reason, message);
        }
    }

    /// Says whether it changed. A condition that was never True is not added as False.
    pub(super) fn set_condition_quietly(&mut self, type_: &str, holds: bool, reason: &str, message: &str) -> bool {
        let status = if holds { "True" } else { "False" };
        let conditions = &self.status.conditions;
        let position = conditions.iter().position(|each| each.type_ == type_);
        let same_status = position.map(|position| &conditions[position]).filter(|each| each.status == status);
        // The message is left out of this, so that upstream's wording is not rewritten on takeover.
        let is_repeat = |each: &Condition| {
            each.reason == reason && (each.message == message || !holds || type_ != condition::RESTARTING)
        };
        if same_status.is_some_and(is_repeat) || (position.is_none() && !holds) {
            return false;
        }
        let updated = Condition {
            type_: type_.to_owned(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            message: message.to_owned(),
            last_transition_time: same_status.map_or_else(|| self.time(), |each| each.last_transition_time.clone()),
            observed_generation: None,
        };
        match position {
            Some(position) => self.status.conditions[position] = updated,
            None => self.status.conditions.push(updated),
        }
        true
    }

    /// Makes a condition False, keeping its reason, with no event.
    pub(super) fn retract(&mut self, type_: &str) {
        let time = self.time();
        if let Some(held) = self.status.conditions.iter_mut().find(|each| each.type_ == type_ && each.status == "True")
        {
            (held.status, held.last_transition_time) = ("False".to_owned(), time);
        }
    }

    pub(super) fn event(&mut self, is_warning: bool, reason: &str, note: &str) {
        self.plan.events.push(Event { is_warning, reason: reason.to_owned(), note: note.to_owned() });
    }

    pub(super) fn complete(&mut self) {
        self.set_condition(condition::COMPLETED, true, "AllJobsCompleted", "the success policy is met");
        self.set_condition(condition::RESTARTING, false, "JobSetCompleted", "the JobSet has completed");
        self.status.terminal_state = Some(TerminalState::Completed);
    }

    pub(super) fn fail(&mut self, reason: &str, message: &str) {
        self.set_condition(condition::FAILED, true, reason, message);
        self.set_condition(condition::RESTARTING, false, "JobSetFailed", "the JobSet has failed");
        self.status.terminal_state = Some(TerminalState::Failed);
    }
}
