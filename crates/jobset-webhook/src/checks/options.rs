//! Options whose values are right, and which cannot work in this JobSet.

use jobset_api::options::OnRestart;
use jobset_api::{FailurePolicyAction, JobSetSpec, RestartStrategy, keys};

use super::subject::Subject;
use crate::verdict::Verdict;

const BYPASSED: &str = "has no effect on a restart in place, only on one that recreates the Jobs";

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let spec = &subject.jobset.spec;
    let in_place = spec.restart_strategy() == RestartStrategy::InPlaceRestart;
    if in_place {
        for key in [keys::RESTART_BACKOFF, keys::AVOID_FAILED_NODES] {
            if subject.jobset.annotation(key).is_some_and(|value| value != "None") {
                verdict.warn(format!("metadata.annotations[{key}]"), BYPASSED);
            }
        }
    }
    let of_policy = spec.failure_policy.as_ref().map_or(0, |policy| policy.max_restarts);
    let budget = subject.options.max_restarts.unwrap_or(of_policy);
    for stage in subject.stages() {
        let (options, wrong) = subject.config.defaults.options_of_stage(stage.job);
        // A value that is wrong in any stage has been refused already.
        let quorum = stage.template["metadata"]["annotations"][keys::MIN_REPLICAS].as_str();
        if quorum.is_some_and(|quorum| quorum.parse::<i32>().is_ok_and(i32::is_positive)) {
            for invalid in wrong.iter().filter(|invalid| invalid.key == keys::MIN_REPLICAS) {
                verdict.refuse(stage.option_path(keys::MIN_REPLICAS), &invalid.problem);
            }
        }
        let is_quorum = options.min_replicas.is_some_and(|quorum| quorum < stage.job.replicas);
        if is_quorum && (budget == 0 || options.max_restarts == Some(0)) && !has_free_restarts(spec, &stage.job.name) {
            let message = format!(
                "cannot carry the run past a failure, because the restart budget is 0; raise {}",
                keys::MAX_RESTARTS
            );
            verdict.warn(stage.option_path(keys::MIN_REPLICAS), message);
        }
        if in_place && options.min_replicas.is_some() {
            verdict.warn(
                stage.option_path(keys::MIN_REPLICAS),
                "does not lower the in-place barrier, which waits for every pod",
            );
        }
        match options.max_restarts {
            Some(_) if in_place => verdict.warn(stage.option_path(keys::MAX_RESTARTS), BYPASSED),
            Some(own) if own > budget => {
                let message = format!("counts within the JobSet's budget, which is {budget}, so it is never reached");
                verdict.warn(stage.option_path(keys::MAX_RESTARTS), message);
            }
            _ => {}
        }
        if in_place && options.on_restart == Some(OnRestart::KeepSucceeded) {
            verdict.warn(stage.option_path(keys::ON_RESTART), BYPASSED);
        }
    }
}

/// Whether some rule answers a failure of this stage with a restart that needs no budget.
fn has_free_restarts(spec: &JobSetSpec, stage: &String) -> bool {
    spec.failure_policy.iter().flat_map(|policy| &policy.rules).any(|rule| {
        let applies = rule.target_replicated_jobs.is_empty() || rule.target_replicated_jobs.contains(stage);
        applies && rule.action != FailurePolicyAction::FailJobSet && !rule.action.is_charged()
    })
}
