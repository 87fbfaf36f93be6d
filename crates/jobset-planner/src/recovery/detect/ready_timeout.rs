//! `jobset-rs/ready-timeout`: a stage that lacks its ready Jobs for too long.

use jobset_api::{CauseKind, ReplicatedJobPhase, keys};
use jobset_syntax::go::duration_text;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::stage::{Slot, Stage};
use crate::facts::workers::Worker;
use crate::feature::PlannerFeature;
use crate::model::incident::{Blame, Incident, IncidentKind, Site};
use crate::model::pod::ObservedPod;
use crate::status::draft::Draft;
use crate::steps::Steps;

pub(crate) struct ReadyTimeout;

impl PlannerFeature for ReadyTimeout {
    fn detect(&self, facts: &Facts<'_>, steps: &mut Steps) -> Vec<Incident> {
        Vec::from_iter(incident(facts, steps))
    }

    fn record(&self, facts: &Facts<'_>, steps: &Steps, draft: &mut Draft) {
        let timeout = facts.resolved.options.ready_timeout;
        draft.needs_stages |= timeout.is_some();
        for (counts, stage) in draft.status.replicated_jobs_status.iter_mut().zip(&facts.stages) {
            let is_counting = is_waiting_for_pods(facts, stage) && !steps.stop_the_clock_of(stage);
            let since = is_counting.then(|| waiting_since(facts, stage));
            counts.pending_since = since.map(clocks::to_microsecond);
            counts.ready_deadline =
                since.zip(timeout).map(|(since, timeout)| clocks::to_second(clocks::after(since, timeout)));
        }
    }
}

fn incident(facts: &Facts<'_>, steps: &mut Steps) -> Option<Incident> {
    let timeout = facts.resolved.options.ready_timeout?;
    let waiting = facts.stages.iter().filter(|stage| is_waiting_for_pods(facts, stage));
    let stage = waiting.min_by_key(|stage| waiting_since(facts, stage))?;
    let deadline = clocks::after(waiting_since(facts, stage), timeout);
    let is_due = steps.has_reached(deadline, facts.now);
    if !is_due {
        return None;
    }
    let Some(late) = stage.slots.iter().position(|slot| lacks_pods(facts, *slot)) else {
        return of_workers(facts, stage, deadline, &duration_text(timeout));
    };
    Some(Incident {
        at: Some(deadline),
        kind: IncidentKind::NotReady,
        site: Site::Job((stage.position, late)),
        reason: keys::READY_TIMEOUT_REASON.to_owned(),
        message: format!("it was not ready within {}", duration_text(timeout)),
        cause: CauseKind::ReadyTimeout,
        ..Incident::default()
    })
}

fn lacks_pods(facts: &Facts<'_>, slot: Slot<'_>) -> bool {
    let Slot::Unfinished(job) = slot else { return slot.is_unready() || matches!(slot, Slot::Outdated | Slot::Taken) };
    if job.up || (job.ready && job.whole.is_supervised) {
        return false;
    }
    // A pod stops being ready when one container finishes and another runs on. That work must not be done again.
    let pods = facts.pods_of(job.whole);
    let has_finished = |pod: &&&ObservedPod| !pod.finished_containers.is_empty();
    let finished = pods.iter().filter(has_finished).count();
    let ready = pods.iter().filter(|pod| pod.ready).count();
    finished == 0 || usize::try_from(job.whole.pods_to_run()).is_ok_and(|needed| finished + ready < needed)
}

/// A supervised stage can have all its pods ready, and still lack agents or progress.
fn of_workers(facts: &Facts<'_>, stage: &Stage<'_>, deadline: Timestamp, timeout: &str) -> Option<Incident> {
    let jobs = facts.workers.of_stage(stage.position);
    let workers = jobs.iter().flat_map(|job| job.present.iter().map(move |worker| (job, worker)));
    let missing: Vec<_> = workers.filter(|(_, worker)| !worker.is_connected() && !worker.is_done()).collect();
    let (site, message) = match missing.first() {
        Some((job, worker)) => {
            (Site::Job(job.id), format!("the agent of pod {} was not connected within {timeout}", worker.pod.name))
        }
        None => (
            jobs.iter().find(|job| !job.is_done())?.site_of_its_world(),
            format!("it made no progress within {timeout} of its start"),
        ),
    };
    let blame = match missing[..] {
        [(job, only)] if job.stage.run_size > 1 => Blame::on(only.pod, &message),
        _ => Blame { message: message.clone(), ..Blame::default() },
    };
    Some(Incident {
        at: Some(deadline),
        kind: IncidentKind::NotReady,
        site,
        reason: keys::READY_TIMEOUT_REASON.to_owned(),
        message,
        cause: CauseKind::ReadyTimeout,
        blame: Some(Box::new(blame)),
        ..Incident::default()
    })
}

fn is_waiting_for_pods(facts: &Facts<'_>, stage: &Stage<'_>) -> bool {
    // A wait that begins in mid-run is only worth a clock if something will come of it.
    let has_dipped = stage.phase == ReplicatedJobPhase::Running
        && (stage.lacks_jobs() || (stage.lacks_agents && !has_enough_agents(facts, stage)))
        && facts.resolved.options.ready_timeout.is_some();
    (stage.phase == ReplicatedJobPhase::Pending || has_dipped) && !facts.is_stopping
}

fn has_enough_agents(facts: &Facts<'_>, stage: &Stage<'_>) -> bool {
    let working = facts.workers.of_stage(stage.position).iter().filter(|job| job.is_working());
    let heard = working.filter(|job| job.present.iter().all(Worker::is_connected)).count();
    stage.resolved.jobs_needed.is_some_and(|needed| usize::try_from(needed).is_ok_and(|needed| heard >= needed))
}

/// The status has no time during a pause, so the clock does not run then.
fn waiting_since(facts: &Facts<'_>, stage: &Stage<'_>) -> Timestamp {
    let since = stage.counts.pending_since.as_ref().map_or(facts.now, |since| since.0);
    let Some(first_seen) = facts.observed.first_seen.filter(|first_seen| *first_seen > since) else { return since };
    // While no controller was there, the Jobs that it had yet to make or resume could not get ready.
    let was_left_to_us = |slot: &Slot<'_>| match slot {
        Slot::Missing | Slot::Coming | Slot::Outdated => true,
        Slot::Unfinished(job) => {
            job.suspended || job.whole.created.is_some_and(|created| created.as_second() >= first_seen.as_second())
        }
        Slot::Succeeded | Slot::Failed | Slot::Taken => false,
    };
    // Nor could a supervised run be heard.
    let depends_on_us = stage.resolved.supervised.is_some() || stage.slots.iter().any(was_left_to_us);
    if facts.resolved.options.ready_timeout.is_some() && depends_on_us { first_seen } else { since }
}
