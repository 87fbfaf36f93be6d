//! Stopping and judging are two steps. The cause and the charge are settled only once the evidence is in.

use std::time::Duration;

use jobset_api::{CauseKind, FailurePolicyAction, Reason, ReplicatedJobPhase};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::{Facts, TIME_TO_FOLLOW};
use crate::facts::clocks;
use crate::facts::workers::{Failure, Worker};
use crate::model::incident::{Cure, IncidentKind, JobId};
use crate::model::restart::{Decision, Jobs, Outcome};
use crate::recovery::announce;
use crate::recovery::lost_nodes::TIME_TO_NOTICE;
use crate::steps::{Blocks, Steps, Wait};

/// How long after a pod's grace period its kubelet is given to say why it stopped the pod.
const TIME_TO_EXPLAIN: Duration = Duration::from_secs(15);
/// The pod watch usually explains a stop sooner than this, and a message would cost a write.
const WORTH_SAYING: Duration = Duration::from_secs(2);
/// An agent is silent once its report is this late. A report calls for no plan, so this is also how often one is made.
const LATE: Duration = Duration::from_secs(1);
/// One Job's failure that would exhaust the budget first waits five seconds, to see whether the quorum
/// falls. Its time is rounded down to the second, so this has one more.
const WAIT_FOR_PEERS: Duration = Duration::from_secs(6);

/// If it is not, `steps` say what is awaited, and which workers stop meanwhile.
pub(super) fn is_complete(facts: &Facts<'_>, outcome: &Outcome, steps: &mut Steps) -> bool {
    let Some(first) = outcome.decisions().first() else { return false };
    if first.incident().kind == IncidentKind::Request {
        return true;
    }
    // The agent that connects last may know of the earliest event.
    if let Some(until) = facts.workers.hears_agents_until {
        steps.wake_by(until);
        steps.wait(Wait::saying(Reason::AgentsMissing, "waiting to hear from every agent before it judges a failure"));
        return false;
    }
    // Nothing that befalls a run after its workers have succeeded can undo that.
    if facts.jobs.failed.is_empty() && facts.workers_have_succeeded() {
        return false;
    }
    if outcome.decisions().iter().any(|decision| awaits_a_silent_node(facts, decision, steps)) {
        return false;
    }
    let mut is_complete = true;
    for decision in outcome.decisions() {
        let Some(failure) = failure_behind(facts, decision) else { continue };
        let ends_other_jobs = decision.restart.jobs == Jobs::All || matches!(outcome, Outcome::Fails(..));
        is_complete &= !awaits_the_kubelet(facts, decision, failure, steps);
        is_complete &= !(ends_other_jobs && awaits_a_success(facts, failure, steps));
    }
    match outcome {
        Outcome::Fails(_, decision) if decision.incident().may_pass => false,
        Outcome::Fails(_, decision) if is_complete => !delays_the_end(facts, decision, steps),
        _ => is_complete,
    }
}

fn failure_behind<'f, 'a>(facts: &'f Facts<'a>, decision: &Decision) -> Option<&'f Failure<'a>> {
    let incident = decision.incident();
    let job = incident.site.job().filter(|_| incident.cure == Cure::NewProcesses)?;
    facts.workers.world_of(facts.workers.of_job(job)?).failure.as_ref().filter(|failure| failure.job == job)
}

