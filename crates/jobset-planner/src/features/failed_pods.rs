//! `jobset-rs/keep-failed-pods`: the pod that caused a restart passes from its Job to the JobSet, for its log.

use std::sync::Arc;

use jobset_api::KeptPod;
use jobset_syntax::json::items;

use crate::facts::all::Facts;
use crate::feature::{PlannerFeature, Source};
use crate::model::plan::{Action, Child};
use crate::model::pod::ObservedPod;
use crate::model::resolved::ResolvedSpec;
use crate::model::restart::{Depth, Jobs};
use crate::recovery::history;
use crate::status::draft::Draft;
use crate::steps::Steps;

/// The list also holds those that are yet to be deleted. Any that drop off it go with the JobSet.
const MAX_LISTED: usize = 20;

pub(crate) struct FailedPods;

impl PlannerFeature for FailedPods {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        for (stage, template) in resolved.stages.iter_mut().zip(source.templates) {
            let volumes = items(&template["spec"]["template"]["spec"]["volumes"]);
            stage.has_ephemeral_claims = volumes.iter().any(|volume| volume["ephemeral"].is_object());
        }
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let (surplus, wanted) = surplus_and_wanted(facts);
        let is_due = |action: &Action| !facts.observed.settled_pods.contains(action);
        steps.actions.extend(surplus.iter().map(discard).filter(is_due));
        for kept in wanted {
            let action = Action::KeepPod { pod: Child::named(&kept.name, &kept.uid), attempt: kept.attempt };
            let pod =
                facts.observed.pods.get(kept.name.as_str()).filter(|pod| *pod.uid == *kept.uid && can_be_kept(pod));
            if let Some(pod) = pod.filter(|_| is_due(&action)) {
                steps.spared_jobs.push(Arc::clone(&pod.job_uid));
                steps.actions.push(action);
            } else if facts.observed.pods_are_unlisted {
                // A new controller must not delete the Job before it has seen the pod.
                let its_jobs = facts.jobs.outdated.iter().filter(|job| kept.name.starts_with(&*job.name));
                steps.spared_jobs.extend(its_jobs.map(|job| Arc::clone(&job.uid)));
            }
        }
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        draft.recovery().kept_pods.retain(|kept| !facts.observed.settled_pods.contains(&discard(kept)));
        let Some(restart) = &draft.restart else { return };
        // The facts already have the restart.
        let attempt =
            facts.status.restarts - i32::from(restart.jobs == Jobs::All && restart.depth != Depth::AlreadyDone);
        let causes = draft.causes_of_restarts();
        let pods = causes.iter().filter_map(|cause| facts.observed.pods.get(cause.pod.as_deref()?));
        for pod in pods.filter(|pod| can_be_kept(pod) && !holds_storage(facts, pod)).take(limit(facts)) {
            let mut kept = KeptPod::default();
            kept.name = pod.name.to_string();
            kept.uid = pod.uid.to_string();
            kept.attempt = attempt;
            history::push_within(&mut draft.recovery().kept_pods, kept, MAX_LISTED);
        }
    }
}

fn limit(facts: &Facts<'_>) -> usize {
    facts.resolved.options.keep_failed_pods.unwrap_or(0).try_into().unwrap_or(0)
}

/// Only a pod that has stopped holds no accelerator.
fn can_be_kept(pod: &ObservedPod) -> bool {
    pod.failed && pod.deletion.is_none()
}

/// Kubernetes lets an ephemeral claim go only with its pod, and the run may need that room in its quota.
fn holds_storage(facts: &Facts<'_>, pod: &ObservedPod) -> bool {
    facts.id_of(&pod.job_name).is_some_and(|(stage, _)| facts.stages[stage].resolved.has_ephemeral_claims)
}

fn surplus_and_wanted<'a>(facts: &Facts<'a>) -> (&'a [KeptPod], &'a [KeptPod]) {
    let all = facts.recovery().map_or(&[][..], |recovery| &recovery.kept_pods);
    all.split_at(all.len().saturating_sub(limit(facts)))
}

fn discard(kept: &KeptPod) -> Action {
    Action::DiscardPod(Child::named(&kept.name, &kept.uid))
}
