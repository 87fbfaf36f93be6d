//! The worker pod of each Job, and its kubelet. A worker can be slow to stop, and answers SIGTERM with 0 or 1.

use fastrand::Rng;
use jobset_planner::model::job::JobState;
use jobset_planner::model::pod::{Moment, Trouble};

use crate::api_faults::scenario::{BAD_NODE, Fate, Scenario};
use crate::cluster::model::{Model, has_stored_suspension};
use crate::cluster::truth::Worker;
use jobset_reconciler::{ObservedJob, ObservedPod};

/// After this many failures in all, no worker crashes for the loss of a peer.
const MOST_FAILURES: usize = 8;

/// Marks a step that ends a Job with no result, until the step is taken.
const NO_RESULT: i32 = -1;

/// The other pods belong to a fate that has its own story.
pub(crate) fn is_worker(pod: &ObservedPod) -> bool {
    pod.completion_index.is_some()
}

impl Model {
    pub(crate) fn worker_of(&self, job: &ObservedJob) -> Option<&ObservedPod> {
        self.pods
            .values()
            .filter(|pod| is_worker(pod) && pod.job_uid == job.uid)
            .min_by_key(|pod| pod.deletion.is_some())
    }

    pub(crate) fn has_lost_a_peer(&self, job: &ObservedJob) -> bool {
        let is_peer = |other: &ObservedJob| {
            other.owner_uid == job.owner_uid && other.generation.of_jobset == job.generation.of_jobset
        };
        let has_failed = self.jobs.values().any(|other| is_peer(&other.view) && other.view.failure().is_some());
        has_failed && self.truth.failed_uids.len() < MOST_FAILURES
    }

    /// Whether it still runs, while a stored suspension has stopped it or, over a second ago, one of its peers.
    pub(crate) fn is_losing_its_peers(&self, job: &ObservedJob) -> bool {
        let was_told_to_stop = |pod: &ObservedPod| {
            pod.deletion.is_some_and(|deletion| deletion.at.second < self.store.now.get().as_second() - 1)
        };
        let suspension = self
            .jobset
            .as_ref()
            .filter(|jobset| has_stored_suspension(jobset))
            .and_then(|jobset| jobset.status.as_ref()?.true_condition("Suspended"));
        let is_after = |pod: &ObservedPod| {
            pod.deletion
                .zip(suspension)
                .is_some_and(|(deletion, stored)| deletion.at.second >= stored.last_transition_time.0.as_second())
        };
        let has_lost_a_peer = self.pods.values().any(|pod| was_told_to_stop(pod) && is_after(pod));
        suspension.is_some() && job.active && self.worker_of(job).is_some() && (job.suspended || has_lost_a_peer)
    }

    /// Its worker saves and exits with 0, or crashes. Neither is a result.
    pub(crate) fn end_for_lack_of_peers(&mut self, job: &mut ObservedJob, rng: &mut Rng) {
        if rng.bool() {
            job.state = JobState::Succeeded;
            job.succeeded_at = Some(self.store.now.get());
            job.active = false;
        } else {
            job.state = self.failure(false);
        }
        job.failed_indexes = NO_RESULT;
    }

    /// Does to a Job's worker what its next status is about to tell of.
    pub(crate) fn follow_with_worker(&mut self, job: &mut ObservedJob, scenario: &Scenario) {
        if job.failed_indexes == NO_RESULT {
            job.failed_indexes = 0;
            self.truth.removed_uids.insert(job.uid.clone());
            self.note("no-result");
        }
        if matches!(scenario.fate, Fate::CrashesFor(_) | Fate::Misplaced) {
            return;
        }
        let worker = self.worker_of(job).filter(|pod| pod.deletion.is_none()).cloned();
        match (worker, &job.state) {
            (None, JobState::Unfinished)
                if job.active && job.may_make_pods() && *job.owner_uid == *self.jobset_uid() =>
            {
                let created = self.store.now.get().as_second();
                let pod = ObservedPod {
                    completion_index: Some(0),
                    node: Some(BAD_NODE.into()),
                    created,
                    has_started: true,
                    ..ObservedPod::default()
                };
                self.put_pod(job, &self.new_uid(), pod);
                let uid = self.worker_of(job).unwrap().uid.clone();
                self.truth.workers.insert(uid, Worker { created: self.store.version.get(), ..Worker::default() });
            }
            (Some(pod), _) if pod.has_ended() => {}
            (Some(pod), JobState::Succeeded) => self.end_worker(pod, 0),
            (Some(pod), JobState::Failed(_)) => {
                self.truth.workers.entry(pod.uid.clone()).or_default().crashed = Some(self.store.version.get());
                self.end_worker(pod, 1);
            }
            (Some(pod), JobState::Unfinished) if !job.active => self.delete_pod(pod),
            _ => {}
        }
    }

    fn end_worker(&mut self, pod: ObservedPod, exit_code: i32) {
        let now = self.store.now.get().as_second();
        let crash = Trouble { at: Moment::at(Some(now)), exit_code: Some(exit_code), ..Trouble::default() };
        let troubles = if exit_code == 0 { Vec::new() } else { vec![crash] };
        let ended = ObservedPod {
            succeeded: exit_code == 0,
            failed: exit_code != 0,
            stopped: Some(now),
            troubles: troubles.into(),
            ..pod
        };
        self.store_pod(ended, false);
    }

    /// Lets a worker take a step towards its removal. Says whether it could have, and will later.
    pub(crate) fn move_worker(&mut self, pod: ObservedPod, rng: &mut Rng) -> bool {
        let Some(due) = pod.deletion.and_then(|deletion| deletion.due) else {
            let has_its_job = self.jobs.values().any(|job| job.view.uid == pod.job_uid && !job.view.deleting);
            if !has_its_job {
                self.delete_pod(pod);
            }
            return false;
        };
        if pod.has_ended() {
            self.store_pod(pod, true);
        } else if self.store.now.get() < due && rng.u8(..4) > 0 {
            self.note("slow-stop");
            return true;
        } else {
            let exit_code = rng.i32(0..2);
            self.note(&format!("sigterm-{exit_code}"));
            self.end_worker(pod, exit_code);
        }
        false
    }
}
