//! A Job, reduced to what a plan reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use crate::model::counts::Generation;
use crate::model::gang::GroupMembership;
use crate::model::key::fingerprint;
use crate::model::pod::ObservedPod;

/// How many deleted pods one Job remembers.
const MAX_GONE_PODS: usize = 1024;

/// Where a Job stood among the others when it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbering {
    pub global_index: i32,
    pub global_replicas: i32,
    pub replicas: i32,
}

/// Fingerprints of the two parts of a Job's record of its template.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TemplateDigest {
    pub digest: u64,
    pub pod_counts: u64,
}

impl TemplateDigest {
    pub fn of(record: &str) -> Self {
        let (digest, pod_counts) = record.split_once('/').unwrap_or((record, ""));
        Self { digest: fingerprint(digest), pod_counts: fingerprint(pod_counts) }
    }
}

/// What the planner reads of a Job. Deserialise it from the Job's JSON.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about one object")]
pub struct ObservedJob {
    pub name: Arc<str>,
    pub uid: Arc<str>,
    pub version: u64,
    pub owner_uid: Box<str>,
    pub created: Option<Timestamp>,
    pub generation: Generation,
    /// How many of the JobSet's restarts had been charged when it was made.
    pub charged_restarts: i32,
    pub execution: Option<i32>,
    /// A fingerprint of the annotation that says which scheduling fields came from the template.
    pub scheduling_hash: Option<u64>,
    pub template_digest: Option<TemplateDigest>,
    pub numbering: Option<Numbering>,
    pub membership: Option<Box<GroupMembership>>,
    pub parallelism: Option<i32>,
    pub completions: Option<i32>,
    pub succeeded_pods: i32,
    pub failed_pods: i32,
    /// Its pods have the agent.
    pub is_supervised: bool,
    /// How many of its completion indexes have failed for good.
    pub failed_indexes: i32,
    pub state: JobState,
    /// When it met its success criteria.
    pub succeeded_at: Option<Timestamp>,
    /// It was seen to end before it was suspended or deleted, so a suspension did not end it.
    pub ended_by_itself: bool,
    /// It was seen to be suspended before it ended.
    pub was_suspended_first: bool,
    pub has_ttl: bool,
    /// It has pods that have ended and are not counted yet.
    pub has_uncounted_pods: bool,
    pub suspended: bool,
    pub started: bool,
    pub ready: bool,
    /// It was resumed with pods that the Job controller still counted, and has not been looked at since.
    pub ready_is_stale: bool,
    pub active: bool,
    /// It has pods that are stopping, or that have ended and are not counted yet.
    pub settling: bool,
    pub deleting: bool,
    /// We have asked for its deletion.
    pub deleted_here: bool,
    /// We have deleted its pods.
    pub pods_stopped: bool,
    /// It no longer exists, and is kept as a tombstone for its outcome.
    pub gone: bool,
    /// Our tombstone, whose name this other owner's Job has taken.
    pub displaced: Option<Box<Self>>,
    /// By completion index, the pods that were taken away and have no successor yet. One may be why the Job fails.
    pub gone_pods: BTreeMap<Option<i32>, Box<ObservedPod>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum JobState {
    #[default]
    Unfinished,
    /// It has met its criteria, and completes once its last pods have stopped.
    Succeeding,
    Succeeded,
    Failed(Box<JobFailure>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobFailure {
    /// `Failed`, rather than `FailureTarget`: its pods have stopped.
    pub is_final: bool,
    /// It was already being deleted, which is what failed it.
    pub after_deletion: bool,
    pub at: Option<Timestamp>,
    pub reason: String,
    pub message: String,
}

impl ObservedJob {
    /// Takes over from the cached Job of the same name what a single version does not show.
    pub fn inherit(&mut self, earlier: &mut Self) {
        let tombstone = match earlier.displaced.take() {
            None if earlier.gone => Some(Box::new(earlier.clone())),
            displaced => displaced,
        };
        self.displaced = tombstone.filter(|tombstone| tombstone.owner_uid != self.owner_uid);
        if self.uid != earlier.uid {
            return;
        }
        let has_ended_untold = |job: &Self| job.state != JobState::Unfinished && !job.suspended && !job.deleting;
        // A Job that had stopped with every pod counted has nothing left that a suspension could end.
        let has_succeeded_after_stopping = self.has_succeeded() && earlier.has_stopped();
        self.ended_by_itself = earlier.ended_by_itself
            || has_ended_untold(earlier)
            || has_ended_untold(self)
            || has_succeeded_after_stopping;
        self.was_suspended_first =
            if earlier.state == JobState::Unfinished { earlier.suspended } else { earlier.was_suspended_first };
        self.deleting |= earlier.deleting;
        self.deleted_here = earlier.deleted_here;
        self.pods_stopped = earlier.pods_stopped;
        if !earlier.suspended || self.suspended {
            self.gone_pods = std::mem::take(&mut earlier.gone_pods);
        }
        if let (JobState::Failed(now), JobState::Failed(before)) = (&mut self.state, &earlier.state) {
            now.after_deletion &= before.after_deletion;
        }
    }

    /// Notes one of its pods, which has changed or has gone.
    pub fn note_pod(&mut self, pod: &ObservedPod, is_gone: bool) {
        let index = pod.completion_index;
        if self.gone_pods.get(&index).is_some_and(|gone| pod.replaces(gone)) {
            self.gone_pods.remove(&index);
        }
        let was_stopped_by_us = self.deleting || self.suspended;
        // A supervised Job must know that such a pod is not missing, before its own count shows that.
        let did_its_work = pod.succeeded && pod.troubles.is_empty() && !self.is_supervised;
        if is_gone && !was_stopped_by_us && !did_its_work && self.gone_pods.len() < MAX_GONE_PODS {
            self.gone_pods.entry(index).or_insert_with(|| Box::new(pod.clone()));
        }
    }

    pub fn failure(&self) -> Option<&JobFailure> {
        if let JobState::Failed(failure) = &self.state { Some(failure) } else { None }
    }

    pub fn has_succeeded(&self) -> bool {
        matches!(self.state, JobState::Succeeding | JobState::Succeeded)
    }

    /// Whether all its pods run at once, rather than work through a queue of indexes.
    pub fn is_lockstep(&self) -> bool {
        self.completions == self.parallelism || self.completions.is_none()
    }

    /// Whether a new Job would have to repeat the work of pods that have finished.
    pub fn is_midway_through_a_queue(&self) -> bool {
        !self.is_lockstep() && self.succeeded_pods > 0 && self.failure().is_none()
    }

    pub fn may_make_pods(&self) -> bool {
        self.state == JobState::Unfinished && !self.suspended && !self.deleting && !self.gone
    }

    /// How many pods it can run at once from here on. Without `completions`, a success is not replaced.
    pub fn pods_to_run(&self) -> i32 {
        let parallelism = self.parallelism.unwrap_or(1);
        let done = self.succeeded_pods.saturating_add(self.failed_indexes);
        self.completions.unwrap_or(parallelism).saturating_sub(done).min(parallelism).max(0)
    }

    /// Whether its start time can go. The API server refuses to finish a Job that has no `startTime`, so
    /// it is kept while the Job may still finish.
    pub fn has_stopped(&self) -> bool {
        let is_done = self.succeeded_pods >= self.completions.unwrap_or(1);
        self.suspended && self.state == JobState::Unfinished && !self.active && !self.settling && !is_done
    }
}
