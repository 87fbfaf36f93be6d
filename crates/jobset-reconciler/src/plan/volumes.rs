//! What pods need before they start: the volume claims and the headless Service.

use super::{Action, Draft};
use crate::observe::Companion;
use crate::render;

/// Says whether they all exist.
pub(super) fn ensure_service_and_claims(draft: &mut Draft<'_>) -> bool {
    let before = draft.plan.actions.len();
    let missing = render::companions(draft.jobset).filter(|(kind, name)| !draft.observed.has(*kind, name));
    draft.plan.actions.extend(missing.map(|(kind, name)| match kind {
        Companion::Service => Action::CreateService(name),
        Companion::Claim => Action::CreateClaim(name),
    }));
    draft.plan.actions.len() == before
}
