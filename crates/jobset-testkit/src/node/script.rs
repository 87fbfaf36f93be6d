//! What a simulated pod is doing at a given age, and the status that says so.

use std::time::Duration;

use jobset_api::keys;
use jobset_syntax::pod::COMPLETION_INDEX;
use k8s_openapi::api::core::v1::{Container, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{examples, simulate};

const KILLED_BY_SIGTERM: i32 = 143;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    CannotPull,
    Starting,
    Ready,
    /// Under `restartPolicy: OnFailure`.
    CrashLooping {
        exit_code: i32,
        restarts: u64,
    },
    Exited(i32),
}

/// One of the pod's annotations, or what an example is taken to have there.
pub(super) fn setting<'a>(pod: &'a Pod, key: &str) -> Option<&'a str> {
    let annotation = |key: &str| pod.annotations().get(key).map(String::as_str);
    annotation(key)
        .or_else(|| examples::setting(annotation(keys::JOBSET_NAME)?, annotation(keys::REPLICATED_JOB_NAME)?, key))
}

/// `None` when the node has nothing to say.
pub(super) fn state(pod: &Pod, age: Duration, reported: Option<State>) -> Option<State> {
    let spec = pod.spec.as_ref()?;
    let setting = |key: &str| setting(pod, key);
    let number = |key: &str| setting(key).and_then(|text| text.parse::<f64>().ok());
    let is_deleted = pod.metadata.deletion_timestamp.is_some();
    match (setting(simulate::STUCK), reported) {
        (Some("terminating"), _) if is_deleted => return None,
        (_, Some(State::Exited(_))) => return reported,
        _ if is_deleted => return Some(State::Exited(KILLED_BY_SIGTERM)),
        (Some("image-pull"), _) => return Some(State::CannotPull),
        _ => {}
    }
    let has_probe = spec.containers.iter().any(|each| each.startup_probe.is_some() || each.readiness_probe.is_some());
    let since_ready = age.as_secs_f64() - number(simulate::READY_AFTER).unwrap_or(if has_probe { 1.5 } else { 0.2 });

    let attempt = number(keys::RESTART_ATTEMPT).unwrap_or(0.0) + number(keys::JOB_RESTART_ATTEMPT).unwrap_or(0.0);
    let is_chosen = number(simulate::FAILING_ATTEMPTS).is_none_or(|attempts| attempt < attempts)
        && setting(simulate::FAILING_INDEX).is_none_or(|index| setting(COMPLETION_INDEX) == Some(index))
        && setting(simulate::FAILING_JOB).is_none_or(|index| setting(keys::JOB_INDEX) == Some(index));
    let exit_code =
        if is_chosen { setting(simulate::EXIT_CODE).and_then(|code| code.parse().ok()).unwrap_or(0) } else { 0 };
    let cut_short = if exit_code == 0 { None } else { number(simulate::FAIL_AFTER) };
    let since_exit = since_ready - cut_short.or(number(simulate::RUN_FOR)).unwrap_or(2.0);
    Some(match Duration::try_from_secs_f64(since_exit) {
        _ if since_ready < 0.0 => State::Starting,
        Err(_) => State::Ready,
        Ok(since) if exit_code != 0 && spec.restart_policy.as_deref() == Some("OnFailure") => {
            State::CrashLooping { exit_code, restarts: since.as_secs() + 1 }
        }
        Ok(_) => State::Exited(exit_code),
    })
}

pub(super) fn status(pod: &Pod, state: State) -> Value {
    let now = json!(Time(Timestamp::now()));
    let exited = |code: i32| json!({"terminated": {"exitCode": code, "reason": if code == 0 { "Completed" } else { "Error" }, "finishedAt": now}});
    let container = |container: &Container| {
        let waiting = |reason: &str, message: String| json!({"waiting": {"reason": reason, "message": message}});
        let image = container.image.as_deref().unwrap_or_default();
        let (current, last, restarts) = match state {
            State::CannotPull => {
                (waiting("ImagePullBackOff", format!("the simulated node cannot pull {image}")), json!({}), 0)
            }
            State::Starting | State::Ready => (json!({"running": {"startedAt": now}}), json!({}), 0),
            State::CrashLooping { exit_code, restarts } => {
                (waiting("CrashLoopBackOff", String::new()), exited(exit_code), restarts)
            }
            State::Exited(code) => (exited(code), json!({}), 0),
        };
        json!({
            "name": container.name, "image": image, "imageID": "", "ready": state == State::Ready,
            "state": current, "lastState": last, "restartCount": restarts,
        })
    };
    let phase = match state {
        State::CannotPull => "Pending",
        State::Exited(0) => "Succeeded",
        State::Exited(_) => "Failed",
        _ => "Running",
    };
    let others =
        pod.status.iter().flat_map(|status| status.conditions.iter().flatten()).filter(|each| each.type_ != "Ready");
    let ready = json!({"type": "Ready", "status": if state == State::Ready { "True" } else { "False" }, "lastTransitionTime": now});
    json!({
        "phase": phase,
        "conditions": others.map(|each| json!(each)).chain([ready]).collect::<Value>(),
        "containerStatuses": pod.spec.iter().flat_map(|spec| &spec.containers).map(container).collect::<Value>(),
    })
}
