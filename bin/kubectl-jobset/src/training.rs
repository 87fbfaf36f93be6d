//! A supervised run's progress, in words.

use jobset_api::{Phase, Progress, Reason, TrainingProgress};
use k8s_openapi::jiff::Timestamp;

use crate::output::{age, safe, span};

/// Such as `901/1000`, or `12/50 of epoch 3`.
pub(crate) fn step(training: &TrainingProgress) -> Option<String> {
    let total = training.total.map(|total| format!("/{total}")).unwrap_or_default();
    let epoch = training.epoch.map(|epoch| format!(" of epoch {epoch}")).unwrap_or_default();
    Some(format!("{}{total}{epoch}", training.step?))
}

/// Such as `loss=0.31 lr=0.001`, with the loss first. `show` gives each value's text.
pub(crate) fn metrics(training: &TrainingProgress, show: fn(&str) -> String) -> Option<String> {
    let mut all: Vec<_> =
        training.metrics.iter().filter(|(name, _)| *name != "epoch" || training.epoch.is_none()).collect();
    all.sort_by_key(|(name, _)| (*name != "loss", !name.to_lowercase().contains("loss")));
    let all: Vec<String> = all.into_iter().map(|(name, value)| safe(&format!("{name}={}", show(value)))).collect();
    if all.is_empty() { None } else { Some(all.join(" ")) }
}

/// A number to four significant digits. Any other text stays as it is.
pub(crate) fn rounded(value: &str) -> String {
    let number = value.parse::<f64>().ok().filter(|number| number.is_finite() && number.fract() != 0.0);
    let Some(number) = number.and_then(|number| format!("{number:.3e}").parse::<f64>().ok()) else {
        return value.to_owned();
    };
    if number.abs() < 1e-3 { format!("{number:e}") } else { number.to_string() }
}

/// How much work a stop would lose.
pub(crate) fn seconds_at_risk(progress: &Progress) -> Option<i64> {
    progress.training.as_ref().filter(|_| progress.phase == Phase::Running)?.seconds_at_risk()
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
        metrics(training, rounded),
        training.saved_step.map(|step| format!("saved {step}")),
        seconds_at_risk(progress).map(|seconds| format!("{} at risk", span(seconds))),
        time_left(progress).map(|left| format!("ends in about {left}")),
        last.map(|last| format!("as of {} ago", age(Some(last)))),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.len() > usize::from(last.is_some()) { Some(parts.join("  ")) } else { None }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_metric_is_rounded_only_if_it_is_a_fraction() {
        let values = ["0.3141592", "7.25E+00", "4.5E-05", "1234567", "nan", "***"];
        assert_eq!(values.map(super::rounded), ["0.3142", "7.25", "4.5e-5", "1234567", "nan", "***"]);
    }
}
