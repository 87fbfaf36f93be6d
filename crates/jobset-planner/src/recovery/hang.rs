//! Where the ranks of a silent world are. That is only information while the attempt lives, and its cause if it ends.

use std::time::Duration;

use jobset_agent_core::stacks;
use jobset_api::{Cause, CauseKind, RankGroup};
use jobset_syntax::{last_bytes, one_line};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::workers::{Worker, World};
use crate::model::incident::{Cure, Incident, Site};
use crate::model::pod::ObservedPod;
use crate::recovery::detect::stalled;
use crate::steps::Steps;

/// A world is silent after this many of its usual steps, and after this long at least.
const USUAL_STEPS: u32 = 5;
const SHORTEST_SILENCE: Duration = Duration::from_secs(30);
/// How long after the first reading the others are awaited.
const TIME_TO_READ: Duration = Duration::from_secs(20);
const MAX_GROUPS: usize = 5;
const MAX_MESSAGE: usize = 1 << 10;
/// What NCCL, gloo and JAX say when a rank gives up waiting for its peers.
const WORDS_OF_A_TIMEOUT: [&str; 4] = ["timeout", "timed out", "deadline", "watchdog"];

pub(crate) struct Hang<'a> {
    pub(crate) groups: Vec<RankGroup>,
    odd_rank: Option<(i64, &'a ObservedPod)>,
}

/// When a world last made a step, if it tells of steps. Other output does not show that its ranks get on.
fn last_step(facts: &Facts<'_>, world: &World<'_>) -> Option<Timestamp> {
    let of_worker = |worker: &Worker<'_>| Some(worker.agent?.time_of(worker.work?.progress.as_ref()?.at));
    facts.workers.members_of(world).filter_map(of_worker).max()
}

/// Since when a world has been silent, if that is long enough for its stacks to be read.
pub(crate) fn silent_since(facts: &Facts<'_>, world: &World<'_>, steps: &mut Steps) -> Option<Timestamp> {
    let (from, until) = stalled::silence(facts, world)?;
    let from = last_step(facts, world).unwrap_or(from);
    let works = || facts.workers.members_of(world).filter_map(|worker| worker.work);
    let tells_of_steps = works().any(|work| work.progress.is_some());
    let paces = works().filter(|work| work.progress.is_some() == tells_of_steps).filter_map(|work| work.usual_gap);
    let usual_step = Duration::from_millis(paces.min().unwrap_or(0));
    let half_the_timeout = facts.resolved.options.stall_timeout.map_or(Duration::MAX, |timeout| timeout / 2);
    let due = clocks::after(from, usual_step.saturating_mul(USUAL_STEPS).max(SHORTEST_SILENCE).min(half_the_timeout));
    if until < due {
        steps.wake_by(due.max(clocks::after(facts.now, facts.resolved.report_interval / 2)));
    }
    (until >= due).then_some(from)
}

fn read_at(worker: &Worker<'_>) -> Option<Timestamp> {
    Some(worker.agent?.time_of(worker.work?.reading.as_ref()?.at))
}

/// Whether every agent has read its ranks, or has had the time to. The grouping then costs one write.
pub(crate) fn is_read(facts: &Facts<'_>, world: &World<'_>, since: Timestamp, steps: &mut Steps) -> bool {
    let working = facts.workers.members_of(world).filter(|worker| worker.is_working() && worker.is_connected());
    let times = working.map(|worker| read_at(worker).filter(|at| *at > since));
    let Some((first, last)) = times.clone().flatten().min().zip(times.clone().flatten().max()) else { return false };
    // Each agent reads again from time to time, and all do so at about the same moment.
    let is_one_round = times.clone().all(|at| at.is_some()) && last < clocks::after(first, TIME_TO_READ);
    let first_of_round = times.flatten().filter(|at| clocks::after(*at, TIME_TO_READ) > last).min().unwrap_or(last);
    is_one_round || steps.has_reached(clocks::after(first_of_round, TIME_TO_READ), facts.now)
}

