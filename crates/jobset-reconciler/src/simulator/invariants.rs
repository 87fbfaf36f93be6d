//! What must hold at every write, judged against what really happened.

use std::collections::BTreeMap;
use std::sync::Arc;

use jobset_api::{DependsOn, DependsOnStatus, JobSetStatus, RestartStrategy, TerminalState, keys};

use super::model::Model;
use crate::ObservedJob;
use crate::observe::JobState;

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

#[derive(Default)]
pub(super) struct Truth {
    runs: BTreeMap<RunId, Facts>,
    /// Crashes, relists and lost replies so far: the times when a controller can miss something.
    pub(super) blind_spots: u32,
    pub(super) too_old_to_resize: bool,
    pub(super) outcome: Option<String>,
    pub(super) violation: Option<String>,
}

fn id_of(job: &ObservedJob) -> RunId {
    (job.owner_uid.clone(), job.attempt.of_jobset, Arc::clone(&job.name))
}

impl Truth {
    pub(super) fn require(&mut self, holds: bool, otherwise: &str) {
        if !holds {
            self.violation.get_or_insert_with(|| otherwise.to_owned());
        }
    }

    pub(super) fn observe(&mut self, job: &ObservedJob) {
        let facts = self.runs.entry(id_of(job)).or_default();
        facts.was_ready |= job.ready;
        match &job.state {
            JobState::Succeeded => (facts.succeeded, facts.latest_succeeded) = (true, true),
            JobState::Failed(failure) if !failure.after_deletion => {
                facts.failures = facts.failures.max(job.attempt.of_job + 1);
            }
            _ => {}
        }
    }

    /// With the indexes gone, only the controller's memory says which Jobs succeeded.
    pub(super) fn erase_records(&mut self) {
        self.runs.values_mut().for_each(|facts| facts.is_recorded = false);
    }

    fn facts(&self, owner: &str, attempt: i32, name: String) -> Facts {
        self.runs.get(&(owner.into(), attempt, name.into())).cloned().unwrap_or_default()
    }
}

impl Model {
    pub(super) fn check_creation(&mut self, job: &ObservedJob) {
        // Its owner has just been deleted, and the garbage collector will remove it.
        let Some(jobset) = self.jobset.as_ref().filter(|_| *job.owner_uid == *self.jobset_uid()) else { return };
        let (truth, spec, attempt) = (&mut self.truth, &jobset.spec, job.attempt.of_jobset);
        let before = truth.facts(&job.owner_uid, attempt, job.name.to_string());
        let saw_everything = before.created_at == truth.blind_spots;
        if let Some(existing) = self.jobs.get(&job.name) {
            let is_repeat = id_of(&existing.view) == id_of(job) && existing.view.attempt == job.attempt;
            return truth.require(!(is_repeat && saw_everything), "a Job was created twice from a stale cache");
        }
        truth.require(jobset.terminal_state().is_none(), "a Job was created after the end");
        truth.require(!before.is_recorded, "a Job whose success was recorded ran again");
        truth.require(!(before.latest_succeeded && saw_everything), "a Job whose success was seen ran again");
        if spec.restart_strategy() == RestartStrategy::BlockingRecreate {
            let overlaps = self
                .jobs
                .values()
                .any(|other| other.view.owner_uid == job.owner_uid && other.view.attempt.of_jobset != attempt);
            truth.require(!overlaps, "two attempts overlap under BlockingRecreate");
        }

        let position =
            spec.replicated_jobs.iter().position(|stage| job.name.starts_with(&format!("js-{}-", stage.name))).unwrap();
        let earlier = spec.replicated_jobs[..position].iter().filter(|_| spec.starts_in_order() && !job.suspended);
        let in_order = earlier.map(|stage| DependsOn::new(&stage.name, DependsOnStatus::DependencyReady));
        for dependency in spec.replicated_jobs[position].depends_on.iter().cloned().chain(in_order) {
            let replicas = spec.replicated_jobs.iter().find(|stage| stage.name == dependency.name).unwrap().replicas;
            let reached = (0..replicas).all(|index| {
                let facts = truth.facts(&job.owner_uid, attempt, jobset.job_name(&dependency.name, index));
                facts.succeeded || (facts.was_ready && dependency.status == DependsOnStatus::DependencyReady)
            });
            truth.require(reached, "a Job was created before its dependencies were reached");
        }
        let facts = truth.runs.entry(id_of(job)).or_default();
        (facts.created_at, facts.latest_succeeded) = (truth.blind_spots, false);
    }

