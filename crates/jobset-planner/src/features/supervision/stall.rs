//! `jobset-rs/stall-timeout`: workers that run, and make no progress.

use jobset_api::{CauseKind, keys};
use jobset_syntax::go::duration_text;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::roll::Member;
use crate::features::supervision::orders;
use crate::model::incident::{Blame, Incident, IncidentKind, Place};
use crate::steps::Steps;

fn running<'a>(facts: &Facts<'a>) -> impl Iterator<Item = (Place, Member<'a>)> {
    let members = facts.roll.crews.iter().flat_map(|crew| crew.members.iter().map(|member| (crew.place, *member)));
    members.filter(|(_, member)| member.is_running())
}

/// From when, and up to when, every running worker is known to have made no progress. Time in which an agent
/// could not be heard does not count.
pub(super) fn silence(facts: &Facts<'_>) -> Option<(Timestamp, Timestamp)> {
    let mut members = facts.roll.crews.iter().flat_map(|crew| &crew.members);
    if members.any(|member| member.pod.has_started && !member.is_connected() && !member.is_done()) {
        return None;
    }
    let mut from = facts.roll.last_progress;
    let mut until = None;
    for (_, member) in running(facts) {
        let (agent, work) = member.agent.zip(member.work)?;
        from = from.max(Some(agent.connected_since?)).max(Some(agent.time_of(work.started)));
        until = Some(until.map_or(agent.heard_at, |until| agent.heard_at.min(until)));
    }
    from.zip(until)
}

pub(super) fn incident(facts: &Facts<'_>, steps: &mut Steps) -> Option<Incident> {
    let options = &facts.resolved.options;
    // Until the first progress, `ready-timeout` is the limit if there is one.
    let timeout =
        options.stall_timeout.filter(|_| facts.roll.last_progress.is_some() || options.ready_timeout.is_none())?;
    let (from, until) = silence(facts)?;
    let deadline = clocks::after(from, timeout);
    if until < deadline {
        steps.wake_by(deadline.max(clocks::after(facts.now, orders::report_interval(facts) / 2)));
        return None;
    }

    let message = format!("the run made no progress for {}", duration_text(timeout));
    let stopped: Vec<_> =
        running(facts).filter(|(_, member)| member.work.is_some_and(|work| work.has_stopped_process)).collect();
    let (place, blame) = match stopped[..] {
        [(place, only)] => {
            (place, Blame::on(only.pod, &format!("{message}, and one of this pod's processes was stopped")))
        }
        _ => (
            running(facts).next()?.0,
            Blame { message: format!("{message}; each Python worker's log has its stacks"), ..Blame::default() },
        ),
    };
    Some(Incident {
        at: facts.roll.last_progress.or(Some(from)),
        kind: IncidentKind::Failure { pods_have_stopped: true },
        place: Some(place),
        reason: keys::STALLED_REASON.to_owned(),
        message,
        cause: CauseKind::Stalled,
        blame: Some(Box::new(blame)),
        keeps_pods: true,
        ..Incident::default()
    })
}
