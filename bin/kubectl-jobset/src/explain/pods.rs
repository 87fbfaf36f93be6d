//! Why one pod is not running.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod};
use kube::ResourceExt;

use super::cause::{Cause, Kind};
use crate::output;

/// The kubelet and the Job controller need a moment beyond a pod's grace period.
const STUCK_AFTER_SECONDS: i64 = 30;

pub(crate) fn containers(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    pod.status
        .iter()
        .flat_map(|status| [&status.init_container_statuses, &status.container_statuses])
        .flatten()
        .flatten()
}

/// How a container last ended, if it was badly.
pub(super) fn bad_exit(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    [&container.state, &container.last_state]
        .into_iter()
        .flatten()
        .find_map(|state| state.terminated.as_ref())
        .filter(|end| end.exit_code != 0)
}

pub(super) fn describe_exit(container: &str, end: &ContainerStateTerminated) -> String {
    format!(
        "container {container} ended with exit code {} ({})",
        end.exit_code,
        end.reason.as_deref().unwrap_or("no reason given")
    )
}

/// `struggling` has the UIDs of the Jobs that lack ready pods.
pub(super) fn cause(pod: &Pod, struggling: &HashSet<String>) -> Option<Cause> {
    let (kind, detail) = terminating(pod)
        .or_else(|| failed(pod, struggling))
        .or_else(|| unscheduled(pod))
        .or_else(|| containers(pod).find_map(stuck))
        .or_else(|| unready(pod))?;
    Some(Cause::new(kind, "pod", &pod.name_any(), detail))
}

fn terminating(pod: &Pod) -> Option<(Kind, String)> {
    // This is when its grace period ends.
    let due = pod.metadata.deletion_timestamp.as_ref()?;
    let state = if k8s_openapi::jiff::Timestamp::now().as_second() - due.0.as_second() > STUCK_AFTER_SECONDS {
        format!("is stuck terminating, {} past its grace period", output::age(Some(due)))
    } else {
        "is terminating".to_owned()
    };
    let holder = match pod.spec.as_ref().and_then(|spec| spec.node_name.as_ref()) {
        Some(node) if pod.metadata.deletion_grace_period_seconds != Some(0) => {
            format!("the node {node} has not said that it has stopped")
        }
        _ => format!("it is held by the finalizers {}", pod.finalizers().join(", ")),
    };
    Some((Kind::Terminating, format!("{state}: {holder}")))
}

/// Its Job is within its `backoffLimit`, and keeps trying.
fn failed(pod: &Pod, struggling: &HashSet<String>) -> Option<(Kind, String)> {
    if phase(pod) != "Failed" || !pod.owner_references().iter().any(|owner| struggling.contains(&owner.uid)) {
        return None;
    }
    let exit = containers(pod).find_map(|container| Some(describe_exit(&container.name, bad_exit(container)?)));
    let why = exit.or_else(|| pod.status.as_ref()?.message.clone()).unwrap_or_else(|| "no reason given".to_owned());
    Some((Kind::CrashLoop, format!("has failed, and its Job is trying again: {why}")))
}

fn unscheduled(pod: &Pod) -> Option<(Kind, String)> {
    let spec = pod.spec.as_ref().filter(|spec| spec.node_name.is_none() && phase(pod) == "Pending")?;
    let gates: Vec<&str> = spec.scheduling_gates.iter().flatten().map(|gate| gate.name.as_str()).collect();
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let why = match conditions.find(|each| each.type_ == "PodScheduled").and_then(|each| each.message.as_ref()) {
        _ if !gates.is_empty() => format!("is held by the scheduling gates {}", gates.join(", ")),
        Some(message) => format!("is unschedulable: {message}"),
        None => {
            format!("has not been looked at by its scheduler, {}", spec.scheduler_name.as_deref().unwrap_or_default())
        }
    };
    Some((Kind::Unschedulable, why))
}

fn stuck(container: &ContainerStatus) -> Option<(Kind, String)> {
    let waiting = container.state.as_ref()?.waiting.as_ref();
    let reason = waiting.and_then(|waiting| waiting.reason.as_deref()).unwrap_or_default();
    let name = &container.name;
    let message = waiting.and_then(|waiting| waiting.message.as_deref()).unwrap_or_default();
    match bad_exit(container) {
        _ if reason.contains("Image") => {
            Some((Kind::ImagePull, format!("cannot pull the image {} ({reason}): {message}", container.image)))
        }
        Some(end) if reason == "CrashLoopBackOff" || (container.restart_count > 0 && !container.ready) => Some((
            Kind::CrashLoop,
            format!("is in a crash loop (restarts: {}): {}", container.restart_count, describe_exit(name, end)),
        )),
        _ if reason.contains("Error") => {
            Some((Kind::CrashLoop, format!("cannot start the container {name} ({reason}): {message}")))
        }
        _ => None,
    }
}

fn unready(pod: &Pod) -> Option<(Kind, String)> {
    let detail = match phase(pod) {
        "Pending" => "is on a node, and its volumes, images or init containers are not done yet".to_owned(),
        "Running" => {
            let container = containers(pod)
                .find(|each| !each.ready && each.state.as_ref().is_some_and(|state| state.running.is_some()))?;
            format!("is running, but the container {} has not passed its probes", container.name)
        }
        _ => return None,
    };
    Some((Kind::NotReady, detail))
}

fn phase(pod: &Pod) -> &str {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or_default()
}
