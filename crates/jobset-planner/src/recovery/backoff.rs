//! `jobset-rs/restart-backoff`. Old Jobs go at once, and only the new ones wait.
//!
//! The JobSet has one row of restarts, and each Job that is replaced on its own has another.

use std::time::Duration;

use jobset_api::{Phase, Reason, Recovery, Replacement};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::feature::PlannerFeature;
use crate::model::incident::{IncidentKind, JobId};
use crate::model::restart::{Decision, Depth, Jobs};
use crate::recovery::history;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

pub(crate) struct Backoff;

/// Counts a restart in its row.
pub(super) fn count(draft: &mut Draft, facts: &Facts<'_>, decision: &Decision) {
    if decision.incident().kind == IncidentKind::Request {
        draft.recovery().backoff_since = None;
        return;
    }
    if let Jobs::One((stage, index)) = decision.restart.jobs {
        let replacements = &mut draft.status.replicated_jobs_status[stage].replacements;
        Replacement::of_job(replacements, index).in_a_row = row_of_job(facts, (stage, index)).saturating_add(1);
        return;
    }
    let recovery = draft.recovery();
    reset_if_healthy(recovery, facts);
    recovery.restarts_in_a_row = recovery.restarts_in_a_row.saturating_add(1);
    // Under upstream's `InPlaceRestart`, the agents do not wait for us.
    if decision.restart.depth != Depth::AlreadyDone {
        recovery.backoff_since = Some(clocks::to_microsecond(facts.now));
    }
}

impl PlannerFeature for Backoff {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let mut wait = |end: Timestamp, who: String, in_a_row: i32, blocks: Blocks| {
            let note =
                format!("{who}backing off until {} after {in_a_row} restarts in a row", clocks::to_second(end).0);
            let says = (!facts.spec.is_suspended()).then_some((Reason::BackingOff, note));
            steps.wait(Wait {
                says,
                is_pause: blocks == Blocks::Creations,
                stops_clocks: true,
                ..Wait::silent(blocks)
            });
            steps.wake_by(end);
        };
        if let Some(end) = end_for_jobset(facts) {
            wait(
                end,
                String::new(),
                facts.recovery().map_or(0, |recovery| recovery.restarts_in_a_row),
                Blocks::Creations,
            );
        }
        let jobs = waiting_jobs(facts);
        if let Some((end, id, in_a_row)) = jobs.iter().min().copied() {
            let places = jobs.iter().map(|(_, id, _)| *id).collect();
            wait(end, format!("Job {} is ", facts.job_name(id)), in_a_row, Blocks::Jobs(places));
        }
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        let end = end_for_jobset(facts);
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

/// When the back-off of the whole JobSet ends, while there is one.
fn end_for_jobset(facts: &Facts<'_>) -> Option<Timestamp> {
    let recovery = facts.recovery()?;
    let wait = facts.resolved.options.restart_backoff?.wait(recovery.restarts_in_a_row);
    Some(clocks::after(recovery.backoff_since.as_ref()?.0, wait)).filter(|end| *end > facts.now)
}

fn end_for_job(facts: &Facts<'_>, replacement: &Replacement) -> Option<Timestamp> {
    let wait = facts.resolved.options.restart_backoff.map(|backoff| backoff.wait(replacement.in_a_row));
    Some(clocks::after(replacement.time.as_ref()?.0, wait.unwrap_or_default()))
}

/// The Jobs that are in a back-off of their own: until when, which, and after how many restarts in a row.
fn waiting_jobs(facts: &Facts<'_>) -> Vec<(Timestamp, JobId, i32)> {
    let all = facts.stages.iter().flat_map(|stage| stage.counts.replacements.iter().map(|each| (stage.position, each)));
    let waiting = all.filter_map(|(stage, each)| {
        Some((end_for_job(facts, each)?, (stage, each.index.try_into().ok()?), each.in_a_row))
    });
    waiting.filter(|(end, ..)| *end > facts.now).collect()
}

/// How long a run must be healthy for its back-off to reset.
fn healthy_span(facts: &Facts<'_>) -> Duration {
    facts.resolved.options.healthy_after.unwrap_or(Duration::from_mins(10))
}

/// This is noted only when the healthy time is over, so that it needs no write of its own.
fn reset_if_healthy(recovery: &mut Recovery, facts: &Facts<'_>) {
    if history::healthy_at(facts, healthy_span(facts)).is_some_and(|due| due <= facts.now) {
        recovery.restarts_in_a_row = 0;
    }
}

/// How often a Job has been replaced since it last lasted for long enough.
fn row_of_job(facts: &Facts<'_>, (stage, index): JobId) -> i32 {
    let last = facts.stages[stage].replacement_of(index);
    let is_recent = |last: &&Replacement| {
        end_for_job(facts, last).is_some_and(|made| facts.now < clocks::after(made, healthy_span(facts)))
    };
    last.filter(is_recent).map_or(0, |last| last.in_a_row)
}
