//! `ttlSecondsAfterFinished`.

use jobset_api::keys;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::feature::PlannerFeature;
use crate::model::plan::Action;
use crate::steps::Steps;

pub(crate) struct Ttl;

impl PlannerFeature for Ttl {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let settings = &facts.observed.settings;
        // Managers such as MultiKueue leave the TTL to the cluster's own controller.
        let is_ours_to_run = settings.manages(facts.jobset) || settings.controller_name() == keys::CONTROLLER_NAME;
        let Some(seconds) = facts.spec.ttl_seconds_after_finished else { return };
        let Some((_, end)) = facts.status.end() else { return };
        let expiry = clocks::seconds_after(end.last_transition_time.0, seconds.into());
        if !is_ours_to_run || facts.jobset.metadata.deletion_timestamp.is_some() {
            return;
        }
        let is_due = steps.has_reached(expiry, facts.now);
        if is_due {
            steps.actions.push(Action::DeleteJobSet);
        }
    }
}
