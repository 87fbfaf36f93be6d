//! What must hold whenever the controller stores a status.

use std::time::Duration;

use jobset_api::{JobSet, JobSetStatus, Phase, ReplicatedJob, ReplicatedJobStatus, TerminalState, keys};

use crate::api_faults::faults::Lasting;
use crate::api_faults::scenario::{HEALTHY_AFTER, READY_TIMEOUT};
use crate::cluster::model::Model;
use crate::cluster::truth::{Facts, keeps_succeeded, option_of, place_of, quorum_of};
use jobset_planner::model::job::JobState;
use jobset_reconciler::ObservedJob;

/// A status is planned again if it has waited this long for its turn, so its clocks start no earlier.
const PLANNED_WITHIN: Duration = Duration::from_secs(1);

/// One write.
struct Write<'a> {
    jobset: &'a JobSet,
    old: &'a JobSetStatus,
    new: &'a JobSetStatus,
    /// The attempt has gone on for long enough that its ready timeout may have run out.
    may_time_out: bool,
}

impl Model {
    pub(crate) fn note_event(&mut self, event: &[u8]) {
        self.truth.event_said_why |= Lasting::is_quoted_in(event);
    }

    pub(crate) fn check_status(&mut self, jobset: &JobSet, new: &JobSetStatus) {
        let old = &jobset.status.clone().unwrap_or_default();
        let may_time_out = self.has_run_for(jobset, keys::READY_TIMEOUT, READY_TIMEOUT);
        let write = Write { jobset, old, new, may_time_out };
        self.truth.message_said_why |= Lasting::is_quoted_in(new.message.as_deref().unwrap_or_default().as_bytes());
        self.truth.require(old.end().is_none() || old.end() == new.end(), "a terminal state changed");
        self.truth.require(old.execution_attempts <= new.execution_attempts, "the execution attempts fell");
        if new.charged_restarts() < old.charged_restarts() {
            let is_due = self.has_run_for(jobset, keys::HEALTHY_AFTER, HEALTHY_AFTER);
            let has_lost_a_quorum = new.restarts > old.restarts
                && jobset.spec.replicated_jobs.iter().any(|stage| quorum_of(stage).is_some());
            self.truth.require(is_due || has_lost_a_quorum, "restarts were refunded too soon");
            self.note("refunded");
        }
        for (position, (stage, counts)) in
            jobset.spec.replicated_jobs.iter().zip(&new.replicated_jobs_status).enumerate()
        {
            let before = old.replicated_jobs_status.get(position).cloned().unwrap_or_default();
            self.follow_replicas(&write, stage, &before, counts);
            self.check_stage(&write, stage, &before, counts);
        }
        if new.restarts != old.restarts {
            self.check_restart(&write);
        }
        if new.phase == Some(Phase::Suspended) && old.phase != new.phase {
            self.truth.attempt_began = self.truth.sender.sent_at - PLANNED_WITHIN;
        }
        // `healthy-after` is so short here that any running may end a row.
        if jobset.annotation(keys::HEALTHY_AFTER).is_some()
            && [old, new].iter().any(|each| each.phase == Some(Phase::Running))
        {
            self.truth.backoffs.values_mut().for_each(|backoff| backoff.in_a_row = 0);
        }
        self.note_features(new);
        if let Some((state, end)) = new.end() {
            let mut stages = jobset.spec.replicated_jobs.iter();
            let any_succeeded = stages.any(|stage| {
                (0..stage.replicas).any(|index| self.truth.has_succeeded(jobset, old.restarts, stage, index))
            });
            self.truth.require(state == TerminalState::Failed || any_succeeded, "it completed without a success");
            let alone: i32 = new.replicated_jobs_status.iter().flat_map(|counts| &counts.job_restarts).sum();
            self.truth.outcome =
                Some(format!("{} after {} restarts and {alone} of single Jobs", end.reason, new.restarts));
            self.note(if state == TerminalState::Completed { "Completed" } else { &end.reason });
        }
    }

