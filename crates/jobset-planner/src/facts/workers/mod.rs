//! The workers of a supervised run: each Job's pods, what their agents have said, and the worlds that they form.
//!
//! A world is a set of pods that start together and restart together, with one stall clock. Each Job of a stage with
//! a quorum is a world of its own, and the other supervised stages share one.

mod failure;
mod job;
mod worker;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::Duration;

use jobset_agent_core::protocol::{Membership, Save, Work};
use jobset_api::JobSetStatus;
use k8s_openapi::jiff::Timestamp;

pub(crate) use self::failure::Failure;
pub(crate) use self::job::JobWorkers;
pub(crate) use self::worker::{Worker, WorkerState};
use crate::facts::sort::Sorted;
use crate::facts::stage::Stage;
use crate::model::agent::Agent;
use crate::model::incident::JobId;
use crate::model::observed::Observed;
use crate::model::pod::ObservedPod;
use crate::model::resolved::ResolvedSpec;
use crate::model::restart::Jobs;

/// How long a new controller waits to hear from the agents of running pods, and how much longer for each pod.
const TIME_TO_HEAR: Duration = Duration::from_secs(20);
const TIME_TO_HEAR_EACH: Duration = Duration::from_millis(4);
/// A run that shows no progress, and that no timeout will stop for that, is taken to be under way after this long.
const TIME_TO_START: Duration = Duration::from_mins(1);
/// The same, for a run whose pattern may yet match.
const TIME_TO_MATCH: Duration = Duration::from_mins(10);

/// It is empty unless the JobSet is supervised.
#[derive(Default)]
pub(crate) struct Workers<'a> {
    /// One for each Job of each supervised stage, in the order of their ranks.
    pub(crate) jobs: Vec<JobWorkers<'a>>,
    pub(crate) worlds: Vec<World<'a>>,
    /// For each stage, its part of `jobs`.
    by_stage: Vec<Range<usize>>,
    /// For each stage, whether any of its workers has shown progress, in this round or the last.
    pub(crate) has_shown_progress: Vec<bool>,
    /// The run has a pattern, so other output is no progress.
    pub(crate) counts_only_steps: bool,
    /// It has a pattern that no line has ever matched. The pattern may be wrong, so any output shows that it lives.
    pub(crate) has_unmatched_pattern: bool,
    /// When a run that has shown no progress is taken to be under way all the same.
    pub(crate) presumed_start: Option<Timestamp>,
    /// The latest progress that any pod has made in its round.
    pub(crate) last_progress: Option<Timestamp>,
    /// Until when this controller still waits for agents that it has never heard from. Any of them may know of an
    /// earlier event.
    pub(crate) hears_agents_until: Option<Timestamp>,
}

#[derive(Default)]
pub(crate) struct World<'a> {
    /// Positions in [`Workers::jobs`].
    jobs: Vec<usize>,
    pub(crate) has_started: bool,
    pub(crate) is_done: bool,
    /// It was started with this many pods, and should have another number by now.
    pub(crate) outgrown_size: Option<i64>,
    pub(crate) last_progress: Option<Timestamp>,
    /// The same, or its last output while its pattern has never matched.
    pub(crate) last_sign_of_life: Option<Timestamp>,
    /// The first thing to go wrong with it in this round.
    pub(crate) failure: Option<Failure<'a>>,
}

impl World<'_> {
    pub(crate) fn is_about_to_restart(&self) -> bool {
        self.failure.is_some() || self.outgrown_size.is_some()
    }
}

/// What the workers are read from, beside the stages.
pub(super) struct Sources<'a, 's> {
    pub(super) jobs: &'s Sorted<'a>,
    pub(super) status: &'a JobSetStatus,
    pub(super) observed: &'a Observed,
    pub(super) is_stopping: bool,
    pub(super) resolved: &'a ResolvedSpec,
    pub(super) now: Timestamp,
}

