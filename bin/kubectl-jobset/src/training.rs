//! A supervised run's progress, in words.

use jobset_api::{Phase, Progress, Reason, TrainingProgress};
use k8s_openapi::jiff::Timestamp;

use crate::output::{age, safe, span};

/// Such as `901/1000`.
pub(crate) fn step(training: &TrainingProgress) -> Option<String> {
    let step = training.step?;
    Some(training.total.map_or_else(|| step.to_string(), |total| format!("{step}/{total}")))
}

/// Such as `loss=0.31 lr=0.001`.
pub(crate) fn metrics(training: &TrainingProgress) -> Option<String> {
    let all: Vec<String> =
        training.metrics.iter().map(|(name, value)| format!("{}={}", safe(name), safe(value))).collect();
    if all.is_empty() { None } else { Some(all.join(" ")) }
}

/// How long it has left. Only a run that is working has an end in sight.
pub(crate) fn time_left(progress: &Progress) -> Option<String> {
    let is_working = progress.phase == Phase::Running && !is_stalled(progress);
    let end = progress.training.as_ref().filter(|_| is_working)?.estimated_end_time.as_ref()?;
    Some(span((end.0.as_second() - Timestamp::now().as_second()).max(0)))
}

pub(crate) fn is_stalled(progress: &Progress) -> bool {
    progress.reason == Some(Reason::NoProgress)
}

/// All of it, on one line.
pub(crate) fn line(progress: &Progress) -> Option<String> {
    let training = progress.training.as_ref()?;
    let last = training.last_progress_time.as_ref().filter(|_| !progress.phase.is_terminal());
    let parts = [
        step(training).map(|step| format!("step {step}")),
        metrics(training),
        time_left(progress).map(|left| format!("ends in about {left}")),
        last.map(|last| format!("as of {} ago", age(Some(last)))),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.len() > usize::from(last.is_some()) { Some(parts.join("  ")) } else { None }
}
