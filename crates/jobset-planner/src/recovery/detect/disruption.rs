//! `jobset-rs/on-disruption: Restart`: a pod that the cluster is taking away restarts the run at once, uncharged.
//!
//! It does not wait for that pod to stop. All the pods are then told to stop together, so rank 0 can still save.

use std::collections::BTreeMap;

use jobset_api::CauseKind;
use jobset_api::options::OnDisruption;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::stage::Slot;
use crate::feature::Feature;
use crate::model::incident::{Blame, Incident, IncidentKind, Place};
use crate::recovery::cause::{self, Scope};
use crate::steps::Steps;

pub(crate) struct Disruption;

/// What the cluster has done to one Job.
pub(super) struct Blow {
    pub(super) at: Option<Timestamp>,
    pub(super) cause: CauseKind,
    pub(super) blame: Blame,
}

impl Feature for Disruption {
    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        if !is_on(facts) || !has_a_disrupted_pod(facts) {
            return Vec::new();
        }
        let failed_at = facts.jobs.failed.iter().filter_map(|failed| failed.failure.at).min();
        let mut evidence = cause::all_evidence(facts, failed_at, Scope::Attempt);
        // A supervised Job outlives its pods, and its own detector answers for them.
        evidence.retain(|each| facts.stages[each.place.0].resolved.supervised.is_none());
        evidence.sort_by_key(|each| (each.trouble.at.second, each.trouble.at.version));
        let (disrupted, others): (Vec<_>, Vec<_>) =
            evidence.iter().partition(|each| each.pod.disruption() == Some(&each.trouble));
        let Some(first) = disrupted.first() else { return Vec::new() };

        // A crash that came first is the run's own fault.
        let crashed_first = others.iter().any(|other| other.trouble.at.is_before(first.trouble.at));
        if crashed_first && !facts.jobs.failed.is_empty() {
            return Vec::new();
        }
        let mut blows = BTreeMap::new();
        for each in disrupted {
            let at = Timestamp::from_second(each.trouble.at.second).ok();
            let blame = Blame::on(each.pod, &each.trouble.message);
            blows.entry(each.place).or_insert(Blow { at, cause: each.trouble.kind, blame });
        }
        incidents(facts, blows)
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

pub(super) fn incidents(facts: &Facts<'_>, blows: BTreeMap<Place, Blow>) -> Vec<Incident> {
    let mut up_jobs_lost = vec![0; facts.stages.len()];
    for (stage, index) in blows.keys() {
        up_jobs_lost[*stage] +=
            i32::from(matches!(facts.stages[*stage].slots.get(*index), Some(Slot::Unfinished(job)) if job.up));
    }
    let incident = |(place, Blow { at, cause, blame }): (Place, Blow)| Incident {
        at,
        kind: IncidentKind::Disruption,
        up_jobs_lost: up_jobs_lost[place.0],
        place: Some(place),
        reason: if cause == CauseKind::NodeUnhealthy { cause.to_string() } else { "Disrupted".to_owned() },
        cause,
        blame: Some(Box::new(blame)),
        ..Incident::default()
    };
    blows.into_iter().map(incident).collect()
}
