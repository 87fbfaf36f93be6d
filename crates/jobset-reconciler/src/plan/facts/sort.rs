//! Sorting the observed Jobs by stage, attempt and outcome.

use std::collections::HashMap;

use jobset_api::{JobSet, JobSetStatus, MAX_JOBS, ReplicatedJobPhase};

use crate::model::job::{Attempt, Failure, JobState, ObservedJob};
use crate::model::observed::Observed;
use crate::model::shape::Shape;
use crate::plan::facts::indexes;
use crate::plan::facts::stage::{Brief, Slot, Stage};

/// A stage's position, and a Job's index in it.
pub(crate) type Place = (usize, usize);

pub(crate) struct FailedJob<'a> {
    pub(crate) job: &'a ObservedJob,
    pub(crate) failure: &'a Failure,
    pub(crate) place: Place,
}

/// The JobSet's own Jobs, by what has become of them.
#[derive(Default)]
pub(crate) struct Sorted<'a> {
    pub(crate) unfinished: Vec<&'a ObservedJob>,
    pub(crate) failed: Vec<FailedJob<'a>>,
    pub(crate) outdated: Vec<&'a ObservedJob>,
    /// Of a later attempt than the status knows, which must then have been lost.
    pub(crate) ahead: Vec<(&'a ObservedJob, Place)>,
    /// A Job of an earlier attempt may exist that the cache has yet to show.
    pub(crate) outdated_coming: bool,
    /// A stored count has successes that no Job can be matched to.
    pub(crate) lost_successes: bool,
}

struct Sorter<'a> {
    jobset: &'a JobSet,
    restarts: i32,
    is_clearing: bool,
    positions: HashMap<&'a str, usize>,
    stages: Vec<Stage<'a>>,
    sorted: Sorted<'a>,
}

