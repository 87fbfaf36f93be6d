//! The success policy. Between a success and a failure, the earlier event decides.

use std::time::Duration;

use jobset_agent_core::machine::WAIT_FOR_CONTROLLER;
use jobset_api::Reason;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::sort::FailedJob;
use crate::facts::workers::JobWorkers;
use crate::feature::PlannerFeature;
use crate::model::job::ObservedJob;
use crate::recovery::detect::job_failed;
use crate::recovery::end;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

/// How long after a failure the Job controller is given to complete the Jobs whose pods have all succeeded.
const TIME_TO_COMPLETE: Duration = Duration::from_secs(10);

/// How far the pod watch is allowed to be behind. A success's time is rounded down to the second, so this has one more.
const TIME_TO_SHOW: Duration = Duration::from_secs(2);

pub(crate) struct Success;

impl PlannerFeature for Success {
    fn decide(&self, facts: &Facts<'_>, steps: &mut Steps) -> Option<Draft> {
        wait_for_the_pod_watch(facts, steps);
        if facts.jobs.failed.is_empty() {
            return facts.meets_success_policy().then(|| end::complete(facts));
        }
        let succeeded = succeeded_in_time(facts);
        if !facts.would_meet_success_policy(|stage| succeeded[stage.position]) {
            return None;
        }
        // A Job that is left to complete keeps its pods, and their logs.
        let failed_at = facts.jobs.failed.iter().filter_map(|failed| failed.failure.at).min().unwrap_or(Timestamp::MIN);
        let is_settled =
            facts.meets_success_policy() || steps.has_reached(clocks::after(failed_at, TIME_TO_COMPLETE), facts.now);
        if is_settled {
            return Some(end::complete(facts));
        }
        let note = "the pods that the success policy needs have succeeded; waiting for their Jobs to complete";
        steps.wait(Wait::saying(Reason::JobsNotReady, note).blocking(Blocks::Everything));
        None
    }
}

/// A Job can be seen to succeed before its pod is seen to have been evicted, which would make that no success.
fn wait_for_the_pod_watch(facts: &Facts<'_>, steps: &mut Steps) {
    let looks_unfinished =
        |job: &ObservedJob| job.is_lockstep() && facts.pods_of(job).iter().any(|pod| !pod.has_ended());
    let recent =
        facts.jobs.succeeded.iter().filter_map(|(_, job)| Some((job, clocks::after(job.succeeded_at?, TIME_TO_SHOW))));
    let doubts = recent.filter(|(job, until)| {
        facts.now < *until && *until <= clocks::after(facts.now, TIME_TO_SHOW) && looks_unfinished(job)
    });
    if let Some(until) = doubts.map(|(_, until)| until).min() {
        steps.awaits_cause = true;
        steps.wake_by(until);
        steps.wait(Wait::silent(Blocks::Creations));
    }
}

/// For each stage, how many of its Jobs had done their work before any Job had failed for good.
///
/// A Job whose pods are still stopping does not count as failed here. It is often a worker that
/// crashed because its leader was finishing.
fn succeeded_in_time(facts: &Facts<'_>) -> Vec<i32> {
    let failed_for_good = facts.jobs.failed.iter().filter(|failed| failed.failure.is_final);
    let first_failure = failed_for_good.min_by_key(|failed| (job_failed::began_at(facts, failed), failed.job.version));
    let mut succeeded: Vec<i32> = facts.stages.iter().map(|stage| stage.counts.succeeded).collect();
    for ((stage, _), job) in &facts.jobs.succeeded {
        succeeded[*stage] -= i32::from(!came_first(facts, job, first_failure));
    }
    for ((stage, _), job) in facts.current_jobs().filter(|(_, job)| job.failure().is_none()) {
        let was_cut_short = || facts.jobs.cut_short.iter().any(|(_, each)| each.uid == job.uid);
        let is_done = job.has_succeeded() || finished_by_its_pods(facts, job).is_some();
        succeeded[stage] += i32::from(is_done && came_first(facts, job, first_failure) && !was_cut_short());
    }
    succeeded
}

fn came_first(facts: &Facts<'_>, job: &ObservedJob, failure: Option<&FailedJob<'_>>) -> bool {
    let Some(failed) = failure else { return true };
    let failed_at = job_failed::began_at(facts, failed).map(Timestamp::as_second);
    if finished_by_its_pods(facts, job).is_some_and(|finished| Some(finished) <= failed_at) {
        return true;
    }
    // Within one second, the order in which the two were stored decides.
    job.has_succeeded() && (job.succeeded_at.map(Timestamp::as_second), job.version) < (failed_at, failed.job.version)
}

/// When the last of its pods, or of its supervised workers, exited with 0, if enough have done so by themselves.
fn finished_by_its_pods(facts: &Facts<'_>, job: &ObservedJob) -> Option<i64> {
    if let Some(done_at) = facts.workers_of(&job.name).and_then(JobWorkers::done_at) {
        return Some(done_at.as_second());
    }
    let finished = || facts.pods_of(job).iter().filter(|pod| pod.has_succeeded_by_itself());
    let needed = usize::try_from(job.completions.or(job.parallelism).unwrap_or(1)).ok()?;
    if finished().count() < needed {
        return None;
    }
    // An agent that no controller has heard finish has waited for one first.
    let waited = if job.is_supervised { WAIT_FOR_CONTROLLER.as_secs().cast_signed() } else { 0 };
    finished().map(|pod| pod.stopped.unwrap_or(facts.now.as_second()).saturating_sub(waited)).max()
}
