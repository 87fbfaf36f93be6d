//! A supervised worker's exit does not end its pod, so its Job's `podFailurePolicy` is applied here.

use jobset_syntax::json::{items, text};
use serde_json::Value;

use crate::facts::all::Facts;
use crate::model::incident::{Incident, IncidentKind};
use crate::model::pod::ObservedPod;
use crate::model::supervised::Supervised;

/// What a Job fails with when a rule says so.
pub(super) const REASON: &str = "PodFailurePolicy";

pub(super) enum Action {
    NoRule,
    Count,
    Ignore,
    /// With the message. Users' patterns are written for the Job controller's own, so it has the same form.
    FailJob(String),
}

impl Action {
    pub(super) fn applied_to(self, mut incident: Incident) -> Incident {
        match self {
            Self::NoRule | Self::Count => return incident,
            Self::Ignore => incident.kind = IncidentKind::Disruption,
            Self::FailJob(message) => incident.other_messages.push(std::mem::replace(&mut incident.message, message)),
        }
        Incident { reason: REASON.to_owned(), ..incident }
    }
}

/// The first rule that matches decides.
pub(super) fn action(
    facts: &Facts<'_>,
    supervised: &Supervised,
    pod: &ObservedPod,
    exit_code: Option<i32>,
    is_disruption: bool,
) -> Action {
    let name = format!("{}/{}", facts.jobset.metadata.namespace.as_deref().unwrap_or_default(), pod.name);
    for (position, rule) in supervised.pod_failure_rules.iter().enumerate() {
        let evidence = match exit_code {
            Some(code) if takes_exit(&rule["onExitCodes"], &supervised.worker, pod, code) => {
                format!("Container {} for pod {name} failed with exit code {code}", supervised.worker)
            }
            _ if is_disruption && items(&rule["onPodConditions"]).iter().any(takes_disruption) => {
                format!("Pod {name} has condition DisruptionTarget")
            }
            _ => continue,
        };
        return match text(&rule["action"]) {
            "FailJob" => Action::FailJob(format!("{evidence} matching FailJob rule at index {position}")),
            "Ignore" => Action::Ignore,
            _ => Action::Count,
        };
    }
    Action::NoRule
}

fn takes_exit(requirement: &Value, worker: &str, pod: &ObservedPod, code: i32) -> bool {
    let named = &requirement["containerName"];
    let is_listed = items(&requirement["values"]).iter().any(|value| *value == code);
    // Until the pod has started, the exit is that of an init container.
    let is_its_container = named.is_null() || (named == worker) == pod.has_started;
    requirement.is_object() && is_its_container && is_listed == (requirement["operator"] == "In")
}

fn takes_disruption(condition: &Value) -> bool {
    condition["type"] == "DisruptionTarget" && (condition["status"].is_null() || condition["status"] == "True")
}
