//! Blaming a node that has died, and not the peers that timed out because of it.
//!
//! Kubernetes takes most of a minute to call a node unreachable. A supervised run sees a silent agent, and waits for
//! that. Any other run has restarted by then, so its record and its charge are put right afterwards.

use std::collections::BTreeSet;
use std::time::Duration;

use jobset_api::{Attempt, Cause, CauseKind, Reason};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::feature::PlannerFeature;
use crate::model::incident::{Blame, Incident, IncidentKind};
use crate::model::plan::Event;
use crate::model::pod::ObservedPod;
use crate::model::restart::Decision;
use crate::recovery::apply::{self, Entry};
use crate::recovery::detect::disruption;
use crate::recovery::history;
use crate::status::draft::Draft;
use crate::steps::{Prominence, Steps, Wait};

pub(super) const UNREACHABLE: &str = "the node stopped answering";
/// By default Kubernetes calls a node unreachable within this time of its death.
pub(super) const TIME_TO_NOTICE: Duration = Duration::from_mins(1);
/// One change in the history names at most this many nodes.
const NODES_NAMED: usize = 12;

/// A pod whose node has died or has rebooted.
pub(super) struct Loss<'a> {
    pod: &'a ObservedPod,
    /// The last time at which it is known to have been alive.
    alive_at: Timestamp,
    words: &'static str,
}

pub(super) fn all<'a>(facts: &Facts<'a>) -> Vec<Loss<'a>> {
    let own = |pod: &&ObservedPod| facts.job_of(pod).is_some_and(|job| *job.owner_uid == *facts.uid());
    let losses = facts.observed.pods.values().filter_map(|pod| loss_of(facts, pod));
    losses.filter(|loss| own(&loss.pod)).collect()
}

fn loss_of<'a>(facts: &Facts<'a>, pod: &'a ObservedPod) -> Option<Loss<'a>> {
    let reboot = || pod.troubles.iter().find(|trouble| trouble.is_a_reboot());
    let (noticed, words) = match facts.observed.nodes.unreachable_under(pod) {
        Some(node) if facts.resolved.minds_lost_nodes() => (node.since, UNREACHABLE),
        _ => (Timestamp::from_second(reboot()?.at.second).ok()?, "the node was rebooted"),
    };
    // A Job outlives a reboot if it can replace the pod, or restart its container.
    let is_past = words != UNREACHABLE && clocks::after(noticed, TIME_TO_NOTICE) < facts.now;
    let alive_at = match facts.observed.agents.get(&pod.uid) {
        Some(agent) if agent.connected_since.is_some() => return None,
        Some(agent) => agent.heard_at,
        None => noticed.checked_sub(TIME_TO_NOTICE).ok()?,
    };
    (pod.has_started && !is_past).then_some(Loss { pod, alive_at, words })
}

/// The incident as it should be judged, if a node under the Jobs that restart had died before it.
pub(super) fn reassigned(facts: &Facts<'_>, losses: &[Loss<'_>], decision: &Decision) -> Option<Incident> {
    let incident = decision.incident();
    if !matches!(incident.kind, IncidentKind::Failure { .. } | IncidentKind::NotReady) || incident.may_pass {
        return None;
    }
    // A stall's time is that of the last step, which the dead node's agent may have outlived.
    let failed_at = incident.at.filter(|_| incident.cause != CauseKind::Stalled).unwrap_or(facts.now);
    let has_taken_its_peers = |loss: &&Loss<'_>| {
        let job = facts.job_of(loss.pod).filter(|job| job.is_lockstep() && !facts.is_superseded(job));
        let restarts = job.and_then(|job| facts.id_of(&job.name)).is_some_and(|id| decision.restart.jobs.include(id));
        restarts && loss.alive_at <= failed_at
    };
    let loss = losses.iter().filter(has_taken_its_peers).min_by_key(|loss| loss.alive_at)?;
    let blame = Some(Box::new(Blame::on(loss.pod, loss.words)));
    let incident = Incident { cause: CauseKind::NodeLost, blame, ..incident.clone() };
    Some(if disruption::is_on(facts) { disruption::excused(incident) } else { incident })
}

/// It keeps the record true, and says which node is awaited.
pub(crate) struct LostNodes;

impl PlannerFeature for LostNodes {
    fn decide(&self, facts: &Facts<'_>, _: &mut Steps) -> Option<Draft> {
        if !facts.resolved.minds_lost_nodes() || facts.status.attempts.is_empty() {
            return None;
        }
        all(facts).iter().find_map(|loss| with_corrected_cause(facts, loss)).or_else(|| with_every_lost_node(facts))
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if !facts.resolved.minds_lost_nodes() {
            return;
        }
        steps.watches_nodes |= facts.may_have_pods();
        let nodes = &facts.observed.nodes;
        if !nodes.unreachable.is_empty()
            && let Some(pod) = facts.observed.pods.values().find(|pod| nodes.unreachable_under(pod).is_some())
        {
            let note =
                format!("the node {} of pod {} is unreachable", pod.node.as_deref().unwrap_or_default(), pod.name);
            steps.wait(Wait::saying(Reason::NodeUnreachable, note).shown_as(Prominence::Warning));
        }
    }
}

