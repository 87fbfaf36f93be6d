//! `status.executionAttempts`: one more for each resume and each full restart.

use super::{Draft, suspend};

/// Counts a resume, and says whether the number that Jobs will carry is the stored one.
pub(super) fn track(draft: &mut Draft<'_>) -> bool {
    if !draft.observed.settings.tracks_executions() {
        return true;
    }
    let suspended = draft.jobset.spec.is_suspended();
    let resumes = !suspended && suspend::is_stored(draft.stored);
    draft.status.execution_attempts = match so_far(draft) {
        Some(attempts) => Some(attempts.saturating_add(resumes.into())),
        None => (!suspended).then_some(0),
    };
    draft.status.execution_attempts.unwrap_or(0) == draft.stored.execution_attempts.unwrap_or(0)
}

pub(super) fn begin_another(draft: &mut Draft<'_>) {
    if draft.observed.settings.tracks_executions() {
        draft.status.execution_attempts = Some(so_far(draft).unwrap_or(0).saturating_add(1));
    }
}

/// The stored number, or where it was erased or never written, what the Jobs and restarts show.
fn so_far(draft: &Draft<'_>) -> Option<i32> {
    draft.stored.execution_attempts.or_else(|| {
        let uid = draft.jobset.metadata.uid.as_deref().unwrap_or_default();
        let jobs = draft.observed.jobs.values().filter(|job| *job.owner_uid == *uid);
        let carried = jobs.filter_map(|job| job.execution.filter(|execution| job.started || *execution > 0));
        carried.chain(Some(draft.stored.restarts).filter(|restarts| *restarts > 0)).max()
    })
}
