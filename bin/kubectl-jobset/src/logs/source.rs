//! One run of one container, which is what a log belongs to.

use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use crate::explain::pods::containers;
use crate::stacks::supervised_container;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Source {
    pod_uid: String,
    pub(super) pod: String,
    pub(super) container: String,
    restart_count: i32,
    /// The agent runs in it, so its log can have several attempts.
    pub(super) is_supervised: bool,
}

/// Where a source stands, by the latest word from its pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// It is running, and its pod is in its grace period.
    Stopping,
    Ended,
    /// Its container has started again, so the kubelet calls this log the previous one.
    Previous,
    /// The kubelet has its log no more.
    Gone,
}

impl Source {
    /// `None` for a container that has no such log yet.
    pub(super) fn of(pod: &Pod, status: &ContainerStatus, wants_previous: bool) -> Option<(Self, State)> {
        let is_waiting = status.state.as_ref()?.waiting.is_some();
        let ran_before = status.last_state.as_ref().is_some_and(|last| last.terminated.is_some());
        if (is_waiting || wants_previous) && !ran_before {
            return None;
        }
        let source = Self {
            pod_uid: pod.uid().unwrap_or_default(),
            pod: pod.name_any(),
            container: status.name.clone(),
            restart_count: status.restart_count,
            is_supervised: supervised_container(pod) == Some(&status.name),
        };
        let state = if wants_previous { State::Previous } else { source.state_in(Some(pod)) };
        Some((source, state))
    }

    pub(super) fn name(&self) -> String {
        format!("{}/{}", self.pod, self.container)
    }

    pub(super) fn state_in(&self, pod: Option<&Pod>) -> State {
        let Some(pod) = pod.filter(|pod| pod.uid().as_ref() == Some(&self.pod_uid)) else { return State::Gone };
        let Some(status) = containers(pod).find(|status| status.name == self.container) else { return State::Gone };
        let is_running = status.state.as_ref().is_some_and(|state| state.running.is_some());
        let in_grace = pod.metadata.deletion_timestamp.as_ref().is_some_and(|due| due.0 > Timestamp::now());
        match status.restart_count.saturating_sub(self.restart_count) {
            ..=0 if is_running && in_grace => State::Stopping,
            ..=0 if is_running => State::Running,
            ..=0 => State::Ended,
            1 => State::Previous,
            _ => State::Gone,
        }
    }
}
