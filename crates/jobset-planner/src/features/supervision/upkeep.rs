//! What a supervised run's pods need from the controller, beside orders.

use std::time::Duration;

use jobset_agent_core::protocol::State;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::workers::{JobWorkers, Worker, WorkerState};
use crate::model::key::fingerprint;
use crate::model::plan::{Action, Child};
use crate::steps::Steps;

/// How long a restart waits for a missing agent to come back and stop its old worker.
const WAIT_FOR_MISSING_AGENT: Duration = Duration::from_secs(30);

pub(super) fn tend_pods(facts: &Facts<'_>, steps: &mut Steps) {
    let authority = facts.observed.settings.agents.as_ref().map(|agents| agents.authority.as_str());
    let authority = authority.filter(|pem| !pem.is_empty()).map(fingerprint);
    for job in &facts.workers.jobs {
        for worker in job.all().filter(|worker| !worker.pod.has_ended() && worker.pod.deletion.is_none()) {
            let pod = || Child::of_pod(worker.pod);
            let action = match authority {
                _ if is_stuck(worker) || has_lost_its_agent(job, worker) => Action::DiscardPod(pod()),
                _ if cannot_be_told_to_stop(facts, job, worker, steps) => Action::DiscardPod(pod()),
                Some(authority) if authority != worker.pod.authority && !worker.is_connected() => {
                    Action::RenewAuthority { pod: pod(), authority }
                }
                _ => continue,
            };
            if facts.observed.pods.contains_key(&worker.pod.name) && !facts.observed.settled_pods.contains(&action) {
                steps.actions.push(action);
            }
        }
    }
}

fn is_stuck(worker: &Worker<'_>) -> bool {
    worker.agent.is_some_and(|agent| matches!(agent.report.state, State::Stopping { is_stuck: true, .. }))
}

/// Its other containers keep the pod running, and nothing would start the agent again.
fn has_lost_its_agent(job: &JobWorkers<'_>, worker: &Worker<'_>) -> bool {
    let Some(agent) = worker.agent.filter(|_| job.stage.never_restarts && !worker.is_connected()) else { return false };
    let mut exits = worker.pod.troubles.iter().filter(|trouble| trouble.exit_code.is_some());
    // A kubelet that is stopping the pod has yet to say why.
    let is_being_judged = worker.work.is_some();
    !is_being_judged && exits.any(|exit| exit.at.second >= agent.heard_at.as_second())
}

/// A restart has kept the pod, and its agent has not heard of that. The kubelet can still stop its worker.
fn cannot_be_told_to_stop(facts: &Facts<'_>, job: &JobWorkers<'_>, worker: &Worker<'_>, steps: &mut Steps) -> bool {
    if worker.state != WorkerState::Starting || !job.has_old_labels() || !job.has_kept(worker) {
        return false;
    }
    // Its worker may be healthy and unheard, if the last controller stopped before it had changed the labels.
    if job.started_with().is_some() || job.is_running_by_the_status() || facts.workers.hears_agents_until.is_some() {
        return false;
    }
    let missed = worker.missed_from(facts.observed).map(|missed| missed.max(job.round_began.at.unwrap_or(missed)));
    missed.is_some_and(|since| steps.has_reached(clocks::after(since, WAIT_FOR_MISSING_AGENT), facts.now))
}
