//! What looks healthy and may not be. Each is a Warning and a part of the message, and none stops a run.

use jobset_agent_core::protocol::WorkerProgress;
use jobset_api::Reason;

use crate::facts::all::Facts;
use crate::facts::workers::{JobWorkers, Worker};
use crate::steps::{Prominence, Steps, Wait};

/// A run may log so seldom that its first line after a resume is a little before or after its checkpoint.
const STEPS_OF_SLACK: i64 = 10;

pub(super) fn say(facts: &Facts<'_>, steps: &mut Steps) {
    let all = [
        (Reason::SeparateModels, separate_models(facts)),
        (Reason::PatternUnmatched, unmatched_pattern(facts)),
        (Reason::NotANumber, not_a_number(facts)),
        (Reason::DidNotResume, did_not_resume(facts)),
        (Reason::EndedEarly, early_end(facts)),
    ];
    let found = all.into_iter().filter_map(|(reason, note)| Some(Wait::saying(reason, note?)));
    steps.waits.extend(found.map(|wait| wait.shown_as(Prominence::Aside)));
}

/// The progress that surely is of the training, and whose steps can be compared.
fn counted<'a>(facts: &Facts<'a>) -> impl Iterator<Item = &'a WorkerProgress> {
    facts.workers.started().filter_map(|(_, work)| work.progress.as_ref()).filter(|it| !it.is_a_guess && !it.has_fallen)
}

/// Until the run is taken to be under way, its wait for the first progress says so more gently.
fn unmatched_pattern(facts: &Facts<'_>) -> Option<String> {
    let note = "no line has ever matched the progress pattern, so any output counts as a sign of life";
    (facts.workers.has_unmatched_pattern && facts.workers.have_got_going(facts.now)).then(|| note.to_owned())
}

/// Only the first process of a Transformers training sends reports.
fn separate_models(facts: &Facts<'_>) -> Option<String> {
    let together = facts.workers.jobs.iter().filter(|job| job.stage.shares_a_world);
    let mut reporting = together
        .flat_map(|job| &job.present)
        .filter(|worker| worker.work.and_then(|work| work.progress.as_ref()).is_some_and(|it| it.is_from_trainer));
    reporting.nth(1)?;
    let note = "several pods send Trainer's progress reports, so each trains a model of its own; start the script with torchrun, and on CPUs give it use_cpu=True";
    Some(note.to_owned())
}

fn not_a_number(facts: &Facts<'_>) -> Option<String> {
    let stored = facts.status.progress.as_ref().filter(|_| facts.workers.have_started())?;
    let metric = stored.not_a_number_metric.as_deref().unwrap_or("a metric");
    Some(format!("{metric} has been NaN or infinite since {}", stored.not_a_number_since.as_ref()?.0))
}

fn did_not_resume(facts: &Facts<'_>) -> Option<String> {
    let stored = facts.status.progress.as_ref().filter(|_| facts.workers.worlds.len() == 1)?;
    let (saved, saved_at) = (stored.saved_step?, stored.saved_time.as_ref()?.0);
    if saved_at > facts.workers.last_start()? || facts.status.attempts.iter().any(|attempt| attempt.steps_fell) {
        return None;
    }
    let (epoch, first) = counted(facts).filter_map(|it| Some((it.first_epoch, it.first?.0))).max()?;
    let (began, checkpoint) = match epoch.zip(stored.saved_epoch) {
        // A trainer may count an epoch that it resumes from its start.
        Some((epoch, saved)) => (epoch < saved).then(|| (format!("epoch {epoch}"), format!("epoch {saved}")))?,
        None if first.saturating_add(STEPS_OF_SLACK.max(saved / 100)) >= saved => return None,
        None => (format!("step {first}"), format!("step {saved}")),
    };
    Some(format!(
        "the workers began at {began}, although {checkpoint} had been saved; check that the script loads its checkpoint"
    ))
}

/// Stopping early can be meant, so the JobSet completes all the same.
fn early_end(facts: &Facts<'_>) -> Option<String> {
    let has_crashed =
        |worker: &&Worker<'_>| worker.exit().is_some_and(|it| it.is_a_success() && it.follows_a_traceback);
    if let Some(worker) = facts.workers.jobs.iter().flat_map(JobWorkers::all).find(has_crashed) {
        let pod = &worker.pod.name;
        return Some(format!(
            "the worker of pod {pod} exited with 0 after a traceback; if it is piped, as to tee, use `set -o pipefail`"
        ));
    }
    if !facts.workers.worlds.iter().all(|world| world.is_done) {
        return None;
    }
    let (step, total) = counted(facts).filter(|it| it.epoch.is_none()).filter_map(|it| it.step.zip(it.total)).max()?;
    (step < total - total / 4 - 1).then(|| format!("the workers exited with 0 at step {step} of {total}"))
}
