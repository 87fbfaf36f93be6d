//! `status.attempts`.

use jobset_api::{Attempt, Cause, Change, Phase};
use jobset_syntax::one_line;

use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::facts::sentence::Ruling;
use crate::plan::report::draft::Draft;

const MAX_ATTEMPTS: usize = 10;
const MAX_CHANGES: usize = 5;

/// The first attempt begins with the first run. After an erasure, the current one is entered again.
pub(super) fn begin_if_new(draft: &mut Draft, facts: &Facts<'_>) {
    let is_recorded = draft.status.attempts.last().is_some_and(|last| last.number == draft.status.restarts);
    let is_queued = facts.spec.is_suspended() && draft.status.restarts == 0;
    if is_recorded || is_queued || facts.has_ended {
        return;
    }
    begin(draft);
    if let Some(current) = draft.status.attempts.last_mut()
        && let Some(start) = clocks::start_time(facts)
    {
        current.start_time = Some(start);
    }
}

pub(super) fn begin(draft: &mut Draft) {
    let mut attempt = Attempt::default();
    attempt.number = draft.status.restarts;
    attempt.start_time = Some(draft.now.clone());
    push_within(&mut draft.status.attempts, attempt, MAX_ATTEMPTS);
}

pub(super) fn note_phase(draft: &mut Draft) {
    if let Some(current) = draft.status.attempts.last_mut()
        && draft.status.phase == Some(Phase::Running)
        && current.ready_time.is_none()
    {
        current.ready_time = Some(draft.now.clone());
    }
}

pub(super) fn end(draft: &mut Draft, cause: Cause) {
    if let Some(current) = draft.status.attempts.last_mut() {
        current.end_time = Some(draft.now.clone());
        current.cause = cause;
    }
}

pub(super) fn note_changes(draft: &mut Draft, causes: Vec<Cause>) {
    let Some(current) = draft.status.attempts.last_mut() else { return };
    for cause in causes {
        let mut change = Change::default();
        change.time = Some(draft.now.clone());
        change.cause = cause;
        push_within(&mut current.changes, change, MAX_CHANGES);
    }
}

/// A cause that is no Job's fault.
pub(super) fn cause(reason: &str) -> Cause {
    let mut cause = Cause::default();
    cause.reason = Some(one_line(reason, 128));
    cause.charged = Some(false);
    cause
}

/// A cause that someone asked for.
pub(super) fn request(reason: &str, note: &str) -> Cause {
    let mut cause = cause(reason);
    cause.note = Some(one_line(note, 200));
    cause
}

pub(super) fn blame(facts: &Facts<'_>, ruling: &Ruling) -> Cause {
    let reason = &ruling.failure.reason;
    let mut cause = cause(if reason.is_empty() { "Failed" } else { reason });
    cause.job = Some(ruling.job.clone());
    cause.charged = Some(ruling.action.is_charged());
    if let Some(Some(culprit)) = ruling.uid.as_ref().and_then(|uid| facts.observed.culprits.get(uid)) {
        cause.pod = Some(culprit.pod.clone());
        cause.node.clone_from(&culprit.node);
        cause.exit_code = culprit.exit_code;
    }
    cause
}

/// Drops the oldest to make room.
pub(super) fn push_within<T>(list: &mut Vec<T>, item: T, limit: usize) {
    // Thousands of statuses may wait to be written, and most of these lists stay at one item.
    list.reserve_exact(1);
    list.push(item);
    list.drain(..list.len().saturating_sub(limit));
}
