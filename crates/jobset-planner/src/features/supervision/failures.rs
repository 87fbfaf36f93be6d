//! A worker that has failed, or a pod that has been lost under one.
//!
//! Only what befalls a worker of the current round counts. A restart begins a new round, so nothing is charged twice.

use std::collections::BTreeMap;
use std::time::Duration;

use jobset_agent_core::protocol::{Exit, Membership};
use jobset_api::CauseKind;
use jobset_api::options::OnScale;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::roll::{Crew, Member};
use crate::facts::stage::Slot;
use crate::features::supervision::orders::{self, Wave};
use crate::features::supervision::pod_failure_policy::{self, Verdict};
use crate::model::agent::words_of;
use crate::model::incident::{Blame, Incident, IncidentKind};
use crate::model::pod::Trouble;
use crate::recovery::cause;
use crate::recovery::detect::disruption;
use crate::steps::Steps;

/// What the Job would have failed with, so that the same rules match with and without supervision.
const ORDINARY_REASON: &str = "BackoffLimitExceeded";
/// An agent that hung up this recently may have been killed, which its pod has yet to show.
const JUST_NOW: Duration = Duration::from_secs(10);

struct Failure<'r, 'a> {
    crew: &'r Crew<'a>,
    /// These two are unset for a pod that went unseen. Whatever else has failed then came later.
    member: Option<Member<'a>>,
    at: Option<Timestamp>,
    exit: Option<&'a Exit>,
    trouble: Option<&'a Trouble>,
}

/// The first worker to fail is the cause. The others mostly fail because of it.
pub(super) fn first(facts: &Facts<'_>, steps: &mut Steps) -> Option<Incident> {
    let waves = orders::waves(facts);
    if let Some(before) = waves
        .values()
        .filter_map(|wave| wave.started_with)
        .find(|membership| membership.world_size != facts.roll.world_size)
    {
        let message = format!("the run went from {} to {} pods", before.world_size, facts.roll.world_size);
        // `on-scale: Restart` makes new Jobs, and has its own detector.
        let restarts_anyway = facts.resolved.options.on_scale == Some(OnScale::Restart);
        return (!restarts_anyway)
            .then(|| Incident { keeps_pods: true, ..Incident::request(CauseKind::Scaled, message) });
    }
    let failure =
        facts.roll.crews.iter().filter_map(|crew| of_crew(facts, crew, &waves)).min_by_key(|failure| failure.at)?;
    let has_just_hung_up = |member: &Member<'_>| {
        member.is_running()
            && !member.is_connected()
            && member.pod.is_untroubled()
            && member.agent.is_some_and(|agent| facts.now < clocks::after(agent.heard_at, JUST_NOW))
    };
    let is_unexplained = failure.trouble.is_none()
        && failure.exit.is_none_or(|exit| exit.code.is_none())
        && failure.member.is_some_and(|member| member.pod.deletion.is_none());
    steps.awaits_cause |= is_unexplained
        || (failure.exit.is_some() && facts.roll.crews.iter().flat_map(|crew| &crew.members).any(has_just_hung_up));
    Some(incident(facts, &failure))
}

fn of_crew<'r, 'a>(facts: &Facts<'a>, crew: &'r Crew<'a>, waves: &BTreeMap<usize, Wave>) -> Option<Failure<'r, 'a>> {
    if crew.is_done() {
        return None;
    }
    let crashes = crew.everyone().filter_map(|member| of_worker(crew, *member));
    let has_lost_a_pod =
        crew.lost.iter().any(|lost| lost.work.is_some()) || is_short_of(crew, membership_around(facts, crew, waves)?);
    crashes.chain(has_lost_a_pod.then(|| of_lost_pod(crew))).min_by_key(|failure| failure.at)
}

/// The membership that its workers, or else their peers, were started with.
fn membership_around(facts: &Facts<'_>, crew: &Crew<'_>, waves: &BTreeMap<usize, Wave>) -> Option<Membership> {
    let replacements = &facts.stages[crew.place.0].counts.replacements;
    let has_restarted_alone = replacements.iter().any(|each| each.index.try_into() == Ok(crew.place.1));
    let of_peers = || waves.get(&orders::wave_of(facts, crew).filter(|_| !has_restarted_alone)?)?.started_with;
    orders::started_with(crew).or_else(of_peers)
}

fn is_short_of(crew: &Crew<'_>, membership: Membership) -> bool {
    crew.members.len() < crew.size || crew.members.iter().any(|member| member.pod.created > membership.newest_pod)
}

