//! The workers of one supervised Job.

use std::collections::HashMap;

use jobset_agent_core::protocol::{Membership, Round};
use jobset_api::{JobSetStatus, ReplicatedJobPhase};
use k8s_openapi::jiff::Timestamp;

use super::worker::{Worker, WorkerState};
use crate::facts::stage::{Slot, Stage};
use crate::model::counts::Generation;
use crate::model::incident::{JobId, Site};
use crate::model::job::ObservedJob;
use crate::model::observed::Observed;
use crate::model::pod::ObservedPod;
use crate::model::supervised::Supervised;

pub(crate) struct JobWorkers<'a> {
    pub(crate) id: JobId,
    pub(crate) stage: &'a Supervised,
    /// A position in `Workers::worlds`.
    pub(crate) world: usize,
    pub(crate) round: Round,
    pub(crate) round_began: RoundBegan,
    /// Since when the status has had its stage running undisturbed.
    pub(super) running_since: Option<Timestamp>,
    /// When this attempt first ran.
    pub(super) first_ran: Option<Timestamp>,
    /// Unset if it has yet to be made, has ended, or is being suspended.
    pub(crate) job: Option<&'a ObservedJob>,
    pub(crate) has_succeeded: bool,
    /// These two part its pods by whether they are [`Lost`](WorkerState::Lost).
    pub(crate) present: Vec<Worker<'a>>,
    pub(crate) lost: Vec<Worker<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct RoundBegan {
    pub(crate) at: Option<Timestamp>,
    /// The Job restarted on its own.
    pub(crate) alone: bool,
    /// That restart did not make every Job again.
    may_have_kept_pods: bool,
}

impl<'a> JobWorkers<'a> {
    pub(super) fn new(
        stage: &Stage<'a>,
        supervised: &'a Supervised,
        index: usize,
        world: usize,
        status: &JobSetStatus,
        is_stopping: bool,
    ) -> Self {
        let round_began = match stage.replacement_of(index) {
            Some(replacement) => RoundBegan {
                at: replacement.time.as_ref().map(|time| time.0),
                alone: true,
                may_have_kept_pods: stage.counts.worker_restarts.get(index) > Some(&0),
            },
            None => RoundBegan {
                at: status.attempts.last().and_then(|attempt| Some(attempt.start_time.as_ref()?.0)),
                alone: false,
                may_have_kept_pods: status.attempt_of_jobs() < status.restarts,
            },
        };
        let healthy_since = status.recovery.as_ref().and_then(|recovery| Some(recovery.healthy_since.as_ref()?.0));
        Self {
            id: (stage.position, index),
            stage: supervised,
            world,
            round: Generation::latest(status, &stage.counts, index).round(),
            round_began,
            running_since: healthy_since.filter(|_| stage.counts.phase == Some(ReplicatedJobPhase::Running)),
            first_ran: status.attempts.last().and_then(|attempt| Some(attempt.ready_time.as_ref()?.0)),
            job: match stage.slots[index] {
                Slot::Unfinished(job) if !job.suspended && !job.deleting && !is_stopping => Some(job.whole),
                _ => None,
            },
            has_succeeded: stage.slots[index] == Slot::Succeeded,
            present: Vec::new(),
            lost: Vec::new(),
        }
    }

    /// `pods` are by the UID of their Job.
    pub(super) fn add_pods(
        &mut self,
        pods: &HashMap<&str, Vec<&'a ObservedPod>>,
        succeeded: &HashMap<JobId, &ObservedJob>,
        observed: &'a Observed,
    ) {
        // The last reports of a Job that has succeeded have the run's last step.
        let Some(job) = self.job.or_else(|| succeeded.get(&self.id).copied()) else { return };
        let existing = pods.get(&*job.uid).into_iter().flatten().map(|pod| (*pod, false));
        let gone = self.job.iter().flat_map(|job| job.gone_pods.values()).map(|pod| (&**pod, true));
        for (pod, is_gone) in existing.chain(gone) {
            let worker = Worker::new(pod, is_gone, self.stage, self.round, observed);
            if worker.state == WorkerState::Lost { &mut self.lost } else { &mut self.present }.push(worker);
        }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Worker<'a>> + Clone {
        self.present.iter().chain(&self.lost)
    }

    pub(crate) fn site_of_its_world(&self) -> Site {
        if self.stage.shares_a_world { Site::World { stage: self.id.0 } } else { Site::Job(self.id) }
    }

    pub(crate) fn is_running_by_the_status(&self) -> bool {
        self.running_since.is_some() && self.running_since >= self.round_began.at
    }

    /// How many pods it lacks. One that has succeeded is not needed any more, even if it has been deleted.
    pub(crate) fn missing_pods(&self) -> usize {
        let counted = self.job.and_then(|job| usize::try_from(job.succeeded_pods).ok()).unwrap_or(0);
        let seen = self.present.iter().filter(|worker| worker.pod.succeeded).count();
        self.stage.pods.saturating_sub(self.present.len() + counted.saturating_sub(seen))
    }

    /// Whether every one of its workers has exited with 0.
    pub(crate) fn is_done(&self) -> bool {
        let are_all_done = self.missing_pods() == 0 && self.present.iter().all(Worker::is_done);
        self.has_succeeded || self.job.is_some_and(|job| job.has_succeeded() || are_all_done)
    }

    /// When the last of its workers exited with 0, if they all have and an agent has told of it.
    pub(crate) fn done_at(&self) -> Option<Timestamp> {
        self.is_done().then(|| self.present.iter().filter_map(Worker::exited_at).max())?
    }

    /// Whether one of its workers is done and cannot start again. The Job controller would not replace that pod.
    pub(crate) fn has_a_finished_pod(&self) -> bool {
        self.job.is_some_and(|job| job.succeeded_pods > 0) || self.present.iter().any(Worker::has_left)
    }

    /// Whether every one of its workers runs, or is done.
    pub(crate) fn is_working(&self) -> bool {
        self.missing_pods() == 0 && self.present.iter().all(|worker| worker.is_working() || worker.is_done())
    }

    /// Whether any of its workers has told of a step in this round.
    pub(crate) fn has_steps(&self) -> bool {
        self.all().any(|worker| worker.work.is_some_and(|work| work.progress.is_some()))
    }

    /// Whether the Job is older than its round, and no worker of that round has got its labels brought up to date.
    pub(crate) fn has_old_labels(&self) -> bool {
        self.job.is_some_and(|job| job.generation.round() != self.round)
    }

    /// Whether a pod was there before this round began.
    pub(crate) fn has_kept(&self, worker: &Worker<'_>) -> bool {
        let began = self.round_began;
        began.may_have_kept_pods && began.at.is_some_and(|at| worker.pod.created <= at.as_second())
    }

    /// Whether a pod is known to have been made since this round began.
    pub(crate) fn is_first_round_of(&self, worker: &Worker<'_>) -> bool {
        self.round_began.at.is_some_and(|at| worker.pod.created > at.as_second())
    }

    /// The earliest membership that any of its workers was started with.
    pub(crate) fn started_with(&self) -> Option<Membership> {
        self.all().filter_map(|worker| Some(worker.work?.membership)).min_by_key(|membership| membership.newest_pod)
    }

    /// The size of the world that it was started in, if that has changed since.
    pub(super) fn outgrown_size(&self, worlds: usize) -> Option<i64> {
        let started_with = self.started_with()?;
        // An agent from before worlds knows only the size of the whole run.
        let size = started_with.own_world_size.or((worlds == 1).then_some(started_with.world_size))?;
        (size != self.stage.world_size).then_some(size)
    }
}
