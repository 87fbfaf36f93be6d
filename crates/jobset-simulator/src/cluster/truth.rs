//! The record of what really happened.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jobset_api::{JobSet, ReplicatedJob, keys};
use k8s_openapi::jiff::Timestamp;

use jobset_planner::model::job::JobState;
use jobset_reconciler::ObservedJob;

/// A Job's owner, the JobSet's attempt, and the Job's name.
pub(crate) type RunId = (Box<str>, i32, Arc<str>);

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about one Job")]
pub(crate) struct Facts {
    pub(crate) was_ready: bool,
    pub(crate) succeeded: bool,
    /// An earlier success may have been missed in a blind spot, and rightly run again.
    pub(crate) latest_succeeded: bool,
    /// One more than the highest attempt of its own that failed.
    pub(crate) failures: i32,
    pub(crate) is_recorded: bool,
    /// Its index has been removed since it was last created, so it may rightly run anew.
    pub(crate) was_surplus: bool,
    /// `blind_spots` when it was last created.
    pub(crate) created_at: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sender {
    pub(crate) sent_at: Timestamp,
    /// How far its watch of JobSets had got.
    pub(crate) jobset_version: u64,
    pub(crate) job_version: u64,
    pub(crate) pod_version: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Backoff {
    /// There have been at least this many restarts in a row.
    pub(crate) in_a_row: u32,
    pub(crate) until: Timestamp,
}

/// The versions at which things happened to a worker pod.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Worker {
    pub(crate) created: u64,
    pub(crate) suspension_stored: Option<u64>,
    /// By itself, rather than because it was told to stop.
    pub(crate) crashed: Option<u64>,
}

#[derive(Clone, Default)]
pub(crate) struct Truth {
    pub(crate) runs: BTreeMap<RunId, Facts>,
    /// The Jobs that a change of `replicas` has removed, or that a suspension has ended. Nothing that they do counts.
    pub(crate) removed_uids: BTreeSet<Arc<str>>,
    /// The version at which each Job failed.
    pub(crate) failed_uids: BTreeMap<Arc<str>, u64>,
    /// The earliest that the clocks of this attempt can have started.
    pub(crate) attempt_began: Timestamp,
    /// The back-off of the whole JobSet under the name "", and of each Job under its own.
    pub(crate) backoffs: BTreeMap<String, Backoff>,
    /// What the controller knew when it sent the request that is being judged.
    pub(crate) sender: Sender,
    /// Crashes, relists and lost replies so far: the times when a controller can miss something.
    pub(crate) blind_spots: u32,
    /// Changes of the token and of `replicas` that no restart has answered yet.
    pub(crate) restarts_asked_for: u32,
    pub(crate) has_had_a_service: bool,
    /// By UID.
    pub(crate) workers: BTreeMap<Arc<str>, Worker>,
    /// The Jobs that were beyond `replicas` at some moment.
    pub(crate) surplus_uids: BTreeSet<Arc<str>>,
    /// The Jobs that were running when the JobSet was suspended, until they are suspended too.
    pub(crate) told_to_stop: BTreeSet<Arc<str>>,
    /// The Jobs whose resources the API server has refused to change.
    pub(crate) unresizable: BTreeSet<Arc<str>>,
    /// Whether each has quoted a lasting fault.
    pub(crate) message_said_why: bool,
    pub(crate) event_said_why: bool,
    pub(crate) outcome: Option<String>,
    pub(crate) violation: Option<String>,
}

pub(crate) fn id_of(job: &ObservedJob) -> RunId {
    (job.owner_uid.clone(), job.generation.of_jobset, Arc::clone(&job.name))
}

/// A Job's stage and index.
pub(crate) fn place_of<'a>(jobset: &'a JobSet, name: &str) -> (&'a ReplicatedJob, i32) {
    let (stage, index) = name[jobset.name().len() + 1..].split_once('-').unwrap();
    (jobset.spec.replicated_jobs.iter().find(|each| each.name == stage).unwrap(), index.parse().unwrap())
}

pub(crate) fn option_of(stage: &ReplicatedJob, key: &str) -> Option<i32> {
    let (_, after) = stage.template.as_str().split_once(&format!("\"{key}\":\""))?;
    after.split('"').next()?.parse().ok()
}

pub(crate) fn quorum_of(stage: &ReplicatedJob) -> Option<i32> {
    option_of(stage, keys::MIN_REPLICAS)
}

pub(crate) fn keeps_succeeded(stage: &ReplicatedJob) -> bool {
    stage.template.as_str().contains("KeepSucceeded")
}

impl Truth {
    pub(crate) fn require(&mut self, holds: bool, otherwise: &str) {
        if !holds {
            self.violation.get_or_insert_with(|| otherwise.to_owned());
        }
    }

    /// A new JobSet has taken the name.
    pub(crate) fn begin(&mut self, now: Timestamp) {
        self.outcome = None;
        self.attempt_began = now;
        self.backoffs.clear();
    }

    /// A success during a suspension may rightly be taken for its doing.
    pub(crate) fn observe(&mut self, job: &ObservedJob, is_suspended: bool) {
        if self.removed_uids.contains(&job.uid) {
            return;
        }
        if job.suspended {
            self.told_to_stop.remove(&job.uid);
        }
        let facts = self.runs.entry(id_of(job)).or_default();
        facts.was_ready |= job.ready;
        match &job.state {
            JobState::Succeeded => {
                facts.latest_succeeded |= !is_suspended && !job.has_ttl && !job.deleting;
                // Where events are coalesced, nothing shows that the success came before a late request to suspend it.
                facts.latest_succeeded &= !job.suspended;
                facts.succeeded = true;
            }
            JobState::Failed(failure) if !failure.after_deletion => {
                facts.failures = facts.failures.max(job.generation.of_job + 1);
                self.failed_uids.entry(Arc::clone(&job.uid)).or_insert(job.version);
            }
            _ => {}
        }
    }

    /// With the indexes gone, only the controller's memory says which Jobs succeeded.
    pub(crate) fn erase_records(&mut self) {
        self.backoffs.clear();
        for facts in self.runs.values_mut() {
            facts.is_recorded = false;
        }
    }

    pub(crate) fn facts(&self, jobset: &JobSet, attempt: i32, name: &str) -> Facts {
        let owner = jobset.metadata.uid.as_deref().unwrap();
        self.runs.get(&(owner.into(), attempt, name.into())).cloned().unwrap_or_default()
    }

    /// In this attempt or, where successes are kept, in an earlier one.
    pub(crate) fn has_succeeded(&self, jobset: &JobSet, attempt: i32, stage: &ReplicatedJob, index: i32) -> bool {
        let first = if keeps_succeeded(stage) { 0 } else { attempt };
        (first..=attempt).any(|attempt| self.facts(jobset, attempt, &jobset.job_name(&stage.name, index)).succeeded)
    }
}