impl<'a> Hang<'a> {
    /// From the readings made after `since`. `None` if no rank waits anywhere, as in a run that only prints little.
    pub(crate) fn of(facts: &Facts<'a>, world: &World<'a>, since: Option<Timestamp>) -> Option<Self> {
        let fresh = facts.workers.members_of(world).filter(|worker| read_at(worker) > since);
        let readings = fresh.filter_map(|worker| Some((worker.pod, worker.work?.reading.as_ref()?)));
        let mut all = stacks::groups(readings.flat_map(|(pod, it)| it.stacks.iter().map(move |stack| (pod, stack))));
        if !all.iter().any(|group| group.is_waiting) {
            return None;
        }
        let odd = all.iter().position(|group| group.is_odd).map(|position| all.remove(position));
        all.truncate(MAX_GROUPS - usize::from(odd.is_some()));
        let odd_rank = odd.as_ref().map(|odd| (odd.ranks[0], odd.pod));
        let stored = |group: stacks::Group<'_, &ObservedPod>| {
            let mut stored = group.summary(&group.pod.name, group.pod.node.as_deref());
            stored.place.take_if(|_| facts.observed.settings.config.hides_worker_output);
            stored
        };
        Some(Self { groups: all.into_iter().chain(odd).map(stored).collect(), odd_rank })
    }
}

/// Puts a stall, or the exit of a worker that was only waiting, down to the rank that hung.
pub(super) fn explained(facts: &Facts<'_>, incident: &Incident, mut cause: Cause) -> Cause {
    let is_a_stall = incident.cause == CauseKind::Stalled && cause.pod.is_none();
    let is_an_exit =
        incident.cause == CauseKind::Error && incident.cure == Cure::NewProcesses && cause.exit_code.is_some();
    let job = match incident.site {
        Site::Job(job) => facts.workers.of_job(job),
        site => site.stage().and_then(|stage| facts.workers.of_stage(stage).first()),
    };
    if let Some(job) = job.filter(|_| is_a_stall || is_an_exit) {
        blame_odd_rank(facts, facts.workers.world_of(job), incident, &mut cause);
    }
    let attempts = facts.status.attempts.iter();
    let mut earlier = attempts.flat_map(|it| it.changes.iter().map(|change| &change.cause).chain([&it.cause]));
    let is_a_hang_there =
        |each: &Cause| each.kind == Some(CauseKind::Stalled) && each.node.is_some() && each.node == cause.node;
    cause.recurs = is_a_hang_there(&cause) && earlier.any(is_a_hang_there);
    cause
}

fn blame_odd_rank<'a>(facts: &Facts<'a>, world: &World<'a>, incident: &Incident, cause: &mut Cause) {
    let says_timeout = |words: &str| WORDS_OF_A_TIMEOUT.iter().any(|each| words.to_lowercase().contains(each));
    let gave_up_waiting = incident.cause == CauseKind::Stalled || incident.messages().any(says_timeout);
    // The words of a timeout are output too. In a run with no steps they are all that shows that it had hung.
    let since =
        last_step(facts, world).or(world.last_sign_of_life.filter(|_| !gave_up_waiting || cause.exit_code.is_none()));
    let Some(hang) = Hang::of(facts, world, since) else { return };
    let has_own_error = |pod: &ObservedPod| !gave_up_waiting && cause.pod.as_deref() == Some(&pod.name);
    match hang.odd_rank {
        Some((_, pod)) if has_own_error(pod) => return,
        None if !gave_up_waiting => return,
        _ => {}
    }
    let pod = hang.odd_rank.map(|(_, pod)| pod);
    let before = cause.headline().filter(|_| cause.exit_code.is_some()).unwrap_or(&incident.message);
    let message = format!("{}\n{}", one_line(before, 200), RankGroup::in_words(&hang.groups));
    cause.message = Some(last_bytes(&message, MAX_MESSAGE).to_owned());
    cause.kind = Some(CauseKind::Stalled);
    cause.rank = hang.odd_rank.map(|(rank, _)| rank);
    cause.exit_code = None;
    cause.job = pod.map(|pod| pod.job_name.to_string()).or(cause.job.take());
    cause.pod = pod.map(|pod| pod.name.to_string());
    cause.node = pod.and_then(|pod| pod.node.as_deref()).map(str::to_owned);
}
