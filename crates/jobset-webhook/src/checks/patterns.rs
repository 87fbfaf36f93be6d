//! The regexes of failure rules.

use jobset_syntax::go_regex::{MAX_PATTERNS, Pattern};

use super::subject::Subject;
use crate::verdict::Verdict;

/// Compiling a costly pattern can take milliseconds, and earns only a warning.
const MAX_COMPILED: usize = 8;

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let Some(policy) = &subject.jobset.spec.failure_policy else { return };
    let count: usize = policy.rules.iter().map(|rule| rule.on_job_failure_message_patterns.len()).sum();
    if count > MAX_PATTERNS {
        let message = format!("has {count} message patterns in all; the limit is {MAX_PATTERNS}");
        return verdict.refuse("spec.failurePolicy.rules", message);
    }
    let mut compiled = 0;
    for (rule_index, rule) in policy.rules.iter().enumerate() {
        for (index, text) in rule.on_job_failure_message_patterns.iter().enumerate() {
            let problem = match Pattern::parse(text) {
                Ok(pattern) if !pattern.is_costly() => pattern.compile().err(),
                Ok(pattern) if compiled < MAX_COMPILED => {
                    compiled += 1;
                    pattern.compile().err()
                }
                parsed => parsed.err(),
            };
            if let Some(problem) = problem {
                let path = format!("spec.failurePolicy.rules[{rule_index}].onJobFailureMessagePatterns[{index}]");
                verdict.warn(path, format!("this regex will match nothing: {problem}"));
            }
        }
    }
}
