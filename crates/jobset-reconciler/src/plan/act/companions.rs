//! Creating companions, and keeping our own up to date.

use crate::model::plan::Action;
use crate::model::update::Watch;
use crate::plan::act::effects::Effects;
use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::Holds;

pub(crate) fn act(facts: &Facts<'_>, holds: &Holds) -> Effects {
    let mut effects = Effects::default();
    if holds.block_everything() {
        return effects;
    }
    for wanted in &facts.shape.companions {
        effects.watch(Watch::Companions(wanted.companion.kind));
        match facts.observed.companions.get(&wanted.companion) {
            None => effects.actions.push(Action::create(&wanted.companion)),
            Some(found) if found.is_owned_by(facts.uid()) && !found.deleting && found.upkeep != wanted.upkeep => {
                effects.actions.push(Action::UpdateCompanion(wanted.companion.clone()));
            }
            Some(_) => {}
        }
    }
    effects
}
