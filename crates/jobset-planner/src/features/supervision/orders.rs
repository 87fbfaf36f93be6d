//! What each agent is told. No worker starts while one of an earlier round can still be running.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jobset_agent_core::protocol::{Command, HEARTBEAT, Launch, Membership, Order, PlaceInWorld, Round, State};
use jobset_api::CauseKind;

use crate::facts::all::Facts;
use crate::facts::roll::{Crew, Member};
use crate::features::overlap::{can_be_running, killed_by};
use crate::model::pod::ObservedPod;
use crate::recovery::detect::disruption;
use crate::steps::Steps;

/// A stall is seen only once every agent has reported past its deadline, so they report this often within the timeout.
const REPORTS_PER_TIMEOUT: u32 = 10;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(200);

/// The stages that start together.
#[derive(Default)]
pub(super) struct Wave {
    is_incomplete: bool,
    has_waiting_workers: bool,
    newest_pod: i64,
    /// The earliest membership that any of its workers was started with.
    pub(super) started_with: Option<Membership>,
}

/// The waves, by number. A Job under a quorum is in none, because it starts on its own.
pub(super) fn waves(facts: &Facts<'_>) -> BTreeMap<usize, Wave> {
    let mut waves: BTreeMap<usize, Wave> = BTreeMap::new();
    for crew in facts.roll.crews.iter().filter(|crew| !crew.has_succeeded) {
        let Some(number) = wave_of(facts, crew) else { continue };
        let wave = waves.entry(number).or_default();
        wave.is_incomplete |= !is_assembled(crew);
        wave.has_waiting_workers |= !crew.is_working();
        wave.newest_pod = wave.newest_pod.max(newest_pod(crew));
        wave.started_with =
            wave.started_with.into_iter().chain(started_with(crew)).min_by_key(|membership| membership.newest_pod);
    }
    waves
}

pub(super) fn wave_of(facts: &Facts<'_>, crew: &Crew<'_>) -> Option<usize> {
    let stage = facts.stages[crew.place.0].resolved;
    stage.supervised.as_ref().filter(|_| stage.jobs_needed.is_none()).map(|supervised| supervised.wave)
}

pub(super) fn started_with(crew: &Crew<'_>) -> Option<Membership> {
    crew.everyone()
        .filter_map(|member| member.work)
        .map(|work| work.membership)
        .min_by_key(|membership| membership.newest_pod)
}

fn newest_pod(crew: &Crew<'_>) -> i64 {
    crew.members.iter().map(|member| member.pod.created).max().unwrap_or(0)
}

/// Whether all its pods are there, and each has heard of this round and has nothing left of an earlier one.
fn is_assembled(crew: &Crew<'_>) -> bool {
    let is_waiting = |member: &Member<'_>| {
        member.is_connected()
            && member
                .agent
                .is_some_and(|agent| agent.report.round == Some(crew.round) && agent.report.state == State::Waiting)
    };
    crew.job.is_some()
        && crew.members.len() == crew.size
        && crew.members.iter().all(|member| member.work.is_some() || is_waiting(member))
}

/// Whether the workers that have exited with 0 will not be needed again.
pub(super) fn has_succeeded(facts: &Facts<'_>) -> bool {
    let mut done: Vec<i32> = facts.stages.iter().map(|stage| stage.counts.succeeded).collect();
    for crew in facts.roll.crews.iter().filter(|crew| crew.is_done() && !crew.has_succeeded) {
        done[crew.place.0] += 1;
    }
    facts.roll.crews.iter().all(Crew::is_done) || facts.would_meet_success_policy(|stage| done[stage.position])
}

/// A pod that may still have a worker of an earlier attempt.
fn holdout<'a>(facts: &Facts<'a>) -> Option<&'a ObservedPod> {
    // No worker starts until all are known to have stopped. So once one has, a pod that says nothing is no holdout.
    let has_begun = facts.roll.started().next().is_some();
    let members: HashSet<&str> =
        facts.roll.crews.iter().flat_map(|crew| &crew.members).map(|member| &*member.pod.uid).collect();
    let jobs: HashSet<&str> = facts.own_jobs().filter(|job| job.is_supervised).map(|job| &*job.uid).collect();
    let is_holdout = |pod: &&ObservedPod| match facts.observed.agents.get(&pod.uid).map(|agent| &agent.report) {
        Some(report) => match report.state {
            State::Stopping { attempt, .. } => attempt != facts.status.restarts,
            _ => report.round.is_some_and(|round| round.attempt != facts.status.restarts),
        },
        None => !has_begun && pod.has_started && (facts.status.restarts > 0 || !members.contains(&*pod.uid)),
    };
    let pods = facts.observed.pods.values().map(AsRef::as_ref);
    pods.filter(|pod| jobs.contains(&*pod.job_uid) && can_be_running(pod, facts.now)).find(is_holdout)
}

