//! What a JobSet has been through, and what its recovery options need to remember.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::{if_known, is_false, is_zero};

/// One run of all the Jobs, from a start or a restart to the next restart or the end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Attempt {
    /// The value of `status.restarts` during the attempt.
    pub number: i32,
    /// When the attempt began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Time>,
    /// When the pods of the attempt before had all stopped, if this attempt has new Jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_pods_gone_time: Option<Time>,
    /// When the last of the attempt's supervised workers was started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch_time: Option<Time>,
    /// When the attempt first became `Running`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_time: Option<Time>,
    /// When the attempt ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<Time>,
    /// When the last of the attempt's supervised workers had stopped, after its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped_time: Option<Time>,
    /// For how long the run could work, up to the time that `secondsSpent` is counted to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_running: Option<i64>,
    /// The first step that a supervised run told of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_step: Option<i64>,
    /// The latest step that a supervised run told of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_step: Option<i64>,
    /// The epoch of `firstStep`, if the run's steps begin again in each epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_epoch: Option<i64>,
    /// The epoch of `lastStep`, if the run's steps begin again in each epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_epoch: Option<i64>,
    /// The attempt's steps went back with no epoch to say why, so they are not compared with another attempt's.
    #[serde(default, skip_serializing_if = "is_false")]
    pub steps_fell: bool,
    /// The step of the attempt's latest checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_step: Option<i64>,
    /// What ended it.
    #[serde(flatten)]
    pub cause: Cause,
    /// The latest five changes that left the other Jobs running, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
}

impl Attempt {
    /// How many of its steps a later attempt had to repeat.
    pub fn steps_lost_to(&self, later: &Self) -> Option<i64> {
        if self.steps_fell {
            return None;
        }
        let (first, last, resumed) = (self.first_step?, self.last_step?, later.first_step?);
        let repeated_from = match self.last_epoch.zip(later.first_epoch).map(|(ended, resumed)| resumed.cmp(&ended)) {
            Some(Ordering::Greater) => return Some(0),
            Some(Ordering::Less) => return None,
            Some(Ordering::Equal) if self.first_epoch != self.last_epoch => resumed,
            _ => resumed.max(first),
        };
        Some(last.saturating_sub(repeated_from).saturating_add(1).max(0))
    }

    /// For how long it worked on those steps. Unset where it ran through several epochs, whose length is not known.
    pub fn seconds_lost_to(&self, later: &Self) -> Option<i64> {
        let steps = i128::from(self.last_step?) - i128::from(self.first_step?) + 1;
        let share = i128::from(self.seconds_running?) * i128::from(self.steps_lost_to(later)?);
        let is_one_count = self.last_epoch.is_none() || self.first_epoch == self.last_epoch;
        share.checked_div(steps).filter(|_| is_one_count)?.try_into().ok()
    }
}

/// A change within an attempt, such as the restart of one Job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Change {
    /// When the change was decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    /// When a suspension ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<Time>,
    /// What led to it.
    #[serde(flatten)]
    pub cause: Cause,
}