/// A peer's agent fell silent before the failure. If its node has died, the failure only followed from that.
fn awaits_a_silent_node(facts: &Facts<'_>, decision: &Decision, steps: &mut Steps) -> bool {
    let incident = decision.incident();
    if !incident.kind.is_a_failure() || incident.cause == CauseKind::NodeLost {
        return false;
    }
    let is_a_stall = incident.cause == CauseKind::Stalled;
    let failed_at = incident.at.filter(|_| !is_a_stall).unwrap_or(facts.now);
    let is_silent = |worker: &&Worker<'_>| {
        let is_unheard = worker.is_unheard(facts.observed);
        let heard_at = if is_unheard { facts.observed.first_seen } else { worker.agent.map(|agent| agent.heard_at) };
        let Some(heard_at) = heard_at.filter(|at| is_unheard || *at < failed_at) else { return false };
        let next_report = clocks::after(heard_at, facts.resolved.report_interval);
        let is_in_doubt =
            (clocks::after(next_report, LATE)..clocks::after(next_report, TIME_TO_NOTICE)).contains(&facts.now);
        let is_watched = || worker.pod.node.as_deref().is_some_and(|node| facts.observed.nodes.exists(node));
        is_in_doubt && (worker.is_working() || is_unheard) && worker.pod.is_untroubled() && is_watched()
    };
    let mut workers = facts.workers.among(decision.restart.jobs).iter().flat_map(|job| &job.present);
    let Some(silent) = workers.find(is_silent) else { return false };
    steps.wake_by(clocks::after(facts.now, LATE));
    // Workers that have stalled are left as they are, for their stacks.
    steps.stopping.extend((!is_a_stall).then_some(decision.restart.jobs));
    let node_name = silent.pod.node.as_deref().unwrap_or_default();
    let note =
        format!("the agent of pod {} is silent; waiting to see whether its node {node_name} has died", silent.pod.name);
    steps.wait(Wait::saying(Reason::JobFailing, note));
    true
}

/// A kubelet that shuts its node down, or evicts a pod itself, says so only after the worker has saved and exited.
/// Only then is its exit code known too, which the Job's `podFailurePolicy` may ignore.
fn awaits_the_kubelet(facts: &Facts<'_>, decision: &Decision, failure: &Failure<'_>, steps: &mut Steps) -> bool {
    let Some((worker, job)) = failure.worker.zip(facts.workers.of_job(failure.job)) else { return false };
    let pod = worker.pod;
    if failure.exit.is_some() || pod.has_ended() {
        return false;
    }
    let may_be_ignored = decision.incident().kind.is_a_failure() && !job.stage.ignored_codes().is_empty();
    let is_explained = pod.deletion.is_some() || pod.disruption().is_some();
    let since = if may_be_ignored { failure.at } else { worker.leaving_since().filter(|_| !is_explained) };
    let Some(since) = since else { return false };
    if steps.has_reached(clocks::after(since, job.stage.grace.saturating_add(TIME_TO_EXPLAIN)), facts.now) {
        return false;
    }
    steps.stopping.push(decision.restart.jobs);
    if steps.has_reached(clocks::after(since, WORTH_SAYING), facts.now) {
        let note = format!("the kubelet is stopping pod {}; waiting for it to say how that ended", pod.name);
        steps.wait(Wait::saying(Reason::JobFailing, note));
    }
    true
}

/// A worker often crashes because the leader is finishing.
fn awaits_a_success(facts: &Facts<'_>, failure: &Failure<'_>, steps: &mut Steps) -> bool {
    let crashed_at = failure.at.filter(|_| failure.exit.is_some() && can_succeed_without(facts, failure.job));
    crashed_at.is_some_and(|at| !steps.has_reached(clocks::after(at, TIME_TO_FOLLOW), facts.now))
}

fn can_succeed_without(facts: &Facts<'_>, (own_stage, _): JobId) -> bool {
    facts.would_meet_success_policy(|stage| match stage.phase {
        ReplicatedJobPhase::Waiting => 0,
        _ => stage.spec.replicas - i32::from(stage.position == own_stage),
    })
}

fn delays_the_end(facts: &Facts<'_>, decision: &Decision, steps: &mut Steps) -> bool {
    // A queue frees the quota when a JobSet ends, so it does not end while the failed Job's pods still run.
    let why = if decision.incident().kind == (IncidentKind::Failure { pods_have_stopped: false }) {
        "waiting for its pods to stop"
    } else if end_of_wait_for_peers(decision).is_some_and(|end| !steps.has_reached(end, facts.now)) {
        "waiting a moment to see whether other Jobs fail with it"
    } else {
        return false;
    };
    let note = format!("{}; {why}", announce::in_words(facts, decision));
    steps.wait(Wait::saying(Reason::JobFailing, note).blocking(Blocks::Everything));
    true
}

fn end_of_wait_for_peers(decision: &Decision) -> Option<Timestamp> {
    let is_narrowed_by_a_quorum =
        decision.restart.jobs != Jobs::All && decision.verdict.action == FailurePolicyAction::RestartJobSet;
    decision.incident().at.filter(|_| is_narrowed_by_a_quorum).map(|at| clocks::after(at, WAIT_FOR_PEERS))
}
