//! Sorting the observed Jobs by stage, attempt and outcome.

use std::collections::HashMap;

use jobset_api::{JobSet, JobSetStatus, MAX_JOBS, ReplicatedJobStatus};

use super::{indexes, suspend};
use crate::observe::{Attempt, Failure, JobState};
use crate::{Observed, ObservedJob};

/// What stands at one Job's name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Slot<'a> {
    Missing,
    /// Our creation, which the cache has yet to show.
    Coming,
    Unfinished(Brief<'a>),
    Succeeded,
    Failed,
    /// A Job of an earlier attempt.
    Outdated,
    /// Another owner's Job.
    Taken,
}

/// A Job, with a copy of what most passes over the slots read. Among 100,000 Jobs, each look at
/// the Job itself misses the processor's cache.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about one Job")]
pub(super) struct Brief<'a> {
    pub(super) whole: &'a ObservedJob,
    pub(super) ready: bool,
    pub(super) active: bool,
    pub(super) suspended: bool,
    pub(super) deleting: bool,
}

impl<'a> From<&'a ObservedJob> for Brief<'a> {
    fn from(whole: &'a ObservedJob) -> Self {
        Self { whole, ready: whole.ready, active: whole.active, suspended: whole.suspended, deleting: whole.deleting }
    }
}

pub(super) struct FailedJob<'a> {
    pub(super) job: &'a ObservedJob,
    pub(super) failure: &'a Failure,
    pub(super) stage: usize,
    pub(super) index: usize,
}

impl FailedJob<'_> {
    pub(super) fn is_final(&self) -> bool {
        self.failure.is_final || self.job.gone
    }
}

#[derive(Default)]
pub(super) struct Tally<'a> {
    /// By stage and index. Empty for a JobSet that is past the limit.
    pub(super) slots: Vec<Vec<Slot<'a>>>,
    /// By stage, with the restart counters carried over.
    pub(super) counts: Vec<ReplicatedJobStatus>,
    pub(super) unfinished: Vec<&'a ObservedJob>,
    pub(super) failed: Vec<FailedJob<'a>>,
    pub(super) outdated: Vec<&'a ObservedJob>,
    /// A Job of an earlier attempt may exist that the cache has yet to show.
    pub(super) outdated_coming: bool,
    /// A stored count has successes that no Job can be matched to. It must be corrected before a
    /// Job is made, or it could later be taken to account for one that never ran.
    pub(super) lost_successes: bool,
}

impl<'a> Tally<'a> {
    pub(super) fn new(jobset: &'a JobSet, status: &JobSetStatus, observed: &'a Observed) -> Self {
        let stages = &jobset.spec.replicated_jobs;
        let stored: HashMap<&str, _> =
            status.replicated_jobs_status.iter().map(|each| (each.name.as_str(), each)).collect();
        let within_limit = jobset.spec.total_jobs() <= MAX_JOBS;
        let mut tally = Self::default();
        for stage in stages {
            let size = usize::try_from(stage.replicas).ok().filter(|_| within_limit).unwrap_or(0);
            tally.slots.push(vec![Slot::Missing; size]);
            let mut counts = stored.get(stage.name.as_str()).copied().cloned().unwrap_or_default();
            counts.name.clone_from(&stage.name);
            tally.counts.push(counts);
        }
        let clearing = suspend::is_clearing(jobset, &observed.settings);
        tally.place_jobs(jobset, status.restarts, observed, clearing);

        // Upstream stores a restart beside the old attempt's counts, which then show the failure.
        let counts_are_current = status.end().is_some() || tally.counts.iter().all(|counts| counts.failed == 0);
        for (slots, counts) in tally.slots.iter_mut().zip(&mut tally.counts) {
            recall_successes(slots, counts, counts_are_current);
            // An ended JobSet goes on saying what failed, after the Job's own TTL.
            let failed_before = if status.end().is_some() { counts.failed } else { 0 };
            let bare_count = if counts.succeeded_indexes.is_none() { counts.succeeded } else { 0 };
            count(slots, counts, clearing);
            tally.lost_successes |= counts.succeeded < bare_count;
            counts.failed = counts.failed.max(failed_before);
        }
        tally
    }

