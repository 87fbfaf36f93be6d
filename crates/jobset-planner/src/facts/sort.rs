//! Sorting the observed Jobs by stage, attempt and outcome.

use std::collections::HashMap;

use jobset_api::{Feature, JobSet, JobSetStatus, MAX_JOBS, ReplicatedJobPhase};

use crate::facts::fit::{self, Fit, FitOf};
use crate::facts::results::{self, Results};
use crate::facts::stage::{CurrentJob, Slot, Stage};
use crate::facts::successes;
use crate::model::counts::Generation;
use crate::model::incident::JobId;
use crate::model::job::{JobFailure, JobState, ObservedJob};
use crate::model::observed::Observed;
use crate::model::resolved::ResolvedSpec;

pub(crate) struct FailedJob<'a> {
    pub(crate) job: &'a ObservedJob,
    pub(crate) failure: &'a JobFailure,
    pub(crate) id: JobId,
}

/// The JobSet's own Jobs, by what has become of them.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a finding of its own")]
pub(crate) struct Sorted<'a> {
    pub(crate) unfinished: Vec<&'a ObservedJob>,
    pub(crate) failed: Vec<FailedJob<'a>>,
    /// Lockstep Jobs with a pod that exited with 0 only because the cluster took it away.
    pub(crate) cut_short: Vec<(JobId, &'a ObservedJob)>,
    pub(crate) succeeded: Vec<(JobId, &'a ObservedJob)>,
    /// Those that must go: of an earlier attempt, removed, replaced, or ended by a suspension.
    pub(crate) outdated: Vec<&'a ObservedJob>,
    /// Of a later attempt than the status knows, which must then have been lost.
    pub(crate) ahead: Vec<(&'a ObservedJob, JobId)>,
    /// A Job of an earlier attempt may exist that the cache has yet to show.
    pub(crate) outdated_coming: bool,
    /// That Job is from before a restart of the whole JobSet.
    pub(crate) earlier_run_coming: bool,
    /// An outdated Job has a global index that is now another Job's.
    pub(crate) holds_an_index: bool,
    /// A Job of this attempt was made for other `replicas`.
    pub(crate) misnumbered: bool,
    /// See [`Plan::void_tombstones`](crate::model::plan::Plan).
    pub(crate) void_tombstones: Vec<&'a ObservedJob>,
    /// A stored count has successes that no Job can be matched to.
    pub(crate) lost_successes: bool,
}

struct Sorter<'a, 'f> {
    jobset: &'a JobSet,
    resolved: &'a ResolvedSpec,
    fit_of: &'f FitOf<'f>,
    status: &'f JobSetStatus,
    total_jobs: i64,
    is_deleting_all: bool,
    results: Results<'a>,
    resizes_jobs: bool,
    has_ended: bool,
    positions: HashMap<&'a str, usize>,
    stages: Vec<Stage<'a>>,
    sorted: Sorted<'a>,
}

pub(super) fn sort<'a>(
    jobset: &'a JobSet,
    status: &JobSetStatus,
    resolved: &'a ResolvedSpec,
    observed: &'a Observed,
    fit_of: &FitOf<'_>,
) -> (Vec<Stage<'a>>, Sorted<'a>) {
    let stages = empty_stages(jobset, status, resolved);
    let mut sorter = Sorter {
        jobset,
        resolved,
        fit_of,
        status,
        total_jobs: jobset.spec.total_jobs(),
        has_ended: status.end().is_some(),
        resizes_jobs: observed.settings.config.gates.enabled(Feature::ElasticJobSet),
        is_deleting_all: resolved.deletes_jobs_on_suspend && results::suspended_at(status).is_some(),
        results: Results::new(status, &stages, observed),
        positions: stages.iter().map(|stage| (stage.spec.name.as_str(), stage.position)).collect(),
        stages,
        sorted: Sorted::default(),
    };
    for (name, attempt) in observed.expectations.creations() {
        sorter.add_creation(name, attempt);
    }
    for job in observed.jobs.values().flat_map(|job| std::iter::once(job).chain(&job.displaced)) {
        sorter.add_job(job);
    }
    let Sorter { mut stages, mut sorted, is_deleting_all, has_ended, .. } = sorter;
    // Upstream stores a restart beside the old attempt's counts, which then show the failure.
    let shows_an_old_failure = status.restarts > 0
        && stages.iter().any(|stage| stage.counts.failed > 0)
        && !sorted.failed.iter().any(|failed| failed.job.generation.of_jobset >= status.attempt_of_jobs());
    let counts_are_current = has_ended || !shows_an_old_failure;
    for stage in &mut stages {
        successes::recall(stage, counts_are_current);
        // An ended JobSet goes on saying what failed, after the Job's own TTL.
        let failed_before = if has_ended { stage.counts.failed } else { 0 };
        let bare_count = if stage.counts.succeeded_indexes.is_none() { stage.counts.succeeded } else { 0 };
        stage.count(resolved.deletes_jobs_on_suspend, is_deleting_all);
        sorted.lost_successes |= stage.counts.succeeded < bare_count;
        stage.counts.failed = stage.counts.failed.max(failed_before);
    }
    (stages, sorted)
}

fn empty_stages<'a>(jobset: &'a JobSet, status: &JobSetStatus, resolved: &'a ResolvedSpec) -> Vec<Stage<'a>> {
    let stored: HashMap<&str, _> =
        status.replicated_jobs_status.iter().map(|each| (each.name.as_str(), each)).collect();
    let is_within_limit = jobset.spec.total_jobs() <= MAX_JOBS;
    let mut stages = Vec::with_capacity(resolved.stages.len());
    let mut first_index = 0;
    for (position, (spec, resolved)) in jobset.spec.replicated_jobs.iter().zip(&resolved.stages).enumerate() {
        let length = if is_within_limit { usize::try_from(spec.replicas).unwrap_or(0) } else { 0 };
        let mut counts = stored.get(spec.name.as_str()).copied().cloned().unwrap_or_default();
        counts.name.clone_from(&spec.name);
        let recorded = *counts.replicas.get_or_insert(spec.replicas);
        let size = usize::try_from(recorded).unwrap_or(0).min(length);
        let slots = vec![Slot::Missing; length];
        stages.push(Stage {
            position,
            spec,
            resolved,
            slots,
            size,
            first_index,
            counts,
            up: 0,
            awaited: Vec::new(),
            phase: ReplicatedJobPhase::Pending,
        });
        first_index += i64::from(spec.replicas.max(0));
    }
    stages
}

impl<'a> Sorter<'a, '_> {
    /// Where a name belongs, even beyond the stage's replicas.
    fn id_of(&self, name: &str) -> Option<JobId> {
        let (stage, index) = stage_and_index(self.jobset, name)?;
        Some((*self.positions.get(stage)?, index))
    }

    fn oldest_current(&self, (stage, index): JobId) -> Generation {
        Generation::oldest_current(self.status, &self.stages[stage].counts, index)
    }

    fn is_surplus(&self, (stage, index): JobId) -> bool {
        let Stage { spec, counts, .. } = &self.stages[stage];
        i32::try_from(index).is_ok_and(|index| index >= spec.replicas.min(counts.replicas.unwrap_or(i32::MAX)))
    }

    /// Whether it must make way for a new Job of the same attempt. One that has succeeded stays.
    fn must_be_replaced(&self, job: &ObservedJob, id: JobId, fit: Fit) -> bool {
        let is_edited = self.resolved.deletes_jobs_on_suspend
            && !self.has_ended
            && fit::is_of_another_template(job, self.stages[id.0].resolved, self.resizes_jobs);
        // A resume cannot add the agent to a Job's pods, nor take it out.
        let has_wrong_pods = !self.has_ended
            && self.resolved.cannot_supervise.is_none()
            && job.state == JobState::Unfinished
            && job.is_supervised != self.stages[id.0].resolved.supervised.is_some();
        !job.has_succeeded()
            && !self.jobset.spec.is_suspended()
            && (is_edited || has_wrong_pods || fit == Fit::NeedsNewJob)
    }

    fn add_outdated(&mut self, job: &'a ObservedJob, id: JobId) {
        if job.gone {
            return self.sorted.void_tombstones.push(job);
        }
        let stage = &self.stages[id.0];
        let own_index = if id.1 < stage.slots.len() { global_index(stage, id.1) } else { -1 };
        let held = job.numbering.map(|numbering| i64::from(numbering.global_index));
        self.sorted.holds_an_index |= held.is_some_and(|held| held != own_index && held < self.total_jobs);
        self.sorted.outdated.push(job);
        self.put(id, Slot::Outdated);
    }

    fn is_misnumbered(&self, job: &ObservedJob, (stage, index): JobId) -> bool {
        let stage = &self.stages[stage];
        job.numbering.is_some_and(|numbering| {
            numbering.replicas != stage.spec.replicas
                || i64::from(numbering.global_replicas) != self.total_jobs
                || i64::from(numbering.global_index) != global_index(stage, index)
        })
    }

    fn is_outdated(&self, id: JobId, attempt: Generation) -> bool {
        self.is_surplus(id) || attempt.is_behind(self.oldest_current(id))
    }

    fn put(&mut self, (stage, index): JobId, slot: Slot<'a>) {
        if let Some(target) = self.stages[stage].slots.get_mut(index) {
            *target = slot;
        }
    }

    fn add_creation(&mut self, name: &str, attempt: Generation) {
        let Some(id) = self.id_of(name) else { return };
        self.sorted.outdated_coming |= self.is_outdated(id, attempt);
        self.sorted.earlier_run_coming |= attempt.of_jobset < self.status.attempt_of_jobs();
        self.put(id, Slot::Coming);
    }

    fn add_job(&mut self, job: &'a ObservedJob) {
        let is_own = self.jobset.metadata.uid.as_deref().unwrap_or_default() == &*job.owner_uid;
        match self.id_of(&job.name) {
            Some(id) if is_own => self.add_own_job(job, id),
            Some(id) if !job.gone => self.put(id, Slot::Taken),
            // It has no slot, but is stopped and removed with the rest.
            None if is_own && !job.gone && job.generation.of_jobset < self.status.attempt_of_jobs() => {
                self.sorted.outdated.push(job);
            }
            None if is_own && job.state == JobState::Unfinished => self.sorted.unfinished.push(job),
            _ => {}
        }
    }

    /// Whether it succeeded in an earlier attempt, in a stage that does not run such Jobs again.
    fn is_kept_success(&self, job: &ObservedJob, id: JobId) -> bool {
        let stage = &self.stages[id.0];
        // A Job that succeeds as the others are stopped was only stopped too, so it is kept only if the status says so.
        let is_being_deleted = job.deleting || job.deleted_here;
        let was_restarted_alone = job.generation.of_job < self.oldest_current(id).of_job;
        let was_removed = id.1 >= stage.size;
        stage.may_keep_successes()
            && job.state == JobState::Succeeded
            && self.results.may_be_recorded(stage, id.1)
            && !is_being_deleted
            && !was_restarted_alone
            && !was_removed
    }

    fn add_own_job(&mut self, job: &'a ObservedJob, id: JobId) {
        let fit = if job.state == JobState::Unfinished { (self.fit_of)(job, id) } else { Fit::Fits };
        let is_outdated = self.is_outdated(id, job.generation) && !self.is_kept_success(job, id);
        let is_void = self.results.was_ended_by_suspension(job, &self.stages[id.0], id.1);
        if is_outdated || is_void || self.must_be_replaced(job, id, fit) {
            return self.add_outdated(job, id);
        }
        if self.results.is_late_and_doubtful(job, id) {
            return;
        }
        if !job.gone {
            self.compare_with_status(job, id);
        }
        if self.results.was_cut_short(job, id) {
            self.sorted.cut_short.push((id, job));
            if job.state == JobState::Succeeded {
                return self.put(id, Slot::Failed);
            }
        }
        if job.state == JobState::Succeeded {
            self.sorted.succeeded.push((id, job));
            return self.put(id, Slot::Succeeded);
        }
        // A Job that fails because we stop it has not failed.
        if let Some(failure) = job.failure().filter(|failure| !failure.after_deletion && !self.is_deleting_all) {
            self.sorted.failed.push(FailedJob { job, failure, id });
            if failure.is_final || job.gone {
                return self.put(id, Slot::Failed);
            }
        }
        if !job.gone {
            self.sorted.unfinished.push(job);
            self.put(id, Slot::Unfinished(CurrentJob::new(job, self.stages[id.0].resolved, fit)));
        }
    }

    /// Notes what a Job knows that the status has lost.
    fn compare_with_status(&mut self, job: &'a ObservedJob, id: JobId) {
        if Generation::latest(self.status, &self.stages[id.0].counts, id.1).is_behind(job.generation) {
            self.sorted.ahead.push((job, id));
        }
        if job.generation.of_jobset >= self.status.attempt_of_jobs() && self.is_misnumbered(job, id) {
            self.sorted.misnumbered = true;
        }
    }
}

/// The stage's name and the index in a Job's name.
pub(super) fn stage_and_index<'n>(jobset: &JobSet, job_name: &'n str) -> Option<(&'n str, usize)> {
    let (stage, index) = job_name.strip_prefix(jobset.name())?.strip_prefix('-')?.rsplit_once('-')?;
    Some((stage, index.parse().ok()?))
}

fn global_index(stage: &Stage<'_>, index: usize) -> i64 {
    stage.first_index.saturating_add(index.try_into().unwrap_or(i64::MAX))
}
