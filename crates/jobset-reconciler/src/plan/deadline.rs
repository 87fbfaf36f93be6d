//! Ends that do not come from the Jobs: `activeDeadlineSeconds` and the terminate annotation.

use jobset_api::support::one_line;
use jobset_api::{Feature, condition, keys};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{Draft, seconds_after, success};

/// Runs the clock, and says whether the JobSet has ended. Success is judged first.
pub(super) fn end_if_due(draft: &mut Draft<'_>) -> bool {
    draft.status.start_time = start_time(draft);
    let gate = draft.observed.settings.gates.enabled(Feature::JobSetActiveDeadlineSeconds);
    let allowed = draft.jobset.spec.active_deadline_seconds.filter(|_| gate);
    let terminate = draft.jobset.annotation(keys::TERMINATE);
    if (allowed.is_some() || terminate.is_some()) && success::apply(draft) {
        return true;
    }
    if let Some(reason) = terminate {
        draft.fail("Terminated", &one_line(if reason.is_empty() { "terminated on request" } else { reason }, 1000));
        return true;
    }
    let Some((seconds, start)) = allowed.zip(draft.status.start_time.as_ref()) else { return false };
    let deadline = seconds_after(start.0, seconds);
    if draft.now >= deadline {
        draft.fail("DeadlineExceeded", &format!("it ran for longer than activeDeadlineSeconds ({seconds})"));
        return true;
    }
    draft.plan.look_again_at = Some(deadline);
    false
}

fn start_time(draft: &Draft<'_>) -> Option<Time> {
    if draft.jobset.spec.is_suspended() {
        return None;
    }
    draft.stored.start_time.clone().or_else(|| Some(recovered(draft).unwrap_or_else(|| draft.time())))
}

/// A typed client erases the field, and upstream never writes it; neither should reset the clock.
fn recovered(draft: &Draft<'_>) -> Option<Time> {
    let suspension = draft.stored.conditions.iter().find(|each| each.type_ == condition::SUSPENDED);
    if suspension.is_some_and(|suspension| suspension.status == "True") {
        return None;
    }
    let uid = draft.jobset.metadata.uid.as_deref().unwrap_or_default();
    let current = draft
        .observed
        .jobs
        .values()
        .filter(|job| *job.owner_uid == *uid && job.attempt.of_jobset >= draft.stored.restarts);
    let first_created = current.filter_map(|job| job.created).min()?;
    Some(Time(suspension.map_or(first_created, |resumed| resumed.last_transition_time.0.max(first_created))))
}
