//! What a supervised run is waiting for, in words. Each message costs a write, so they change seldom.

use std::time::Duration;

use jobset_api::{Phase, Reason, ReplicatedJobPhase};

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::workers::{JobWorkers, Worker, WorkerState, World};
use crate::features::supervision::stacks::Silences;
use crate::model::pod::ObservedPod;
use crate::recovery::detect::stalled;
use crate::recovery::progress;
use crate::steps::{Blocks, Prominence, Steps, Wait};

const NAMES_SHOWN: usize = 3;
/// A restart that takes longer than this names the pod that it waits for.
const SLOW_RESTART: Duration = Duration::from_secs(10);
/// With no `stall-timeout`, a run is said to have no progress after this long.
const LONG_SILENCE: Duration = Duration::from_mins(10);

/// Without its agents, each pod of a run would train on its own, and write over the others' checkpoints.
pub(super) fn block_if_unable(facts: &Facts<'_>, steps: &mut Steps) {
    let (reason, why) = match (&facts.resolved.cannot_supervise, &facts.observed.settings.agents) {
        (Some(why), _) => (Reason::InvalidSpec, why.as_str()),
        (None, None) => (Reason::AgentsMissing, "the controller was started without --agent-image and --agent-url"),
        (None, Some(agents)) if agents.authority.is_empty() => {
            (Reason::AgentsMissing, "the controller has no certificate to give its agents yet")
        }
        (None, Some(_)) => return,
    };
    let wait = Wait::saying(reason, format!("it cannot be supervised: {why}")).shown_as(Prominence::Fault);
    steps.wait(Wait { stops_clocks: true, ..wait.blocking(Blocks::Creations) });
}

pub(super) fn say(
    facts: &Facts<'_>,
    pod_with_old_worker: Option<&ObservedPod>,
    silences: &Silences,
    steps: &mut Steps,
) {
    if let Some(start) = facts.workers.presumed_start {
        steps.has_reached(start, facts.now);
    }
    if facts.workers.last_sign_of_life().is_some() {
        let next = progress::next_write(facts).filter(|next| *next > facts.now);
        steps.wake_by(
            next.unwrap_or_else(|| {
                clocks::after(facts.now, facts.resolved.report_interval.max(Duration::from_secs(2)))
            }),
        );
    }
    let said = missing_agents(facts, steps)
        .or_else(|| silences.in_words())
        .or_else(|| starting(facts, pod_with_old_worker, steps))
        .or_else(|| starting_alone(facts, steps))
        .or_else(|| facts.workers.worlds.iter().find_map(|world| no_progress(facts, world, steps)))
        .or_else(|| other_containers(facts));
    steps.waits.extend(said);
}

