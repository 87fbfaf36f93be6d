//! Options whose values are right, and which cannot work in this JobSet.

use jobset_api::options::OnRestart;
use jobset_api::{RestartStrategy, keys};

use super::subject::Subject;
use crate::verdict::Verdict;

const BYPASSED: &str = "has no effect on a restart in place, only on one that recreates the Jobs";

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let spec = &subject.jobset.spec;
    let in_place = spec.restart_strategy() == RestartStrategy::InPlaceRestart;
    if in_place {
        for key in [keys::RESTART_BACKOFF, keys::AVOID_FAILED_NODES, keys::HEALTHY_AFTER] {
            if subject.jobset.annotation(key).is_some() {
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
