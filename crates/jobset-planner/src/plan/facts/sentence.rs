//! What the failure policy and the restart budgets say of failed Jobs.

use std::collections::HashMap;
use std::sync::Arc;

use jobset_api::{FailurePolicyAction, FailurePolicyRule, keys};
use jobset_syntax::one_line;

use crate::model::job::JobFailure;
use crate::model::patterns::{Matches, Matching};
use crate::model::plan::Inquest;
use crate::plan::facts::all::Facts;
use crate::plan::facts::sort::Place;

/// A failed Job, or one that is taken for failed.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub(crate) place: Place,
    /// Unset for a Job that was never made.
    pub(crate) uid: Option<&'a Arc<str>>,
    pub(crate) failure: &'a JobFailure,
    /// Its pods have stopped, or need not be waited for.
    pub(crate) is_final: bool,
}

/// A failure, and what is done about it.
#[derive(Clone, Debug)]
pub(crate) struct Ruling {
    pub(crate) place: Place,
    pub(crate) job: String,
    pub(crate) uid: Option<Arc<str>>,
    pub(crate) failure: JobFailure,
    /// The name of the rule that matched.
    pub(crate) rule: Option<String>,
    pub(crate) action: FailurePolicyAction,
    /// The failure and its consequence, in words.
    pub(crate) message: String,
}

impl Ruling {
    pub(crate) fn inquest(&self) -> Option<Inquest> {
        let timed_out = self.failure.reason == keys::READY_TIMEOUT_REASON;
        Some(Inquest { job_uid: self.uid.clone()?, failed_at: self.failure.at, timed_out })
    }
}

pub(crate) enum Sentence {
    RestartJobs(Vec<Ruling>),
    RestartJobSet(Ruling),
    /// With the reason of the `Failed` condition.
    Fail(&'static str, Ruling),
    /// It fails once this Job's pods have stopped.
    AboutToFail(Ruling),
}

/// For the Jobs that have failed, if any has.
pub(crate) fn of_failed_jobs(facts: &Facts<'_>) -> Option<Sentence> {
    let cases = facts.jobs.failed.iter().map(|failed| Case {
        place: failed.place,
        uid: Some(&failed.job.uid),
        failure: failed.failure,
        is_final: failed.failure.is_final || failed.job.gone,
    });
    of(facts, cases.collect())
}

/// The restarts of single Jobs come first. Whatever ranks after them is left for the next plan.
pub(crate) fn of(facts: &Facts<'_>, cases: Vec<Case<'_>>) -> Option<Sentence> {
    if cases.is_empty() {
        return None;
    }
    let mut budget = Budget::new(facts);
    let mut alone = Vec::new();
    let mut failing = None;
    for (rule, case) in ranked(facts, cases) {
        let (action, says) = action_for(rule, facts.stages[case.place.0].has_quorum());
        let ruling = |consequence: &str| ruling(facts, case, rule, action, consequence);
        match budget.refusal(case.place.0, action, &says) {
            Some(_) if !alone.is_empty() => break,
            Some((reason, why)) if case.is_final => return Some(Sentence::Fail(reason, ruling(&why))),
            Some((_, why)) if failing.is_none() => {
                failing = Some(ruling(&format!("{why}; waiting for its pods to stop")));
            }
            _ if failing.is_some() => {}
            _ if action.restarts_one_job() => {
                budget.charge(case.place.0, action);
                alone.push(ruling(&says));
            }
            _ if alone.is_empty() => return Some(Sentence::RestartJobSet(ruling(&says))),
            _ => break,
        }
    }
    Some(failing.map_or(Sentence::RestartJobs(alone), Sentence::AboutToFail))
}

/// The action, and why in words. While a quorum stands, only the Job is made again.
fn action_for(rule: Option<&FailurePolicyRule>, has_quorum: bool) -> (FailurePolicyAction, String) {
    let (action, says) = match rule {
        Some(rule) => (rule.action, format!("the rule {} says {:?}", one_line(&rule.name, 128), rule.action)),
        None => (FailurePolicyAction::RestartJobSet, "no rule matches, which means RestartJobSet".to_owned()),
    };
    let alone = match action {
        FailurePolicyAction::RestartJobSet if has_quorum => FailurePolicyAction::RestartJob,
        FailurePolicyAction::RestartJobSetAndIgnoreMaxRestarts if has_quorum => {
            FailurePolicyAction::RestartJobAndIgnoreMaxRestarts
        }
        _ => return (action, says),
    };
    (alone, format!("{says}, and with a quorum left that is only this Job"))
}

fn ruling(
    facts: &Facts<'_>,
    case: Case<'_>,
    rule: Option<&FailurePolicyRule>,
    action: FailurePolicyAction,
    consequence: &str,
) -> Ruling {
    let (stage, index) = case.place;
    let job = facts.jobset.job_name(&facts.stages[stage].spec.name, index.try_into().unwrap_or(i32::MAX));
    Ruling {
        place: case.place,
        message: format!("Job {job} failed ({}); {consequence}", case.failure.summary()),
        job,
        uid: case.uid.cloned(),
        failure: case.failure.clone(),
        rule: rule.map(|rule| rule.name.clone()),
        action,
    }
}

/// Each failure with the first rule that it matches: by rule, then by time, then by name.
fn ranked<'a, 'c>(facts: &Facts<'a>, cases: Vec<Case<'c>>) -> Vec<(Option<&'a FailurePolicyRule>, Case<'c>)> {
    let rules = facts.spec.failure_policy.as_ref().map_or(&[][..], |policy| &policy.rules);
    let known = &facts.observed.matches;
    let messages = cases.iter().map(|case| case.failure.message.as_str());
    let worked_out = Matching::of(facts.spec, messages, known).map_or_else(Matches::new, Matching::finish);

    // Failures that no rule can tell apart are looked up once.
    let mut first_rules = HashMap::new();
    let mut ranked = Vec::with_capacity(cases.len());
    for case in cases {
        let JobFailure { reason, message, .. } = case.failure;
        let matched = known.get(message).or_else(|| worked_out.get(message));
        let stage = &facts.stages[case.place.0].spec.name;
        let allows = |list: &[String], value: &String| list.is_empty() || list.contains(value);
        let applies = |(position, rule): &(usize, &FailurePolicyRule)| {
            allows(&rule.on_job_failure_reasons, reason)
                && allows(&rule.target_replicated_jobs, stage)
                && (rule.on_job_failure_message_patterns.is_empty()
                    || matched.is_some_and(|all| all.contains(position)))
        };
        let first_rule = || rules.iter().enumerate().find(applies).map_or(rules.len(), |(position, _)| position);
        ranked.push((*first_rules.entry((stage, reason, matched)).or_insert_with(first_rule), case));
    }
    ranked.sort_by_key(|(position, case)| (*position, case.failure.at));
    ranked.into_iter().map(|(position, case)| (rules.get(position), case)).collect()
}

/// The restarts that are left, as single Jobs use them up.
struct Budget<'a> {
    facts: &'a Facts<'a>,
    charged: i64,
    charged_by_stage: Vec<i32>,
}

