//! The barrier of in-place restart.
//!
//! Each agent announces an attempt on its pod. When all agree, the status names that attempt as
//! current and the workers start. When one is ahead, the status tells the others to restart.

use jobset_api::{Feature, RestartStrategy};

use super::tally::Slot;
use super::{Draft, elastic};

pub(super) fn is_on(draft: &Draft<'_>) -> bool {
    draft.jobset.spec.restart_strategy() == RestartStrategy::InPlaceRestart
        && draft.observed.settings.gates.enabled(Feature::InPlaceRestart)
}

/// Moves the barrier, and says whether the JobSet has failed.
pub(super) fn apply(draft: &mut Draft<'_>) -> bool {
    let spec = &draft.jobset.spec;
    if spec.restart_strategy() == RestartStrategy::InPlaceRestart && !is_on(draft) {
        draft.obstacle = Some("its agents wait for a barrier, but the feature gate InPlaceRestart is off".to_owned());
    }
    let (true, Some(pods), Some(policy)) = (is_on(draft), &draft.observed.pods, &spec.failure_policy) else {
        return false;
    };
    let uid = draft.jobset.metadata.uid.as_deref().unwrap_or_default();
    let pods = || pods.values().filter(|pod| pod.jobset_uid.is_empty() || *pod.jobset_uid == *uid);
    let live = || pods().filter(|pod| !pod.failed && !pod.succeeded);
    let attempts = || live().filter_map(|pod| Some((pod.in_place_attempt?, &pod.name)));

    // A container can fail too fast for its agent to announce anything.
    let uncounted = draft.status.restarts.saturating_sub(draft.status.restarts_count_towards_max);
    let restarts = (pods().map(|pod| (pod.restart_count, &pod.name)))
        .chain(attempts().map(|(attempt, name)| (attempt.saturating_sub(uncounted), name)));
    if let Some((count, pod)) = restarts.max().filter(|(count, _)| *count > policy.max_restarts) {
        draft.event(true, "PodRestartedTooOften", &format!("pod {pod} has restarted {count} times"));
        draft.fail("ReachedMaxRestarts", &format!("a pod has restarted {count} times, which is more than maxRestarts"));
        return true;
    }
    let (Some((lowest, pod)), Some((highest, _))) = (attempts().min(), attempts().max()) else { return false };
    let Some((expected, total)) = count_pods(draft) else {
        draft.obstacle = Some("in-place restart needs completions equal to parallelism in every template".to_owned());
        return false;
    };
    let arrived = i64::try_from(attempts().filter(|(attempt, _)| *attempt == highest).count()).unwrap_or(i64::MAX);
    if lowest < 0 {
        draft.obstacle = Some(format!("the in-place restart attempt of pod {pod} is not a count"));
    } else if lowest == highest && (expected..=total).contains(&arrived) {
        draft.status.current_in_place_restart_attempt = Some(highest);
    } else {
        let previous = &mut draft.status.previous_in_place_restart_attempt;
        *previous = (*previous).max(Some(highest - 1).filter(|attempt| *attempt >= 0));
        if draft.status.current_in_place_restart_attempt != Some(highest) && !spec.is_suspended() {
            draft.obstacle = Some(format!("{arrived} of {expected} pods have reached in-place attempt {highest}"));
        }
    }
    false
}

/// The pods that have yet to succeed, and all of them. One that has succeeded never restarts, so
/// waiting for it would hang. Its Job says so, because the pod itself may be gone.
fn count_pods(draft: &Draft<'_>) -> Option<(i64, i64)> {
    let (mut succeeded, mut total) = (0, 0);
    for (stage, slots) in draft.jobset.spec.replicated_jobs.iter().zip(&draft.tally.slots) {
        let size = elastic::uniform_size(stage)?;
        for slot in slots {
            total += i64::from(size);
            succeeded += i64::from(match slot {
                Slot::Succeeded => size,
                Slot::Unfinished(job) => job.whole.succeeded_pods.min(size),
                _ => 0,
            });
        }
    }
    Some((total - succeeded, total))
}
