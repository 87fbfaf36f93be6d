//! What pods need before they start: the claims and the Service.

use jobset_api::Reason;

use crate::model::companion::{Companion, Detail, ObservedCompanion};
use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::{Blocks, Hold, Voice};
use crate::render::service;

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let mut holds = Vec::new();
    for wanted in &facts.shape.companions {
        match facts.observed.companions.get(&wanted.companion) {
            None => holds.push(Hold::silent(Blocks::Creations)),
            Some(found) if !found.is_owned_by(facts.uid()) => holds.extend(conflict(facts, &wanted.companion, found)),
            Some(_) => {}
        }
    }
    holds
}

/// Users may bring their own Service. The Jobs run either way, as they may not need its names.
fn conflict(facts: &Facts<'_>, companion: &Companion, found: &ObservedCompanion) -> Option<Hold> {
    let flaw = match &found.detail {
        Detail::NotHeadless => "is not headless",
        Detail::Selects(selector) if !service::selects_pods(selector, facts.jobset, &facts.observed.settings) => {
            "selects other pods"
        }
        _ => return None,
    };
    let note = format!("the {companion} is not this JobSet's and {flaw}, so its pods get no DNS names");
    Some(Hold::saying(Reason::ServiceConflict, note).voiced(Voice::Warning))
}
