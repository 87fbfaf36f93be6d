//! What the failure policy makes of some incidents.

use std::collections::HashMap;

use jobset_api::{FailurePolicyAction, FailurePolicyRule};
use jobset_syntax::one_line;

use crate::facts::all::Facts;
use crate::model::incident::{Incident, IncidentKind};
use crate::model::patterns::{Matches, Matching};
use crate::model::restart::Verdict;

const UNCHARGED: &str = "the restart is not charged";

/// They are in the order of the first rule that each matches, and then of their times.
pub(super) fn verdicts<'a>(facts: &Facts<'a>, incidents: Vec<Incident>) -> impl Iterator<Item = Verdict> + 'a {
    let rules = facts.spec.failure_policy.as_ref().map_or(&[][..], |policy| &policy.rules);
    let mut ranked: Vec<_> = first_rules(facts, rules, &incidents).into_iter().zip(incidents).collect();
    ranked.sort_by_key(|(position, incident)| (*position, incident.at));
    ranked
        .into_iter()
        .map(|(position, incident)| verdict(rules.get(position).map(|rule| named(position, rule)), incident))
}

fn verdict(rule: Option<(String, FailurePolicyAction)>, incident: Incident) -> Verdict {
    let (action, explanation) = match (incident.kind, &rule) {
        (IncidentKind::Request | IncidentKind::Replacement, _) => {
            (FailurePolicyAction::RestartJobAndIgnoreMaxRestarts, UNCHARGED.to_owned())
        }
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
    Verdict { incident, rule: rule.map(|(name, _)| name), action, explanation }
}

/// A rule's name and action. With no webhook, a rule may lack its default name.
fn named(position: usize, rule: &FailurePolicyRule) -> (String, FailurePolicyAction) {
    (if rule.name.is_empty() { format!("failurePolicyRule{position}") } else { rule.name.clone() }, rule.action)
}

/// For each incident, the position of the first rule that it matches, or else the number of rules.
fn first_rules(facts: &Facts<'_>, rules: &[FailurePolicyRule], incidents: &[Incident]) -> Vec<usize> {
    let known = &facts.observed.matches;
    let messages = incidents.iter().filter(|each| each.site.stage().is_some()).flat_map(Incident::messages);
    let worked_out = Matching::of(facts.spec, messages, known).map_or_else(Matches::new, Matching::finish);

    // Incidents that no rule can tell apart are looked up once.
    let mut looked_up = HashMap::new();
    let mut positions = Vec::with_capacity(incidents.len());
    for incident @ Incident { site, reason, .. } in incidents {
        let Some(stage) = site.stage() else {
            positions.push(rules.len());
            continue;
        };
        let stage = &facts.stages[stage].spec.name;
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
