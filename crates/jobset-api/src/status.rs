//! What the controller reports.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, MicroTime, Time};
use k8s_openapi::jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::{if_known, is_false, is_zero};
use crate::{Attempt, MAX_JOB_COUNTERS, Reason, Recovery, Replacement, SecondsSpent, TrainingProgress};

/// The types of a JobSet's conditions.
pub mod condition {
    /// The success policy is met. Never written as False.
    pub const COMPLETED: &str = "Completed";
    /// The JobSet has failed for good. Never written as False.
    pub const FAILED: &str = "Failed";
    /// The Jobs are suspended.
    pub const SUSPENDED: &str = "Suspended";
    /// The JobSet has restarted, and not all of its Jobs are ready yet.
    pub const RESTARTING: &str = "RestartingJobSet";
    /// `InOrder` is still starting ReplicatedJobs.
    pub const STARTUP_IN_PROGRESS: &str = "StartupPolicyInProgress";
    /// `InOrder` has started them all.
    pub const STARTUP_COMPLETED: &str = "StartupPolicyCompleted";
}

/// What the controller last saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobSetStatus {
    /// `Completed`, `Failed`, `Suspended`, `RestartingJobSet` and the two of `InOrder`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,

    /// How often the whole JobSet has restarted.
    #[serde(default)]
    #[schemars(extend("default" = null))]
    pub restarts: i32,

    /// How many of the whole JobSet's restarts count against `maxRestarts`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub restarts_count_towards_max: i32,

    /// `Completed` or `Failed`, once the JobSet has ended.
    #[serde(default, deserialize_with = "if_known", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub terminal_state: Option<TerminalState>,

    /// The state of each ReplicatedJob, in the spec's order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub replicated_jobs_status: Vec<ReplicatedJobStatus>,

    /// An agent whose attempt is at most this restarts its pod in place.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub previous_in_place_restart_attempt: Option<i32>,

    /// An agent whose attempt equals this starts its worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub current_in_place_restart_attempt: Option<i32>,

    /// `Pending`, `Running`, `Restarting`, `Suspended`, `Completed` or `Failed`.
    #[serde(default, deserialize_with = "if_known", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub phase: Option<Phase>,

    /// One line on what is awaited or stuck.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,

    /// What the message is about, as one word such as `QuotaExceeded`.
    #[serde(default, deserialize_with = "if_known", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,

    /// The sum of `replicas`, waiting ReplicatedJobs included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_jobs: Option<i32>,

    /// The Jobs of this attempt that are ready and have not finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_jobs: Option<i32>,

    /// The Jobs of this attempt that have succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub succeeded_jobs: Option<i32>,

    /// The Jobs of this attempt that have failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_jobs: Option<i32>,

    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// When the JobSet last started, resumed or restarted. Unset while it is suspended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Time>,

    /// When the JobSet completed or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_time: Option<Time>,

    /// 0 for the first run, and one more for each resume and full restart. It needs the feature
    /// gate `ExecutionAttemptsTracking`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub execution_attempts: Option<i32>,

    /// When the phase last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase_transition_time: Option<Time>,

    /// The time spent in each phase, up to `phaseTransitionTime` or `recovery.countedUntil`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub seconds_spent: Option<SecondsSpent>,

    /// The first attempt and the latest nine, oldest first, the current one included.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,

    /// How far a supervised run has got.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub progress: Option<Box<TrainingProgress>>,

    /// Where the ranks of a supervised run are, for as long as it is silent. The largest group comes first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stacks: Vec<crate::RankGroup>,

    /// The clocks and counts behind the recovery options.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub recovery: Option<Box<Recovery>>,
}

impl JobSetStatus {
    /// The condition of this type, if it is True.
    pub fn true_condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|each| each.type_ == type_ && each.status == "True")
    }

    /// The restarts that count against the budget, of the JobSet, of single Jobs and in place.
    pub fn charged_restarts(&self) -> i64 {
        let alone = self.replicated_jobs_status.iter().flat_map(|stage| &stage.job_restarts_count_towards_max);
        let in_place = self.recovery.iter().map(|recovery| &recovery.in_place_restarts);
        alone.chain(in_place).chain([&self.restarts_count_towards_max]).copied().map(i64::from).sum()
    }

    /// The oldest restart attempt that a current Job can carry. It is behind `restarts` while only workers have restarted.
    pub fn attempt_of_jobs(&self) -> i32 {
        self.recovery.as_ref().and_then(|recovery| recovery.attempt_of_jobs).unwrap_or(self.restarts)
    }

    /// Whether it is `Running` with every Job that it needs, so that its time counts towards the goodput.
    pub fn is_working(&self) -> bool {
        self.phase == Some(Phase::Running) && self.recovery.as_ref().is_none_or(|recovery| !recovery.interrupted)
    }

    /// The time up to which `secondsSpent` is counted.
    pub fn counted_until(&self) -> Option<Timestamp> {
        let later = self.recovery.as_ref().and_then(|recovery| recovery.counted_until.as_ref());
        later.max(self.phase_transition_time.as_ref()).map(|time| time.0)
    }

    /// For how long the run could work during the current attempt, up to `now`.
    pub fn current_seconds_running(&self, now: Timestamp) -> Option<i64> {
        let current = self.attempts.last()?;
        let uncounted = self.seconds_spent_at(now).running - self.seconds_spent.unwrap_or_default().running;
        // An attempt that began under 0.1.0 has no count of its own.
        let by_its_times =
            || Some((self.counted_until()?.as_second() - current.ready_time.as_ref()?.0.as_second()).max(0));
        Some(current.seconds_running.or_else(by_its_times).unwrap_or(0).saturating_add(uncounted))
    }

    /// `secondsSpent`, with the time in the current phase added.
    pub fn seconds_spent_at(&self, now: Timestamp) -> SecondsSpent {
        let mut spent = self.seconds_spent.unwrap_or_default();
        let Some(since) = self.counted_until() else { return spent };
        let current = match self.phase {
            Some(Phase::Suspended) => &mut spent.queued,
            Some(Phase::Pending) => &mut spent.starting,
            Some(Phase::Running) if self.is_working() => &mut spent.running,
            Some(Phase::Running | Phase::Restarting) => &mut spent.recovering,
            Some(Phase::Completed | Phase::Failed) | None => return spent,
        };
        *current = current.saturating_add((now.as_second() - since.as_second()).max(0));
        spent
    }

    /// How the JobSet ended, and the condition that says so.
    pub fn end(&self) -> Option<(TerminalState, &Condition)> {
        let ended = |state, type_| Some((state, self.true_condition(type_)?));
        ended(TerminalState::Completed, condition::COMPLETED).or(ended(TerminalState::Failed, condition::FAILED))
    }
}