/// Its worker has exited with an error, or its container has been killed with the agent in it.
fn of_worker<'r, 'a>(crew: &'r Crew<'a>, member: Member<'a>) -> Option<Failure<'r, 'a>> {
    let (agent, work) = member.agent.zip(member.work)?;
    let mut killings = member.pod.troubles.iter().filter(|trouble| trouble.exit_code.is_some());
    let (at, trouble) = match &work.exit {
        Some(Exit { code: Some(0), .. }) => return None,
        Some(Exit { code: Some(_), at, .. }) => (Some(agent.time_of(*at)), None),
        Some(_) => {
            let killing = killings.max_by_key(|trouble| trouble.at.second);
            (killing.and_then(time_of), killing)
        }
        None if member.is_connected() || agent.report.leaving.is_some() => return None,
        // Then it is a lost pod, whatever its container exited with.
        None if member.pod.deletion.is_some() || member.pod.disruption().is_some() => return None,
        None => {
            let killing = killings.find(|trouble| trouble.at.second >= agent.heard_at.as_second())?;
            (time_of(killing), Some(killing))
        }
    };
    Some(Failure { crew, member: Some(member), at, exit: work.exit.as_ref(), trouble })
}

fn of_lost_pod<'r, 'a>(crew: &'r Crew<'a>) -> Failure<'r, 'a> {
    // A Job's failed pods stay, so the latest is the one in question.
    let member = crew.lost.iter().copied().max_by_key(|lost| (lost.work.is_some(), lost.pod.created));
    let Some(Member { pod, agent, .. }) = member else {
        return Failure { crew, member, at: None, exit: None, trouble: None };
    };
    let own = || {
        pod.troubles.iter().find(|trouble| {
            trouble.restarted.is_none() && pod.deletion.is_none_or(|deletion| trouble.at.is_before(deletion.at))
        })
    };
    let trouble = pod.disruption().or_else(own);
    let deleted = pod.deletion.and_then(|deletion| Timestamp::from_second(deletion.at.second).ok());
    let told_to_stop = agent.and_then(|agent| Some(agent.time_of(agent.report.leaving?)));
    let at = [trouble.and_then(time_of), deleted, told_to_stop].into_iter().flatten().min();
    Failure { crew, member, at, exit: None, trouble }
}

fn time_of(trouble: &Trouble) -> Option<Timestamp> {
    Timestamp::from_second(trouble.at.second).ok()
}

fn incident(facts: &Facts<'_>, failure: &Failure<'_, '_>) -> Incident {
    let Failure { crew, member, at, exit, trouble } = *failure;
    let exit_code = exit.and_then(|exit| exit.code).or(trouble.and_then(|trouble| trouble.exit_code));
    let was_deleted = member.is_none_or(|member| member.pod.deletion.is_some());
    let (cause, said) = match (trouble, exit) {
        (Some(trouble), _) => {
            (trouble.kind, member.map_or("", |it| cause::message_of(facts, crew.place, it.pod, trouble)))
        }
        (None, Some(exit)) if exit.is_out_of_memory => (CauseKind::OOMKilled, &*exit.summary),
        (None, Some(exit)) if exit.code.is_some() => (CauseKind::Error, &*exit.summary),
        (None, None) if was_deleted => (CauseKind::Evicted, "someone deleted the pod"),
        (None, _) => (CauseKind::Error, "the worker's container was stopped"),
    };
    let mut incident = Incident {
        at,
        kind: IncidentKind::Failure { pods_have_stopped: true },
        place: Some(crew.place),
        reason: ORDINARY_REASON.to_owned(),
        message: exit_code.map_or_else(|| "its pod was lost".to_owned(), |code| format!("exit code {code}")),
        cause,
        blame: Some(Box::new(Blame {
            exit_code,
            ..member.map(|member| Blame::on(member.pod, said)).unwrap_or_default()
        })),
        other_messages: exit.into_iter().flat_map(words_of).collect(),
        up_jobs_lost: up_jobs_lost(facts, crew),
        keeps_pods: true,
    };
    let is_disruption = trouble.is_some_and(|trouble| trouble.kind.is_disruption());
    let verdict = match member {
        _ if is_disruption && disruption::is_on(facts) => Verdict::Ignore,
        Some(member) => pod_failure_policy::verdict(facts, crew.place.0, member.pod, exit_code, is_disruption),
        None => Verdict::Count,
    };
    match verdict {
        Verdict::Count => {}
        Verdict::Ignore => {
            incident.kind = IncidentKind::Disruption;
            if is_disruption { "Disrupted" } else { "PodFailurePolicy" }.clone_into(&mut incident.reason);
        }
        Verdict::FailJob(message) => {
            "PodFailurePolicy".clone_into(&mut incident.reason);
            incident.other_messages.push(std::mem::replace(&mut incident.message, message));
        }
    }
    incident
}

/// A Job's pods stay ready whatever becomes of their workers.
fn up_jobs_lost(facts: &Facts<'_>, failed: &Crew<'_>) -> i32 {
    let stage = &facts.stages[failed.place.0];
    let crews = facts.roll.crews.iter().filter(|crew| crew.place.0 == stage.position);
    let idle = crews.filter(|crew| crew.place == failed.place || !crew.is_working());
    let lost = idle.filter(|crew| matches!(stage.slots[crew.place.1], Slot::Unfinished(job) if job.up));
    lost.count().try_into().unwrap_or(i32::MAX)
}
