//! A Job that has failed, or that has lost a pod which then only seemed to succeed.

use jobset_api::CauseKind;
use jobset_syntax::json::items;
use serde_json::Value;

use crate::facts::all::Facts;
use crate::facts::sort::FailedJob;
use crate::feature::{Feature, Source};
use crate::model::incident::{Incident, IncidentKind, Place};
use crate::model::resolved::ResolvedSpec;
use crate::recovery::cause;
use crate::recovery::cause::Scope;
use crate::steps::Steps;

pub(crate) struct JobFailed;

impl Feature for JobFailed {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        let is_disruption =
            |condition: &Value| condition["type"] == "DisruptionTarget" && condition["status"] != "False";
        for (stage, template) in resolved.stages.iter_mut().zip(source.templates) {
            let rules = items(&template["spec"]["podFailurePolicy"]["rules"]);
            let first = rules.iter().position(|rule| items(&rule["onPodConditions"]).iter().any(is_disruption));
            stage.disruption_rule = first.filter(|position| rules[*position]["action"] == "FailJob");
        }
    }

    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        let mut incidents: Vec<Incident> = facts.jobs.failed.iter().map(of_failed_job).collect();
        incidents.extend(facts.jobs.cut_short.iter().map(|(place, _)| of_disruption(*place)));
        if incidents.is_empty() {
            return incidents;
        }
        // Rules are matched against the cause, and not against the Jobs that it took with it.
        let Some(first) = where_it_began(facts, &incidents) else { return incidents };
        let any_has_stopped =
            incidents.iter().any(|each| each.kind == IncidentKind::Failure { pods_have_stopped: true });
        vec![Incident { kind: IncidentKind::Failure { pods_have_stopped: any_has_stopped }, ..first }]
    }
}

fn of_failed_job(failed: &FailedJob<'_>) -> Incident {
    Incident {
        at: failed.failure.at,
        kind: IncidentKind::Failure { pods_have_stopped: failed.failure.is_final || failed.job.gone },
        place: Some(failed.place),
        reason: failed.failure.reason.clone(),
        message: failed.failure.message.clone(),
        cause: CauseKind::Error,
        ..Incident::default()
    }
}

fn of_disruption(place: Place) -> Incident {
    Incident {
        at: None,
        kind: IncidentKind::Failure { pods_have_stopped: true },
        place: Some(place),
        reason: "Disrupted".to_owned(),
        message: "a pod exited with 0 after it was evicted or preempted, so its work is not done".to_owned(),
        cause: CauseKind::Evicted,
        ..Incident::default()
    }
}

/// The incident of the Job whose pod went wrong first, if the pods show which that is.
fn where_it_began(facts: &Facts<'_>, incidents: &[Incident]) -> Option<Incident> {
    let earliest = incidents.iter().filter_map(|incident| incident.at).min();
    let evidence = cause::first_evidence(facts, earliest, Scope::Attempt)?;
    let own = incidents.iter().find(|incident| incident.place == Some(evidence.place));

    // The Job controller would fail the Job for this disruption, had a peer's crash not reached it first.
    if let Some(rule) = facts.stages[evidence.place.0].resolved.disruption_rule
        && evidence.pod.disruption() == Some(&evidence.trouble)
        && own.is_none_or(|own| own.reason != "PodFailurePolicy")
    {
        let namespace = facts.jobset.metadata.namespace.as_deref().unwrap_or_default();
        // Users' patterns are written for the Job controller's own message, so this has the same form.
        let message = format!(
            "Pod {namespace}/{} has condition DisruptionTarget matching FailJob rule at index {rule}",
            evidence.pod.name
        );
        return Some(Incident {
            at: earliest,
            reason: "PodFailurePolicy".to_owned(),
            message,
            ..of_disruption(evidence.place)
        });
    }
    own.filter(|_| evidence.is_certain).cloned()
}
