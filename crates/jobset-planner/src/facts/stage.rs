//! One ReplicatedJob, and what stands at each of its Jobs' names.

use jobset_api::{
    DependsOn, DependsOnStatus, JobSetSpec, JobSetStatus, Replacement, ReplicatedJob, ReplicatedJobPhase,
    ReplicatedJobStatus,
};

use crate::facts::fit::Fit;
use crate::facts::indexes;
use crate::model::job::{JobState, ObservedJob};
use crate::model::resolved::ResolvedStage;

/// Whether a dependency with this many `replicas` and these `counts` has reached `status`.
pub fn dependency_reached_status(status: DependsOnStatus, replicas: i32, counts: &ReplicatedJobStatus) -> bool {
    status.is_reached(replicas, counts)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Slot<'a> {
    Missing,
    /// Our creation, which the cache has yet to show.
    Coming,
    Unfinished(CurrentJob<'a>),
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
pub(crate) struct CurrentJob<'a> {
    pub(crate) whole: &'a ObservedJob,
    /// By its own status.
    pub(crate) ready: bool,
    /// Ready in a way that others can rely on: it is not stopping, failing or about to be stopped.
    pub(crate) up: bool,
    pub(crate) active: bool,
    pub(crate) suspended: bool,
    pub(crate) deleting: bool,
    /// It runs with an old template or in an old group, because the resume overtook its suspension.
    pub(crate) missed_an_edit: bool,
    pub(crate) fit: Fit,
}

impl<'a> CurrentJob<'a> {
    pub(super) fn new(whole: &'a ObservedJob, resolved: &ResolvedStage, fit: Fit) -> Self {
        let is_running = !whole.suspended && whole.state == JobState::Unfinished;
        let missed_an_edit = is_running
            && !resolved.keeps_old_template
            && (fit == Fit::Behind
                || whole.scheduling_hash.is_some_and(|scheduling_hash| scheduling_hash != resolved.scheduling_hash));
        let is_going_down = whole.suspended || missed_an_edit || matches!(whole.state, JobState::Failed(_));
        Self {
            whole,
            ready: whole.ready,
            up: whole.ready && !whole.ready_is_stale && !is_going_down,
            active: whole.active,
            suspended: whole.suspended,
            deleting: whole.deleting,
            missed_an_edit,
            fit,
        }
    }
}

impl Slot<'_> {
    /// A Job that is yet to be created reads the same as an unready one, which saves a status write.
    pub(crate) fn is_unready(self) -> bool {
        match self {
            Self::Missing | Self::Coming => true,
            Self::Unfinished(job) => !job.up,
            Self::Succeeded | Self::Failed | Self::Outdated | Self::Taken => false,
        }
    }

    pub(crate) fn holds_a_current_job(self) -> bool {
        matches!(self, Self::Coming | Self::Unfinished(_) | Self::Succeeded | Self::Failed)
    }
}

pub(crate) struct Stage<'a> {
    /// In `spec.replicatedJobs`.
    pub(crate) position: usize,
    pub(crate) spec: &'a ReplicatedJob,
    pub(crate) resolved: &'a ResolvedStage,
    /// By index. Empty for a JobSet that is past the limit.
    pub(crate) slots: Vec<Slot<'a>>,
    /// How many of those slots may hold a Job: all, unless the status has yet to record that it has grown.
    pub(crate) size: usize,
    /// The global index of its first Job.
    pub(crate) first_index: i64,
    /// What the status has for it, with the counters brought up to date.
    pub(crate) counts: ReplicatedJobStatus,
    /// How many of its Jobs are [`up`](CurrentJob::up).
    pub(crate) up: i32,
    pub(crate) awaited: Vec<DependsOn>,
    pub(crate) phase: ReplicatedJobPhase,
}

impl<'a> Stage<'a> {
    /// Each slot, with its index.
    pub(crate) fn places(&self) -> impl Iterator<Item = (i32, Slot<'a>)> {
        (0..).zip(self.slots.iter().copied())
    }

    /// The record of a Job that has restarted on its own in this attempt.
    pub(crate) fn replacement_of(&self, index: usize) -> Option<&Replacement> {
        let (all, index) = (&self.counts.replacements, i32::try_from(index).ok()?);
        all.get(all.binary_search_by_key(&index, |each| each.index).ok()?)
    }

    /// Whether the successes in its status may be from before the last restart. A restart erases the indexes
    /// of those that it does not keep, but upstream leaves the bare count in place for a while.
    pub(super) fn may_keep_successes(&self) -> bool {
        self.resolved.keeps_successes || self.counts.succeeded_indexes.is_some()
    }

