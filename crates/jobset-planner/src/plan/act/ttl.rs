//! `ttlSecondsAfterFinished`.

use jobset_api::keys;

use crate::model::plan::Action;
use crate::plan::act::effects::Effects;
use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::hold::holds::Holds;

pub(crate) fn act(facts: &Facts<'_>, _: &Holds) -> Effects {
    let settings = &facts.observed.settings;
    // Managers such as MultiKueue leave the TTL to the cluster's own controller.
    let is_ours_to_run = settings.manages(facts.jobset) || settings.controller_name() == keys::CONTROLLER_NAME;
    let Some(seconds) = facts.spec.ttl_seconds_after_finished else { return Effects::default() };
    let Some((_, end)) = facts.status.end() else { return Effects::default() };
    let expiry = clocks::seconds_after(end.last_transition_time.0, seconds.into());
    if !is_ours_to_run || facts.jobset.metadata.deletion_timestamp.is_some() {
        Effects::default()
    } else if facts.now < expiry {
        Effects { wake_at: Some(expiry), ..Effects::default() }
    } else {
        Effects::from_iter([Action::DeleteJobSet])
    }
}