impl<'a> Workers<'a> {
    pub(super) fn new(stages: &[Stage<'a>], sources: &Sources<'a, '_>) -> Self {
        let mut workers = Self::default();
        if stages.iter().all(|stage| stage.resolved.supervised.is_none()) {
            return workers;
        }
        workers.add_jobs(stages, sources);
        let stored = sources.status.progress.as_ref();
        let has_matched = workers.jobs.iter().any(JobWorkers::has_steps);
        workers.counts_only_steps = sources.resolved.has_progress_pattern;
        let has_told_of_steps =
            workers.counts_only_steps && (has_matched || stored.is_some_and(|stored| stored.step.is_some()));
        workers.has_unmatched_pattern = sources.resolved.has_progress_pattern && stored.is_none() && !has_matched;
        let has_shown = |stage| {
            workers
                .of_stage(stage)
                .iter()
                .flat_map(JobWorkers::all)
                .any(|it| workers.progress_of(it).is_some() || it.earlier_step().is_some())
        };
        workers.has_shown_progress = (0..stages.len()).map(has_shown).collect();
        let memberships = workers.memberships_by_start_order();
        for position in 0..workers.worlds.len() {
            let jobs = std::mem::take(&mut workers.worlds[position].jobs);
            workers.worlds[position] = workers.world_of_jobs(jobs, &memberships);
        }
        workers.last_progress = workers.worlds.iter().filter_map(|world| world.last_progress).max();
        if workers.last_progress.is_none() && !has_told_of_steps {
            workers.presumed_start = workers.time_to_presume_a_start(sources.resolved);
        }
        workers.hears_agents_until = workers.end_of_hearing(sources.observed).filter(|end| sources.now < *end);
        workers
    }

    fn add_jobs(&mut self, stages: &[Stage<'a>], sources: &Sources<'a, '_>) {
        let succeeded = sources.jobs.succeeded.iter().copied().collect();
        let mut pods: HashMap<&str, Vec<&ObservedPod>> = HashMap::with_capacity(sources.observed.jobs.len());
        for pod in sources.observed.pods.values() {
            pods.entry(&pod.job_uid).or_default().push(pod);
        }
        let mut shared_world = None;
        for stage in stages {
            let first = self.jobs.len();
            for index in 0..stage.slots.len() {
                let Some(supervised) = stage.resolved.supervised.as_deref() else { break };
                let next = self.worlds.len();
                let world = if supervised.shares_a_world { *shared_world.get_or_insert(next) } else { next };
                if world == next {
                    self.worlds.push(World::default());
                }
                self.worlds[world].jobs.push(self.jobs.len());
                let mut job = JobWorkers::new(stage, supervised, index, world, sources.status, sources.is_stopping);
                job.add_pods(&pods, &succeeded, sources.observed);
                self.jobs.push(job);
            }
            self.by_stage.push(first..self.jobs.len());
        }
    }

    /// For the shared world: the earliest membership that any worker of each start order was started with.
    fn memberships_by_start_order(&self) -> BTreeMap<usize, Membership> {
        let mut all = BTreeMap::new();
        for job in self.jobs.iter().filter(|job| job.stage.shares_a_world && !job.has_succeeded) {
            let Some(own) = job.started_with() else { continue };
            let earliest = all.entry(job.stage.start_order).or_insert(own);
            *earliest = std::cmp::min_by_key(*earliest, own, |membership| membership.newest_pod);
        }
        all
    }

    fn world_of_jobs(&self, positions: Vec<usize>, memberships: &BTreeMap<usize, Membership>) -> World<'a> {
        let jobs = || positions.iter().map(|position| &self.jobs[*position]);
        let is_done = jobs().all(JobWorkers::is_done);
        let unfinished = || jobs().filter(|job| !is_done && !job.has_succeeded);
        let outgrown_size = unfinished().find_map(|job| job.outgrown_size(self.worlds.len()));
        let peers_of = |job: &JobWorkers<'_>| memberships.get(&job.stage.start_order).copied();
        let failures = unfinished().filter_map(|job| Failure::first_in(job, peers_of(job)));
        let workers = || jobs().flat_map(JobWorkers::all);
        let last_progress = workers().filter_map(|worker| self.progress_of(worker)).max();
        let last_output = self.has_unmatched_pattern.then(|| workers().filter_map(Worker::last_output).max());
        World {
            has_started: workers().any(|worker| worker.work.is_some()),
            is_done,
            outgrown_size,
            last_progress,
            last_sign_of_life: last_output.unwrap_or(last_progress),
            // A world that has grown is short of pods, and has lost none.
            failure: failures.min_by_key(|failure| failure.at).filter(|_| outgrown_size.is_none()),
            jobs: positions,
        }
    }

    fn time_to_presume_a_start(&self, resolved: &ResolvedSpec) -> Option<Timestamp> {
        if resolved.times_silence && self.last_sign_of_life().is_none() {
            return None;
        }
        self.last_start()?.checked_add(if resolved.has_progress_pattern { TIME_TO_MATCH } else { TIME_TO_START }).ok()
    }

    pub(crate) fn last_sign_of_life(&self) -> Option<Timestamp> {
        self.worlds.iter().filter_map(|world| world.last_sign_of_life).max()
    }

    /// Whether a worker's step has gone back in this round, so that steps cannot be compared between attempts.
    pub(crate) fn steps_have_fallen(&self) -> bool {
        self.started().any(|(_, work)| work.progress.as_ref().is_some_and(|progress| progress.has_fallen))
    }

    fn end_of_hearing(&self, observed: &Observed) -> Option<Timestamp> {
        self.jobs.iter().flat_map(|job| &job.present).find(|worker| worker.is_unheard(observed))?;
        let for_each = TIME_TO_HEAR_EACH.saturating_mul(observed.pods.len().try_into().unwrap_or(u32::MAX));
        observed.first_seen?.checked_add(TIME_TO_HEAR + for_each).ok()
    }

    /// When a worker last made progress.
    pub(crate) fn progress_of(&self, worker: &Worker<'_>) -> Option<Timestamp> {
        let (agent, work) = worker.agent.zip(worker.work)?;
        let output = work.last_output.filter(|_| !self.counts_only_steps);
        Some(agent.time_of(work.progress.iter().map(|progress| progress.at).chain(output).min()?))
    }

    /// Every worker that has been started in its round, wherever it is now.
    pub(crate) fn started(&self) -> impl Iterator<Item = (&'a Agent, &'a Work)> {
        self.jobs.iter().flat_map(JobWorkers::all).filter_map(|worker| worker.agent.zip(worker.work))
    }

    pub(crate) fn have_started(&self) -> bool {
        self.worlds.iter().any(|world| world.has_started)
    }

    /// Whether the run has made progress, or is taken to have.
    pub(crate) fn have_got_going(&self, now: Timestamp) -> bool {
        self.last_progress.is_some() || self.presumed_start.is_some_and(|start| start <= now)
    }

    /// Whether that holds, and this stage's workers have started.
    pub(crate) fn are_under_way(&self, stage: usize, now: Timestamp) -> bool {
        self.have_got_going(now) && self.of_stage(stage).iter().any(|job| job.started_with().is_some())
    }

    pub(crate) fn of_stage(&self, stage: usize) -> &[JobWorkers<'a>] {
        self.by_stage.get(stage).map_or(&[], |range| &self.jobs[range.clone()])
    }

    /// `None` for a Job with no agents.
    pub(crate) fn of_job(&self, (stage, index): JobId) -> Option<&JobWorkers<'a>> {
        self.of_stage(stage).get(index)
    }

