//! Where the pods of an in-place restart stand.
//!
//! Each agent announces an attempt on its pod. When all agree, the status names that attempt as
//! current and the workers start. When one is ahead, the status tells the others to restart.

use std::sync::Arc;

use jobset_api::ReplicatedJobPhase;

use crate::facts::all::Facts;
use crate::facts::stage::Slot;
use crate::model::pod::ObservedPod;

pub(crate) enum Barrier {
    /// No agent has announced anything.
    Silent,
    /// This pod's annotation is not a count.
    Garbled(Arc<str>),
    /// A template's completions differ from its parallelism, so its pods cannot be counted.
    Uncountable,
    /// Every pod has reached this attempt.
    Met(i32),
    Awaiting {
        attempt: i32,
        expected: i64,
    },
}

/// The pods of the Jobs that are running, each with its stage. Others may carry the JobSet's label, and have no say.
pub(crate) fn members<'a>(facts: &Facts<'a>) -> Vec<(usize, &'a ObservedPod)> {
    facts.current_jobs().flat_map(|((stage, _), job)| facts.pods_of(job).iter().map(move |pod| (stage, *pod))).collect()
}

pub(crate) fn of(facts: &Facts<'_>) -> Barrier {
    let members = members(facts);
    let live = members.iter().map(|(_, pod)| pod).filter(|pod| !pod.has_ended());
    let attempts = live.filter_map(|pod| Some((pod.in_place_attempt?, &pod.name)));
    let Some((lowest, first)) = attempts.clone().min() else { return Barrier::Silent };
    let Some((expected, total)) = count_pods(facts) else { return Barrier::Uncountable };
    let highest = attempts.clone().map(|(attempt, _)| attempt).max().unwrap_or(lowest);
    let arrived = i64::try_from(attempts.filter(|(attempt, _)| *attempt == highest).count()).unwrap_or(i64::MAX);
    if lowest < 0 {
        Barrier::Garbled(Arc::clone(first))
    } else if lowest == highest && (expected..=total).contains(&arrived) {
        Barrier::Met(highest)
    } else {
        Barrier::Awaiting { attempt: highest, expected }
    }
}

/// The released pods that have yet to succeed, and all of them. One that has succeeded never restarts,
/// so waiting for it would hang. Its Job says so, because the pod itself may be gone.
fn count_pods(facts: &Facts<'_>) -> Option<(i64, i64)> {
    let mut succeeded = 0;
    let mut total = 0;
    for stage in &facts.stages {
        let size = stage.resolved.uniform_size()?;
        let is_waiting = stage.phase == ReplicatedJobPhase::Waiting;
        for slot in &stage.slots {
            let done = match slot {
                Slot::Unfinished(job) if !(is_waiting && job.suspended) => job.whole.succeeded_pods.min(size),
                _ if is_waiting => continue,
                Slot::Succeeded => size,
                _ => 0,
            };
            total += i64::from(size);
            succeeded += i64::from(done);
        }
    }
    Some((total - succeeded, total))
}
