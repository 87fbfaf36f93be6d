//! Which supervised Jobs are up. Their pods stay ready whatever becomes of their workers, so the Job's status cannot say.

use std::time::Duration;

use jobset_api::ReplicatedJobPhase;
use k8s_openapi::jiff::Timestamp;

use crate::facts::stage::{Slot, Stage};
use crate::facts::workers::{JobWorkers, Worker, Workers};
use crate::model::observed::Observed;

/// A Job that has restarted on its own is up again at its first progress. One that prints nothing is up after this long.
const TIME_TO_SHOW_PROGRESS: Duration = Duration::from_secs(30);

pub(super) fn correct(stages: &mut [Stage<'_>], workers: &Workers<'_>, observed: &Observed, now: Timestamp) {
    for job in workers.jobs.iter().filter(|job| job.job.is_some()) {
        let stage = &mut stages[job.id.0];
        let was_running = stage.counts.phase == Some(ReplicatedJobPhase::Running);
        let Slot::Unfinished(slot) = &mut stage.slots[job.id.1] else { continue };
        // The shared world restarts as a whole, so only a quorum needs to know which Jobs work.
        let is_working = job.stage.shares_a_world || is_working(job, workers, observed, was_running, now);
        let is_up = is_working && (slot.up || lacks_only_finished_pods(job));
        stage.up += i32::from(is_up) - i32::from(slot.up);
        stage.counts.ready -= i32::from(slot.ready && !is_working);
        slot.up = is_up;
    }
}

/// A pod whose worker has finished is not ready, for as long as another container keeps it running.
fn lacks_only_finished_pods(job: &JobWorkers<'_>) -> bool {
    let mut unready = job.present.iter().filter(|worker| !worker.pod.ready).peekable();
    job.missing_pods() == 0 && unready.peek().is_some() && unready.all(Worker::is_done)
}

fn is_working(
    job: &JobWorkers<'_>,
    workers: &Workers<'_>,
    observed: &Observed,
    was_running: bool,
    now: Timestamp,
) -> bool {
    let world = workers.world_of(job);
    if world.failure.is_some() {
        return false;
    }
    let restarted = job.round_began.at.filter(|_| job.round_began.alone);
    let has_just_restarted =
        restarted.is_some_and(|at| at.checked_add(TIME_TO_SHOW_PROGRESS).is_ok_and(|end| now < end));
    if has_just_restarted && world.last_progress.is_none() {
        return false;
    }
    // A worker that has not been heard from yet is taken to be as it was.
    let works =
        |worker: &Worker<'_>| worker.is_working() || worker.is_done() || (was_running && worker.is_unheard(observed));
    job.missing_pods() == 0 && job.present.iter().all(works)
}
