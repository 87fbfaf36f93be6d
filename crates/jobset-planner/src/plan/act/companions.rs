//! Creating companions, and keeping our own up to date.

use crate::model::plan::Action;
use crate::model::plan::Watch;
use crate::plan::act::effects::Effects;
use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::Holds;

pub(crate) fn act(facts: &Facts<'_>, holds: &Holds) -> Effects {
    let mut effects = Effects::default();
    if holds.block_everything() {
        return effects;
    }
    for wanted in facts.resolved.companions.iter().chain(&facts.gangs.groups) {
        effects.watch(Watch::Companions(wanted.companion.kind));
        let Some(found) = facts.observed.companions.get(&wanted.companion) else {
            effects.actions.push(Action::CreateCompanion(wanted.clone()));
            continue;
        };
        let is_ours_to_update = found.is_owned_by(facts.uid()) && !found.deleting && !facts.has_drifted(wanted);
        if is_ours_to_update && found.spec_hash != wanted.spec_hash {
            effects.actions.push(Action::UpdateCompanion(wanted.clone()));
        }
    }
    effects
}