/// What ended an attempt, or led to a change in one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cause {
    /// One word for what happened, such as `Error`, `OOMKilled` or `Preempted`.
    #[serde(rename = "cause", default, deserialize_with = "if_known", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub kind: Option<CauseKind>,
    /// The pod's termination message, a supervised worker's last lines, or what the kubelet or the scheduler said. It is cut to its last 1 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// A Job's failure reason, `ReadyTimeout`, `Requested`, `Scaled`, or the reason of the JobSet's end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The Job in which the incident began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// The pod with which the incident began. Unset when the evidence singles out no pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
    /// The node of the pod with which the incident began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The exit code of the first container to fail, in the pod with which the incident began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The rank that the others were waiting for, in a hang.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<i64>,
    /// The run has hung on this node before, so the hang counts against the node.
    #[serde(default, skip_serializing_if = "is_false")]
    pub recurs: bool,
    /// Whether any supervised worker had to be killed, because it had not stopped within its grace period.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workers_killed: Option<bool>,
    /// A checkpoint was completed after the workers had been told to stop.
    #[serde(default, skip_serializing_if = "is_false")]
    pub saved_at_stop: bool,
    /// Whether the restart counted towards the restart budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub charged: Option<bool>,
    /// What was asked for, where no Job failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Cause {
    /// The node that this counts against. A disruption is no fault of a node, and one that a health agent
    /// has marked is avoided for only as long as the mark lasts.
    pub fn blamed_node(&self) -> Option<&str> {
        let is_excused = self.kind.is_some_and(|kind| {
            let is_first_hang = kind == CauseKind::Stalled && !self.recurs;
            is_first_hang || kind.is_disruption() || matches!(kind, CauseKind::NodeUnhealthy | CauseKind::StorageLimit)
        });
        self.node.as_deref().filter(|_| !is_excused)
    }

    /// Whether its message is what a worker printed, rather than what Kubernetes said.
    pub fn quotes_a_worker(&self) -> bool {
        self.exit_code.is_some() || self.rank.is_some()
    }

    /// The line of its message that says most, such as the exception at the end of a traceback.
    pub fn headline(&self) -> Option<&str> {
        let mut lines = self.message.as_ref()?.lines().map(str::trim).filter(|line| !line.is_empty());
        let last = lines.next_back()?;
        let names_an_error = |line: &&str| ["error", "exception"].iter().any(|word| line.to_lowercase().contains(word));
        let is_whole = self.kind == Some(CauseKind::Stalled) || lines.clone().any(|line| line.starts_with("File \""));
        Some(if is_whole { last } else { lines.chain([last]).rfind(names_an_error).unwrap_or(last) })
    }

    /// What happened, such as `OOMKilled, exit code 137, on node n1: ran out at step 912`. It leaves out the pod.
    /// Of a longer message it has the last three lines, because that is where a log says what went wrong.
    pub fn in_words(&self) -> String {
        let kind = self.kind.map(|kind| kind.to_string()).or_else(|| self.reason.clone());
        let exit = self.exit_code.map(|code| format!("exit code {code}"));
        let node = self.node.as_ref().map(|node| format!("on node {node}"));
        let facts = [kind, exit, node].into_iter().flatten().collect::<Vec<_>>().join(", ");
        let Some(message) = self.message.as_ref().or(self.note.as_ref()) else { return facts };
        let lines: Vec<&str> = message.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        format!("{facts}: {}", lines[lines.len().saturating_sub(3)..].join(" / "))
    }
}

/// One word for what ended an attempt.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[non_exhaustive]
pub enum CauseKind {
    /// A container exited with an error, or nothing more is known.
    #[default]
    Error,
    /// A container ran out of memory.
    OOMKilled,
    /// A pod was evicted, as by a drain or by its kubelet.
    Evicted,
    /// A pod had to make room for one of higher priority.
    Preempted,
    /// A pod's node was shut down, or stopped answering.
    NodeLost,
    /// A kubelet refused to run a pod.
    Rejected,
    /// A stage was not ready in time.
    ReadyTimeout,
    /// Someone asked for it.
    Requested,
    /// `replicas` changed.
    Scaled,
    /// A stage's template changed.
    Edited,
    /// A health agent marked a node under the run.
    NodeUnhealthy,
    /// A supervised run made no progress in time.
    Stalled,
    /// A kubelet evicted a pod that had overrun its own storage limit.
    StorageLimit,
    /// A metric of a supervised run stayed NaN or infinite for too long.
    Diverged,
    /// The JobSet was suspended.
    Suspended,
}

impl CauseKind {
    /// Whether the cluster took a pod away. That is no fault of the pod or of its node.
    pub fn is_disruption(self) -> bool {
        matches!(self, Self::Evicted | Self::Preempted | Self::NodeLost)
    }
}

/// How long a JobSet has spent in each phase.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SecondsSpent {
    /// Seconds in the phase `Suspended`.
    pub queued: i64,
    /// Seconds in the phase `Pending`.
    pub starting: i64,
    /// Seconds in the phase `Running`, with every Job ready that the run needs.
    pub running: i64,
    /// Seconds in the phase `Restarting`, or `Running` without a Job that the run needs.
    pub recovering: i64,
}

impl SecondsSpent {
    /// The share of the time out of the queue that was spent running, from 0 to 1.
    #[expect(clippy::cast_precision_loss, reason = "exact for a hundred million years")]
    pub fn goodput(self) -> Option<f64> {
        let total = self.starting.saturating_add(self.running).saturating_add(self.recovering);
        if total > 0 { Some(self.running as f64 / total as f64) } else { None }
    }
}

