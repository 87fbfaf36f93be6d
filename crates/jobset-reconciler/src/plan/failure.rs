//! The failure policy.

use jobset_api::support::go_regex;
use jobset_api::{FailurePolicyAction, FailurePolicyRule, JobSetStatus, RestartStrategy, condition};

use super::tally::{FailedJob, Tally};
use super::{Draft, executions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    NoFailure,
    /// The draft holds a restart or the end.
    Decided,
    /// A Job will fail the JobSet once its pods have stopped.
    AboutToFail,
}

/// Ends `RestartingJobSet` once every Job is up again.
pub(super) fn note_recovery(draft: &mut Draft<'_>) {
    let up: i64 = draft.tally.counts.iter().map(|counts| i64::from(counts.ready + counts.succeeded)).sum();
    if !draft.jobset.spec.is_suspended() && up == draft.jobset.spec.total_jobs() {
        draft.set_condition(condition::RESTARTING, false, "JobsReady", "every Job is ready");
    }
}

pub(super) fn blocks_creation(draft: &Draft<'_>) -> bool {
    draft.jobset.spec.restart_strategy() == RestartStrategy::BlockingRecreate
        && (!draft.tally.outdated.is_empty() || draft.tally.outdated_coming)
}

pub(super) fn apply(draft: &mut Draft<'_>) -> Verdict {
    if draft.tally.failed.is_empty() {
        return Verdict::NoFailure;
    }
    let mut verdict = Verdict::NoFailure;
    for (rule, failed) in ranked(draft) {
        match judge(draft, rule) {
            Outcome::Fail(reason, why) if failed.is_final() => {
                draft.fail(reason, &describe(&failed, &why));
                verdict = Verdict::Decided;
                break;
            }
            Outcome::Fail(..) if verdict == Verdict::Decided => break,
            Outcome::Fail(_, why) => {
                draft
                    .obstacle
                    .get_or_insert_with(|| describe(&failed, &format!("{why}; waiting for its pods to stop")));
                verdict = Verdict::AboutToFail;
            }
            Outcome::Restart(_) if verdict == Verdict::AboutToFail => {}
            Outcome::Restart(action) if action.restarts_one_job() => {
                restart_job(draft, &failed, rule, action);
                verdict = Verdict::Decided;
            }
            Outcome::Restart(action) => {
                restart_jobset(draft, &failed, rule, action);
                verdict = Verdict::Decided;
                break;
            }
        }
    }
    if verdict == Verdict::Decided {
        draft.obstacle = None;
        // The counts stored with a restart are those of the new attempt.
        draft.status.replicated_jobs_status.clone_from(&draft.tally.counts);
        draft.tally = Tally::new(draft.jobset, &draft.status, draft.observed);
    }
    verdict
}

/// The failures with the rule that each matches first: by rule, then by time, then by name.
fn ranked<'a>(draft: &mut Draft<'a>) -> Vec<(Option<&'a FailurePolicyRule>, FailedJob<'a>)> {
    let spec = &draft.jobset.spec;
    let mut unmatched = std::mem::take(&mut draft.tally.failed);
    unmatched.sort_by_key(|failed| failed.failure.at);
    let mut ranked = Vec::new();
    for rule in spec.failure_policy.iter().flat_map(|policy| &policy.rules) {
        let allows = |list: &[String], value: &String| list.is_empty() || list.contains(value);
        let applies = |failed: &FailedJob<'_>| {
            allows(&rule.on_job_failure_reasons, &failed.failure.reason)
                && allows(&rule.target_replicated_jobs, &spec.replicated_jobs[failed.stage].name)
        };
        let patterns = &rule.on_job_failure_message_patterns;
        let mut matches = vec![patterns.is_empty(); unmatched.len()];
        if unmatched.iter().any(applies) {
            // One at a time, because each may take a mebibyte.
            for regex in patterns.iter().filter_map(|pattern| go_regex::compile(pattern).ok()) {
                matches
                    .iter_mut()
                    .zip(&unmatched)
                    .for_each(|(found, failed)| *found |= regex.is_match(&failed.failure.message));
            }
        }
        let mut matches = matches.into_iter();
        let taken = unmatched.extract_if(.., |failed| matches.next() == Some(true) && applies(failed));
        ranked.extend(taken.map(|failed| (Some(rule), failed)));
    }
    ranked.extend(unmatched.into_iter().map(|failed| (None, failed)));
    ranked
}

