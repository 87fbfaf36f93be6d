//! What pods need before they start: the claims and the Service.

use jobset_api::{Reason, keys};

use crate::child::job::JobRenderer;
use crate::facts::all::Facts;
use crate::feature::PlannerFeature;
use crate::model::companion::{Companion, Detail, Kind, ObservedCompanion};
use crate::steps::{Blocks, Prominence, Steps, Wait};

pub(crate) struct Companions;

impl PlannerFeature for Companions {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        for wanted in &facts.resolved.companions {
            if !steps.block_everything() {
                steps.provide(facts, wanted);
            }
            let wait = match facts.observed.companions.get(&wanted.companion) {
                None => Some(Wait::silent(Blocks::Creations)),
                Some(found) if wanted.companion.kind == Kind::Claim => unusable_claim(facts, &wanted.companion, found),
                Some(found) if !found.is_owned_by(facts.uid()) => conflict(facts, &wanted.companion, found),
                Some(_) => None,
            };
            steps.waits.extend(wait);
        }
    }
}

/// Admission refuses both cases, but it may be off, and two JobSets can pass it before either has its claim.
fn unusable_claim(facts: &Facts<'_>, claim: &Companion, found: &ObservedCompanion) -> Option<Wait> {
    let own_name = facts.jobset.name();
    let is_of_predecessor =
        found.owner.as_ref().is_some_and(|(name, uid)| **name == *own_name && **uid != *facts.uid());
    let note = if found.deleting || is_of_predecessor {
        format!("the {claim} is still being deleted, and is made again once it is gone")
    } else if let Detail::MadeFor(other) = &found.detail
        && **other != *own_name
        && claim.name.ends_with(&format!("-{other}"))
    {
        format!("the {claim} was made for the JobSet {other}, and has the name that this one needs")
    } else {
        return None;
    };
    // A run that has begun on this claim must not be stopped half way.
    let has_begun = facts.status.restarts > 0 || facts.own_jobs().next().is_some();
    let blocks = if has_begun { Blocks::Nothing } else { Blocks::Creations };
    Some(Wait::saying(Reason::NameTaken, note).shown_as(Prominence::Warning).blocking(blocks))
}

/// Users may bring their own Service. The Jobs run either way, as they may not need its names.
fn conflict(facts: &Facts<'_>, companion: &Companion, found: &ObservedCompanion) -> Option<Wait> {
    let flaw = match &found.detail {
        Detail::NotHeadless => "is not headless",
        Detail::Selects(selector) if !selects_pods(facts, selector) => "selects other pods",
        _ => return None,
    };
    let note = format!("the {companion} is not this JobSet's and {flaw}, so its pods get no DNS names");
    Some(Wait::saying(Reason::ServiceConflict, note).shown_as(Prominence::Warning))
}

/// Whether a Service with this selector gives any of the JobSet's pods a name.
fn selects_pods(facts: &Facts<'_>, selector: &[(String, String)]) -> bool {
    if matches!(selector, [(key, name)] if key == keys::JOBSET_NAME && name == facts.jobset.name()) {
        return true;
    }
    let selects = |renderer: JobRenderer<'_>| {
        let job = renderer.job(0);
        selector.iter().all(|(key, value)| job["spec"]["template"]["metadata"]["labels"][key] == *value)
    };
    let renderer = |stage| JobRenderer::of(facts.jobset, facts.resolved, stage, &facts.observed.settings);
    !selector.is_empty() && (0..facts.stages.len()).filter_map(renderer).any(selects)
}