    pub(crate) fn among(&self, jobs: Jobs) -> &[JobWorkers<'a>] {
        match jobs {
            Jobs::All => &self.jobs,
            Jobs::One(job) => self.of_job(job).map_or(&[], std::slice::from_ref),
        }
    }

    pub(crate) fn jobs_of<'w>(&'w self, world: &'w World<'a>) -> impl Iterator<Item = &'w JobWorkers<'a>> + Clone {
        world.jobs.iter().map(|position| &self.jobs[*position])
    }

    pub(crate) fn members_of<'w>(&'w self, world: &'w World<'a>) -> impl Iterator<Item = &'w Worker<'a>> + Clone {
        self.jobs_of(world).flat_map(JobWorkers::all)
    }

    /// The latest checkpoint that any worker has told of in its round, and when that was.
    pub(crate) fn latest_save(&self) -> Option<(Timestamp, &'a Save)> {
        let saves = self.started().filter_map(|(agent, work)| work.save.as_ref().map(|it| (agent.time_of(it.at), it)));
        saves.max_by_key(|(at, _)| *at)
    }

    /// When the last of the workers was started.
    pub(crate) fn last_start(&self) -> Option<Timestamp> {
        self.started().map(|(agent, work)| agent.time_of(work.started)).max()
    }

    pub(crate) fn world_of(&self, job: &JobWorkers<'_>) -> &World<'a> {
        &self.worlds[job.world]
    }

    pub(crate) fn first_failure(&self) -> Option<&Failure<'a>> {
        self.worlds.iter().filter_map(|world| world.failure.as_ref()).min_by_key(|failure| failure.at)
    }
}
