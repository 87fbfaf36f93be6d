//! Why one pod is not running.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod};
use kube::ResourceExt;

use super::cause::{Finding, Kind};
use super::events::{Warning, Warnings};
use crate::output;

/// The kubelet and the Job controller need a moment beyond a pod's grace period.
const STUCK_AFTER_SECONDS: i64 = 30;
/// Of a termination message, this many bytes are shown.
const MAX_MESSAGE: usize = 1024;

pub(crate) fn containers(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    pod.status
        .iter()
        .flat_map(|status| [&status.init_container_statuses, &status.container_statuses])
        .flatten()
        .flatten()
}

/// How a container last ended, if it was badly.
fn bad_exit(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    [&container.state, &container.last_state]
        .into_iter()
        .flatten()
        .find_map(|state| state.terminated.as_ref())
        .filter(|end| end.exit_code != 0)
}

fn first_bad_exit(pod: &Pod) -> Option<(&str, &ContainerStateTerminated)> {
    let exits = containers(pod).filter_map(|container| Some((container.name.as_str(), bad_exit(container)?)));
    exits.min_by_key(|(_, end)| end.finished_at.clone())
}

fn describe_exit(container: &str, end: &ContainerStateTerminated) -> String {
    let reason = end.reason.as_deref().unwrap_or("no reason given");
    let exit = format!("container {container} ended with exit code {} ({reason})", end.exit_code);
    match end.message.as_deref().map(str::trim).filter(|message| !message.is_empty()) {
        Some(message) => {
            format!("{exit}: {}", jobset_syntax::last_bytes(message, MAX_MESSAGE))
        }
        None => exit,
    }
}

/// What the kubelet says of the pod, as when it refuses or evicts one, and how its first container failed.
pub(super) fn describe_failure(pod: &Pod) -> Option<String> {
    let status = pod.status.as_ref()?;
    let disruption =
        status.conditions.iter().flatten().find(|each| each.type_ == "DisruptionTarget" && each.status == "True");
    let (reason, message) = match disruption {
        Some(disruption) if status.reason.is_none() => (&disruption.reason, &disruption.message),
        _ => (&status.reason, &status.message),
    };
    let words: Vec<&str> = [reason, message].into_iter().filter_map(Option::as_deref).collect();
    let of_pod = if phase(pod) == "Failed" && !words.is_empty() { Some(words.join(": ")) } else { None };
    let of_container = first_bad_exit(pod).map(|(container, end)| describe_exit(container, end));
    [of_pod, of_container].into_iter().flatten().reduce(|pod, container| format!("{pod}; {container}"))
}

/// `struggling` has the UIDs of the Jobs that lack ready pods.
pub(super) fn cause(pod: &Pod, struggling: &HashSet<String>, warnings: &Warnings) -> Option<Finding> {
    let (kind, mut detail) = terminating(pod)
        .or_else(|| failed(pod, struggling))
        .or_else(|| unscheduled(pod))
        .or_else(|| containers(pod).find_map(stuck))
        .or_else(|| unready(pod))?;
    // Once the pod is on a node, the scheduler's complaint is over.
    let is_news = |warning: &&Warning| {
        !detail.contains(&warning.message) && (warning.reason != "FailedScheduling" || kind == Kind::Unschedulable)
    };
    if let Some(Warning { reason, message }) = pod.uid().and_then(|uid| warnings.get(&uid)).filter(is_news) {
        detail = format!("{detail}; its latest warning is {reason}: {message}");
    }
    Some(Finding::new(kind, "pod", &pod.name_any(), detail))
}

fn terminating(pod: &Pod) -> Option<(Kind, String)> {
    // This is when its grace period ends.
    let due = pod.metadata.deletion_timestamp.as_ref()?;
    let overdue = k8s_openapi::jiff::Timestamp::now().as_second() - due.0.as_second();
    let node = pod.spec.as_ref().and_then(|spec| spec.node_name.as_ref());
    let awaited_node = node.filter(|_| pod.metadata.deletion_grace_period_seconds != Some(0));
    let stuck = format!("is stuck terminating, {} past its grace period", output::span(overdue));
    let finalizers = format!("it is held by the finalizers {}", pod.finalizers().join(", "));
    let detail = match awaited_node {
        Some(_) if overdue < 0 => format!("is stopping, and has {} of its grace period left", output::span(-overdue)),
        Some(_) if overdue <= STUCK_AFTER_SECONDS => "is stopping, and its grace period has just ended".to_owned(),
        Some(node) => format!("{stuck}: the node {node} has not said that it has stopped"),
        None if overdue <= STUCK_AFTER_SECONDS => format!("is terminating: {finalizers}"),
        None => format!("{stuck}: {finalizers}"),
    };
    Some((Kind::Terminating, detail))
}

/// Its Job is within its `backoffLimit`, and keeps trying.
fn failed(pod: &Pod, struggling: &HashSet<String>) -> Option<(Kind, String)> {
    if phase(pod) != "Failed" || !pod.owner_references().iter().any(|owner| struggling.contains(&owner.uid)) {
        return None;
    }
    let why = describe_failure(pod).unwrap_or_else(|| "no reason given".to_owned());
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
            let is_unready = |each: &&ContainerStatus| {
                !each.ready && each.state.as_ref().is_some_and(|state| state.running.is_some())
            };
            if let Some(container) = containers(pod).find(is_unready) {
                format!("is running, but the container {} has not passed its probes", container.name)
            } else {
                // As when its node stops answering, or a readiness gate is closed.
                let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
                let ready = conditions.find(|each| each.type_ == "Ready" && each.status != "True")?;
                let node = pod.spec.as_ref()?.node_name.as_deref().unwrap_or_default();
                let why = ready.message.clone().unwrap_or_else(|| format!("its node {node} may not be answering"));
                format!("is not ready: {why}")
            }
        }
        _ => return None,
    };
    Some((Kind::NotReady, detail))
}

fn phase(pod: &Pod) -> &str {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or_default()
}