/// The clocks and counts behind the recovery options.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "each is a field of the stored status")]
pub struct Recovery {
    /// The restart budget in force. Unset when any failure ends the JobSet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_restarts: Option<i32>,
    /// Since when the JobSet has been `Running` with no failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub healthy_since: Option<MicroTime>,
    /// The restarts after failures with no healthy running between them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub restarts_in_a_row: i32,
    /// When the latest restart was decided. It is cleared once the Jobs are made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backoff_since: Option<MicroTime>,
    /// Until when new Jobs wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backoff_until: Option<Time>,
    /// The last value of `jobset-rs/restart` that was seen. A long one is kept as a digest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart_token: Option<String>,
    /// The latest 64 nodes on which a failure began, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_nodes: Vec<FailedNode>,
    /// The nodes that other JobSets have failed on, which new Jobs avoid.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspect_nodes: Vec<String>,
    /// The nodes that were unhealthy when Jobs were last made, and that those Jobs keep off.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unhealthy_nodes: Vec<String>,
    /// The pods that `jobset-rs/keep-failed-pods` keeps, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept_pods: Vec<KeptPod>,
    /// The options in force that came from the controller's defaults.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub default_options: BTreeMap<String, String>,
    /// The attempt that the Jobs were made for, if only their workers have restarted since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt_of_jobs: Option<i32>,
    /// The highest step of any earlier attempt. Restarts are refunded only beyond it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best_step: Option<i64>,
    /// The epoch of `bestStep`, if the run's steps begin again in each epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best_epoch: Option<i64>,
    /// Since when an edit, a change of `replicas` or a requested restart has waited for a checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_waits_since: Option<Time>,
    /// The JobSet may have a PodDisruptionBudget, which must be looked after whatever its options are now.
    #[serde(default, skip_serializing_if = "is_false")]
    pub uses_disruption_budget: bool,
    /// The generation at which the JobSet was created or last suspended. Its PodGroups are named for this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gang_epoch: Option<i64>,
    /// `replicas` has changed during this attempt, so its Jobs differ in the totals that they carry.
    #[serde(default, skip_serializing_if = "is_false")]
    pub scaled_in_place: bool,
    /// The in-place restarts that count against the budget.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub in_place_restarts: i32,
    /// New pods are on their way after a restart or a resume, so the next in-place attempt is no failure.
    #[serde(default, skip_serializing_if = "is_false")]
    pub expects_new_pods: bool,
    /// A restart runs succeeded Jobs again, so Kueue's admission must be given back before any Job is made.
    #[serde(default, skip_serializing_if = "is_false")]
    pub returns_admission: bool,
    /// The JobSet is `Running` but lacks a Job that it needs, so its time counts as recovering.
    #[serde(default, skip_serializing_if = "is_false")]
    pub interrupted: bool,
    /// The time up to which `secondsSpent` is counted, where that is after `phaseTransitionTime`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counted_until: Option<Time>,
}

impl Recovery {
    /// A value of `jobset-rs/restart`, as [`restart_token`](Self::restart_token) records it.
    pub fn token_for(request: &str) -> String {
        const LONGEST: usize = 128;
        if request.len() > LONGEST { sha1_smol::Sha1::from(request).digest().to_string() } else { request.to_owned() }
    }
}

/// The latest time that one Job was made again on its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Replacement {
    /// The Job's index.
    pub index: i32,
    /// When the change was decided.
    pub time: Option<MicroTime>,
    /// How often this Job has been replaced with no healthy running in between.
    pub in_a_row: i32,
    /// Whether the restart counted towards the restart budget.
    pub charged: bool,
}

impl Replacement {
    /// The record of one Job, which is made if need be. The list is in the order of the indexes.
    pub fn of_job(all: &mut Vec<Self>, index: usize) -> &mut Self {
        let index = i32::try_from(index).unwrap_or(i32::MAX);
        let position = all.partition_point(|each| each.index < index);
        if all.get(position).is_none_or(|each| each.index != index) {
            all.insert(position, Self { index, ..Self::default() });
        }
        &mut all[position]
    }
}

/// A node on which failures began.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FailedNode {
    /// The node's name.
    pub name: String,
    /// How many failures began on the node.
    pub failures: i32,
    /// Whether new Jobs avoid the node.
    #[serde(default, skip_serializing_if = "is_false")]
    pub avoided: bool,
}

/// A pod that caused a restart, and is kept for its log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct KeptPod {
    /// The pod's name.
    pub name: String,
    /// The pod's UID.
    pub uid: String,
    /// The number of the attempt in which the pod failed.
    pub attempt: i32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_in_words_has_the_end_of_its_message() {
        for (message, words) in [
            (None, "Error, exit code 1"),
            (Some("ran out"), "Error, exit code 1: ran out"),
            (Some("step 1\nstep 2\n\n  step 3\r\nValueError\n"), "Error, exit code 1: step 2 / step 3 / ValueError"),
        ] {
            let message = message.map(str::to_owned);
            let cause = Cause { kind: Some(CauseKind::Error), exit_code: Some(1), message, ..Cause::default() };
            assert_eq!(cause.in_words(), words);
        }
    }
}
