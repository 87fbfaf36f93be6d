//! A supervised worker whose node has died. This waits for no eviction, which by default comes five minutes later.

use std::collections::HashSet;
use std::time::Duration;

use jobset_api::CauseKind;
use jobset_syntax::BACKOFF_LIMIT_EXCEEDED;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::workers::{JobWorkers, Worker, WorkerState};
use crate::feature::PlannerFeature;
use crate::model::incident::{Blame, Cure, Incident, IncidentKind, Site};
use crate::model::plan::{Action, Child};
use crate::recovery::detect::disruption;
use crate::recovery::{lost_nodes, pod_failure_policy};
use crate::steps::Steps;

/// A world that has made progress this recently, or a node that has answered a ping, is taken to be at work.
const RECENT: Duration = Duration::from_secs(30);

pub(crate) struct NodeLost;

impl PlannerFeature for NodeLost {
    fn detect(&self, facts: &Facts<'_>, steps: &mut Steps) -> Vec<Incident> {
        let mut lost = on_silent_nodes(facts, steps);
        lost.retain(|(job, worker)| may_be_working(facts, job, worker));
        if lost.is_empty() {
            return Vec::new();
        }
        // Neither a ping nor a step calls for a plan.
        steps.wake_by(clocks::after(facts.now, facts.resolved.report_interval));
        let answering = nodes_that_answer_pings(facts);
        let is_at_work = |job: &JobWorkers<'_>, worker: &Worker<'_>| {
            let last_progress = facts.workers.world_of(job).last_progress;
            last_progress.is_some_and(|at| facts.now < clocks::after(at, RECENT))
                || worker.pod.node.as_deref().is_some_and(|node| answering.contains(node))
        };
        lost.retain(|(job, worker)| !is_at_work(job, worker));
        lost.dedup_by_key(|(job, _)| job.world);
        lost.into_iter().map(|(job, worker)| incident(facts, job, worker)).collect()
    }

    /// A pod whose worker has yet to start is only replaced.
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        for (job, worker) in on_silent_nodes(facts, steps) {
            let action = Action::DiscardPod(Child::of_pod(worker.pod));
            let is_waiting = worker.state == WorkerState::Starting && !may_be_working(facts, job, worker);
            if is_waiting && !facts.observed.settled_pods.contains(&action) {
                steps.actions.push(action);
            }
        }
    }
}

/// The workers of which neither the node nor the agent answers, once there is no more reason to wait for them.
fn on_silent_nodes<'f, 'a>(facts: &'f Facts<'a>, steps: &mut Steps) -> Vec<(&'f JobWorkers<'a>, &'f Worker<'a>)> {
    let Facts { workers, observed, resolved, .. } = facts;
    let can_go_on = resolved.gives_up_lost_pods(facts.spec) || resolved.options.force_delete_after.is_some();
    let is_judging = !facts.has_ended && facts.workers_should_run() && workers.hears_agents_until.is_none();
    if observed.nodes.unreachable.is_empty() || !can_go_on || !is_judging {
        return Vec::new();
    }
    let all = workers.jobs.iter().flat_map(|job| job.present.iter().map(move |worker| (job, worker)));
    // If nobody is heard, it may be the control plane that is cut off. Kubernetes then evicts nothing.
    let is_anyone_heard = all.clone().any(|(_, worker)| worker.is_connected());
    let mut is_overdue = |job: &JobWorkers<'_>, worker: &Worker<'_>| {
        let Some(node) = worker.silent_node(observed).filter(|node| is_anyone_heard || node.is_evicting) else {
            return false;
        };
        // A toleration protects a worker, and a restart has ended the one in a pod that it kept.
        let was_restarted = job.has_kept(worker) && !may_be_working(facts, job, worker);
        was_restarted || steps.has_reached(clocks::after(node.since, job.stage.toleration), facts.now)
    };
    all.filter(|(job, worker)| !worker.is_done() && is_overdue(job, worker)).collect()
}

/// A controller that has never heard an agent does not know whether it has a worker.
fn may_be_working(facts: &Facts<'_>, job: &JobWorkers<'_>, worker: &Worker<'_>) -> bool {
    let has_begun = facts.workers.world_of(job).has_started || job.is_running_by_the_status();
    worker.is_working() || (worker.is_unheard(facts.observed) && has_begun)
}

/// Such a node has lost only the control plane, so its workers may be training unheard.
fn nodes_that_answer_pings<'a>(facts: &Facts<'a>) -> HashSet<&'a str> {
    let answers = facts.observed.agents.values().filter_map(|agent| {
        let (key, millis_ago) = agent.report.neighbour_answered?;
        (facts.now < clocks::after(agent.time_of(millis_ago), RECENT)).then_some(key)
    });
    let keys: HashSet<u64> = answers.collect();
    let has_answered = |worker: &&Worker<'a>| worker.ping_target().is_some_and(|target| keys.contains(&target.key));
    let workers = facts.workers.jobs.iter().flat_map(|job| &job.present);
    workers.filter(has_answered).filter_map(|worker| worker.pod.node.as_deref()).collect()
}

/// It is judged as the eviction would be.
fn incident(facts: &Facts<'_>, job: &JobWorkers<'_>, worker: &Worker<'_>) -> Incident {
    let incident = Incident {
        at: facts.workers.world_of(job).last_progress.or(worker.agent.map(|agent| agent.heard_at)),
        kind: IncidentKind::Failure { pods_have_stopped: true },
        site: Site::Job(job.id),
        cure: Cure::NewProcesses,
        reason: BACKOFF_LIMIT_EXCEEDED.to_owned(),
        message: "its pod was lost".to_owned(),
        cause: CauseKind::NodeLost,
        blame: Some(Box::new(Blame::on(worker.pod, lost_nodes::UNREACHABLE))),
        may_pass: true,
        ..Incident::default()
    };
    if disruption::is_on(facts) {
        return disruption::excused(incident);
    }
    pod_failure_policy::action(facts, job.stage, worker.pod, None, true).applied_to(incident)
}
