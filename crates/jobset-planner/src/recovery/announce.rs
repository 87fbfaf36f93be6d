//! The events, the condition and the words that tell of a restart or a failure.

use jobset_api::{CauseKind, condition};
use jobset_syntax::{last_bytes, one_line};

use crate::facts::all::Facts;
use crate::model::incident::{Cure, IncidentKind};
use crate::model::plan::{Answer, Event};
use crate::model::restart::{Decision, Depth, Jobs, Outcome, Restart, Verdict};
use crate::status::draft::Draft;

pub(super) fn outcome(draft: &mut Draft, facts: &Facts<'_>, outcome: &Outcome) {
    for decision in outcome.decisions() {
        let incident = decision.incident();
        let restarts = matches!(outcome, Outcome::Restarts(_)).then(|| name_of(&decision.restart));
        draft.answers.push(Answer { restarts, cause: decision.cause.clone(), at: incident.at });
        if restarts.is_some() {
            restart(draft, facts, decision);
        } else if decision.restart.depth == Depth::AlreadyDone {
            draft.events.push(Event::warning("PodRestartedTooOften", &incident.message));
        }
    }
}

/// As the metrics have it.
fn name_of(restart: &Restart) -> &'static str {
    match restart {
        Restart { jobs: Jobs::One(_), .. } => "Job",
        Restart { depth: Depth::Jobs, .. } => "JobSet",
        _ => "Processes",
    }
}

fn restart(draft: &mut Draft, facts: &Facts<'_>, decision: &Decision) {
    let incident = decision.incident();
    let is_of_all = decision.restart.jobs == Jobs::All;
    if incident.kind == IncidentKind::Request {
        if is_of_all {
            draft.set_condition_quietly(condition::RESTARTING, true, &incident.reason, &incident.message);
        }
        return draft.events.push(Event::normal(format!("Restart{}", incident.reason), &incident.message));
    }
    let words = in_words(facts, decision);
    if decision.restart.depth == Depth::AlreadyDone {
        return draft.events.push(Event::warning("RestartedInPlace", words));
    }
    if is_of_all {
        draft.set_condition(condition::RESTARTING, true, &reason_of(&decision.verdict), &words);
    }
    // An event has the name of the failure policy's action that would have done the same.
    let reason = match (is_of_all, decision.is_charged()) {
        _ if !incident.kind.is_a_failure() => format!("Restart{}", incident.reason),
        (true, true) => "RestartJobSetFailurePolicyAction".to_owned(),
        (true, false) => "RestartJobSetAndIgnoreMaxRestartsFailurePolicyAction".to_owned(),
        (false, true) => "RestartJobFailurePolicyAction".to_owned(),
        (false, false) => "RestartJobAndIgnoreMaxRestartsFailurePolicyAction".to_owned(),
    };
    draft.events.push(Event::warning(reason, words));
}

fn reason_of(verdict: &Verdict) -> String {
    match &verdict.rule {
        _ if !verdict.incident.kind.is_a_failure() => verdict.incident.reason.clone(),
        // A rule that no webhook has checked may have any name, or none.
        Some(rule) => {
            let name: String = rule.chars().take(128).collect();
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_,:".contains(c), "_");
            format!("FailurePolicy_{}", name.trim_end_matches([',', ':']))
        }
        None => "DefaultFailurePolicy".to_owned(),
    }
}

/// An incident, its consequence and its cause.
pub(super) fn in_words(facts: &Facts<'_>, decision: &Decision) -> String {
    let Decision { verdict: Verdict { incident, explanation, .. }, cause, .. } = decision;
    let what = match incident.site.job().map(|job| facts.job_name(job)) {
        None => incident.message.clone(),
        Some(job) if matches!(incident.cause, CauseKind::Stalled | CauseKind::Diverged) => {
            format!("in Job {job}, {}", incident.message)
        }
        Some(job) if !incident.kind.is_a_failure() => format!("Job {job} cannot go on ({})", incident.summary()),
        Some(job) if incident.cure == Cure::NewProcesses => {
            format!("a worker of Job {job} has stopped ({})", incident.summary())
        }
        Some(job) => format!("Job {job} failed ({})", incident.summary()),
    };
    let Some(pod) = &cause.pod else { return format!("{what}; {explanation}") };
    // These words go into conditions, events and the log, so they never quote a worker. An event holds 1 KiB in all.
    let public = cause.message.as_deref().filter(|_| !cause.quotes_a_worker());
    let mut cause = cause.clone();
    cause.message = public.map(|message| last_bytes(message, 300).to_owned());
    format!("{what}; {explanation}; it began with pod {pod} ({})", one_line(&cause.in_words(), 700))
}
