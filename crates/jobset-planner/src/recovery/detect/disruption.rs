//! `jobset-rs/on-disruption: Restart`: a pod that the cluster is taking away restarts the run at once, uncharged.
//!
//! It does not wait for that pod to stop. All the pods are then told to stop together, so rank 0 can still save.

use std::collections::BTreeMap;

use jobset_api::CauseKind;
use jobset_api::options::OnDisruption;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::feature::PlannerFeature;
use crate::model::incident::{Blame, Incident, IncidentKind, JobId, Site};
use crate::model::restart::Jobs;
use crate::recovery::cause;
use crate::steps::Steps;

pub(crate) struct Disruption;

/// The reason of an incident in which the cluster took a pod away.
pub(crate) const REASON: &str = "Disrupted";

impl PlannerFeature for Disruption {
    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        if !is_on(facts) || !has_a_disrupted_pod(facts) {
            return Vec::new();
        }
        let failed_at = facts.jobs.failed.iter().filter_map(|failed| failed.failure.at).min();
        let mut evidence = cause::all_evidence(facts, failed_at, Jobs::All);
        // While a supervised Job outlives its pods, their agents know better what came first.
        evidence.retain(|each| facts.workers.of_job(each.id).is_none() || !facts.jobs.failed.is_empty());
        evidence.sort_by_key(|each| (each.trouble.at.second, each.trouble.at.version));
        let (disrupted, others): (Vec<_>, Vec<_>) =
            evidence.iter().partition(|each| each.pod.disruption() == Some(&each.trouble));
        let Some(first) = disrupted.first() else { return Vec::new() };

        // A crash that came first is the run's own fault.
        let crashed_first = others.iter().any(|other| other.trouble.at.is_before(first.trouble.at));
        if crashed_first && !facts.jobs.failed.is_empty() {
            return Vec::new();
        }
        let mut incidents = BTreeMap::new();
        for each in disrupted {
            let at = Timestamp::from_second(each.trouble.at.second).ok();
            let blame = Blame::on(each.pod, &each.trouble.message);
            incidents.entry(each.id).or_insert_with(|| Incident { at, ..incident(each.id, each.trouble.kind, blame) });
        }
        incidents.into_values().collect()
    }
}

/// While a JobSet is suspended, its pods are stopping anyway.
pub(crate) fn is_on(facts: &Facts<'_>) -> bool {
    facts.resolved.options.on_disruption == Some(OnDisruption::Restart)
        && !facts.is_stopping
        && !facts.spec.is_suspended()
}

fn has_a_disrupted_pod(facts: &Facts<'_>) -> bool {
    let gone = facts.own_jobs().flat_map(|job| job.gone_pods.values());
    facts.observed.pods.values().chain(gone).any(|pod| pod.disruption().is_some())
}

/// The same incident, put down to the cluster.
pub(crate) fn excused(incident: Incident) -> Incident {
    Incident { kind: IncidentKind::Disruption, reason: REASON.to_owned(), ..incident }
}

pub(super) fn incident(job: JobId, cause: CauseKind, blame: Blame) -> Incident {
    Incident {
        kind: IncidentKind::Disruption,
        site: Site::Job(job),
        reason: REASON.to_owned(),
        cause,
        blame: Some(Box::new(blame)),
        ..Incident::default()
    }
}