    /// The scenarios' back-off is `2s..5s`.
    fn begin_backoff(&mut self, jobset: &JobSet, name: &str) {
        if jobset.annotation(keys::RESTART_BACKOFF).is_some() && !self.drops_added_status {
            let backoff = self.truth.backoffs.entry(name.to_owned()).or_default();
            // A Job of its own needs only to last for `healthy-after`.
            if !name.is_empty() && jobset.annotation(keys::HEALTHY_AFTER).is_some() {
                backoff.in_a_row = 0;
            }
            let wait = [0, 2, 4].get(backoff.in_a_row as usize).copied().unwrap_or(5);
            backoff.in_a_row += 1;
            backoff.until = self.truth.sender.sent_at - PLANNED_WITHIN + Duration::from_secs(wait);
        }
    }

    fn has_run_for(&self, jobset: &JobSet, option: &str, span: Duration) -> bool {
        jobset.annotation(option).is_some() && self.truth.sender.sent_at >= self.truth.attempt_began + span
    }

    /// Once a stage has shrunk, what its removed Jobs did or will do counts for nothing.
    fn follow_replicas(
        &mut self,
        write: &Write<'_>,
        stage: &ReplicatedJob,
        before: &ReplicatedJobStatus,
        counts: &ReplicatedJobStatus,
    ) {
        let (Some(before), Some(after)) = (before.replicas, counts.replicas) else { return };
        // The shards change with the total, so a stage that is scaled by restart keeps no success.
        if after != before && write.jobset.annotation(keys::ON_SCALE) == Some("Restart") {
            let prefix = format!("{}-{}-", write.jobset.name(), stage.name);
            for (_, facts) in self.truth.runs.iter_mut().filter(|((.., name), _)| name.starts_with(&prefix)) {
                facts.is_recorded = false;
            }
        }
        if after > before {
            self.note("grown");
        }
        for name in (after..before).map(|index| write.jobset.job_name(&stage.name, index)) {
            self.note("shrunk");
            for (_, facts) in self.truth.runs.iter_mut().filter(|((.., each), _)| **each == *name) {
                *facts = Facts { was_ready: facts.was_ready, ..Facts::default() };
            }
            self.truth.removed_uids.extend(self.jobs.get(&*name).map(|job| job.view.uid.clone()));
        }
    }

    fn check_stage(
        &mut self,
        write: &Write<'_>,
        stage: &ReplicatedJob,
        before: &ReplicatedJobStatus,
        counts: &ReplicatedJobStatus,
    ) {
        let Write { jobset, old, new, may_time_out } = *write;
        let mut succeeded = 0;
        for (slot, index) in (0..stage.replicas).enumerate() {
            let name = jobset.job_name(&stage.name, index);
            let [was, is] = [before, counts].map(|each| each.job_restarts.get(slot).copied().unwrap_or(0));
            if is != was {
                let has_failed = self.truth.facts(jobset, old.restarts, &name).failures == is;
                self.truth.require(
                    is == was + 1 && (has_failed || may_time_out),
                    "a Job's restart was charged without one failure",
                );
                self.begin_backoff(jobset, &name);
                self.note(if quorum_of(stage).is_some() { "quorum" } else { "job-restart" });
            }
            let still_counts = new.restarts == old.restarts || keeps_succeeded(stage);
            succeeded += i32::from(still_counts && self.truth.has_succeeded(jobset, old.restarts, stage, index));
            // No stage here has ten Jobs, so each index is one digit.
            let is_listed = |part: &str| {
                part.starts_with(|first: char| first.to_digit(10) <= slot.try_into().ok())
                    && part.ends_with(|last: char| last.to_digit(10) >= slot.try_into().ok())
            };
            if counts.succeeded == stage.replicas
                || counts.succeeded_indexes.iter().flat_map(|text| text.split(',')).any(is_listed)
            {
                let owner = jobset.metadata.uid.as_deref().unwrap();
                self.truth.runs.entry((owner.into(), new.restarts, name.into())).or_default().is_recorded = true;
            }
        }
        if new.restarts > old.restarts && counts.succeeded > 0 {
            self.note("kept");
        }
        self.truth.require(counts.succeeded <= succeeded, "a success was recorded that did not happen");
        self.truth.require(counts.ready + counts.succeeded <= stage.replicas, "a removed Job was counted");
        self.truth.require(
            option_of(stage, keys::MAX_RESTARTS).is_none_or(|max| counts.charged_restarts <= max),
            "a stage's budget was passed",
        );
    }

