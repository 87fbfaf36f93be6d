//! `jobset-rs/force-delete-after`: removing pods that outstay their grace period, as on a lost node.

use std::collections::HashSet;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::feature::PlannerFeature;
use crate::model::key::fingerprint;
use crate::model::plan::{Action, Child};
use crate::model::pod::Deletion;
use crate::steps::Steps;

pub(crate) struct StuckPods;

impl PlannerFeature for StuckPods {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let Some(timeout) = facts.resolved.options.force_delete_after else { return };
        let jobs: HashSet<&str> = facts.own_jobs().map(|job| &*job.uid).collect();
        // A pod can outlast its Job. Then its label, and the name of the Job that it had, say whose it is.
        let uid = Some(fingerprint(facts.uid()));
        for pod in facts.observed.pods.values().filter(|pod| jobs.contains(&*pod.job_uid) || pod.jobset_uid == uid) {
            let Some(Deletion { due: Some(due), is_forced, .. }) = pod.deletion else { continue };
            let limit = clocks::after(due, timeout);
            if is_forced && pod.has_ended() {
                // Only finalizers hold it, and those are not ours to remove.
            } else if facts.now < limit {
                steps.wake_by(limit);
            } else {
                steps.actions.push(Action::ForceDeletePod(Child::of_pod(pod)));
            }
        }
    }
}