pub(super) fn sort<'a>(
    jobset: &'a JobSet,
    status: &JobSetStatus,
    shape: &'a Shape,
    observed: &'a Observed,
) -> (Vec<Stage<'a>>, Sorted<'a>) {
    let stages = empty_stages(jobset, status, shape);
    let mut sorter = Sorter {
        jobset,
        restarts: status.restarts,
        is_clearing: shape.is_clearing(&jobset.spec, status),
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
    let Sorter { mut stages, mut sorted, is_clearing, .. } = sorter;

    let has_ended = status.end().is_some();
    // Upstream stores a restart beside the old attempt's counts, which then show the failure.
    let counts_are_current = has_ended || stages.iter().all(|stage| stage.counts.failed == 0);
    for stage in &mut stages {
        recall_successes(stage, counts_are_current);
        // An ended JobSet goes on saying what failed, after the Job's own TTL.
        let failed_before = if has_ended { stage.counts.failed } else { 0 };
        let bare_count = if stage.counts.succeeded_indexes.is_none() { stage.counts.succeeded } else { 0 };
        stage.count(shape.deletes_jobs_on_suspend, is_clearing);
        sorted.lost_successes |= stage.counts.succeeded < bare_count;
        stage.counts.failed = stage.counts.failed.max(failed_before);
    }
    (stages, sorted)
}

fn empty_stages<'a>(jobset: &'a JobSet, status: &JobSetStatus, shape: &'a Shape) -> Vec<Stage<'a>> {
    let stored: HashMap<&str, _> = status.replicated_jobs_status.iter().map(|each| (each.name.as_str(), each)).collect();
    let is_within_limit = jobset.spec.total_jobs() <= MAX_JOBS;
    let mut stages = Vec::with_capacity(shape.stages.len());
    for (position, (spec, shape)) in jobset.spec.replicated_jobs.iter().zip(&shape.stages).enumerate() {
        let size = if is_within_limit { usize::try_from(spec.replicas).unwrap_or(0) } else { 0 };
        let mut counts = stored.get(spec.name.as_str()).copied().cloned().unwrap_or_default();
        counts.name.clone_from(&spec.name);
        let slots = vec![Slot::Missing; size];
        stages.push(Stage { position, spec, shape, slots, counts, up: 0, awaited: Vec::new(), phase: ReplicatedJobPhase::Pending });
    }
    stages
}

impl<'a> Sorter<'a> {
    /// Where a name belongs, even beyond the stage's replicas.
    fn place_of(&self, name: &str) -> Option<Place> {
        let (stage, index) = name.strip_prefix(self.jobset.name())?.strip_prefix('-')?.rsplit_once('-')?;
        Some((*self.positions.get(stage)?, index.parse().ok()?))
    }

    /// What a Job made now at this place would carry.
    fn current_attempt(&self, (stage, index): Place) -> Attempt {
        let of_job = self.stages[stage].counts.job_restarts.get(index).copied().unwrap_or(0);
        Attempt { of_jobset: self.restarts, of_job }
    }

    fn is_outdated(&self, place: Place, attempt: Attempt) -> bool {
        let current = self.current_attempt(place);
        let is_surplus = i32::try_from(place.1).is_ok_and(|index| index >= self.stages[place.0].spec.replicas);
        is_surplus || attempt.of_jobset < current.of_jobset || attempt.of_job < current.of_job
    }

    fn put(&mut self, (stage, index): Place, slot: Slot<'a>) {
        if let Some(target) = self.stages[stage].slots.get_mut(index) {
            *target = slot;
        }
    }

    fn add_creation(&mut self, name: &str, attempt: Attempt) {
        let Some(place) = self.place_of(name) else { return };
        self.sorted.outdated_coming |= self.is_outdated(place, attempt);
        self.put(place, Slot::Coming);
    }

    fn add_job(&mut self, job: &'a ObservedJob) {
        let is_own = self.jobset.metadata.uid.as_deref().unwrap_or_default() == &*job.owner_uid;
        match self.place_of(&job.name) {
            Some(place) if is_own => self.add_own_job(job, place),
            Some(place) if !job.gone => self.put(place, Slot::Taken),
            // It has no slot, but is stopped and removed with the rest.
            None if is_own && !job.gone && job.attempt.of_jobset < self.restarts => self.sorted.outdated.push(job),
            None if is_own && job.state == JobState::Unfinished => self.sorted.unfinished.push(job),
            _ => {}
        }
    }

    fn add_own_job(&mut self, job: &'a ObservedJob, place: Place) {
        let stage = &self.stages[place.0];
        let brief = Brief::new(job, stage.shape);
        // One that succeeds as it is deleted was only stopped, so it is kept only if the status says so.
        let is_kept = stage.shape.keeps_succeeded()
            && job.state == JobState::Succeeded
            && place.1 < stage.slots.len()
            && job.attempt.of_job >= self.current_attempt(place).of_job
            && !job.deleting
            && !job.deleted_here;
        if self.is_outdated(place, job.attempt) && !is_kept {
            if !job.gone {
                self.sorted.outdated.push(job);
                self.put(place, Slot::Outdated);
            }
            return;
        }
        let current = self.current_attempt(place);
        if !job.gone && (job.attempt.of_jobset > current.of_jobset || job.attempt.of_job > current.of_job) {
            self.sorted.ahead.push((job, place));
        }
        match &job.state {
            JobState::Succeeded => return self.put(place, Slot::Succeeded),
            JobState::Failed(failure) if !failure.after_deletion && !self.is_clearing => {
                self.sorted.failed.push(FailedJob { job, failure, place });
                if failure.is_final || job.gone {
                    return self.put(place, Slot::Failed);
                }
            }
            _ => {}
        }
        if !job.gone {
            self.sorted.unfinished.push(job);
            self.put(place, Slot::Unfinished(brief));
        }
    }
}

/// A Job that succeeded and was then deleted must not run again.
fn recall_successes(stage: &mut Stage<'_>, count_is_current: bool) {
    let Stage { slots, counts, shape, .. } = stage;
    if let Some(recorded) = &counts.succeeded_indexes {
        for index in indexes::parse(recorded, slots.len()) {
            let is_kept = shape.keeps_succeeded() && slots[index] == Slot::Outdated;
            if is_vacant(slots[index]) || is_kept {
                slots[index] = Slot::Succeeded;
            }
        }
        return;
    }
    // Upstream's CRD and typed clients drop the indexes. The count still settles it when it
    // accounts for every Job that is missing.
    let accounted_for = slots.iter().filter(|slot| is_vacant(**slot) || **slot == Slot::Succeeded).count();
    if count_is_current && usize::try_from(counts.succeeded).is_ok_and(|succeeded| succeeded >= accounted_for) {
        for slot in slots.iter_mut().filter(|slot| is_vacant(**slot)) {
            *slot = Slot::Succeeded;
        }
    }
}

fn is_vacant(slot: Slot<'_>) -> bool {
    matches!(slot, Slot::Missing | Slot::Taken)
}
