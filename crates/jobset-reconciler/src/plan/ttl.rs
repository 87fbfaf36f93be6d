//! `ttlSecondsAfterFinished`.

use jobset_api::{JobSet, JobSetStatus};
use k8s_openapi::jiff::Timestamp;

use super::{Action, Plan, seconds_after};

pub(super) fn apply(jobset: &JobSet, stored: &JobSetStatus, now: Timestamp, plan: &mut Plan) {
    let (Some(seconds), Some((_, end))) = (jobset.spec.ttl_seconds_after_finished, stored.end()) else { return };
    let expiry = seconds_after(end.last_transition_time.0, seconds.into());
    if now >= expiry {
        plan.actions.push(Action::DeleteJobSet);
    } else {
        plan.look_again_at = Some(expiry);
    }
}