impl<'a> Budget<'a> {
    fn new(facts: &'a Facts<'a>) -> Self {
        let charged_by_stage = facts.stages.iter().map(|stage| stage.counts.charged_restarts).collect();
        Self { facts, charged: facts.status.charged_restarts(), charged_by_stage }
    }

    /// Why the JobSet fails rather than take this action: a reason, and words.
    fn refusal(&self, stage: usize, action: FailurePolicyAction, says: &str) -> Option<(&'static str, String)> {
        let Some(max) = self.facts.resolved.max_restarts(self.facts.spec) else {
            return Some(("FailedJobs", "there is no failure policy".to_owned()));
        };
        let used_up = |what: &str, max: i32| ("ReachedMaxRestarts", format!("{says}, but {what} ({max}) is used up"));
        let stage_max = self.facts.stages[stage].resolved.options.max_restarts;
        match stage_max {
            _ if action == FailurePolicyAction::FailJobSet => Some(("FailJobSetFailurePolicyAction", says.to_owned())),
            _ if action.is_charged() && self.charged >= max.into() => Some(used_up("maxRestarts", max)),
            Some(max) if action.is_charged() && self.charged_by_stage[stage] >= max => {
                Some(used_up("its ReplicatedJob's max-restarts", max))
            }
            _ if self.facts.status.restarts == i32::MAX => {
                Some(("ReachedMaxRestarts", "the restart counter is at its maximum".to_owned()))
            }
            _ => None,
        }
    }

    fn charge(&mut self, stage: usize, action: FailurePolicyAction) {
        if action.is_charged() {
            self.charged += 1;
            self.charged_by_stage[stage] = self.charged_by_stage[stage].saturating_add(1);
        }
    }
}
