//! A supervised Job whose init containers have failed more often than its own `backoffLimit` allows.
//!
//! Supervision raises that limit, so the Job controller would go on replacing such pods.

use jobset_syntax::BACKOFF_LIMIT_EXCEEDED;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::workers::JobWorkers;
use crate::feature::PlannerFeature;
use crate::model::incident::{Blame, Incident, IncidentKind, Site};
use crate::model::pod::{ObservedPod, Trouble};
use crate::recovery::pod_failure_policy::{self, Action};
use crate::steps::Steps;

pub(crate) struct InitFailed;

impl PlannerFeature for InitFailed {
    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        let jobs = facts.workers.jobs.iter().filter(|job| job.stage.has_init_containers && facts.workers_should_run());
        jobs.filter_map(|job| incident(facts, job)).collect()
    }
}

fn incident(facts: &Facts<'_>, job: &JobWorkers<'_>) -> Option<Incident> {
    let is_counted = |(pod, trouble): &(&ObservedPod, &Trouble)| {
        !matches!(pod_failure_policy::action(facts, job.stage, pod, trouble.exit_code, false), Action::Ignore)
    };
    let failed = job.all().filter_map(|worker| Some((worker.pod, failure_of(worker.pod)?))).filter(is_counted);
    let failures: i32 = failed.clone().map(|(pod, _)| i32::from(pod.failed) + pod.restarts()).sum();
    let (pod, trouble) = failed.max_by_key(|(_, trouble)| trouble.at.second)?;
    (failures > job.stage.backoff_limit).then(|| Incident {
        at: Timestamp::from_second(trouble.at.second).ok(),
        kind: IncidentKind::Failure { pods_have_stopped: true },
        site: Site::Job(job.id),
        reason: BACKOFF_LIMIT_EXCEEDED.to_owned(),
        message: "an init container has failed".to_owned(),
        cause: trouble.kind,
        blame: Some(Box::new(Blame { exit_code: trouble.exit_code, ..Blame::on(pod, &trouble.message) })),
        ..Incident::default()
    })
}

/// The exit of an init container that nobody told to stop.
fn failure_of(pod: &ObservedPod) -> Option<&Trouble> {
    if pod.has_started || pod.deletion.is_some() || pod.disruption().is_some() {
        return None;
    }
    pod.troubles.iter().find(|trouble| trouble.exit_code.is_some())
}
