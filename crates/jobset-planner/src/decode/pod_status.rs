//! A pod's status, in JSON and in protobuf alike, and the troubles that it shows.

use bytes::Bytes;
use jobset_api::CauseKind;
use prost::Message;
use serde::Deserialize;

use crate::decode::messages::{Time, text};
use crate::model::key::fingerprint;
use crate::model::pod::{Moment, Trouble};

const MAX_MESSAGE: usize = 1024;
/// The exit codes of a container that a reboot has ended. containerd gives the first. The kubelet gives the second if the
/// runtime has forgotten the container.
const FOUND_DEAD: i32 = 255;
const NOT_FOUND: i32 = 137;

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PodStatus {
    #[prost(bytes = "bytes", tag = "1")]
    pub(super) phase: Bytes,
    #[prost(message, repeated, tag = "2")]
    conditions: Vec<Condition>,
    #[prost(bytes = "bytes", tag = "3")]
    message: Bytes,
    #[prost(bytes = "bytes", tag = "4")]
    reason: Bytes,
    #[prost(message, required, tag = "7")]
    start_time: Time,
    #[prost(message, repeated, tag = "8")]
    container_statuses: Vec<Container>,
    #[prost(message, repeated, tag = "10")]
    init_container_statuses: Vec<Container>,
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Condition {
    #[prost(bytes = "bytes", tag = "1")]
    #[serde(rename = "type")]
    type_: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    status: Bytes,
    #[prost(message, required, tag = "4")]
    last_transition_time: Time,
    #[prost(bytes = "bytes", tag = "5")]
    reason: Bytes,
    #[prost(bytes = "bytes", tag = "6")]
    pub(super) message: Bytes,
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    #[prost(bytes = "bytes", tag = "1")]
    name: Bytes,
    #[prost(message, required, tag = "2")]
    state: State,
    #[prost(message, required, tag = "3")]
    last_state: State,
    #[prost(int32, tag = "5")]
    restart_count: i32,
}

#[derive(Deserialize, Message)]
#[serde(default)]
struct State {
    #[prost(message, optional, tag = "2")]
    running: Option<Running>,
    #[prost(message, optional, tag = "3")]
    terminated: Option<Exit>,
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
struct Running {
    #[prost(message, required, tag = "1")]
    started_at: Time,
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
struct Exit {
    #[prost(int32, tag = "1")]
    #[serde(rename = "exitCode")]
    code: i32,
    #[prost(bytes = "bytes", tag = "3")]
    reason: Bytes,
    #[prost(bytes = "bytes", tag = "4")]
    message: Bytes,
    #[prost(message, required, tag = "5")]
    started_at: Time,
    #[prost(message, required, tag = "6")]
    finished_at: Time,
}

impl PodStatus {
    pub(super) fn condition(&self, type_: &str, status: &str) -> Option<&Condition> {
        self.conditions.iter().find(|each| each.type_ == type_ && each.status == status)
    }

    pub(super) fn has_started(&self) -> bool {
        let has_run = |each: &Container| each.state.running.is_some() || each.state.terminated.is_some();
        self.phase == "Running" || self.phase == "Succeeded" || self.container_statuses.iter().any(has_run)
    }

    /// When its last main container ended, or else when it stopped being ready.
    pub(super) fn stopped(&self) -> Option<i64> {
        let ends =
            self.container_statuses.iter().filter_map(|each| each.state.terminated.as_ref()?.finished_at.seconds);
        ends.max().or_else(|| self.condition("Ready", "False")?.last_transition_time.seconds)
    }

    pub(super) fn restart_counts(&self) -> Box<[(u64, i32)]> {
        let all = self.container_statuses.iter().chain(&self.init_container_statuses);
        let restarted = all.filter(|each| each.restart_count > 0);
        restarted.map(|each| (fingerprint(&*text(&each.name)), each.restart_count)).collect()
    }

    pub(super) fn finished_containers(&self) -> Box<[u64]> {
        let has_finished = |each: &&Container| each.state.terminated.as_ref().is_some_and(|exit| exit.code == 0);
        let finished = self.container_statuses.iter().filter(|_| self.phase == "Running").filter(has_finished);
        finished.map(|each| fingerprint(&*text(&each.name))).collect()
    }

    /// `deleted` is the second in which the pod's deletion was asked for.
    pub(super) fn troubles(&self, deleted: Option<i64>) -> Box<[Trouble]> {
        let disruption = self.disruption(deleted);
        if self.phase == "Succeeded" {
            // A drain also evicts the pods that have long since finished.
            let came_first = |trouble: &Trouble| self.stopped().is_none_or(|ended| trouble.at.second <= ended);
            // A container that restarts too often fails its Job, which deletes the pod. It may then exit with 0.
            let restart = last_restart(&self.container_statuses).filter(|_| deleted.is_some());
            return disruption.into_iter().filter(came_first).chain(restart).collect();
        }
        // Once the main containers run, the others are sidecars, whose ends fail no pod.
        let containers = if self.has_started() { &self.container_statuses } else { &self.init_container_statuses };
        let restart = last_restart(containers);
        let exit = containers.iter().filter_map(|each| each.state.bad_exit()).min_by_key(|each| each.at.second);
        let was_taken_away = disruption.is_some() || deleted.is_some() || !self.reason.is_empty();
        let [restart, exit] = [restart, exit].map(|each| Some(without_false_reboot(each?, was_taken_away)));
        let is_explained = disruption.is_some() || exit.is_some() || deleted.is_some();
        let refusal = if is_explained { None } else { self.kubelets_refusal() };
        [disruption, restart, exit, refusal].into_iter().flatten().collect()
    }

    /// Why the cluster stopped the pod, if it did.
    fn disruption(&self, deleted: Option<i64>) -> Option<Trouble> {
        let condition = self.condition("DisruptionTarget", "True");
        let of_kubelet = match &*self.reason {
            // The kubelet gives no condition to a pod that has overrun its own limit.
            b"Evicted" if condition.is_none() => Some(CauseKind::StorageLimit),
            b"Evicted" => Some(CauseKind::Evicted),
            b"Preempting" => Some(CauseKind::Preempted),
            b"Terminated" | b"Shutdown" | b"NodeShutdown" | b"NodeLost" => Some(CauseKind::NodeLost),
            _ => None,
        };
        let of_condition = condition.map(|condition| match &*condition.reason {
            b"PreemptionByScheduler" => CauseKind::Preempted,
            b"DeletionByTaintManager" | b"DeletionByPodGC" | b"ForceDeleted" => CauseKind::NodeLost,
            _ => CauseKind::Evicted,
        });
        let kind = of_kubelet.or(of_condition)?;
        let marked = condition.and_then(|condition| condition.last_transition_time.seconds);
        let at = Moment::at([marked, deleted].into_iter().flatten().min().or_else(|| self.stopped()));
        let words = condition.map(|condition| &condition.message).filter(|words| !words.is_empty());
        Some(Trouble { kind, at, message: tail(words.unwrap_or(&self.message)), ..Trouble::default() })
    }

    /// A pod that failed although none of its containers did.
    fn kubelets_refusal(&self) -> Option<Trouble> {
        if self.phase != "Failed" {
            return None;
        }
        let was_rejected = !self.reason.is_empty() && self.reason != "DeadlineExceeded";
        let kind = if was_rejected { CauseKind::Rejected } else { CauseKind::Error };
        let at = Moment::at(self.stopped().or(self.start_time.seconds.filter(|_| was_rejected)));
        let words = if self.message.is_empty() { &self.reason } else { &self.message };
        Some(Trouble { kind, at, message: tail(words), ..Trouble::default() })
    }
}

impl Container {
    /// The failure after which it was last restarted, or waits to be.
    fn last_restart(&self) -> Option<Trouble> {
        let trouble = self.last_state.bad_exit()?;
        let started_at = match (&self.state.running, &self.state.terminated) {
            (Some(running), _) => running.started_at.seconds,
            (None, Some(exit)) => exit.started_at.seconds,
            (None, None) => Some(i64::MAX),
        };
        Some(Trouble { restarted: Some(started_at.unwrap_or(trouble.at.second)), ..trouble })
    }
}

impl State {
    fn bad_exit(&self) -> Option<Trouble> {
        let exit = self.terminated.as_ref().filter(|exit| exit.code != 0)?;
        let kind = match (&*exit.reason, exit.code) {
            (b"OOMKilled", _) => CauseKind::OOMKilled,
            (b"Unknown", FOUND_DEAD) | (b"ContainerStatusUnknown", NOT_FOUND) => CauseKind::NodeLost,
            _ => CauseKind::Error,
        };
        Some(Trouble {
            kind,
            at: Moment::at(exit.finished_at.seconds),
            exit_code: Some(exit.code),
            message: tail(&exit.message),
            restarted: None,
        })
    }
}

/// The kubelet also fails to find the containers that it has removed itself.
fn without_false_reboot(trouble: Trouble, was_taken_away: bool) -> Trouble {
    let is_false = was_taken_away && trouble.is_a_reboot() && trouble.exit_code == Some(NOT_FOUND);
    if is_false { Trouble { kind: CauseKind::Error, ..trouble } } else { trouble }
}

fn last_restart(containers: &[Container]) -> Option<Trouble> {
    containers.iter().filter_map(Container::last_restart).max_by_key(|each| each.at.second)
}

fn tail(message: &Bytes) -> Box<str> {
    jobset_syntax::last_bytes(&text(message), MAX_MESSAGE).into()
}