    /// Whether the stored count of successes needs no indexes. Ask before [`count`](Self::count).
    pub(super) fn has_counted_every_job(&self) -> bool {
        self.counts.succeeded >= self.counts.replicas.unwrap_or(self.spec.replicas)
    }

    /// The Jobs that are up or have succeeded.
    pub(crate) fn ready_jobs(&self) -> i32 {
        self.up + self.counts.succeeded
    }

    /// Whether it can do without some of its Jobs, and has enough.
    pub(crate) fn has_enough_jobs(&self) -> bool {
        self.resolved.jobs_needed.is_some_and(|needed| self.ready_jobs() >= needed)
    }

    /// Whether it is released, and fewer of its unfinished Jobs are up than the run needs.
    pub(crate) fn lacks_jobs(&self) -> bool {
        let unfinished = self.spec.replicas.saturating_sub(self.counts.succeeded);
        let needed = self.resolved.jobs_needed.map_or(unfinished, |needed| needed.min(unfinished));
        self.phase != ReplicatedJobPhase::Waiting && self.up < needed
    }

    /// While suspended nothing runs, and a gate only decides which suspended Jobs are made.
    pub(crate) fn has_reached(&self, status: DependsOnStatus, is_suspended: bool) -> bool {
        let mut counts = ReplicatedJobStatus::default();
        counts.ready = if is_suspended { self.counts.ready } else { self.up };
        counts.succeeded = self.counts.succeeded;
        counts.failed = self.counts.failed;
        dependency_reached_status(status, self.spec.replicas, &counts)
            || (status == DependsOnStatus::DependencyReady && self.has_enough_jobs())
    }

    /// A queue frees the quota when nothing is active. So where a suspension deletes Jobs, one that is on
    /// its way out counts until it is gone.
    pub(super) fn count(&mut self, deletes_jobs: bool, is_deleting_all: bool) {
        let counts = &mut self.counts;
        counts.ready = 0;
        counts.active = 0;
        counts.suspended = 0;
        counts.succeeded = 0;
        counts.failed = 0;
        for slot in &self.slots {
            match slot {
                Slot::Outdated if deletes_jobs => counts.active += 1,
                Slot::Unfinished(_) | Slot::Coming if is_deleting_all => counts.active += 1,
                Slot::Unfinished(job) => {
                    counts.ready += i32::from(job.ready);
                    counts.active += i32::from(job.active || (deletes_jobs && job.deleting));
                    counts.suspended += i32::from(job.suspended);
                    self.up += i32::from(job.up);
                }
                Slot::Succeeded => counts.succeeded += 1,
                Slot::Failed => counts.failed += 1,
                Slot::Missing | Slot::Coming | Slot::Outdated | Slot::Taken => {}
            }
        }
        counts.succeeded_indexes = indexes::format(self.slots.iter().map(|slot| *slot == Slot::Succeeded));
    }

    /// A supervised stage runs only from the first progress, so imports and rendezvous count as starting.
    pub(super) fn phase_under(
        &self,
        spec: &JobSetSpec,
        status: &JobSetStatus,
        has_progress: bool,
    ) -> ReplicatedJobPhase {
        let Self { counts, .. } = self;
        let replicas = self.spec.replicas;
        let is_held = !self.awaited.is_empty();
        let is_made = |slot: &Slot<'_>| matches!(slot, Slot::Unfinished(_) | Slot::Coming);
        // A gate that closes again does not call back Jobs that it has already let through.
        let all_started = || {
            replicas > 0
                && counts.suspended == 0
                && self.slots.iter().all(|slot| is_made(slot) || *slot == Slot::Succeeded)
        };
        let was_running = counts.phase == Some(ReplicatedJobPhase::Running);
        let is_up = self.has_enough_jobs() || (replicas > 0 && self.ready_jobs() >= replicas);
        if counts.failed > 0 {
            ReplicatedJobPhase::Failed
        } else if counts.succeeded >= replicas && (replicas > 0 || !is_held) {
            ReplicatedJobPhase::Completed
        } else if status.end().is_some() {
            ReplicatedJobPhase::Stopped
        } else if spec.is_suspended() {
            let is_waiting = is_held && !self.slots.iter().any(is_made);
            if is_waiting { ReplicatedJobPhase::Waiting } else { ReplicatedJobPhase::Suspended }
        } else if was_running || (is_up && (has_progress || self.resolved.supervised.is_none())) {
            ReplicatedJobPhase::Running
        } else if is_held && !all_started() {
            ReplicatedJobPhase::Waiting
        } else {
            ReplicatedJobPhase::Pending
        }
    }
}
