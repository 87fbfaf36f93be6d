//! The counters and phases, and whether they are worth a write.

use jobset_api::support::phases::{self, StageFacts};
use jobset_api::{JobSetStatus, ReplicatedJobPhase, ReplicatedJobStatus};

use super::tally::Slot;
use super::{Draft, Plan, in_place, message};
use crate::{Settings, render};

pub(super) fn finish(mut draft: Draft<'_>) -> Plan {
    let spec = &draft.jobset.spec;
    let awaited = phases::awaited(spec, &draft.tally.counts);
    let stages = spec.replicated_jobs.iter().zip(&draft.tally.slots).zip(&awaited);
    for (((stage, slots), awaited), counts) in stages.zip(&mut draft.tally.counts) {
        let existing = slots.iter().filter(|slot| matches!(slot, Slot::Unfinished(_) | Slot::Coming)).count();
        let facts = StageFacts {
            replicas: stage.replicas,
            counts,
            held: !awaited.is_empty(),
            existing: i32::try_from(existing).unwrap_or(i32::MAX),
            was_running: counts.phase == Some(ReplicatedJobPhase::Running),
        };
        counts.phase = Some(phases::stage_phase(spec, &draft.status, &facts));
    }
    let message = message::of(&draft, &awaited);
    let is_idle =
        draft.status.end().is_some() || (spec.is_suspended() && draft.tally.counts.iter().all(|each| each.active == 0));
    draft.plan.needs_pods = !is_idle && (in_place::is_on(&draft) || render::uses_exclusive_placement(draft.jobset));

    let Draft { jobset, observed, stored, mut status, tally, mut plan, .. } = draft;
    let sum =
        |counter: fn(&ReplicatedJobStatus) -> i32| Some(tally.counts.iter().map(counter).fold(0, i32::saturating_add));
    status.total_jobs = Some(i32::try_from(spec.total_jobs()).unwrap_or(i32::MAX));
    (status.ready_jobs, status.succeeded_jobs) = (sum(|each| each.ready), sum(|each| each.succeeded));
    status.failed_jobs = sum(|each| each.failed);
    status.phase = Some(phases::jobset_phase(spec, &status, tally.counts.iter().filter_map(|counts| counts.phase)));
    status.message = Some(message);
    status.observed_generation = jobset.metadata.generation;
    status.terminal_state = status.end().map(|(state, _)| state);
    status.completion_time = status.end().map(|(_, end)| end.last_transition_time.clone());
    // As upstream: a JobSet that is refused its very first Job has no Jobs to count yet.
    let never_started = observed.refusal.is_some()
        && status.restarts == 0
        && tally.counts.iter().all(|counts| counts.job_restarts.is_empty())
        && tally.places().all(|(.., slot)| matches!(slot, Slot::Missing | Slot::Coming));
    status.replicated_jobs_status = if never_started { Vec::new() } else { tally.counts };

    let settings = &observed.settings;
    if jobset.status.is_none() || !is_same(&status, stored, settings) {
        plan.is_urgent = !is_same(&without_counters(&status), &without_counters(stored), settings);
        plan.status = Some(status);
    }
    plan
}

/// Whether the two read the same once stored.
pub(crate) fn is_same(a: &JobSetStatus, b: &JobSetStatus, settings: &Settings) -> bool {
    if settings.added_status_is_dropped { as_upstream_stores(a) == as_upstream_stores(b) } else { a == b }
}

pub(crate) fn as_upstream_stores(status: &JobSetStatus) -> JobSetStatus {
    let mut kept = status.clone();
    (kept.phase, kept.message, kept.observed_generation, kept.execution_attempts) = Default::default();
    (kept.total_jobs, kept.ready_jobs, kept.succeeded_jobs, kept.failed_jobs) = Default::default();
    (kept.start_time, kept.completion_time) = (None, None);
    for counts in &mut kept.replicated_jobs_status {
        (counts.phase, counts.succeeded_indexes) = (None, None);
    }
    kept
}

fn without_counters(status: &JobSetStatus) -> JobSetStatus {
    let mut kept = status.clone();
    (kept.message, kept.ready_jobs, kept.succeeded_jobs, kept.failed_jobs) = Default::default();
    for counts in &mut kept.replicated_jobs_status {
        (counts.ready, counts.active, counts.suspended, counts.succeeded, counts.failed) = Default::default();
        counts.succeeded_indexes = None;
    }
    kept
}
