//! A worker that has failed, or a pod that has been lost under one.
//!
//! Only what befalls a worker of the current round counts. A restart begins a new round, so nothing is charged twice.

use jobset_agent_core::protocol::{Exit, Membership};
use k8s_openapi::jiff::Timestamp;

use super::job::JobWorkers;
use super::worker::{Worker, WorkerState};
use crate::model::incident::JobId;
use crate::model::pod::Trouble;

pub(crate) struct Failure<'a> {
    pub(crate) job: JobId,
    /// These two are unset for a pod that went unseen. Whatever else has failed is then taken to have come later.
    pub(crate) worker: Option<Worker<'a>>,
    pub(crate) at: Option<Timestamp>,
    /// Unset if the pod was lost with its worker in it.
    pub(crate) exit: Option<&'a Exit>,
    /// What the pod's status says of it.
    pub(crate) trouble: Option<&'a Trouble>,
}

impl<'a> Failure<'a> {
    /// `of_peers` is the membership that the Jobs which start together with this one were started with.
    pub(super) fn first_in(job: &JobWorkers<'a>, of_peers: Option<Membership>) -> Option<Self> {
        if job.is_done() {
            return None;
        }
        let exits = job.all().filter_map(|worker| Self::of_exit(job, *worker));
        let killings = job.all().filter_map(|worker| Self::of_killed_container(job, *worker));
        let loss = has_lost_a_pod(job, of_peers).then(|| Self::of_lost_pod(job));
        exits.chain(killings).chain(loss).min_by_key(|failure| failure.at)
    }

    pub(crate) fn exit_code(&self) -> Option<i32> {
        self.exit.and_then(|exit| exit.code).or_else(|| self.trouble?.exit_code)
    }

    fn of_exit(job: &JobWorkers<'a>, worker: Worker<'a>) -> Option<Self> {
        let exit = worker.exit().filter(|exit| !exit.is_a_success())?;
        if exit.code.is_some() {
            return Some(Self {
                job: job.id,
                worker: Some(worker),
                at: worker.exited_at(),
                exit: Some(exit),
                trouble: None,
            });
        }
        // The container has been restarted. Its new agent knows only that there was a worker.
        let trouble = exits_of(worker).max_by_key(|trouble| trouble.at.second);
        Some(Self { job: job.id, worker: Some(worker), at: trouble.and_then(time_of), exit: Some(exit), trouble })
    }

    /// The container has ended with the agent in it, and the agent's last word was that all was well.
    fn of_killed_container(job: &JobWorkers<'a>, worker: Worker<'a>) -> Option<Self> {
        let agent = worker.agent.filter(|_| worker.work.is_some_and(|work| work.exit.is_none()))?;
        let was_taken_away =
            agent.report.leaving.is_some() || worker.pod.deletion.is_some() || worker.pod.disruption().is_some();
        if worker.is_connected() || was_taken_away {
            return None;
        }
        let trouble = exits_of(worker).find(|trouble| trouble.at.second >= agent.heard_at.as_second())?;
        Some(Self { job: job.id, worker: Some(worker), at: time_of(trouble), exit: None, trouble: Some(trouble) })
    }

    fn of_lost_pod(job: &JobWorkers<'a>) -> Self {
        // A Job's failed pods stay, so the latest is the one in question.
        let Some(worker) = job.lost.iter().copied().max_by_key(|lost| (lost.work.is_some(), lost.pod.created)) else {
            return Self { job: job.id, worker: None, at: None, exit: None, trouble: None };
        };
        let pod = worker.pod;
        let came_before_deletion = |trouble: &&Trouble| {
            trouble.restarted.is_none() && pod.deletion.is_none_or(|it| trouble.at.is_before(it.at))
        };
        let trouble = pod.disruption().or_else(|| pod.troubles.iter().find(came_before_deletion));
        let deleted = pod.deletion.and_then(|deletion| Timestamp::from_second(deletion.at.second).ok());
        let at = [trouble.and_then(time_of), deleted, worker.leaving_since()].into_iter().flatten().min();
        Self { job: job.id, worker: Some(worker), at, exit: None, trouble }
    }
}

fn has_lost_a_pod(job: &JobWorkers<'_>, of_peers: Option<Membership>) -> bool {
    if job.lost.iter().any(|lost| lost.work.is_some()) {
        return true;
    }
    let Some(newest_pod) = newest_pod_at_the_start(job, of_peers) else { return false };
    // A pod that has succeeded can go before its Job has counted it, so then only a replacement shows a loss.
    let is_short = job.missing_pods() > 0 && !job.has_a_finished_pod();
    is_short || job.present.iter().any(|worker| worker.pod.created > newest_pod)
}

/// When the newest of the pods was created that its world started with. `None` if the Job has yet to start.
fn newest_pod_at_the_start(job: &JobWorkers<'_>, of_peers: Option<Membership>) -> Option<i64> {
    let is_still_initializing = job.stage.has_init_containers
        && job.lost.iter().any(|lost| !lost.pod.has_started)
        && job.present.iter().all(|worker| worker.state == WorkerState::Starting);
    let started_with_peers = job.stage.shares_a_world && !job.round_began.alone && !is_still_initializing;
    let memberships = job.started_with().into_iter().chain(of_peers.filter(|_| started_with_peers));
    let known = memberships.map(|membership| membership.newest_pod).find(|newest| *newest != Membership::UNKNOWN);
    // Where no agent can say, the status still shows that it had run before its Job lost a pod.
    let ran_at = match job.started_with() {
        // A worker with no peers has started by itself in its new pod, and nothing is left to restart.
        Some(_) if job.stage.world_size == 1 => None,
        Some(_) => job.first_ran,
        None => job.running_since.filter(|_| started_with_peers),
    };
    known.or(ran_at.filter(|_| job.job.is_some_and(|job| job.failed_pods > 0)).map(Timestamp::as_second))
}

fn exits_of(worker: Worker<'_>) -> impl Iterator<Item = &Trouble> {
    worker.pod.troubles.iter().filter(|trouble| trouble.exit_code.is_some())
}

fn time_of(trouble: &Trouble) -> Option<Timestamp> {
    Timestamp::from_second(trouble.at.second).ok()
}
