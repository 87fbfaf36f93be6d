//! `jobset-rs/ready-timeout`: a stage that lacks its ready Jobs for too long.
//!
//! Its clock runs only while the wait can be the run's own fault.

use jobset_api::{CauseKind, Reason, ReplicatedJobPhase, keys};
use jobset_syntax::go::duration_text;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::stage::{Slot, Stage};
use crate::facts::workers::JobWorkers;
use crate::feature::PlannerFeature;
use crate::model::incident::{Blame, Incident, IncidentKind, Site};
use crate::model::job::ObservedJob;
use crate::model::pod::ObservedPod;
use crate::recovery::detect::disruption;
use crate::status::draft::Draft;
use crate::steps::Steps;

pub(crate) struct ReadyTimeout;

impl PlannerFeature for ReadyTimeout {
    fn detect(&self, facts: &Facts<'_>, steps: &mut Steps) -> Vec<Incident> {
        Vec::from_iter(incident(facts, steps))
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        // A pod that gets its node starts the clock.
        steps.follows_pods |= disruption::is_on(facts) && facts.stages.iter().any(Stage::lacks_jobs);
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
        && stage.lacks_jobs()
        && facts.resolved.options.ready_timeout.is_some();
    let is_waiting = has_dipped || (stage.phase == ReplicatedJobPhase::Pending && !is_met_by_workers(facts, stage));
    if !is_waiting || facts.is_stopping {
        return false;
    }
    let mut starts_with = facts.stages.iter().filter(|other| is_held_by(stage, other));
    !starts_with.any(|other| other.phase == ReplicatedJobPhase::Waiting || waits_for_the_cluster(facts, other))
}

/// Only `stall-timeout` ends an attempt for silence, and output that a pattern misses is no silence.
pub(super) fn is_met_by_workers(facts: &Facts<'_>, stage: &Stage<'_>) -> bool {
    let jobs = facts.workers.of_stage(stage.position);
    let needs_no_progress = !facts.resolved.times_silence || facts.workers.last_sign_of_life().is_some();
    let have_started = stage.has_enough_jobs() || jobs.iter().all(JobWorkers::is_working);
    needs_no_progress && !stage.lacks_jobs() && have_started && jobs.iter().any(|job| job.started_with().is_some())
}

/// Whether a stage cannot start before `other` has its pods. That holds of the stage itself.
fn is_held_by(stage: &Stage<'_>, other: &Stage<'_>) -> bool {
    let order =
        |stage: &Stage<'_>| Some(stage.resolved.supervised.as_ref().filter(|it| it.shares_a_world)?.start_order);
    let in_one_world = order(stage).zip(order(other)).is_some_and(|(own, its)| its <= own);
    stage.position == other.position || (in_one_world && stage.phase == ReplicatedJobPhase::Pending)
}

/// Under `on-disruption: Restart`, whether it lacks a node, a quota or a gang, or waits for old pods.
fn waits_for_the_cluster(facts: &Facts<'_>, stage: &Stage<'_>) -> bool {
    let is_refused = facts.observed.obstacle.as_ref().is_some_and(|it| it.reason == Reason::RequestRefused);
    let is_kept_waiting = |slot: &Slot<'_>| match slot {
        Slot::Missing | Slot::Coming => !is_refused,
        Slot::Outdated => true,
        Slot::Unfinished(job) => !job.up && lacks_room(facts, job.whole),
        Slot::Succeeded | Slot::Failed | Slot::Taken => false,
    };
    disruption::is_on(facts) && stage.lacks_jobs() && stage.slots.iter().any(is_kept_waiting)
}

fn lacks_room(facts: &Facts<'_>, job: &ObservedJob) -> bool {
    let pods = facts.pods_of(job);
    let live = pods.iter().filter(|pod| !pod.has_ended() && pod.deletion.is_none());
    if live.clone().any(|pod| pod.complaint.is_some() || facts.observed.nodes.unreachable_under(pod).is_some()) {
        return true;
    }
    // A Job whose pods keep failing is short of them too, while it backs off.
    let has_failed_by_itself = pods.iter().any(|pod| pod.failed && pod.disruption().is_none());
    let placed = live.filter(|pod| pod.node.is_some()).count();
    !has_failed_by_itself && usize::try_from(job.pods_to_run()).is_ok_and(|needed| placed < needed)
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