    fn place_jobs(&mut self, jobset: &JobSet, restarts: i32, observed: &'a Observed, clearing: bool) {
        let positions: HashMap<&str, usize> =
            jobset.spec.replicated_jobs.iter().enumerate().map(|(stage, each)| (each.name.as_str(), stage)).collect();
        let place_of = |name: &str| {
            let (stage, index) = name.strip_prefix(jobset.name())?.strip_prefix('-')?.rsplit_once('-')?;
            Some((*positions.get(stage)?, index.parse::<usize>().ok()?))
        };
        let is_outdated = |counts: &[ReplicatedJobStatus], place: Option<(usize, usize)>, attempt: Attempt| {
            let alone = place.and_then(|(stage, index)| counts[stage].job_restarts.get(index));
            attempt.of_jobset < restarts || alone.is_some_and(|restarts| attempt.of_job < *restarts)
        };
        for (name, attempt) in observed.expectations.creations() {
            let place = place_of(name);
            self.outdated_coming |= is_outdated(&self.counts, place, attempt);
            self.put(place, Slot::Coming);
        }
        let uid = jobset.metadata.uid.as_deref().unwrap_or_default();
        for job in observed.jobs.values().flat_map(|job| std::iter::once(job).chain(&job.displaced)) {
            let place = place_of(&job.name).filter(|(stage, index)| *index < self.slots[*stage].len());
            let slot = match (&job.state, place) {
                _ if *job.owner_uid != *uid => Slot::Taken,
                _ if is_outdated(&self.counts, place, job.attempt) => Slot::Outdated,
                (JobState::Succeeded, _) => Slot::Succeeded,
                (JobState::Failed(failure), Some((stage, index))) if !failure.after_deletion && !clearing => {
                    let failed = FailedJob { job, failure, stage, index };
                    let slot = if failed.is_final() { Slot::Failed } else { Slot::Unfinished(job.as_ref().into()) };
                    self.failed.push(failed);
                    slot
                }
                _ => Slot::Unfinished(job.as_ref().into()),
            };
            match slot {
                Slot::Taken | Slot::Outdated | Slot::Unfinished(_) if job.gone => continue,
                Slot::Outdated => self.outdated.push(job),
                Slot::Unfinished(_) => self.unfinished.push(job),
                _ => {}
            }
            self.put(place, slot);
        }
    }

    fn put(&mut self, place: Option<(usize, usize)>, slot: Slot<'a>) {
        if let Some(target) = place.and_then(|(stage, index)| self.slots[stage].get_mut(index)) {
            *target = slot;
        }
    }

    /// Every slot, with its stage and index.
    pub(super) fn places(&self) -> impl Iterator<Item = (usize, i32, Slot<'a>)> {
        let stages = self.slots.iter().enumerate();
        stages.flat_map(|(stage, slots)| (0..).zip(slots).map(move |(index, slot)| (stage, index, *slot)))
    }
}

/// A Job that succeeded and was then deleted must not run again.
fn recall_successes(slots: &mut [Slot<'_>], stored: &ReplicatedJobStatus, count_is_current: bool) {
    let is_vacant = |slot: &Slot<'_>| matches!(slot, Slot::Missing | Slot::Taken);
    if let Some(recorded) = &stored.succeeded_indexes {
        for index in indexes::parse(recorded, slots.len()) {
            if is_vacant(&slots[index]) {
                slots[index] = Slot::Succeeded;
            }
        }
        return;
    }
    // Upstream's CRD and typed clients drop the indexes. The count still settles it when it
    // accounts for every Job that is missing.
    let accounted_for = slots.iter().filter(|slot| is_vacant(slot) || **slot == Slot::Succeeded).count();
    if count_is_current && usize::try_from(stored.succeeded).is_ok_and(|succeeded| succeeded >= accounted_for) {
        slots.iter_mut().filter(|slot| is_vacant(slot)).for_each(|slot| *slot = Slot::Succeeded);
    }
}

fn count(slots: &[Slot<'_>], counts: &mut ReplicatedJobStatus, clearing: bool) {
    (counts.ready, counts.active, counts.suspended, counts.succeeded, counts.failed) = (0, 0, 0, 0, 0);
    for slot in slots {
        match slot {
            // A queue frees the quota when nothing is active, so a Job counts until it is gone.
            Slot::Unfinished(_) | Slot::Coming | Slot::Outdated if clearing => counts.active += 1,
            Slot::Unfinished(job) => {
                counts.ready += i32::from(job.ready);
                counts.active += i32::from(job.active);
                counts.suspended += i32::from(job.suspended);
            }
            Slot::Succeeded => counts.succeeded += 1,
            Slot::Failed => counts.failed += 1,
            Slot::Missing | Slot::Coming | Slot::Outdated | Slot::Taken => {}
        }
    }
    counts.succeeded_indexes = indexes::format(slots.iter().map(|slot| *slot == Slot::Succeeded));
}