    pub(super) fn check_touch(&mut self, name: &str, is_deletion: bool) {
        let job = self.jobs[name].view.clone();
        self.truth.require(&*job.owner_uid != super::world::STRANGER, "another owner's Job was changed or deleted");
        let Some(jobset) = self.jobset.as_ref().filter(|_| is_deletion && *job.owner_uid == *self.jobset_uid()) else {
            return;
        };
        let status = jobset.status.clone().unwrap_or_default();
        let (stage, index) = name["js-".len()..].split_once('-').unwrap();
        let counts = status.replicated_jobs_status.iter().find(|counts| counts.name == stage);
        let alone = counts.and_then(|counts| counts.job_restarts.get(index.parse::<usize>().unwrap()));
        if job.attempt.of_jobset < status.restarts
            || alone.is_some_and(|restarts| job.attempt.of_job < *restarts)
            || status.end().is_some()
        {
            return;
        }
        // A slow deletion can land after the Job has succeeded, which lets the resume go ahead.
        let is_clearing = status.true_condition("Suspended").is_some() || job.state == JobState::Succeeded;
        if is_clearing && jobset.annotation(keys::SUSPEND_POLICY).is_some() {
            self.note("cleared");
        } else if self.truth.too_old_to_resize {
            self.note("recreated-to-resize");
        } else {
            self.truth.require(false, "a Job of the current attempt was deleted");
        }
    }

    pub(super) fn check_status(&mut self, new: &JobSetStatus) {
        let jobset = self.jobset.clone().unwrap();
        let (old, owner, truth) =
            (jobset.status.clone().unwrap_or_default(), jobset.metadata.uid.as_deref().unwrap(), &mut self.truth);
        truth.require(old.end().is_none() || old.end() == new.end(), "a terminal state changed");
        truth.require(old.execution_attempts <= new.execution_attempts, "the execution attempts fell");

        let (mut any_failed, mut any_succeeded, mut restarted_alone) = (false, false, false);
        for (position, (stage, counts)) in
            jobset.spec.replicated_jobs.iter().zip(&new.replicated_jobs_status).enumerate()
        {
            let mut succeeded = 0;
            for (slot, index) in (0..stage.replicas).enumerate() {
                let name = jobset.job_name(&stage.name, index);
                let facts = truth.facts(owner, old.restarts, name.clone());
                let restarts = |status: &JobSetStatus| {
                    *status
                        .replicated_jobs_status
                        .get(position)
                        .and_then(|each| each.job_restarts.get(slot))
                        .unwrap_or(&0)
                };
                let is_one_charge = restarts(new) == restarts(&old) + 1 && facts.failures == restarts(new);
                truth.require(
                    restarts(new) == restarts(&old) || is_one_charge,
                    "a Job's restart was charged without one failure",
                );
                restarted_alone |= is_one_charge;
                (any_failed, any_succeeded) = (any_failed || facts.failures > 0, any_succeeded || facts.succeeded);
                succeeded += i32::from(facts.succeeded && new.restarts == old.restarts);
                // No stage here has more than two Jobs, so each index appears as a digit.
                if counts.succeeded == stage.replicas
                    || counts.succeeded_indexes.as_ref().is_some_and(|text| text.contains(&index.to_string()))
                {
                    truth.runs.entry((owner.into(), new.restarts, name.into())).or_default().is_recorded = true;
                }
            }
            truth.require(counts.succeeded <= succeeded, "a success was recorded that did not happen");
        }
        truth.require(
            new.restarts == old.restarts || (new.restarts == old.restarts + 1 && any_failed),
            "a restart was charged without one failure",
        );

        let happened = [
            ("restart", new.restarts > old.restarts),
            ("job-restart", restarted_alone),
            ("in-place-restart", new.previous_in_place_restart_attempt.is_some()),
            ("execution", new.execution_attempts > Some(0)),
        ];
        happened.into_iter().filter(|(_, did)| *did).for_each(|(what, _)| self.note(what));
        if let Some((state, end)) = new.end() {
            self.truth.require(state == TerminalState::Failed || any_succeeded, "it completed without a success");
            let alone: i32 = new.replicated_jobs_status.iter().flat_map(|counts| &counts.job_restarts).sum();
            self.truth.outcome =
                Some(format!("{} after {} restarts and {alone} of single Jobs", end.reason, new.restarts));
            self.note(if state == TerminalState::Completed { "Completed" } else { &end.reason });
        }
    }
}
