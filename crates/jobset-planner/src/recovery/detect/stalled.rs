//! `jobset-rs/stall-timeout`: a world whose workers run, and make no progress.

use std::time::Duration;

use jobset_api::{CauseKind, ReplicatedJobPhase, keys};
use jobset_syntax::go::duration_text;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::workers::{JobWorkers, Worker, World};
use crate::feature::PlannerFeature;
use crate::model::incident::{Blame, Cure, Incident, IncidentKind};
use crate::recovery::detect::ready_timeout;
use crate::steps::Steps;

/// A pod whose last progress is this much older than its world's is not one of those that tell of the steps.
const SAME_STEP: Duration = Duration::from_secs(30);

pub(crate) struct Stalled;

impl PlannerFeature for Stalled {
    fn detect(&self, facts: &Facts<'_>, steps: &mut Steps) -> Vec<Incident> {
        if facts.resolved.options.stall_timeout.is_none() || !facts.workers_should_run() {
            return Vec::new();
        }
        facts.workers.worlds.iter().filter_map(|world| incident(facts, world, steps)).collect()
    }
}

/// From when, and up to when, a world is known to have made no progress.
pub(crate) fn silence(facts: &Facts<'_>, world: &World<'_>) -> Option<(Timestamp, Timestamp)> {
    let present = facts.workers.jobs_of(world).flat_map(|job| &job.present);
    let working = present.clone().filter(|worker| worker.is_working());
    let last_start = working.clone().filter_map(Worker::free_to_run_since).max()?;
    let from = world.last_sign_of_life.map_or(last_start, |progress| progress.max(last_start));
    let heard_at = |worker: &Worker<'_>| worker.agent.map(|agent| agent.heard_at);

    // One agent that is missing stops no clock, as long as another would have seen the next step.
    let latest = latest_known_progress(facts, world);
    let tells_of_steps = |worker: &&Worker<'_>| {
        facts.workers.progress_of(worker).is_some_and(|at| Some(clocks::after(at, SAME_STEP)) >= latest)
    };
    let witnesses = working.clone().filter(tells_of_steps);
    let of_connected = witnesses.clone().filter(|worker| worker.is_connected()).filter_map(heard_at).min();
    if let Some(until) = of_connected.or_else(|| witnesses.filter_map(heard_at).max()) {
        return Some((from, until));
    }
    // With no witness, the agent that is missing may be the only one whose worker prints.
    let is_missing = |worker: &Worker<'_>| worker.pod.has_started && !worker.is_connected() && !worker.is_done();
    if present.clone().any(is_missing) || !should_make_progress(facts, world) {
        return None;
    }
    Some((from, working.filter_map(heard_at).min()?))
}

/// The status remembers the progress of a pod that this controller has never heard.
fn latest_known_progress(facts: &Facts<'_>, world: &World<'_>) -> Option<Timestamp> {
    let stored = facts.status.progress.as_ref().filter(|_| facts.workers.worlds.len() == 1);
    world.last_progress.max(stored.and_then(|stored| Some(stored.last_progress_time.as_ref()?.0)))
}

/// A stage that never tells of progress, such as a server beside a trainer, cannot be seen to stall.
fn should_make_progress(facts: &Facts<'_>, world: &World<'_>) -> bool {
    let workers = &facts.workers;
    let mut working = workers.jobs_of(world).filter(|job| job.present.iter().any(Worker::is_working));
    workers.last_progress.is_none() || working.any(|job| workers.has_shown_progress[job.id.0])
}

fn timeout_of(facts: &Facts<'_>, world: &World<'_>, job: &JobWorkers<'_>) -> Option<Duration> {
    let options = &facts.resolved.options;
    if world.last_progress.is_some() || options.ready_timeout.is_none() {
        return options.stall_timeout;
    }
    // Until the first progress, `ready-timeout` allows for a slow start. This takes over where its own clock stops.
    let stage = &facts.stages[job.id.0];
    let takes_over = stage.phase == ReplicatedJobPhase::Running || ready_timeout::is_met_by_workers(facts, stage);
    options.ready_timeout.max(options.stall_timeout).filter(|_| takes_over)
}

fn incident(facts: &Facts<'_>, world: &World<'_>, steps: &mut Steps) -> Option<Incident> {
    let job = facts.workers.jobs_of(world).find(|job| job.present.iter().any(Worker::is_working))?;
    let timeout = timeout_of(facts, world, job)?;
    let (from, until) = silence(facts, world)?;
    let deadline = clocks::after(from, timeout);
    if until < deadline {
        steps.wake_by(deadline.max(clocks::after(facts.now, facts.resolved.report_interval / 2)));
        return None;
    }

    let message = format!("the run made no progress for {}", duration_text(timeout));
    let is_stopped =
        |worker: &&Worker<'_>| worker.is_working() && worker.work.is_some_and(|work| work.has_stopped_process);
    let stopped: Vec<_> = facts.workers.jobs_of(world).flat_map(|job| &job.present).filter(is_stopped).collect();
    let blame = match stopped[..] {
        [only] => Blame::on(only.pod, &format!("{message}, and one of this pod's processes was stopped")),
        _ => Blame { message: format!("{message}; each Python worker's log has its stacks"), ..Blame::default() },
    };
    Some(Incident {
        at: world.last_sign_of_life.or(Some(from)),
        kind: IncidentKind::Failure { pods_have_stopped: true },
        site: job.site_of_its_world(),
        cure: Cure::NewProcesses,
        reason: keys::STALLED_REASON.to_owned(),
        message,
        cause: CauseKind::Stalled,
        blame: Some(Box::new(blame)),
        ..Incident::default()
    })
}