/// The status with this loss as the cause of the latest restart, if that was put down to a peer.
fn with_corrected_cause(facts: &Facts<'_>, loss: &Loss<'_>) -> Option<Draft> {
    let was_restarted = loss.pod.deletion.is_some() || facts.observed.agents.contains_key(&loss.pod.uid);
    let (entry, cause, decided) = latest_restart_of(facts, loss.pod).filter(|_| was_restarted)?;
    let blames_the_run = matches!(cause.kind, Some(CauseKind::Error | CauseKind::Stalled | CauseKind::ReadyTimeout));
    if !blames_the_run || loss.alive_at > decided.0 || loss.pod.created > decided.0.as_second() {
        return None;
    }
    let mut corrected = cause_in(loss.pod, loss.words.to_owned());
    corrected.charged = cause.charged.map(|charged| charged && !disruption::is_on(facts));
    let note = format!("the last restart was caused by the loss of the node {}", corrected.node.as_deref()?);
    let mut draft = Draft::new(facts);
    apply::correct(&mut draft, facts, entry, corrected);
    draft.events.push(Event::warning(CauseKind::NodeLost.to_string(), note));
    Some(draft)
}

fn latest_restart_of<'a>(facts: &Facts<'a>, pod: &ObservedPod) -> Option<(Entry, &'a Cause, &'a Time)> {
    let (current, earlier) = facts.status.attempts.split_last()?;
    let of_its_job = current
        .changes
        .iter()
        .enumerate()
        .rfind(|(_, change)| change.cause.job.as_deref() == Some(&pod.job_name) && change.cause.charged.is_some());
    match of_its_job {
        Some((position, change)) => Some((Entry::Change(position), &change.cause, change.time.as_ref()?)),
        None => Some((Entry::LastAttempt, &earlier.last()?.cause, earlier.last()?.end_time.as_ref()?)),
    }
}

/// The status with a change for the nodes that have lost pods, if its history does not name them all.
fn with_every_lost_node(facts: &Facts<'_>) -> Option<Draft> {
    let nodes = &facts.observed.nodes;
    if nodes.unreachable.is_empty() {
        return None;
    }
    // The loss of a worker that runs is about to be the cause of a restart.
    let is_judged = facts.workers.first_failure().is_none() && facts.jobs.failed.is_empty();
    let is_given_up = |pod: &&ObservedPod| {
        let is_old = facts.job_of(pod).is_some_and(|job| job.is_supervised || facts.is_superseded(job));
        pod.deletion.is_some() && is_old && is_judged
    };
    let pods = facts.observed.pods.values().map(AsRef::as_ref).filter(is_given_up);
    let lost = pods.filter_map(|pod| Some((pod.node.as_deref()?, nodes.unreachable_under(pod)?.since.min(facts.now))));
    let lost: Vec<(&str, Timestamp)> = lost.collect::<BTreeSet<_>>().into_iter().take(NODES_NAMED).collect();
    let (unnamed, _) = lost.iter().find(|(node, since)| !names(&facts.status.attempts, node, *since))?;

    let pod = facts.observed.pods.values().find(|pod| pod.node.as_deref() == Some(unnamed))?;
    let all: Vec<&str> = lost.iter().map(|(node, _)| *node).collect();
    let mut draft = Draft::new(facts);
    history::note_change(&mut draft, cause_in(pod, format!("these nodes stopped answering: {}", all.join(" "))));
    Some(draft)
}

/// Whether the history has named a node as lost, for a loss that was noticed at `since`.
fn names(attempts: &[Attempt], node: &str, since: Timestamp) -> bool {
    let mut entries = attempts.iter().flat_map(|attempt| {
        let changes = attempt.changes.iter().map(|change| (&change.cause, &change.time));
        changes.chain([(&attempt.cause, &attempt.end_time)])
    });
    entries.any(|(cause, time)| {
        let mut named = cause.node.iter().chain(&cause.message).flat_map(|text| text.split(' '));
        let is_recent = time.as_ref().is_some_and(|time| since <= clocks::after(time.0, TIME_TO_NOTICE));
        cause.kind == Some(CauseKind::NodeLost) && is_recent && named.any(|each| each == node)
    })
}

fn cause_in(pod: &ObservedPod, message: String) -> Cause {
    let mut cause = Cause::default();
    cause.kind = Some(CauseKind::NodeLost);
    cause.reason = Some(disruption::REASON.to_owned());
    cause.job = Some(pod.job_name.to_string());
    cause.pod = Some(pod.name.to_string());
    cause.node = pod.node.as_deref().map(str::to_owned);
    cause.message = Some(message);
    cause
}