/// The Jobs of one ReplicatedJob, in the current attempt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReplicatedJobStatus {
    /// The ReplicatedJob's name.
    pub name: String,
    /// Unfinished Jobs whose pods are all ready or have succeeded.
    pub ready: i32,
    /// Jobs that have succeeded.
    pub succeeded: i32,
    /// Jobs that have failed.
    pub failed: i32,
    /// Unfinished Jobs with a pending or running pod.
    pub active: i32,
    /// Unfinished Jobs that are suspended.
    pub suspended: i32,

    /// How often each Job has restarted alone, by index.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_JOB_COUNTERS))]
    pub job_restarts: Vec<i32>,

    /// How many of each Job's own restarts count against `maxRestarts`, by index.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_JOB_COUNTERS))]
    pub job_restarts_count_towards_max: Vec<i32>,

    /// How many restarts of its workers alone each Job has had since it was last made again on its own, by index.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_JOB_COUNTERS))]
    pub worker_restarts: Vec<i32>,

    /// `Waiting`, `Pending`, `Running`, `Suspended`, `Completed`, `Failed` or `Stopped`.
    #[serde(default, deserialize_with = "if_known", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub phase: Option<ReplicatedJobPhase>,

    /// Which Jobs have succeeded, such as `0-3,7`, so that one that is deleted does not run again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub succeeded_indexes: Option<String>,

    /// The ReplicatedJob was released before the last restart, and has yet to be `Running` or `Completed` again.
    #[serde(default, skip_serializing_if = "is_false")]
    pub recovering: bool,

    /// Since when the ReplicatedJob has lacked ready Jobs, leaving out a back-off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_since: Option<MicroTime>,

    /// When `jobset-rs/ready-timeout` runs out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_deadline: Option<Time>,

    /// The restarts that this ReplicatedJob's failures have been charged.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub charged_restarts: i32,
    /// The `replicas` that is in effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,

    /// A digest of the template that the Jobs were made from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_digest: Option<String>,

    /// Under `jobset-rs/on-edit`: digests of the template's main fields, which tell what an edit has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_digests: Option<String>,

    /// The Jobs of this attempt that have been made again on their own, by index.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replacements: Vec<Replacement>,

    /// While the JobSet is suspended: how many pods of each unfinished Job had succeeded by then, by index.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub succeeded_pods: Vec<i32>,
}

impl ReplicatedJobStatus {
    /// The oldest attempt of its own that the Job at `index` can carry, and still be current.
    pub fn attempt_of_job(&self, index: usize) -> i32 {
        let count = |counters: &[i32]| counters.get(index).copied().unwrap_or(0);
        count(&self.job_restarts).saturating_sub(count(&self.worker_restarts)).max(0)
    }
}

/// How a JobSet ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[non_exhaustive]
pub enum TerminalState {
    /// Its success policy was met.
    Completed,
    /// It failed for good.
    Failed,
}

/// Where a JobSet is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[non_exhaustive]
pub enum Phase {
    /// A released ReplicatedJob is not ready yet, or there is nothing to run.
    Pending,
    /// Every released ReplicatedJob has become ready.
    Running,
    /// It has restarted, and the ReplicatedJobs that were released before are not all running again.
    Restarting,
    /// `spec.suspend` is true.
    Suspended,
    /// Its success policy was met.
    Completed,
    /// It failed for good.
    Failed,
}

impl Phase {
    /// Whether the JobSet will never leave this phase.
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Failed)
    }
}

/// Where a ReplicatedJob is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[non_exhaustive]
pub enum ReplicatedJobPhase {
    /// `dependsOn` or `InOrder` holds it back.
    Waiting,
    /// It is released, and not all its Jobs have become ready.
    Pending,
    /// All its Jobs, or its quorum, have been ready since the last suspension or restart.
    Running,
    /// The JobSet is suspended.
    Suspended,
    /// All its Jobs have succeeded.
    Completed,
    /// One of its Jobs has failed.
    Failed,
    /// The JobSet ended first.
    Stopped,
}
