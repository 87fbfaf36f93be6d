//! What each agent is told.

use std::collections::HashSet;
use std::sync::Arc;

use jobset_agent_core::protocol::{Command, Order, PingTarget, Round};
use jobset_api::{Cause, CauseKind, keys};

use crate::facts::all::Facts;
use crate::facts::workers::{JobWorkers, Worker, WorkerState};
use crate::features::overlap::killed_by;
use crate::features::supervision::barrier::Barrier;
use crate::features::supervision::release::Release;
use crate::model::pod::ObservedPod;
use crate::steps::Steps;

pub(super) fn give(facts: &Facts<'_>, barrier: &Barrier<'_, '_>, silent_worlds: &[bool], steps: &mut Steps) {
    let has_succeeded = facts.workers_have_succeeded();
    let release = Release::new(facts, has_succeeded);
    let stalls = Stalls::new(facts);
    let common = common_part(facts);
    let mut neighbours = neighbours(facts).into_iter();
    for job in &facts.workers.jobs {
        let is_waiting = job.present.iter().any(|worker| worker.state == WorkerState::Starting);
        let may_start = is_waiting && !has_succeeded && !steps.block_job(job.id);
        let membership = may_start.then(|| barrier.membership(job)).flatten();
        let read_stacks = silent_worlds[job.world];
        let hold = Order { round: job.round, must_stop: must_stop(job, steps), read_stacks, ..common.clone() };
        for worker in job.all() {
            let command = match membership {
                _ if release.allows(job, worker, steps) => Command::Finish,
                Some(membership) if worker.state == WorkerState::Starting => {
                    let launch = job.stage.launch(job.id.1, &worker.pod.job_name, membership);
                    Command::Run(launch.of_pod(worker.pod.completion_index.unwrap_or(0)))
                }
                _ => Command::Hold,
            };
            let dump_stacks = worker.state == WorkerState::Starting && stalls.want_stacks_of(worker.pod);
            let neighbour = if worker.state == WorkerState::Lost { None } else { neighbours.next().flatten() };
            let is_first_round = job.is_first_round_of(worker);
            tell(facts, worker.pod, Order { command, is_first_round, dump_stacks, neighbour, ..hold.clone() }, steps);
        }
    }
    tell_departing_pods(facts, &stalls, steps);
}

/// For each worker that is not lost, the agent that it pings. That is the next one on another node, in a ring.
fn neighbours(facts: &Facts<'_>) -> Vec<Option<PingTarget>> {
    let workers: Vec<&Worker<'_>> = facts.workers.jobs.iter().flat_map(|job| &job.present).collect();
    let by_node: Vec<&[&Worker<'_>]> = workers.chunk_by(|one, next| one.pod.node == next.pod.node).collect();
    let with_next = by_node.iter().zip(by_node.iter().cycle().skip(1));
    let targets = with_next.flat_map(|(own, next)| {
        let target = next[0].ping_target().filter(|_| next[0].pod.node != own[0].pod.node);
        std::iter::repeat_n(target, own.len())
    });
    targets.collect()
}

pub(super) fn give_after_the_end(facts: &Facts<'_>, steps: &mut Steps) {
    tell_departing_pods(facts, &Stalls::new(facts), steps);
}

/// A worker with a `preStop` hook runs on until the restart deletes its pod.
fn must_stop(job: &JobWorkers<'_>, steps: &Steps) -> bool {
    !job.stage.is_stopped_by_kubelet && steps.stopping.iter().any(|jobs| jobs.include(job.id))
}

fn tell(facts: &Facts<'_>, pod: &ObservedPod, order: Order, steps: &mut Steps) {
    let exists = facts.observed.pods.get(&pod.name).is_some_and(|cached| cached.uid == pod.uid);
    if exists && !pod.has_ended() {
        steps.orders.by_pod.insert(Arc::clone(&pod.uid), order);
    } else {
        steps.orders.remembered.push(Arc::clone(&pod.uid));
    }
}

/// The worker of a pod that is being deleted, or is about to be, is left for the kubelet to stop.
///
/// An order stops only one whose kubelet is unreachable, or one that has stalled and whose stacks are wanted.
fn tell_departing_pods(facts: &Facts<'_>, stalls: &Stalls<'_>, steps: &mut Steps) {
    let common = common_part(facts);
    for pod in facts.observed.pods.values().filter(|pod| !pod.has_ended()) {
        if pod.deletion.is_none() && steps.orders.by_pod.contains_key(&pod.uid) {
            continue;
        }
        let dump_stacks = stalls.want_stacks_of(pod);
        let round = match facts.observed.agents.get(&pod.uid).and_then(|agent| agent.report.round) {
            Some(_) if dump_stacks => no_round(facts),
            Some(own_round) => own_round,
            None if pod.deletion.is_some() && facts.is_supervised(pod) => no_round(facts),
            None => continue,
        };
        let grace = pod.deletion.and_then(|deletion| deletion.due?.as_second().checked_sub(deletion.at.second));
        let deletion_grace_s = grace.and_then(|seconds| seconds.try_into().ok());
        let must_stop = grace.is_some() && facts.observed.nodes.unreachable_under(pod).is_some();
        let is_given_up = killed_by(pod).is_some_and(|end_of_grace| steps.has_reached(end_of_grace, facts.now));
        let order = Order { round, dump_stacks, must_stop, deletion_grace_s, is_given_up, ..common.clone() };
        steps.orders.by_pod.insert(Arc::clone(&pod.uid), order);
    }
}

/// No Job is ever in this round, so any worker that is told of it stops.
fn no_round(facts: &Facts<'_>) -> Round {
    Round { attempt: facts.status.restarts, of_job: -1 }
}

fn common_part(facts: &Facts<'_>) -> Order {
    Order {
        progress_pattern: facts.resolved.options.progress_pattern.as_deref().map(Into::into),
        checkpoint_pattern: facts.resolved.options.checkpoint_pattern.as_deref().map(Into::into),
        report_every_ms: facts.resolved.report_interval.as_millis().try_into().ok(),
        ..Order::default()
    }
}

/// A hang that a collective's own timeout has ended is none, because the rank that was slow may yet save.
fn is_a_stall(cause: &Cause) -> bool {
    cause.kind == Some(CauseKind::Stalled) && cause.reason.as_deref() == Some(keys::STALLED_REASON)
}

/// The stalls whose workers are being stopped.
struct Stalls<'a> {
    is_of_the_run: bool,
    /// The names of the Jobs that have stalled alone.
    jobs: HashSet<&'a str>,
}

impl<'a> Stalls<'a> {
    fn new(facts: &Facts<'a>) -> Self {
        let attempts = &facts.status.attempts;
        let last_ended = attempts.iter().rfind(|attempt| attempt.end_time.is_some());
        let is_of_the_run = last_ended.is_some_and(|attempt| is_a_stall(&attempt.cause))
            && (facts.has_ended || (!facts.workers.have_started() && !facts.is_stopping));
        let mut jobs = HashSet::new();
        for cause in attempts.last().into_iter().flat_map(|current| &current.changes).map(|change| &change.cause) {
            let Some(job) = cause.job.as_deref() else { continue };
            jobs.remove(job);
            let is_back = facts.workers_of(job).is_some_and(|job| job.started_with().is_some());
            jobs.extend((is_a_stall(cause) && !is_back && facts.workers_should_run()).then_some(job));
        }
        Self { is_of_the_run, jobs }
    }

    fn want_stacks_of(&self, pod: &ObservedPod) -> bool {
        self.is_of_the_run || self.jobs.contains(&*pod.job_name)
    }
}
