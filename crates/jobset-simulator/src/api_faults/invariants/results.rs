//! That a run ends as its workers deserve, and that its record is true.
//!
//! An exit that a suspension caused is left out of the truth, so the other rules catch any that is taken for a result.

use jobset_api::{JobSet, JobSetStatus, Operator, TerminalState};
use jobset_planner::model::job::JobState;

use crate::cluster::model::Model;
use crate::cluster::truth::place_of;
use jobset_reconciler::{ObservedJob, ObservedPod};

impl Model {
    /// For a Job that is about to make pods. A worker that the pod watch has yet to show is excused.
    pub(crate) fn check_no_old_worker(&mut self, job: &ObservedJob) {
        let sender = self.truth.sender;
        let overlaps = |pod: &ObservedPod| {
            let its_job = self.jobs.get(&pod.job_name).map(|job| &job.view).filter(|other| other.uid == pod.job_uid);
            let (Some(worker), Some(its_job)) = (self.truth.workers.get(&pod.uid), its_job) else { return false };
            let is_old = its_job.generation.of_jobset < job.generation.of_jobset
                || worker.suspension_stored.is_some_and(|version| version <= sender.jobset_version);
            let is_running =
                !pod.has_ended() && pod.deletion.is_none_or(|deletion| deletion.due > Some(self.store.now.get()));
            its_job.owner_uid == job.owner_uid && is_old && is_running && worker.created <= sender.pod_version
        };
        let any_overlaps = self.pods.values().any(overlaps);
        self.truth.require(!any_overlaps, "a new pod can start beside one of an earlier run");
    }

    pub(crate) fn check_ttl(&mut self, job: &ObservedJob) {
        let Some(jobset) = self.jobset.clone().filter(|_| *job.owner_uid == *self.jobset_uid()) else { return };
        let (stage, _) = place_of(&jobset, &job.name);
        let counts_a_success = |status: &JobSetStatus| {
            status.replicated_jobs_status.iter().any(|counts| counts.name == stage.name && counts.succeeded > 0)
        };
        let is_stored = self
            .views()
            .iter()
            .filter_map(|view| view.status.as_ref())
            .any(|status| status.end().is_some() || counts_a_success(status));
        self.truth
            .require(is_stored && job.state != JobState::Unfinished, "a Job can expire before its result is stored");
    }

    pub(crate) fn check_record(&mut self, jobset: &JobSet, new: &JobSetStatus) {
        let old = jobset.status.clone().unwrap_or_default();
        if new.true_condition("Suspended").is_some() && jobset.spec.is_suspended() {
            for worker in self.pods.values().map(|pod| &pod.uid) {
                let version = self.store.version.get() + 1;
                self.truth
                    .workers
                    .entry(worker.clone())
                    .and_modify(|worker| worker.suspension_stored = worker.suspension_stored.or(Some(version)));
            }
        }
        let latest_in_place = |status: &JobSetStatus| {
            status
                .current_in_place_restart_attempt
                .max(status.previous_in_place_restart_attempt.map(|previous| previous + 1))
        };
        if latest_in_place(new) > latest_in_place(&old).max(Some(0)) && !self.drops_added_status {
            let is_on_record =
                new.attempts.len() > old.attempts.len() && new.charged_restarts() > old.charged_restarts();
            self.truth.require(is_on_record, "an in-place restart is not in the history, or is not charged");
        }

        let has_failed = new.terminal_state == Some(TerminalState::Failed) && old.end().is_none();
        let ended = new.attempts.iter().rfind(|attempt| attempt.end_time.is_some());
        let Some(cause) = ended.map(|attempt| &attempt.cause).filter(|_| has_failed || new.restarts > old.restarts)
        else {
            return;
        };
        let blamed = cause.job.as_deref().and_then(|name| self.jobs.get(name)).map(|job| job.view.clone());
        let Some(blamed) = blamed.filter(|job| job.failure().is_some() && cause.reason.as_deref() == Some("Failed"))
        else {
            return;
        };
        self.check_order(jobset, &blamed);
        self.check_blame(&old, cause.pod.as_deref());

        let failed_at = blamed.failure().and_then(|failure| failure.at).unwrap().as_second();
        let could_work = old.counted_until().map_or(0, |since| (failed_at - since.as_second()).max(0));
        let running = |status: &JobSetStatus| status.seconds_spent.unwrap_or_default().running;
        let has_quorum = crate::cluster::truth::quorum_of(place_of(jobset, &blamed.name).0).is_some();
        self.truth.require(
            running(new) - running(&old) <= could_work || has_quorum,
            "time after a failure was counted as running",
        );
    }

    /// Under `Any`, one success that came before every failure completes the JobSet.
    fn check_order(&mut self, jobset: &JobSet, failed: &ObservedJob) {
        let Some(policy) = jobset.spec.success_policy.as_ref().filter(|policy| policy.operator == Operator::Any) else {
            return;
        };
        let peers = || {
            self.jobs.values().map(|job| &job.view).filter(|job| {
                job.owner_uid == failed.owner_uid && job.generation.of_jobset == failed.generation.of_jobset
            })
        };
        let first_failure = peers().filter_map(|job| self.truth.failed_uids.get(&job.uid)).min();
        let came_first = |job: &ObservedJob| {
            let counts = self.truth.facts(jobset, job.generation.of_jobset, &job.name).latest_succeeded
                && !self.truth.surplus_uids.contains(&job.uid);
            let is_target = policy.target_replicated_jobs.contains(&place_of(jobset, &job.name).0.name);
            job.state == JobState::Succeeded && counts && is_target && Some(&job.version) < first_failure
        };
        let had_succeeded = peers().any(came_first);
        self.truth.require(!had_succeeded, "a failure outranked an earlier success");
    }

    /// The worker that is blamed crashed by itself, and before any other of a current Job.
    fn check_blame(&mut self, old: &JobSetStatus, blamed: Option<&str>) {
        let crash_of = |pod: &ObservedPod| self.truth.workers.get(&pod.uid)?.crashed;
        let Some(blamed) = blamed.and_then(|name| self.pods.get(name)) else { return };
        let is_current = |pod: &&ObservedPod| {
            let Some(job) = self.jobs.get(&pod.job_name).map(|job| &job.view).filter(|job| job.uid == pod.job_uid)
            else {
                return false;
            };
            let (stage, index) = place_of(self.jobset.as_ref().unwrap(), &job.name);
            let counts = old.replicated_jobs_status.iter().find(|counts| counts.name == stage.name);
            let alone = counts
                .and_then(|counts| counts.job_restarts.get(usize::try_from(index).unwrap()))
                .copied()
                .unwrap_or(0);
            let counts = !job.deleting
                && !job.suspended
                && !self.truth.removed_uids.contains(&job.uid)
                && !self.truth.surplus_uids.contains(&job.uid)
                && !self.truth.told_to_stop.contains(&job.uid);
            counts
                && *job.owner_uid == *self.jobset_uid()
                && job.generation.of_jobset == old.restarts
                && job.generation.of_job == alone
        };
        let first = self.pods.values().filter(is_current).filter_map(crash_of).min();
        let is_first = crash_of(blamed).is_some_and(|crash| first.is_none_or(|first| crash <= first));
        self.truth.require(is_first, "the wrong pod was blamed");
        self.note("blamed");
    }
}
