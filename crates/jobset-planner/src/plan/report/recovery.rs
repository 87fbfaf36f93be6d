//! `status.recovery`.

use std::time::Duration;

use jobset_api::{Cause, FailedNode, Phase, Recovery};

use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::report::attempts::push_within;
use crate::plan::report::draft::Draft;

/// How much healthy running ends a row of restarts, where `healthy-after` does not say.
const ROW_END: Duration = Duration::from_mins(10);
const MAX_FAILED_NODES: usize = 64;
const MAX_AVOIDED_NODES: usize = 16;

pub(super) fn note_failure(draft: &mut Draft, facts: &Facts<'_>, causes: &[Cause]) {
    let recovery = record(draft, facts);
    end_healthy_run(recovery, facts);
    recovery.restarts_in_a_row = recovery.restarts_in_a_row.saturating_add(1);
    recovery.backoff_since = Some(clocks::to_microsecond(facts.now));
    for name in causes.iter().filter_map(|cause| cause.node.as_ref()) {
        let known = recovery.failed_nodes.iter().position(|node| node.name == *name);
        let mut node = known.map_or_else(FailedNode::default, |position| recovery.failed_nodes.remove(position));
        node.name.clone_from(name);
        node.failures = node.failures.saturating_add(1);
        push_within(&mut recovery.failed_nodes, node, MAX_FAILED_NODES);
    }
}

/// A new record takes the token as it finds it, for it may have been answered already.
pub(super) fn record<'a>(draft: &'a mut Draft, facts: &Facts<'_>) -> &'a mut Recovery {
    draft.status.recovery.get_or_insert_with(|| {
        let mut recovery = Box::<Recovery>::default();
        recovery.restart_token = clocks::restart_token(facts);
        recovery
    })
}

/// The row ends here rather than when the time is up, so that it needs no write of its own.
fn end_healthy_run(recovery: &mut Recovery, facts: &Facts<'_>) {
    let row_end = clocks::healthy_at(facts, facts.options.healthy_after.unwrap_or(ROW_END));
    if row_end.is_some_and(|end| end <= facts.now) {
        recovery.restarts_in_a_row = 0;
    }
    recovery.healthy_since = None;
}

/// `may_take_token` is false while a judge has yet to see the token.
pub(super) fn update(draft: &mut Draft, facts: &Facts<'_>, may_take_token: bool) {
    if facts.has_ended && draft.status.recovery.is_none() {
        return;
    }
    let backoff_end = facts.backoff_end();
    let is_healthy = draft.status.phase == Some(Phase::Running) && backoff_end.is_none();
    let recovery = record(draft, facts);
    if is_healthy {
        recovery.healthy_since.get_or_insert_with(|| clocks::to_microsecond(facts.now));
        recovery.backoff_since = None;
    } else {
        end_healthy_run(recovery, facts);
    }
    recovery.backoff_until = backoff_end.map(clocks::to_second);
    if facts.has_ended {
        return;
    }
    recovery.gang_epoch = facts.gang_epoch();
    recovery.max_restarts = facts.resolved.max_restarts(facts.spec);
    // A token that is removed stays on record, so that putting it back restarts nothing.
    if let Some(token) = clocks::restart_token(facts)
        && may_take_token
    {
        recovery.restart_token = Some(token);
    }
    mark_avoided(recovery, facts.options.avoid_failed_nodes);
}

fn mark_avoided(recovery: &mut Recovery, threshold: Option<i32>) {
    let mut avoided = 0;
    for node in recovery.failed_nodes.iter_mut().rev() {
        node.avoided = avoided < MAX_AVOIDED_NODES && threshold.is_some_and(|threshold| node.failures >= threshold);
        avoided += usize::from(node.avoided);
    }
}