/// Gives every agent its order. Returns a pod that holds the start up, if one does.
pub(super) fn give<'a>(facts: &Facts<'a>, steps: &mut Steps) -> Option<&'a ObservedPod> {
    let holdout = holdout(facts);
    if let Some(killed) = holdout.and_then(killed_by) {
        steps.wake_by(killed);
    }
    let may_be_on_a_bad_node = disruption::is_on(facts) && facts.observed.nodes.are_unlisted;
    let may_start = !may_be_on_a_bad_node
        && holdout.is_none()
        && !facts.spec.is_suspended()
        && !steps.is_paused()
        && !steps.block_everything();
    let has_succeeded = has_succeeded(facts) && !facts.spec.is_suspended();
    let waves = waves(facts);
    let first_host = first_host(facts);
    let leader = facts.jobset.coordinator_endpoint().map_or_else(|| Arc::clone(&first_host), Into::into);
    let common = common_part(facts);
    for crew in &facts.roll.crews {
        let membership =
            membership_of(facts, crew, &waves).filter(|_| may_start && !has_succeeded && !steps.block_job(crew.place));
        let is_finished = has_succeeded && crew.is_done();
        for member in &crew.members {
            let rank = crew.first_rank + i64::from(member.pod.completion_index.unwrap_or(0));
            let command = match membership {
                _ if is_finished => Command::Finish,
                Some(membership) if member.work.is_none() => {
                    let world =
                        Some(PlaceInWorld { rank, size: membership.world_size, first_host: Arc::clone(&first_host) });
                    Command::Run(Launch { rank, leader: Arc::clone(&leader), membership, world })
                }
                _ => Command::Hold,
            };
            tell(facts, member.pod, Order { round: crew.round, command, ..common.clone() }, steps);
        }
        for member in &crew.lost {
            tell(facts, member.pod, Order { round: crew.round, ..common.clone() }, steps);
        }
    }
    tell_departing_pods(facts, steps);
    holdout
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
/// Only a stalled one is stopped by an order, which comes soon enough to ask for its stacks.
pub(super) fn tell_departing_pods(facts: &Facts<'_>, steps: &mut Steps) {
    let jobs: HashSet<&str> = facts.own_jobs().filter(|job| job.is_supervised).map(|job| &*job.uid).collect();
    let common = common_part(facts);
    for pod in facts.observed.pods.values().filter(|pod| !pod.has_ended()) {
        let is_departing = pod.deletion.is_some() || !steps.orders.by_pod.contains_key(&pod.uid);
        let own_round = facts.observed.agents.get(&pod.uid).and_then(|agent| agent.report.round);
        let round = match own_round {
            _ if !is_departing => continue,
            Some(_) if common.dump_stacks => no_round(facts),
            Some(round) => round,
            None if pod.deletion.is_some() && jobs.contains(&*pod.job_uid) => no_round(facts),
            None => continue,
        };
        let grace = pod.deletion.and_then(|deletion| deletion.due?.as_second().checked_sub(deletion.at.second));
        let deletion_grace_s = grace.and_then(|seconds| seconds.try_into().ok());
        steps.orders.by_pod.insert(Arc::clone(&pod.uid), Order { round, deletion_grace_s, ..common.clone() });
    }
}

/// No Job is ever in this round, so any worker that is told of it stops.
fn no_round(facts: &Facts<'_>) -> Round {
    Round { attempt: facts.status.restarts, of_job: -1 }
}

/// The membership to start a crew with, once it and everything that it waits for are ready.
fn membership_of(facts: &Facts<'_>, crew: &Crew<'_>, waves: &BTreeMap<usize, Wave>) -> Option<Membership> {
    let stage = &facts.stages[crew.place.0];
    let own_wave = stage.resolved.supervised.as_ref()?.wave;
    let follows_others = waves.range(..own_wave).any(|(_, earlier)| earlier.has_waiting_workers);
    let may_have_old_worker = |lost: &Member<'_>| {
        lost.pod.has_started && facts.observed.pods.contains_key(&lost.pod.name) && can_be_running(lost.pod, facts.now)
    };
    if !is_assembled(crew) || follows_others || crew.lost.iter().any(may_have_old_worker) {
        return None;
    }
    let world_size = facts.roll.world_size;
    let Some(wave) = wave_of(facts, crew).and_then(|number| waves.get(&number)) else {
        return Some(Membership { world_size, newest_pod: newest_pod(crew) });
    };
    // A Job that has restarted on its own joins peers that are running.
    (!wave.is_incomplete || wave.started_with.is_some())
        .then_some(Membership { world_size, newest_pod: wave.newest_pod })
}

fn first_host(facts: &Facts<'_>) -> Arc<str> {
    let first = facts.roll.crews.iter().find(|crew| crew.size > 0);
    first
        .map(|crew| format!("{}-0.{}", facts.job_name(crew.place), facts.jobset.subdomain()))
        .unwrap_or_default()
        .into()
}

fn common_part(facts: &Facts<'_>) -> Order {
    let last_ended = facts.status.attempts.iter().rfind(|attempt| attempt.end_time.is_some());
    Order {
        dump_stacks: last_ended.is_some_and(|attempt| attempt.cause.kind == Some(CauseKind::Stalled))
            && (facts.has_ended || facts.roll.started().next().is_none() && !facts.is_stopping),
        progress_pattern: facts.resolved.options.progress_pattern.as_deref().map(Into::into),
        report_every_ms: report_interval(facts).as_millis().try_into().ok(),
        ..Order::default()
    }
}

pub(super) fn report_interval(facts: &Facts<'_>) -> Duration {
    let timeout = facts.resolved.options.stall_timeout;
    timeout.map_or(HEARTBEAT, |timeout| (timeout / REPORTS_PER_TIMEOUT).clamp(SHORTEST_INTERVAL, HEARTBEAT))
}
