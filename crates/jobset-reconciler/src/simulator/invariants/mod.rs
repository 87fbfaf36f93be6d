//! What must hold, and the record of what really happened that it is judged by.

mod children;
mod rest;
mod status;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jobset_api::{JobSet, ReplicatedJob, keys};
use k8s_openapi::jiff::Timestamp;

use crate::ObservedJob;
use jobset_planner::model::job::JobState;

/// A Job's owner, the JobSet's attempt, and the Job's name.
type RunId = (Box<str>, i32, Arc<str>);

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about one Job")]
struct Facts {
    was_ready: bool,
    succeeded: bool,
    /// An earlier success may have been missed in a blind spot, and rightly run again.
    latest_succeeded: bool,
    /// One more than the highest attempt of its own that failed.
    failures: i32,
    is_recorded: bool,
    /// `blind_spots` when it was last created.
    created_at: u32,
}

#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about one run")]
pub(super) struct Truth {
    runs: BTreeMap<RunId, Facts>,
    /// The Jobs that a change of `replicas` has removed. Nothing that they do counts.
    removed_uids: BTreeSet<Arc<str>>,
    /// The version at which each Job failed.
    pub(super) failed_uids: BTreeMap<Arc<str>, u64>,
    /// When the JobSet was created, or last restarted in whole.
    attempt_began: Timestamp,
    /// Crashes, relists and lost replies so far: the times when a controller can miss something.
    pub(super) blind_spots: u32,
    /// Changes of the token and of `replicas` that no restart has answered yet.
    pub(super) restarts_asked_for: u32,
    /// By stage.
    pub(super) fewest_replicas: BTreeMap<String, i32>,
    pub(super) has_had_a_service: bool,
    pub(super) was_suspended: bool,
    pub(super) was_edited: bool,
    pub(super) too_old_to_resize: bool,
    /// Whether each has quoted a lasting fault.
    pub(super) message_said_why: bool,
    pub(super) event_said_why: bool,
    pub(super) outcome: Option<String>,
    pub(super) violation: Option<String>,
}

fn id_of(job: &ObservedJob) -> RunId {
    (job.owner_uid.clone(), job.attempt.of_jobset, Arc::clone(&job.name))
}

/// A Job's stage and index.
fn place_of<'a>(jobset: &'a JobSet, name: &str) -> (&'a ReplicatedJob, i32) {
    let (stage, index) = name[jobset.name().len() + 1..].split_once('-').unwrap();
    (jobset.spec.replicated_jobs.iter().find(|each| each.name == stage).unwrap(), index.parse().unwrap())
}

fn option_of(stage: &ReplicatedJob, key: &str) -> Option<i32> {
    let (_, after) = stage.template.as_str().split_once(&format!("\"{key}\":\""))?;
    after.split('"').next()?.parse().ok()
}

pub(super) fn quorum_of(stage: &ReplicatedJob) -> Option<i32> {
    option_of(stage, keys::MIN_REPLICAS)
}

fn keeps_succeeded(stage: &ReplicatedJob) -> bool {
    stage.template.as_str().contains("KeepSucceeded")
}

impl Truth {
    pub(super) fn require(&mut self, holds: bool, otherwise: &str) {
        if !holds {
            self.violation.get_or_insert_with(|| otherwise.to_owned());
        }
    }

    /// A new JobSet has taken the name.
    pub(super) fn begin(&mut self, now: Timestamp) {
        self.outcome = None;
        self.attempt_began = now;
    }

    pub(super) fn observe(&mut self, job: &ObservedJob) {
        if self.removed_uids.contains(&job.uid) {
            return;
        }
        let facts = self.runs.entry(id_of(job)).or_default();
        facts.was_ready |= job.ready;
        match &job.state {
            JobState::Succeeded => {
                facts.succeeded = true;
                facts.latest_succeeded = true;
            }
            JobState::Failed(failure) if !failure.after_deletion => {
                facts.failures = facts.failures.max(job.attempt.of_job + 1);
                self.failed_uids.entry(Arc::clone(&job.uid)).or_insert(job.version);
            }
            _ => {}
        }
    }

    /// With the indexes gone, only the controller's memory says which Jobs succeeded.
    pub(super) fn erase_records(&mut self) {
        for facts in self.runs.values_mut() {
            facts.is_recorded = false;
        }
    }

    fn facts(&self, jobset: &JobSet, attempt: i32, name: &str) -> Facts {
        let owner = jobset.metadata.uid.as_deref().unwrap();
        self.runs.get(&(owner.into(), attempt, name.into())).cloned().unwrap_or_default()
    }

    /// In this attempt or, where successes are kept, in an earlier one.
    fn has_succeeded(&self, jobset: &JobSet, attempt: i32, stage: &ReplicatedJob, index: i32) -> bool {
        let first = if keeps_succeeded(stage) { 0 } else { attempt };
        (first..=attempt).any(|attempt| self.facts(jobset, attempt, &jobset.job_name(&stage.name, index)).succeeded)
    }

    fn may_have_been_removed(&self, stage: &ReplicatedJob, index: i32) -> bool {
        self.fewest_replicas.get(&stage.name).is_some_and(|fewest| index >= *fewest)
    }
}
