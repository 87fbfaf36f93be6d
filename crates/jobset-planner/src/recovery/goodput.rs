//! `status.secondsSpent`. Goodput counts only the time in which the run could work.

use jobset_api::{Phase, Reason};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::stage::Stage;
use crate::facts::workers::JobWorkers;
use crate::feature::PlannerFeature;
use crate::status::draft::Draft;
use crate::steps::Steps;

pub(crate) struct Goodput;

impl PlannerFeature for Goodput {
    fn record(&self, facts: &Facts<'_>, steps: &Steps, draft: &mut Draft) {
        let is_at_a_barrier = steps.waits.iter().any(|wait| matches!(wait.says, Some((Reason::InPlaceBarrier, _))));
        let is_held_up = is_at_a_barrier || facts.stages.iter().any(Stage::lacks_jobs);
        let is_interrupted = draft.status.phase == Some(Phase::Running) && is_held_up;
        let was_interrupted = facts.recovery().is_some_and(|recovery| recovery.interrupted);
        if draft.status.phase != facts.status.phase || is_interrupted != was_interrupted {
            let stopped =
                if facts.status.is_working() && !facts.spec.is_suspended() { first_stop(facts) } else { None };
            count(facts, draft, stopped);
        }
        let phase_changed_now = draft.status.phase_transition_time.as_ref() == Some(&draft.now);
        let recovery = draft.recovery();
        recovery.interrupted = is_interrupted;
        if phase_changed_now {
            recovery.counted_until = None;
        }
    }
}

/// Counts the time up to now. If the run was working, it stopped at the second `stopped`, however late we hear of that.
pub(super) fn count(facts: &Facts<'_>, draft: &mut Draft, stopped: Option<i64>) {
    let stopped = stopped.filter(|_| facts.status.is_working());
    let counted = count_until(facts, draft, stopped);
    let spent = draft.status.seconds_spent.get_or_insert_default();
    spent.recovering = spent.recovering.saturating_add(facts.now.as_second() - counted.as_second());
}

/// Counts the time up to the second `until`, or else now, and drops the rest. Returns the time that it counted to.
pub(super) fn count_until(facts: &Facts<'_>, draft: &mut Draft, until: Option<i64>) -> Timestamp {
    let until = until
        .and_then(|second| Timestamp::from_second(second).ok())
        .max(facts.status.counted_until().filter(|_| until.is_some()));
    let until = until.map_or(facts.now, |until| until.min(facts.now));
    draft.status.seconds_spent = Some(facts.status.seconds_spent_at(until));
    if let Some(current) = draft.status.attempts.last_mut().filter(|current| current.ready_time.is_some()) {
        current.seconds_running = facts.status.current_seconds_running(until);
    }
    draft.recovery().counted_until = Some(draft.now.clone());
    until
}

/// The earliest second, since the last count, at which a Job that the run needs failed or lost a pod.
pub(super) fn first_stop(facts: &Facts<'_>) -> Option<i64> {
    let since = facts.status.counted_until()?.as_second();
    let lacking: Vec<bool> = facts.stages.iter().map(Stage::lacks_jobs).collect();
    let mut stops = Vec::new();
    for (_, job) in
        facts.current_jobs().filter(|((stage, _), job)| lacking[*stage] && (!job.ready || job.failure().is_some()))
    {
        // A late watch can show a failure from before the last count.
        stops.extend(job.failure().and_then(|failure| failure.at).map(|at| at.as_second().max(since)));
        let pods = facts.pods_of(job).iter().copied().chain(job.gone_pods.values().map(AsRef::as_ref));
        for pod in pods.filter(|pod| !pod.succeeded || pod.was_cut_short()) {
            stops.extend(pod.stopped.into_iter().chain(pod.deletion.map(|deletion| deletion.at.second)));
        }
    }
    // Kubernetes notices a dead node long after the last step.
    let has_a_silent_node =
        |job: &&JobWorkers<'_>| job.all().any(|worker| worker.silent_node(facts.observed).is_some());
    let held_up = facts.workers.jobs.iter().filter(|job| job.stage.shares_a_world).find(has_a_silent_node);
    stops.extend(held_up.and_then(|job| facts.workers.world_of(job).last_progress).map(|at| at.as_second().max(since)));
    stops.into_iter().filter(|stop| (since..=facts.now.as_second()).contains(stop)).min()
}
