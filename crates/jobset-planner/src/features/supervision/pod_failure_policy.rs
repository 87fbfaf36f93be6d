//! A supervised worker's exit does not end its pod, so its Job's `podFailurePolicy` is applied here.

use jobset_syntax::json::{items, text};
use serde_json::Value;

use crate::facts::all::Facts;
use crate::model::pod::ObservedPod;

pub(super) enum Verdict {
    Count,
    Ignore,
    /// With the message. Users' patterns are written for the Job controller's own, so it has the same form.
    FailJob(String),
}

/// The first rule that matches decides.
pub(super) fn verdict(
    facts: &Facts<'_>,
    stage: usize,
    pod: &ObservedPod,
    exit_code: Option<i32>,
    is_disruption: bool,
) -> Verdict {
    let Some(supervised) = &facts.stages[stage].resolved.supervised else { return Verdict::Count };
    let name = format!("{}/{}", facts.jobset.metadata.namespace.as_deref().unwrap_or_default(), pod.name);
    for (position, rule) in supervised.pod_failure_rules.iter().enumerate() {
        let evidence = match exit_code {
            Some(code) if takes_exit(&rule["onExitCodes"], &supervised.worker, code) => {
                format!("Container {} for pod {name} failed with exit code {code}", supervised.worker)
            }
            _ if is_disruption && items(&rule["onPodConditions"]).iter().any(takes_disruption) => {
                format!("Pod {name} has condition DisruptionTarget")
            }
            _ => continue,
        };
        return match text(&rule["action"]) {
            "FailJob" => Verdict::FailJob(format!("{evidence} matching FailJob rule at index {position}")),
            "Ignore" => Verdict::Ignore,
            _ => Verdict::Count,
        };
    }
    Verdict::Count
}

fn takes_exit(requirement: &Value, container: &str, code: i32) -> bool {
    let named = &requirement["containerName"];
    let is_listed = items(&requirement["values"]).iter().any(|value| *value == code);
    requirement.is_object() && (named.is_null() || named == container) && is_listed == (requirement["operator"] == "In")
}

fn takes_disruption(condition: &Value) -> bool {
    condition["type"] == "DisruptionTarget" && (condition["status"].is_null() || condition["status"] == "True")
}