    fn check_restart(&mut self, &Write { jobset, old, new, may_time_out }: &Write<'_>) {
        let failed_in = |stage: &ReplicatedJob| {
            (0..stage.replicas)
                .any(|index| self.truth.facts(jobset, old.restarts, &jobset.job_name(&stage.name, index)).failures > 0)
        };
        let any_failed = jobset.spec.replicated_jobs.iter().any(failed_in);
        let reason = new.true_condition("RestartingJobSet").map_or("", |condition| &condition.reason);
        self.truth.require(new.restarts == old.restarts + 1, "the restarts did not rise by one");
        if matches!(reason, "Requested" | "Scaled") {
            self.truth.require(self.truth.restarts_asked_for > 0, "it restarted more often than it was asked to");
            self.truth
                .require(new.charged_restarts() == old.charged_restarts(), "a restart that was asked for was charged");
            self.truth.restarts_asked_for = self.truth.restarts_asked_for.saturating_sub(1);
            self.truth.backoffs.clear();
            self.note(if reason == "Scaled" { "rescaled" } else { "requested" });
        } else {
            self.truth.require(any_failed || may_time_out, "a restart was charged without one failure");
            self.check_quorum(jobset, new);
            self.truth.backoffs.retain(|name, _| name.is_empty());
            self.begin_backoff(jobset, "");
            self.note(if any_failed { "restart" } else { "timed-out" });
        }
        self.truth.attempt_began = self.truth.sender.sent_at - PLANNED_WITHIN;
    }

    /// Whoever has seen a failure has seen every Job that has stood unchanged since before it.
    fn check_quorum(&mut self, jobset: &JobSet, new: &JobSetStatus) {
        let blamed = new.attempts.iter().rev().nth(1).and_then(|attempt| self.jobs.get(attempt.cause.job.as_deref()?));
        let Some((blamed, failed_at)) =
            blamed.and_then(|job| Some((&job.view, *self.truth.failed_uids.get(&job.view.uid)?)))
        else {
            return;
        };
        let (stage, _) = place_of(jobset, &blamed.name);
        let stands = |job: &&ObservedJob| {
            let is_about_to_stop =
                [&self.truth.surplus_uids, &self.truth.told_to_stop].iter().any(|all| all.contains(&job.uid));
            let (own_stage, _) = place_of(jobset, &job.name);
            let is_peer = job.owner_uid == blamed.owner_uid
                && job.generation.of_jobset == blamed.generation.of_jobset
                && own_stage.name == stage.name;
            let is_healthy = job.ready
                && !job.ready_is_stale
                && !job.suspended
                && !job.deleting
                && !matches!(job.state, JobState::Failed(_));
            is_peer && is_healthy && job.version < failed_at && !is_about_to_stop
        };
        let ready_jobs = i32::try_from(self.jobs.values().map(|job| &job.view).filter(stands).count()).unwrap();
        let had_quorum = quorum_of(stage).is_some_and(|quorum| ready_jobs >= quorum);
        self.truth.require(!had_quorum, "healthy Jobs were restarted above the quorum");
    }

    fn note_features(&mut self, status: &JobSetStatus) {
        let happened = [
            ("in-place-restart", status.previous_in_place_restart_attempt.is_some()),
            ("execution", status.execution_attempts > Some(0)),
            ("backed-off", status.recovery.as_ref().is_some_and(|recovery| recovery.backoff_until.is_some())),
        ];
        for (what, did) in happened {
            if did {
                self.note(what);
            }
        }
    }
}
