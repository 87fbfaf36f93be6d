//! Two runs never overlap. A new rank would join the old rank 0, and two writers would share one checkpoint.
//!
//! So after a restart or a resume, no new pod starts until the old ones have stopped or their grace
//! period has passed. A pod on a lost node then delays only its own Job, whose name stays taken.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use jobset_api::Reason;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::stage::Slot;
use crate::feature::PlannerFeature;
use crate::model::incident::JobId;
use crate::model::job::{JobState, ObservedJob};
use crate::model::key::fingerprint;
use crate::model::pod::ObservedPod;
use crate::steps::{Blocks, Steps, Wait};

/// A kubelet starts the grace period when it hears of the deletion, and its end is rounded down to the second.
const KILLED_WITHIN: Duration = Duration::from_secs(2);

const TIME_TO_COLLECT: Duration = Duration::from_secs(30);

pub(crate) struct Overlap;

impl PlannerFeature for Overlap {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if facts.has_ended || facts.spec.is_suspended() || !has_something_to_start(facts) {
            return;
        }
        let every_stage = || Blocks::Stages((0..facts.stages.len()).collect());
        if may_have_unseen_pods(facts) {
            steps.has_old_pods = true;
            return steps.wait(Wait::silent(every_stage()));
        }

        let mut old = Vec::new();
        let mut orphaned_jobs = HashSet::new();
        for pod in facts.observed.pods.values().filter(|pod| can_be_running(pod, facts.now)) {
            match facts.job_of(pod) {
                Some(job) if is_of_an_earlier_run(facts, job, pod) => old.push(pod),
                // Someone has deleted its Job and has not waited for it. Only that Job is replaced.
                None if pod.jobset_uid == Some(fingerprint(facts.uid())) => drop(orphaned_jobs.insert(&*pod.job_name)),
                _ if is_of_a_predecessor(facts, pod) => {
                    steps.has_reached(end_of_collection(facts), facts.now);
                    old.push(pod);
                }
                _ => continue,
            }
            if let Some(killed) = killed_by(pod) {
                steps.wake_by(killed);
            }
        }
        if let Some(first) = old.first() {
            steps.has_old_pods = true;
            // It names one pod and no count, so that the message does not change with each that stops.
            let note = format!("waiting for the pods of the earlier run to stop, such as {}", first.name);
            let stops_clocks = old.iter().all(|pod| killed_by(pod).is_some());
            steps.wait(Wait { stops_clocks, ..Wait::saying(Reason::OldJobsTerminating, note).blocking(every_stage()) });
        }
        wait_for_orphans(facts, &orphaned_jobs, steps);
    }
}

fn has_something_to_start(facts: &Facts<'_>) -> bool {
    let is_due = |slot: &Slot<'_>| {
        matches!(slot, Slot::Missing | Slot::Outdated) || matches!(slot, Slot::Unfinished(job) if job.suspended)
    };
    facts.is_stopping || facts.stages.iter().any(|stage| stage.awaited.is_empty() && stage.slots.iter().any(is_due))
}

/// Whether an old Job can still make pods, or has some that the pod watch has yet to list.
fn may_have_unseen_pods(facts: &Facts<'_>) -> bool {
    let is_earlier = |job: &ObservedJob| facts.is_of_an_earlier_run(job);
    let makes_pods = facts.jobs.outdated.iter().any(|job| is_earlier(job) && job.may_make_pods());
    // A suspension clears a Job's start time, so only the history says that it has run.
    let has_been_ready = facts.status.attempts.last().is_some_and(|current| current.ready_time.is_some());
    let has_pods = |job: &ObservedJob| {
        (is_earlier(job) || job.suspended)
            && (job.started || job.active || job.settling || has_been_ready)
            && job.state != JobState::Succeeded
    };
    makes_pods || facts.jobs.earlier_run_coming || (facts.observed.pods_are_unlisted && facts.own_jobs().any(has_pods))
}

pub(super) fn killed_by(pod: &ObservedPod) -> Option<Timestamp> {
    Some(clocks::after(pod.deletion?.due?, KILLED_WITHIN))
}

pub(super) fn can_be_running(pod: &ObservedPod, now: Timestamp) -> bool {
    let never_starts = pod.node.is_none() && pod.deletion.is_some();
    !pod.has_ended() && !never_starts && killed_by(pod).is_none_or(|killed| now < killed)
}

fn is_of_an_earlier_run(facts: &Facts<'_>, job: &ObservedJob, pod: &ObservedPod) -> bool {
    let is_suspended = (job.suspended || facts.is_stopping) && pod.node.is_some() && !job.has_succeeded();
    *job.owner_uid == *facts.uid() && (facts.is_of_an_earlier_run(job) || is_suspended)
}

/// Whether it is a stopping pod of a deleted JobSet of the same name. It has the same host name and the same volumes.
fn is_of_a_predecessor(facts: &Facts<'_>, pod: &ObservedPod) -> bool {
    let job = facts.job_of(pod);
    let is_of_another = pod.jobset_uid.is_some_and(|uid| uid != fingerprint(facts.uid()));
    // The garbage collector deletes a Job's pods a moment after the Job. One that it has not deleted by then was orphaned.
    let is_about_to_stop = job.is_none_or(|job| job.deleting) && facts.now < end_of_collection(facts);
    is_of_another
        && job.is_none_or(|job| *job.owner_uid != *facts.uid())
        && (pod.deletion.is_some() || is_about_to_stop)
}

fn end_of_collection(facts: &Facts<'_>) -> Timestamp {
    clocks::after(facts.observed.first_seen.unwrap_or(Timestamp::MIN), TIME_TO_COLLECT)
}

fn wait_for_orphans(facts: &Facts<'_>, jobs: &HashSet<&str>, steps: &mut Steps) {
    if jobs.is_empty() {
        return;
    }
    let slots = facts
        .stages
        .iter()
        .flat_map(|stage| stage.slots.iter().enumerate().map(|(index, slot)| ((stage.position, index), slot)));
    let missing = slots.filter(|(_, slot)| **slot == Slot::Missing).map(|(id, _)| id);
    let places: BTreeSet<JobId> = missing.filter(|id| jobs.contains(facts.job_name(*id).as_str())).collect();
    if let Some(first) = places.first() {
        let note = format!("waiting for the old pods of {} to stop", facts.job_name(*first));
        steps.wait(Wait::saying(Reason::OldJobsTerminating, note).blocking(Blocks::Jobs(places)));
    }
}
