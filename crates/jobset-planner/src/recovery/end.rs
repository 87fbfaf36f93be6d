//! What each end does to the status.

use jobset_api::{Cause, condition};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::recovery::{goodput, history};
use crate::status::conditions;
use crate::status::draft::Draft;

pub(crate) fn complete(facts: &Facts<'_>) -> Draft {
    let mut draft = history::draft(facts);
    let last_success = facts.jobs.succeeded.iter().filter_map(|(_, job)| job.succeeded_at).max();
    goodput::count_until(facts, &mut draft, last_success.map(Timestamp::as_second));
    // Jobs can succeed without ever being seen ready, and the event is still due.
    conditions::note_recovery(&mut draft, facts);
    draft.set_condition(condition::COMPLETED, true, "AllJobsCompleted", "the success policy is met");
    draft.set_condition(condition::RESTARTING, false, "JobSetCompleted", "the JobSet has completed");
    history::close(&mut draft, Cause::default());
    draft
}

/// An end that no incident led to.
pub(crate) fn fail(facts: &Facts<'_>, reason: &str, message: &str) -> Draft {
    let mut draft = history::draft(facts);
    goodput::count(facts, &mut draft, None);
    let mut cause = Cause::default();
    cause.reason = Some(reason.to_owned());
    as_failed(&mut draft, reason, message, cause);
    draft
}

pub(super) fn as_failed(draft: &mut Draft, reason: &str, message: &str, mut cause: Cause) {
    draft.set_condition(condition::FAILED, true, reason, message);
    draft.set_condition(condition::RESTARTING, false, "JobSetFailed", "the JobSet has failed");
    cause.charged = Some(false);
    history::close(draft, cause);
}
