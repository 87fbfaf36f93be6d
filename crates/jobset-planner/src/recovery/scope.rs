//! The only place that chooses which Jobs restart, and how deeply. It may widen or deepen a cure, and never shrinks one.

use std::time::Duration;

use jobset_api::{Cause, FailurePolicyAction, MAX_JOB_COUNTERS, ReplicatedJobPhase};

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::sort::Sorted;
use crate::facts::stage::{Slot, Stage};
use crate::facts::workers::JobWorkers;
use crate::model::incident::{Cure, Incident, IncidentKind, JobId};
use crate::model::restart::{Decision, Depth, Jobs, Restart, Verdict};
use crate::recovery::shortcut::{self, FailedRound};

/// Failures that bring a quorum down within this time are one restart, and are charged once.
const ONE_FAILURE: Duration = Duration::from_secs(30);

pub(super) struct Scope<'f, 'a> {
    facts: &'f Facts<'a>,
    /// For each stage, how many of its Jobs are ready once those that the incidents befell have stopped.
    ready_jobs: Vec<i32>,
}

impl<'f, 'a> Scope<'f, 'a> {
    pub(super) fn new(facts: &'f Facts<'a>, incidents: &[Incident]) -> Self {
        let mut ready_jobs: Vec<i32> = facts.stages.iter().map(Stage::ready_jobs).collect();
        for (stage, index) in incidents.iter().filter_map(|incident| incident.site.job()) {
            let slot = facts.stages[stage].slots.get(index);
            ready_jobs[stage] -= i32::from(matches!(slot, Some(Slot::Unfinished(job)) if job.up));
        }
        Self { facts, ready_jobs }
    }

    pub(super) fn choose(&self, mut verdict: Verdict) -> Decision {
        let jobs = self.jobs(&mut verdict);
        let incident = &verdict.incident;
        let round = incident.kind.is_a_failure().then(|| FailedRound::of(self.facts, incident, jobs)).flatten();
        let depth = match self.depth(incident, jobs, round) {
            Depth::Jobs if jobs == Jobs::All && incident.kind == IncidentKind::Disruption => self.sparing_work_queues(),
            depth => depth,
        };

        // Keeping the pods was our shortcut, so the run does not pay for what came of it.
        let is_excused = verdict.action != FailurePolicyAction::FailJobSet
            && round.is_some_and(|round| round.began_in_old_pods && !round.made_progress);
        if is_excused {
            verdict.explanation += ", and that is not charged, because the last restart had kept the pods";
        }
        let replaces_charges = jobs == Jobs::All && verdict.action.is_charged() && !verdict.action.restarts_one_job();
        let stage = verdict.incident.site.stage().filter(|_| replaces_charges && !is_excused);
        let supersedes = stage.map(|stage| self.charged_a_moment_ago(stage)).unwrap_or_default();
        Decision { verdict, restart: Restart { jobs, depth }, is_excused, supersedes, cause: Cause::default() }
    }

    fn jobs(&self, verdict: &mut Verdict) -> Jobs {
        // An incident of a whole world names no Job, so no rule can narrow it to one.
        let Some(job) = verdict.incident.site.job() else { return Jobs::All };
        // The status has no room to count this Job's own restarts.
        if job.1 >= MAX_JOB_COUNTERS {
            return Jobs::All;
        }
        if verdict.action.restarts_one_job() {
            return Jobs::One(job);
        }
        // Until its world has started, the other Jobs have nothing to restart.
        if verdict.incident.kind == IncidentKind::Disruption && self.has_yet_to_start(job) {
            return Jobs::One(job);
        }
        if self.facts.stages[job.0].resolved.jobs_needed.is_some_and(|needed| self.ready_jobs[job.0] >= needed) {
            verdict.explanation += ", and with a quorum left that is only this Job";
            return Jobs::One(job);
        }
        Jobs::All
    }

