//! A Job that has failed, or that has lost a pod which then only seemed to succeed.

use std::time::Duration;

use jobset_agent_core::machine::{NO_CONTROLLER, TERMINATED, WAIT_FOR_CONTROLLER};
use jobset_api::CauseKind;
use jobset_syntax::BACKOFF_LIMIT_EXCEEDED;
use jobset_syntax::json::items;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::sort::FailedJob;
use crate::feature::{PlannerFeature, Source};
use crate::model::incident::{Incident, IncidentKind, JobId, Site};
use crate::model::pod::Trouble;
use crate::model::resolved::ResolvedSpec;
use crate::model::restart::Jobs;
use crate::recovery::detect::disruption;
use crate::recovery::{cause, pod_failure_policy};
use crate::steps::Steps;

/// An agent can give up this long after a controller has come back, before it has found that controller.
const TIME_TO_RECONNECT: Duration = Duration::from_mins(1);

pub(crate) struct JobFailed;

impl PlannerFeature for JobFailed {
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
        let mut incidents: Vec<Incident> =
            facts.jobs.failed.iter().map(|failed| of_failed_job(facts, failed)).collect();
        incidents.extend(facts.jobs.cut_short.iter().map(|(id, _)| of_disruption(*id)));
        if incidents.is_empty() {
            return incidents;
        }
        // Rules are matched against the cause, and not against the Jobs that it took with it.
        let Some(first) = where_it_began(facts, &incidents) else { return incidents };
        if !first.kind.is_a_failure() {
            return vec![first];
        }
        let any_has_stopped =
            incidents.iter().any(|each| each.kind == IncidentKind::Failure { pods_have_stopped: true });
        vec![Incident { kind: IncidentKind::Failure { pods_have_stopped: any_has_stopped }, ..first }]
    }
}

fn of_failed_job(facts: &Facts<'_>, failed: &FailedJob<'_>) -> Incident {
    let incident = Incident {
        at: failed.failure.at,
        kind: IncidentKind::Failure { pods_have_stopped: failed.failure.is_final || failed.job.gone },
        site: Site::Job(failed.id),
        reason: failed.failure.reason.clone(),
        message: failed.failure.message.clone(),
        cause: CauseKind::Error,
        ..Incident::default()
    };
    // The user's rules are written for the Job as it would have failed without supervision.
    let Some(code) = code_of_agent(facts, failed) else { return incident };
    let incident =
        Incident { reason: BACKOFF_LIMIT_EXCEEDED.to_owned(), message: format!("exit code {code}"), ..incident };
    if code != NO_CONTROLLER {
        return incident;
    }
    let kind = if is_our_fault(facts, failed) { IncidentKind::Disruption } else { incident.kind };
    Incident { kind, message: "an agent could not reach the controller".to_owned(), ..incident }
}

/// An agent passes its worker's exit on only after it has waited for a controller, so that Job failed earlier than it says.
pub(crate) fn began_at(facts: &Facts<'_>, failed: &FailedJob<'_>) -> Option<Timestamp> {
    let has_waited = code_of_agent(facts, failed).is_some_and(|code| code != NO_CONTROLLER);
    failed.failure.at?.checked_sub(if has_waited { WAIT_FOR_CONTROLLER } else { Duration::ZERO }).ok()
}

/// What an agent exited with, if that failed its Job by the rule that supervision adds.
fn code_of_agent(facts: &Facts<'_>, failed: &FailedJob<'_>) -> Option<i32> {
    let stage = facts.stages[failed.id.0].resolved.supervised.as_ref()?;
    let ending = format!(" matching FailJob rule at index {}", stage.pod_failure_rules.len());
    failed.failure.message.strip_suffix(&ending)?.rsplit(' ').next()?.parse().ok()
}

/// Whether no controller was there for the agent to reach, and none of the Job's pods had failed by itself.
fn is_our_fault(facts: &Facts<'_>, failed: &FailedJob<'_>) -> bool {
    let began = facts.status.attempts.last().and_then(|attempt| Some(attempt.start_time.as_ref()?.0.as_second()));
    let is_own_failure = |trouble: &Trouble| {
        Some(trouble.at.second) >= began
            && trouble.exit_code.is_some_and(|code| ![NO_CONTROLLER, TERMINATED].contains(&code))
    };
    let mut pods = facts.pods_of(failed.job).iter().filter(|pod| pod.deletion.is_none() && pod.disruption().is_none());
    let came_too_late =
        facts.observed.first_seen.map(|seen| clocks::after(seen, TIME_TO_RECONNECT)) >= failed.failure.at;
    came_too_late && !pods.any(|pod| pod.troubles.iter().any(is_own_failure))
}

fn of_disruption(id: JobId) -> Incident {
    Incident {
        at: None,
        kind: IncidentKind::Failure { pods_have_stopped: true },
        site: Site::Job(id),
        reason: disruption::REASON.to_owned(),
        message: "a pod exited with 0 after it was evicted or preempted, so its work is not done".to_owned(),
        cause: CauseKind::Evicted,
        ..Incident::default()
    }
}

/// The incident of the Job whose pod went wrong first, if the pods show which that is.
fn where_it_began(facts: &Facts<'_>, incidents: &[Incident]) -> Option<Incident> {
    let earliest = incidents.iter().filter_map(|incident| incident.at).min();
    let evidence = cause::first_evidence(facts, earliest, Jobs::All)?;
    let own = incidents.iter().find(|incident| incident.site == Site::Job(evidence.id));

    // The Job controller would fail the Job for this disruption, had a peer's crash not reached it first.
    if let Some(rule) = facts.stages[evidence.id.0].resolved.disruption_rule
        && evidence.pod.disruption() == Some(&evidence.trouble)
        && !evidence.trouble.is_a_reboot()
        && own.is_none_or(|own| own.reason != pod_failure_policy::REASON)
    {
        let namespace = facts.jobset.metadata.namespace.as_deref().unwrap_or_default();
        // Users' patterns are written for the Job controller's own message, so this has the same form.
        let message = format!(
            "Pod {namespace}/{} has condition DisruptionTarget matching FailJob rule at index {rule}",
            evidence.pod.name
        );
        return Some(Incident {
            at: earliest,
            reason: pod_failure_policy::REASON.to_owned(),
            message,
            ..of_disruption(evidence.id)
        });
    }
    own.filter(|_| evidence.is_certain).cloned()
}
