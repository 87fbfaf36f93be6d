//! The failure policy: which remedy some incidents call for.

use std::collections::HashMap;

use jobset_api::{Cause, FailurePolicyAction, FailurePolicyRule};
use jobset_syntax::one_line;

use crate::facts::all::Facts;
use crate::feature::Feature;
use crate::model::incident::{FailureDecision, Incident, IncidentKind, Remedy};
use crate::model::patterns::{Matches, Matching};
use crate::recovery::budget::Budget;

const UNCHARGED: &str = "the restart is not charged";

/// The incident that ranks first decides. `None` only if there is no incident.
pub(super) fn remedy_for(facts: &Facts<'_>, features: &[&dyn Feature], incidents: Vec<Incident>) -> Option<Remedy> {
    let ranked = ranked(facts, incidents).into_iter();
    let mut decisions = ranked.map(|(rule, incident)| decision(facts, features, rule, incident));
    let first = decisions.next()?;
    let budget = Budget::new(facts);

    // A restart that someone asked for needs no budget.
    if first.incident.kind == IncidentKind::Request {
        return Some(whole_run(first));
    }
    // A fatal rule, or a spent budget, ends the JobSet.
    if budget.refusal(&first).is_some() {
        return failure(&budget, std::iter::once(first).chain(decisions));
    }
    if matches!(first.incident.kind, IncidentKind::WorkersRestarted { .. }) {
        return Some(Remedy::Processes(first));
    }
    if !first.action.restarts_one_job() {
        return Some(whole_run(first));
    }
    Some(single_jobs(budget, std::iter::once(first).chain(decisions)))
}

fn whole_run(decision: FailureDecision) -> Remedy {
    if decision.incident.keeps_pods { Remedy::Workers(decision) } else { Remedy::JobSet(decision) }
}

/// Of the fatal incidents, one whose pods have stopped can end the JobSet now.
fn failure(budget: &Budget<'_, '_>, decisions: impl Iterator<Item = FailureDecision>) -> Option<Remedy> {
    let fatal = decisions.filter_map(|decision| Some((budget.refusal(&decision)?, decision)));
    let is_stopping =
        |decision: &FailureDecision| decision.incident.kind == IncidentKind::Failure { pods_have_stopped: false };
    let ((reason, explanation), decision) = fatal.min_by_key(|(_, decision)| is_stopping(decision))?;
    Some(Remedy::Fail(reason, FailureDecision { explanation, ..decision }))
}

/// Single Jobs restart together, as far as the budget goes. Whatever ranks after them is left for the next plan.
fn single_jobs(mut budget: Budget<'_, '_>, decisions: impl Iterator<Item = FailureDecision>) -> Remedy {
    let mut restarted = Vec::new();
    for decision in decisions {
        if !decision.action.restarts_one_job() || budget.refusal(&decision).is_some() {
            break;
        }
        budget.charge(&decision);
        restarted.push(decision);
    }
    Remedy::Jobs(restarted)
}

fn decision(
    facts: &Facts<'_>,
    features: &[&dyn Feature],
    rule: Option<(usize, &FailurePolicyRule)>,
    incident: Incident,
) -> FailureDecision {
    let rule = rule.map(named);
    let (action, explanation) = match (incident.kind, &rule) {
        (IncidentKind::Request, _) => (FailurePolicyAction::RestartJobSetAndIgnoreMaxRestarts, String::new()),
        (IncidentKind::Replacement, _) => (FailurePolicyAction::RestartJobAndIgnoreMaxRestarts, UNCHARGED.to_owned()),
        // Here a rule says only whether the other Jobs can carry on.
        (IncidentKind::Disruption, Some((_, action))) if action.restarts_one_job() => {
            (FailurePolicyAction::RestartJobAndIgnoreMaxRestarts, UNCHARGED.to_owned())
        }
        (IncidentKind::Disruption, _) => (FailurePolicyAction::RestartJobSetAndIgnoreMaxRestarts, UNCHARGED.to_owned()),
        (IncidentKind::WorkersRestarted { .. }, _) => {
            (FailurePolicyAction::RestartJobSet, "the workers are to restart in place".to_owned())
        }
        (_, Some((name, action))) => (*action, format!("the rule {} says {action}", one_line(name, 128))),
        (_, None) => (FailurePolicyAction::RestartJobSet, "no rule matches, which means RestartJobSet".to_owned()),
    };
    let rule = rule.map(|(name, _)| name);
    let mut decision = FailureDecision {
        incident,
        rule,
        action,
        explanation,
        cause: Cause::default(),
        supersedes: Vec::new(),
        is_final_from: None,
    };
    for feature in features {
        feature.adjust(facts, &mut decision);
    }
    decision
}

/// A rule's name and action. With no webhook, a rule may lack its default name.
fn named((position, rule): (usize, &FailurePolicyRule)) -> (String, FailurePolicyAction) {
    (if rule.name.is_empty() { format!("failurePolicyRule{position}") } else { rule.name.clone() }, rule.action)
}

/// Each incident with the first rule that it matches. They are sorted by that rule, and then by time.
fn ranked<'a>(facts: &Facts<'a>, incidents: Vec<Incident>) -> Vec<(Option<(usize, &'a FailurePolicyRule)>, Incident)> {
    let rules = facts.spec.failure_policy.as_ref().map_or(&[][..], |policy| &policy.rules);
    let mut ranked: Vec<_> = first_rules(facts, rules, &incidents).into_iter().zip(incidents).collect();
    ranked.sort_by_key(|(position, incident)| (*position, incident.at));
    ranked
        .into_iter()
        .map(|(position, incident)| (rules.get(position).map(|rule| (position, rule)), incident))
        .collect()
}

/// For each incident, the position of the first rule that it matches, or else the number of rules.
fn first_rules(facts: &Facts<'_>, rules: &[FailurePolicyRule], incidents: &[Incident]) -> Vec<usize> {
    let known = &facts.observed.matches;
    let messages = incidents.iter().filter(|each| each.place.is_some()).flat_map(Incident::messages);
    let worked_out = Matching::of(facts.spec, messages, known).map_or_else(Matches::new, Matching::finish);

    // Incidents that no rule can tell apart are looked up once.
    let mut looked_up = HashMap::new();
    let mut positions = Vec::with_capacity(incidents.len());
    for incident @ Incident { place, reason, .. } in incidents {
        let Some((stage, _)) = place else {
            positions.push(rules.len());
            continue;
        };
        let stage = &facts.stages[*stage].spec.name;
        let matched: Vec<_> =
            incident.messages().filter_map(|message| known.get(message).or_else(|| worked_out.get(message))).collect();
        let allows = |list: &[String], value: &String| list.is_empty() || list.contains(value);
        let applies = |(position, rule): (usize, &FailurePolicyRule)| {
            let has_its_pattern = matched.iter().any(|all| all.contains(&position));
            allows(&rule.on_job_failure_reasons, reason)
                && allows(&rule.target_replicated_jobs, stage)
                && (rule.on_job_failure_message_patterns.is_empty() || has_its_pattern)
        };
        let look_up = || rules.iter().enumerate().position(applies).unwrap_or(rules.len());
        positions.push(*looked_up.entry((stage, reason, matched.clone())).or_insert_with(look_up));
    }
    positions
}
