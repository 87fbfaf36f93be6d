//! The PodDisruptionBudget by which a drain waits. It exists only while evictions are to be refused.

use jobset_api::Reason;
use jobset_syntax::pod::is_selected;

use super::{has_work_to_lose, is_in_the_dark};
use crate::child::budget;
use crate::child::job::JobRenderer;
use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::stage::Stage;
use crate::model::companion::{Companion, Detail, Kind};
use crate::model::observed::Listing;
use crate::model::plan::Action;
use crate::recovery::progress;
use crate::status::draft::Draft;
use crate::steps::{Prominence, Steps, Wait};

fn is_in_use(facts: &Facts<'_>) -> bool {
    facts.recovery().is_some_and(|recovery| recovery.uses_disruption_budget)
}

fn own<'a>(facts: &Facts<'a>) -> Option<&'a Companion> {
    let mut all = facts.observed.companions.iter().filter(|(companion, _)| companion.kind == Kind::Budget);
    all.find(|(_, found)| found.is_owned_by(facts.uid()) && !found.deleting).map(|(companion, _)| companion)
}

pub(super) fn plan(facts: &Facts<'_>, steps: &mut Steps) {
    if !is_in_use(facts) {
        return;
    }
    steps.watches.insert(Kind::Budget);
    let wait = facts.resolved.checkpoint_wait.filter(|_| !facts.has_ended);
    let obstacle = wait.and_then(|_| obstacle(facts));
    if let Some(why) = &obstacle {
        let note = format!("a drain does not wait for a checkpoint, because {why}");
        steps.wait(Wait::saying(Reason::DrainsDoNotWait, note).shown_as(Prominence::Aside));
    } else if wait.is_some() && (is_in_the_dark(facts) || facts.observed.budgets == Listing::Pending) {
        return;
    }
    let closed_until = wait.zip(progress::unsaved_since(facts)).map(|(wait, since)| clocks::after(since, wait));
    let is_closed = closed_until.is_some_and(|until| !steps.has_reached(until, facts.now));
    if is_closed && obstacle.is_none() && has_work_to_lose(facts, steps) {
        let stages: Vec<&str> = supervised(facts).map(|stage| stage.spec.name.as_str()).collect();
        steps.provide(facts, &budget::wanted(facts.jobset, &stages));
    } else {
        steps.actions.extend(own(facts).cloned().map(Action::DeleteCompanion));
    }
}

/// The mark is stored before a budget is made, so that any later controller looks for it.
pub(super) fn record(facts: &Facts<'_>, draft: &mut Draft) {
    let may_be_left = is_in_use(facts) && (own(facts).is_some() || facts.observed.budgets == Listing::Pending);
    draft.recovery().uses_disruption_budget = facts.resolved.checkpoint_wait.is_some() || may_be_left;
}

fn supervised<'f, 'a>(facts: &'f Facts<'a>) -> impl Iterator<Item = &'f Stage<'a>> {
    facts.stages.iter().filter(|stage| stage.resolved.supervised.is_some())
}

/// Kubernetes evicts no pod that has two budgets, so ours must not be made beside one that cannot be ruled out.
fn obstacle(facts: &Facts<'_>) -> Option<String> {
    if let Listing::Failing(why) = &facts.observed.budgets {
        return Some(format!("the controller cannot watch PodDisruptionBudgets: {why}"));
    }
    let others = facts.observed.companions.iter().filter(|(_, found)| !found.is_owned_by(facts.uid()));
    let selectors = others.filter_map(|(companion, found)| match &found.detail {
        Detail::Guards(selector) => Some((companion, selector)),
        _ => None,
    });
    let mut selectors = selectors.peekable();
    selectors.peek()?;
    let renderers = supervised(facts)
        .filter_map(|stage| JobRenderer::of(facts.jobset, facts.resolved, stage.position, &facts.observed.settings));
    let labels: Vec<_> = renderers.flat_map(|renderer| budget::labels_of_outer_pods(&renderer)).collect();
    let (other, _) = selectors.find(|(_, selector)| labels.iter().any(|labels| is_selected(selector, labels)))?;
    Some(format!("the {other} already covers its pods"))
}
