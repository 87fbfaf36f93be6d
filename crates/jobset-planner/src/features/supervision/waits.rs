//! What a supervised run is waiting for, in words. Each message costs a write, so they change seldom.

use std::time::Duration;

use jobset_api::{Phase, Reason};

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::roll::Crew;
use crate::features::supervision::{orders, stall};
use crate::model::pod::ObservedPod;
use crate::recovery::progress;
use crate::steps::{Blocks, Prominence, Steps, Wait};

const NAMES_SHOWN: usize = 3;
/// A restart that takes longer than this names the pod that it waits for.
const SLOW_RESTART: Duration = Duration::from_secs(10);
/// With no `stall-timeout`, a run is said to have no progress after this long.
const LONG_SILENCE: Duration = Duration::from_mins(10);

/// Without its agents, each pod of a run would train on its own, and write over the others' checkpoints.
pub(super) fn block_if_unable(facts: &Facts<'_>, steps: &mut Steps) {
    let (reason, why) = match (&facts.resolved.cannot_supervise, &facts.observed.settings.agents) {
        (Some(why), _) => (Reason::InvalidSpec, why.as_str()),
        (None, None) => (Reason::AgentsMissing, "the controller was started without --agent-image and --agent-url"),
        (None, Some(agents)) if agents.authority.is_empty() => {
            (Reason::AgentsMissing, "the controller has no certificate to give its agents yet")
        }
        (None, Some(_)) => return,
    };
    let wait = Wait::saying(reason, format!("it cannot be supervised: {why}")).shown_as(Prominence::Fault);
    steps.wait(Wait { stops_clocks: true, ..wait.blocking(Blocks::Creations) });
}

pub(super) fn say(facts: &Facts<'_>, holdout: Option<&ObservedPod>, steps: &mut Steps) {
    if facts.roll.last_progress.is_some() {
        let next = progress::next_write(facts).filter(|next| *next > facts.now);
        steps.wake_by(
            next.unwrap_or_else(|| {
                clocks::after(facts.now, orders::report_interval(facts).max(Duration::from_secs(2)))
            }),
        );
    }
    let said =
        missing_agents(facts, steps).or_else(|| starting(facts, holdout, steps)).or_else(|| no_progress(facts, steps));
    steps.waits.extend(said);
    steps.waits.extend(separate_models(facts));
}

/// Only the first process of a Transformers training sends reports.
fn separate_models(facts: &Facts<'_>) -> Option<Wait> {
    let together = facts.roll.crews.iter().filter(|crew| orders::wave_of(facts, crew).is_some());
    let mut reporting = together
        .flat_map(|crew| &crew.members)
        .filter(|member| member.work.and_then(|work| work.progress.as_ref()).is_some_and(|it| it.is_from_trainer));
    reporting.nth(1)?;
    let note = "several pods send Trainer's progress reports, so each trains a model of its own; start the script with torchrun, and on CPUs give it use_cpu=True";
    Some(Wait::saying(Reason::SeparateModels, note).shown_as(Prominence::Aside))
}

fn missing_agents(facts: &Facts<'_>, steps: &mut Steps) -> Option<Wait> {
    let members = facts.roll.crews.iter().flat_map(|crew| &crew.members);
    let mut missing = members
        .filter(|member| member.missed_from(facts.observed).is_some_and(|from| steps.has_reached(from, facts.now)));
    let names: Vec<&str> = missing.by_ref().take(NAMES_SHOWN).map(|member| &*member.pod.name).collect();
    let more = match missing.count() {
        _ if names.is_empty() => return None,
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let url = &facts.observed.settings.agents.as_ref()?.url;
    let note = format!(
        "the agents of these pods are not connected: {}{more}; they must be able to reach {url}, and their logs say why they cannot",
        names.join(", ")
    );
    Some(Wait::saying(Reason::AgentsMissing, note))
}

fn starting(facts: &Facts<'_>, holdout: Option<&ObservedPod>, steps: &mut Steps) -> Option<Wait> {
    let has_pods = facts.roll.crews.iter().any(|crew| !crew.members.is_empty());
    let is_running =
        facts.status.phase == Some(Phase::Running) && facts.stages.iter().all(|stage| stage.counts.phase.is_some());
    if !has_pods || is_running || facts.roll.last_progress.is_some() || facts.roll.crews.iter().all(Crew::is_done) {
        return None;
    }
    let began = facts.status.attempts.last().and_then(|attempt| attempt.start_time.as_ref());
    let is_slow = began.is_some_and(|began| steps.has_reached(clocks::after(began.0, SLOW_RESTART), facts.now));
    let has_started = facts.roll.started().next().is_some();
    let note = match holdout {
        Some(pod) if is_slow && !has_started => {
            format!("waiting for the workers of the earlier attempt to stop, such as that of {}", pod.name)
        }
        _ if !has_started && facts.unready_jobs().is_some() => return None,
        _ if is_slow && has_started && facts.resolved.has_progress_pattern => {
            "the workers run, and no line of theirs has matched the progress pattern yet".to_owned()
        }
        _ => "starting the workers, and waiting for their first progress".to_owned(),
    };
    Some(Wait::saying(Reason::StartingWorkers, note))
}

fn no_progress(facts: &Facts<'_>, steps: &mut Steps) -> Option<Wait> {
    let (from, until) = stall::silence(facts)?;
    let patience = facts.resolved.options.stall_timeout.map_or(LONG_SILENCE, |timeout| (timeout / 2).min(LONG_SILENCE));
    if until < clocks::after(from, patience) {
        steps.wake_by(clocks::after(from, patience).max(clocks::after(facts.now, orders::report_interval(facts))));
        return None;
    }
    let since = facts.status.progress.as_ref().and_then(|stored| stored.last_progress_time.as_ref());
    let is_stored =
        since.is_some_and(|since| since.0.as_second() + 1 >= facts.roll.last_progress.unwrap_or(from).as_second());
    let note = match since.filter(|_| is_stored) {
        Some(since) => format!("the workers run, and have made no progress since {}", since.0),
        None => "the workers run, and have made no progress for a while".to_owned(),
    };
    Some(Wait::saying(Reason::NoProgress, note))
}