enum Outcome {
    /// The condition's reason, and why in words.
    Fail(&'static str, String),
    Restart(FailurePolicyAction),
}

fn judge(draft: &Draft<'_>, rule: Option<&FailurePolicyRule>) -> Outcome {
    let Some(policy) = &draft.jobset.spec.failure_policy else {
        return Outcome::Fail("FailedJobs", "there is no failure policy".to_owned());
    };
    let action = rule.map_or(FailurePolicyAction::RestartJobSet, |rule| rule.action);
    let alone = draft.tally.counts.iter().flat_map(|counts| &counts.job_restarts_count_towards_max);
    let used: i64 = alone.chain([&draft.status.restarts_count_towards_max]).copied().map(i64::from).sum();
    if action == FailurePolicyAction::FailJobSet {
        Outcome::Fail("FailJobSetFailurePolicyAction", says(rule, action))
    } else if is_counted(action) && used >= policy.max_restarts.into() {
        Outcome::Fail(
            "ReachedMaxRestarts",
            format!("{}, but maxRestarts ({}) is used up", says(rule, action), policy.max_restarts),
        )
    } else if draft.status.restarts == i32::MAX {
        Outcome::Fail("ReachedMaxRestarts", "the restart counter is at its maximum".to_owned())
    } else {
        Outcome::Restart(action)
    }
}

fn is_counted(action: FailurePolicyAction) -> bool {
    matches!(action, FailurePolicyAction::RestartJobSet | FailurePolicyAction::RestartJob)
}

fn restart_jobset(
    draft: &mut Draft<'_>,
    failed: &FailedJob<'_>,
    rule: Option<&FailurePolicyRule>,
    action: FailurePolicyAction,
) {
    let JobSetStatus { restarts, restarts_count_towards_max: counted, .. } = &mut draft.status;
    *restarts = restarts.saturating_add(1);
    *counted = counted.saturating_add(is_counted(action).into());
    for counts in &mut draft.tally.counts {
        (counts.succeeded, counts.succeeded_indexes, counts.phase) = (0, None, None);
    }
    draft.status.start_time = (!draft.jobset.spec.is_suspended()).then(|| draft.time());
    executions::begin_another(draft);

    let reason = match rule {
        // A rule has no name when no webhook has defaulted it.
        Some(rule) => format!(
            "FailurePolicy_{}",
            rule.name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_,:".contains(c), "_")
        ),
        None => "DefaultFailurePolicy".to_owned(),
    };
    let message = describe(failed, &says(rule, action));
    draft.set_condition(condition::RESTARTING, true, reason.trim_end_matches([',', ':']), &message);
    draft.event(true, &format!("{action:?}FailurePolicyAction"), &message);
}

fn restart_job(
    draft: &mut Draft<'_>,
    failed: &FailedJob<'_>,
    rule: Option<&FailurePolicyRule>,
    action: FailurePolicyAction,
) {
    let size = draft.tally.slots[failed.stage].len();
    let counts = &mut draft.tally.counts[failed.stage];
    let counted = is_counted(action).then_some(&mut counts.job_restarts_count_towards_max);
    for counters in counted.into_iter().chain([&mut counts.job_restarts]) {
        counters.resize(size, 0);
        counters[failed.index] = counters[failed.index].saturating_add(1);
    }
    counts.phase = None;
    draft.event(true, &format!("{action:?}FailurePolicyAction"), &describe(failed, &says(rule, action)));
}

fn says(rule: Option<&FailurePolicyRule>, action: FailurePolicyAction) -> String {
    match rule {
        Some(rule) => format!("the rule {} says {action:?}", jobset_api::support::one_line(&rule.name, 128)),
        None => format!("no rule matches, which means {action:?}"),
    }
}

fn describe(failed: &FailedJob<'_>, consequence: &str) -> String {
    format!("Job {} failed ({}); {consequence}", failed.job.name, failed.failure.summary())
}