fn missing_agents(facts: &Facts<'_>, steps: &mut Steps) -> Option<Wait> {
    let workers = facts.workers.jobs.iter().flat_map(|job| &job.present);
    let mut missing = workers
        .filter(|worker| worker.missed_from(facts.observed).is_some_and(|from| steps.has_reached(from, facts.now)));
    let names: Vec<&str> = missing.by_ref().take(NAMES_SHOWN).map(|worker| &*worker.pod.name).collect();
    let more = match missing.count() {
        _ if names.is_empty() => return None,
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let url = &facts.observed.settings.agents.as_ref()?.url;
    let note = format!(
        "the agents of these pods are not connected: {}{more}; they must be able to reach {url}, and their logs say why they cannot",
        names.join(", ")
    );
    Some(Wait::saying(Reason::AgentsMissing, note))
}

fn starting(facts: &Facts<'_>, pod_with_old_worker: Option<&ObservedPod>, steps: &mut Steps) -> Option<Wait> {
    let has_pods = facts.workers.jobs.iter().any(|job| !job.present.is_empty());
    let is_running =
        facts.status.phase == Some(Phase::Running) && facts.stages.iter().all(|stage| stage.counts.phase.is_some());
    let is_under_way = |job: &JobWorkers<'_>| {
        facts.stages[job.id.0].phase != ReplicatedJobPhase::Pending || job.started_with().is_some()
    };
    let has_progress = facts.workers.have_got_going(facts.now) && facts.workers.jobs.iter().all(is_under_way);
    if !has_pods || is_running || has_progress || facts.workers.worlds.iter().all(|world| world.is_done) {
        return None;
    }
    let began = facts.status.attempts.last().and_then(|attempt| attempt.start_time.as_ref());
    let is_slow = began.is_some_and(|began| steps.has_reached(clocks::after(began.0, SLOW_RESTART), facts.now));
    let has_started = facts.workers.have_started() && facts.workers.last_progress.is_none();
    let note = match pod_with_old_worker {
        Some(pod) if is_slow && !has_started => {
            format!("waiting for the workers of the earlier attempt to stop, such as that of {}", pod.name)
        }
        _ if !has_started && facts.unready_jobs().is_some() => return None,
        _ if is_slow && has_started && facts.resolved.has_progress_pattern => {
            "the workers run, and no line of theirs has matched the progress pattern yet".to_owned()
        }
        _ => "starting the workers, and waiting for their first progress".to_owned(),
    };
    Some(Wait::saying(Reason::StartingWorkers, note))
}

/// A Job that restarts on its own leaves its stage running.
fn starting_alone(facts: &Facts<'_>, steps: &mut Steps) -> Option<Wait> {
    let is_waiting = |worker: &Worker<'_>| worker.state == WorkerState::Starting && worker.is_connected();
    let job = facts.workers.jobs.iter().find(|job| job.round_began.alone && job.present.iter().any(is_waiting))?;
    let is_slow = steps.has_reached(clocks::after(job.round_began.at?, SLOW_RESTART), facts.now);
    let note =
        format!("waiting for all the agents of {} to be ready to start its workers again", facts.job_name(job.id));
    (is_slow && facts.unready_jobs().is_none()).then(|| Wait::saying(Reason::StartingWorkers, note))
}

fn no_progress(facts: &Facts<'_>, world: &World<'_>, steps: &mut Steps) -> Option<Wait> {
    let (from, until) = stalled::silence(facts, world)?;
    let limit = facts.resolved.options.stall_timeout.map_or(LONG_SILENCE, |timeout| (timeout / 2).min(LONG_SILENCE));
    if until < clocks::after(from, limit) {
        steps.wake_by(clocks::after(from, limit).max(clocks::after(facts.now, facts.resolved.report_interval)));
        return None;
    }
    if let Some(job) = facts.workers.jobs_of(world).find(|job| !job.stage.shares_a_world) {
        let note = format!("the workers of {} run, and have made no progress for a while", facts.job_name(job.id));
        return Some(Wait::saying(Reason::NoProgress, note));
    }
    let since = facts.status.progress.as_ref().and_then(|stored| stored.last_progress_time.as_ref());
    let is_stored =
        since.is_some_and(|since| since.0.as_second() + 1 >= facts.workers.last_progress.unwrap_or(from).as_second());
    let note = match since.filter(|_| is_stored) {
        Some(since) => format!("the workers run, and have made no progress since {}", since.0),
        None => "the workers run, and have made no progress for a while".to_owned(),
    };
    Some(Wait::saying(Reason::NoProgress, note))
}

fn other_containers(facts: &Facts<'_>) -> Option<Wait> {
    let mut workers = facts.workers.jobs.iter().flat_map(|job| &job.present);
    let pod =
        workers.find(|worker| worker.is_done() && !worker.pod.ready && !worker.pod.finished_containers.is_empty())?.pod;
    let note = format!(
        "the worker of pod {} has finished, and another container keeps the pod running; make that one an init container with restartPolicy: Always",
        pod.name
    );
    Some(Wait::saying(Reason::JobsNotReady, note))
}
