//! `jobset-rs/restart-backoff`. Old Jobs go at once, and only the new ones wait.

use std::collections::BTreeSet;
use std::time::Duration;

use jobset_api::{Phase, Reason, Recovery};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::stage::Slot;
use crate::feature::Feature;
use crate::model::incident::{Place, Remedy};
use crate::recovery::history;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

pub(crate) struct Backoff;

impl Feature for Backoff {
    fn note_restart(&self, facts: &Facts<'_>, remedy: &Remedy, draft: &mut Draft) {
        if remedy.is_requested() {
            draft.recovery().backoff_since = None;
            return;
        }
        let recovery = draft.recovery();
        reset_if_healthy(recovery, facts);
        recovery.restarts_in_a_row = recovery.restarts_in_a_row.saturating_add(1);
        // Workers that restart in place have no new Job to wait for.
        if !matches!(remedy, Remedy::Processes(_)) {
            recovery.backoff_since = Some(clocks::to_microsecond(facts.now));
        }
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let Some(end) = end(facts) else { return };
        let others_run =
            facts.stages.iter().flat_map(|stage| &stage.slots).any(|slot| matches!(slot, Slot::Unfinished(_)));
        let blocks = if others_run { Blocks::Jobs(restarted_alone(facts)) } else { Blocks::Creations };
        let mut wait = Wait { is_pause: true, ..Wait::silent(blocks) };
        if !facts.spec.is_suspended() {
            let in_a_row = facts.recovery().map_or(0, |recovery| recovery.restarts_in_a_row);
            let note = format!("backing off until {} after {in_a_row} restarts in a row", clocks::to_second(end).0);
            wait.says = Some((Reason::BackingOff, note));
        }
        steps.wait(wait);
        steps.wake_by(end);
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        let end = end(facts);
        let is_healthy = draft.status.phase == Some(Phase::Running) && end.is_none();
        let recovery = draft.recovery();
        recovery.backoff_until = end.map(clocks::to_second);
        if is_healthy {
            recovery.backoff_since = None;
        } else {
            reset_if_healthy(recovery, facts);
        }
    }
}

/// When the back-off ends, while there is one.
fn end(facts: &Facts<'_>) -> Option<Timestamp> {
    let recovery = facts.recovery()?;
    let wait = facts.resolved.options.restart_backoff?.wait(recovery.restarts_in_a_row);
    Some(clocks::after(recovery.backoff_since.as_ref()?.0, wait)).filter(|end| *end > facts.now && !facts.has_ended)
}

/// The back-off resets once the JobSet has been `Running` for `healthy-after`, or for ten minutes if that is
/// unset. This is noted when the healthy time is over, so that it needs no write of its own.
fn reset_if_healthy(recovery: &mut Recovery, facts: &Facts<'_>) {
    let span = facts.resolved.options.healthy_after.unwrap_or(Duration::from_mins(10));
    if history::healthy_at(facts, span).is_some_and(|due| due <= facts.now) {
        recovery.restarts_in_a_row = 0;
    }
}

fn restarted_alone(facts: &Facts<'_>) -> BTreeSet<Place> {
    let counters = facts.stages.iter().flat_map(|stage| {
        stage.counts.job_restarts.iter().enumerate().map(|(index, restarts)| ((stage.position, index), restarts))
    });
    counters.filter(|(_, restarts)| **restarts > 0).map(|(place, _)| place).collect()
}
