//! Restarting workers in their pods is a shortcut. These are the facts by which `scope` knows when not to take it.

use std::time::Duration;

use jobset_agent_core::machine::TERMINATED;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::workers::{JobWorkers, Worker};
use crate::model::incident::{Incident, JobId};
use crate::model::restart::Jobs;
use crate::model::supervised::SURVIVABLE_CODES;
use crate::recovery::detect::unhealthy_node;
use crate::recovery::pod_failure_policy::{self, Action};

/// A run that tells of no steps has made progress once it has run for this long. An error message is no progress.
const PROGRESS_WITHOUT_STEPS: Duration = Duration::from_mins(1);
/// A Job that fails this soon after a restart which kept it has been taken down by that restart.
const AFTERMATH: Duration = Duration::from_secs(30);
/// The Job controller waits 10 s to replace a pod, and doubles that for each one that has failed. Beyond this many,
/// a new Job is quicker.
const FAILED_PODS_PER_JOB: usize = 2;

/// The round that has just failed.
#[derive(Clone, Copy)]
pub(super) struct FailedRound {
    pub(super) began_in_old_pods: bool,
    pub(super) made_progress: bool,
    /// It passed the last step of the round before it, or one of the two had no steps.
    pub(super) got_further: bool,
}

impl FailedRound {
    pub(super) fn of(facts: &Facts<'_>, incident: &Incident, restarting: Jobs) -> Option<Self> {
        let id = incident.site.job().unwrap_or((incident.site.stage()?, 0));
        let has_failed = facts.job_at(id).is_some_and(|job| job.failure().is_some());
        let Some(job) = facts.workers.of_job(id).filter(|_| !has_failed) else {
            return Self::of_job_without_workers(facts, incident, id);
        };
        let world = facts.workers.world_of(job);
        // A Job that should have steps of its own is judged by those, because its peers may be able to step without it.
        let peers_with_steps = facts.workers.jobs_of(world).filter(|peer| peer.id != id && peer.has_steps()).take(2);
        let tells_its_own = job.all().any(|worker| worker.earlier_step().is_some()) || peers_with_steps.count() > 1;
        let judged = if tells_its_own && incident.site.job().is_some() { Jobs::One(id) } else { restarting };
        let jobs = facts.workers.jobs_of(world).filter(|each| judged.include(each.id));
        let workers = jobs.clone().flat_map(JobWorkers::all);
        let last_step = workers.clone().filter_map(|worker| worker.work?.progress.as_ref()?.step).max();
        let earlier_step = workers.clone().filter_map(Worker::earlier_step).max();

        // An agent that was killed has forgotten its steps, and the status has not.
        let is_whole_run = judged == Jobs::All && facts.workers.worlds.len() == 1;
        let has_stored_step = is_whole_run && facts.status.attempts.last().is_some_and(|it| it.last_step.is_some());
        let has_stepped = has_stored_step || jobs.clone().any(JobWorkers::has_steps);
        let should_have_steps = earlier_step.is_some() || (is_whole_run && facts.workers.counts_only_steps);
        let long_enough =
            workers.filter_map(Worker::started_at).min().map(|at| clocks::after(at, PROGRESS_WITHOUT_STEPS));
        let has_run_long = long_enough.is_some_and(|time| time <= incident.at.unwrap_or(facts.now));
        Some(Self {
            began_in_old_pods: jobs.into_iter().any(|job| job.all().any(|worker| job.has_kept(worker))),
            made_progress: has_stepped || (has_run_long && !should_have_steps),
            got_further: last_step.zip(earlier_step).is_none_or(|(last, earlier)| last > earlier)
                || facts.workers.steps_have_fallen(),
        })
    }

    /// A Job that is not supervised, or has failed, tells nothing of its progress.
    fn of_job_without_workers(facts: &Facts<'_>, incident: &Incident, id: JobId) -> Option<Self> {
        let current =
            facts.status.attempts.last().filter(|_| facts.status.attempt_of_jobs() < facts.status.restarts)?;
        let began = current.start_time.as_ref()?.0;
        let is_aftermath = incident.at.unwrap_or(facts.now) <= clocks::after(began, AFTERMATH);
        let has_never_worked = current.ready_time.is_none() && facts.workers.of_job(id).is_some();
        Some(Self {
            began_in_old_pods: facts.job_at(id)?.created? <= began,
            made_progress: !is_aftermath && !has_never_worked,
            got_further: true,
        })
    }
}

/// Whether a restart must make this Job again, whatever its round has achieved.
pub(super) fn cannot_keep(facts: &Facts<'_>, job: &JobWorkers<'_>, incident: &Incident) -> bool {
    if job.job.is_none() {
        return false;
    }
    // Only the kubelet can run a preStop hook.
    if job.stage.is_stopped_by_kubelet || job.has_a_finished_pod() {
        return true;
    }
    // A Job's affinity cannot change, so a new pod of the same Job could land on the same node.
    let node = incident.blame.as_ref().and_then(|blame| blame.node.as_deref());
    let has_failed_there = |node: &str| job.all().any(|worker| worker.pod.node.as_deref() == Some(node));
    if incident.kind.is_a_failure() && node.is_some_and(|node| will_be_avoided(facts, node) && has_failed_there(node)) {
        return true;
    }
    if job.all().any(|worker| unhealthy_node::must_be_left(facts, worker.pod)) {
        return true;
    }
    // A Job of one pod loses nothing by being made again.
    let has_lost_its_only_pod = job.stage.pods == 1
        && job.all().next().is_some()
        && job.present.iter().all(|worker| worker.silent_node(facts.observed).is_some());
    has_lost_its_only_pod || is_slow_to_get_pods(job) || will_fail(facts, job)
}

/// Whether this failure is the one that brings a node to `avoid-failed-nodes`, or one more after that.
fn will_be_avoided(facts: &Facts<'_>, node: &str) -> bool {
    let mut known = facts.recovery().into_iter().flat_map(|recovery| &recovery.failed_nodes);
    let failures = known.find(|each| each.name == node).map_or(0, |each| each.failures);
    facts.resolved.failures_to_avoid_a_node().is_some_and(|threshold| failures.saturating_add(1) >= threshold)
}

pub(super) fn is_slow_to_get_pods(job: &JobWorkers<'_>) -> bool {
    let counted = job.job.and_then(|job| usize::try_from(job.failed_pods).ok()).unwrap_or(0);
    let stopping = job.lost.iter().filter(|lost| !lost.pod.failed).count();
    job.missing_pods() > 0 && job.lost.len().max(counted + stopping) > FAILED_PODS_PER_JOB
}

/// Whether the Job controller is about to fail the Job for a pod that it has lost.
fn will_fail(facts: &Facts<'_>, job: &JobWorkers<'_>) -> bool {
    job.lost.iter().any(|lost| {
        let code = lost.pod.troubles.iter().find_map(|trouble| trouble.exit_code).unwrap_or(TERMINATED);
        let action =
            pod_failure_policy::action(facts, job.stage, lost.pod, Some(code), lost.pod.disruption().is_some());
        let meets_our_rule = job.stage.has_our_rule() && lost.pod.has_started && !SURVIVABLE_CODES.contains(&code);
        matches!(action, Action::FailJob(_)) || (matches!(action, Action::NoRule) && meets_our_rule)
    })
}