    fn has_yet_to_start(&self, job: JobId) -> bool {
        let workers = &self.facts.workers;
        self.facts.stages[job.0].phase == ReplicatedJobPhase::Pending
            && workers.of_job(job).is_some_and(|job| !workers.world_of(job).has_started)
    }

    /// `round` is what is known of the round that ends, if it ends by the run's own fault.
    fn depth(&self, incident: &Incident, jobs: Jobs, round: Option<FailedRound>) -> Depth {
        let workers = &self.facts.workers;
        match incident.cure {
            Cure::None => return Depth::AlreadyDone,
            Cure::NewJobs => return Depth::Jobs,
            Cure::NewProcesses => {}
        }
        // Only an agent can restart a process.
        if incident.site.stage().is_none_or(|stage| workers.of_stage(stage).is_empty()) {
            return Depth::Jobs;
        }
        // A Job that has ended has no pods to keep.
        if self.has_an_ended_job(jobs) {
            return Depth::Jobs;
        }
        // What the pods hold, such as /dev/shm or the init containers' results, may be the trouble.
        if round.is_some_and(|round| !round.made_progress || (round.began_in_old_pods && !round.got_further)) {
            return Depth::Jobs;
        }

        let needs_new_pods = |job: &&JobWorkers<'_>| shortcut::cannot_keep(self.facts, job, incident);
        let renewed: Vec<JobId> = workers.among(jobs).iter().filter(needs_new_pods).map(|job| job.id).collect();
        match renewed[..] {
            [] => Depth::Processes,
            _ if jobs != Jobs::All || renewed.iter().any(|(_, index)| *index >= MAX_JOB_COUNTERS) => Depth::Jobs,
            _ => Depth::Pods(renewed),
        }
    }

    /// A disruption never makes a work queue repeat a finished index. Whatever has succeeded stays too, because the
    /// queue's results may rest on it.
    fn sparing_work_queues(&self) -> Depth {
        let (spared, renewed): (Vec<_>, Vec<_>) =
            self.facts.current_jobs().partition(|(_, job)| job.is_midway_through_a_queue());
        let renewed: Vec<JobId> = renewed.into_iter().map(|(id, _)| id).collect();
        let can_be_counted = renewed.iter().all(|(_, index)| *index < MAX_JOB_COUNTERS);
        if spared.is_empty() || !can_be_counted || self.has_a_success_to_repeat(Jobs::All) {
            Depth::Jobs
        } else {
            Depth::Pods(renewed)
        }
    }

    fn has_an_ended_job(&self, among: Jobs) -> bool {
        let Sorted { failed, cut_short, .. } = &self.facts.jobs;
        let mut ended = failed.iter().map(|job| job.id).chain(cut_short.iter().map(|(id, _)| *id));
        ended.any(|id| among.include(id)) || self.has_a_success_to_repeat(among)
    }

    fn has_a_success_to_repeat(&self, among: Jobs) -> bool {
        let Facts { workers, stages, .. } = self.facts;
        workers.among(among).iter().any(|job| job.has_succeeded && !stages[job.id.0].resolved.keeps_successes)
    }

    /// The Jobs whose failures have brought a stage's quorum down, and were charged one by one.
    fn charged_a_moment_ago(&self, stage: usize) -> Vec<JobId> {
        let stage = &self.facts.stages[stage];
        let recent = stage.counts.replacements.iter().filter(|each| {
            let is_recent = each.time.as_ref().is_some_and(|time| self.facts.now <= clocks::after(time.0, ONE_FAILURE));
            stage.resolved.jobs_needed.is_some() && each.charged && is_recent
        });
        let is_still_charged = |index: &usize| stage.counts.job_restarts_count_towards_max.get(*index) > Some(&0);
        let indexes = recent.filter_map(|each| usize::try_from(each.index).ok()).filter(is_still_charged);
        indexes.map(|index| (stage.position, index)).collect()
    }
}
