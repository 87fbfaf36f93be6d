//! Which workers may start. None does while one of an earlier round can still be running.

use std::collections::{BTreeMap, HashMap, HashSet};

use jobset_agent_core::protocol::{Membership, State};

use crate::facts::all::Facts;
use crate::facts::workers::{JobWorkers, Worker};
use crate::features::overlap::{can_be_running, killed_by};
use crate::model::pod::ObservedPod;
use crate::recovery::detect::disruption;
use crate::steps::Steps;

pub(super) struct Barrier<'f, 'a> {
    facts: &'f Facts<'a>,
    is_closed: bool,
    /// A pod that may still have a worker of an earlier attempt.
    pub(super) pod_with_old_worker: Option<&'a ObservedPod>,
    /// The worlds that have such a pod, whose agent cannot be reached.
    closed_worlds: HashSet<usize>,
    /// The stages of the shared world, by their start order.
    groups: BTreeMap<usize, StartGroup>,
}

/// Stages that start together.
#[derive(Default)]
struct StartGroup {
    /// A pod or an agent is missing, other than in a stage that is running its init containers.
    is_held_up: bool,
    /// These two have the positions of stages.
    incomplete: HashSet<usize>,
    started: HashSet<usize>,
    has_waiting_workers: bool,
    newest_pod: i64,
}

impl<'f, 'a> Barrier<'f, 'a> {
    pub(super) fn new(facts: &'f Facts<'a>, steps: &mut Steps) -> Self {
        let may_be_on_a_bad_node = disruption::is_on(facts) && facts.observed.nodes.are_unlisted;
        let is_held_back = facts.spec.is_suspended() || steps.is_paused() || steps.block_everything();
        let is_closed = may_be_on_a_bad_node || is_held_back || facts.workers.hears_agents_until.is_some();
        if let Some(until) = facts.workers.hears_agents_until {
            steps.wake_by(until);
        }
        let mut barrier = Self {
            facts,
            is_closed,
            pod_with_old_worker: None,
            closed_worlds: HashSet::new(),
            groups: BTreeMap::new(),
        };
        barrier.find_old_workers(steps);
        for job in facts.workers.jobs.iter().filter(|job| job.stage.shares_a_world && !job.has_succeeded) {
            barrier.groups.entry(job.stage.start_order).or_default().add(job);
        }
        barrier
    }

    fn find_old_workers(&mut self, steps: &mut Steps) {
        let facts = self.facts;
        let have_started = facts.workers.have_started();
        let pods = facts.observed.pods.values();
        let mut suspects = pods.filter(|pod| may_have_an_old_worker(facts, pod, have_started)).peekable();
        if suspects.peek().is_none() {
            return;
        }
        let present = facts.workers.jobs.iter().flat_map(|job| job.present.iter().map(move |worker| (job, worker)));
        let present: HashMap<&str, _> = present.map(|(job, worker)| (&*worker.pod.uid, (job, worker))).collect();
        for pod in suspects {
            match present.get(&*pod.uid) {
                Some((job, worker)) if worker.is_done() || (worker.agent.is_none() && !job.has_kept(worker)) => {
                    continue;
                }
                Some((job, worker)) if !worker.is_connected() => drop(self.closed_worlds.insert(job.world)),
                _ => self.is_closed = true,
            }
            self.pod_with_old_worker.get_or_insert(pod);
            if let Some(killed) = killed_by(pod) {
                steps.wake_by(killed);
            }
        }
    }

    /// The membership to start a Job's workers with, once they and everything that they wait for are ready.
    pub(super) fn membership(&self, job: &JobWorkers<'_>) -> Option<Membership> {
        let is_about_to_restart = self.facts.workers.world_of(job).is_about_to_restart();
        if self.is_closed || self.closed_worlds.contains(&job.world) || is_about_to_restart || !is_assembled(job) {
            return None;
        }
        let can_still_run = |lost: &Worker<'_>| {
            let exists = self.facts.observed.pods.contains_key(&lost.pod.name);
            exists && lost.pod.has_started && can_be_running(lost.pod, self.facts.now)
        };
        let follows_others = self.groups.range(..job.stage.start_order).any(|(_, earlier)| earlier.has_waiting_workers);
        if follows_others || job.lost.iter().any(can_still_run) {
            return None;
        }
        let Some(group) = self.groups.get(&job.stage.start_order).filter(|_| job.stage.shares_a_world) else {
            return Some(job.stage.membership(newest_pod(job)));
        };
        group.lets_start(job.id.0).then(|| job.stage.membership(group.newest_pod))
    }
}

impl StartGroup {
    fn add(&mut self, job: &JobWorkers<'_>) {
        if !is_assembled(job) {
            self.incomplete.insert(job.id.0);
            self.is_held_up |= !is_initializing(job);
        }
        if job.started_with().is_some() {
            self.started.insert(job.id.0);
        }
        self.has_waiting_workers |= !job.is_working();
        self.newest_pod = self.newest_pod.max(newest_pod(job));
    }

    fn lets_start(&self, stage: usize) -> bool {
        // A Job that has restarted on its own joins peers that are running.
        if self.started.contains(&stage) {
            return true;
        }
        // One stage's init containers may be waiting for another's workers, so they hold up only their own stage.
        !self.incomplete.contains(&stage) && (!self.is_held_up || !self.started.is_empty())
    }
}

/// Whether all its pods are there, and each has heard of this round and has nothing left of an earlier one.
fn is_assembled(job: &JobWorkers<'_>) -> bool {
    let is_ready = |worker: &Worker<'_>| {
        let report = worker.agent.filter(|_| worker.is_connected()).map(|agent| &agent.report);
        worker.work.is_some() || report.is_some_and(|it| it.round == Some(job.round) && it.state == State::Waiting)
    };
    job.job.is_some() && (job.is_done() || (job.present.len() == job.stage.pods && job.present.iter().all(is_ready)))
}

/// Whether all its pods have nodes, and one has yet to get past its own init containers.
fn is_initializing(job: &JobWorkers<'_>) -> bool {
    job.stage.has_init_containers
        && job.present.len() == job.stage.pods
        && job.present.iter().all(|worker| worker.pod.node.is_some())
        && job.present.iter().any(|worker| !worker.pod.has_started)
}

fn newest_pod(job: &JobWorkers<'_>) -> i64 {
    job.present.iter().map(|worker| worker.pod.created).max().unwrap_or(0)
}

fn may_have_an_old_worker(facts: &Facts<'_>, pod: &ObservedPod, have_started: bool) -> bool {
    let attempt = match facts.observed.agents.get(&pod.uid).map(|agent| &agent.report) {
        Some(report) => match report.state {
            State::Stopping { attempt, .. } => Some(attempt),
            _ => report.round.map(|round| round.attempt),
        },
        // No worker starts until all are known to have stopped. So once one has, a pod that says nothing has none.
        None if pod.has_started && !have_started => Some(-1),
        None => None,
    };
    attempt.is_some_and(|attempt| attempt != facts.status.restarts)
        && can_be_running(pod, facts.now)
        && facts.is_supervised(pod)
}
