//! `lint --log`: what a JobSet's agents would read from a saved log.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use jobset_agent_core::reading::{Figure, LineReader, Patterns, Shown, Source};
use jobset_api::{Config, JobSet, TrainingProgress};
use jobset_syntax::go_regex;
use serde::Serialize;

use crate::output::safe;
use crate::training;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reading {
    name: String,
    /// Unset if no line is progress.
    source: Option<&'static str>,
    first_step: Option<i64>,
    progress: TrainingProgress,
    checkpoints: u32,
}

pub(crate) fn text_of(log: &Path) -> Result<String> {
    let bytes = std::fs::read(log).with_context(|| format!("cannot read {}", log.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

impl Reading {
    pub(crate) fn of(jobset: &JobSet, config: &Config, log: &str) -> Self {
        let (options, _) = config.defaults.options_of(jobset);
        let [progress, checkpoint] =
            [options.progress_pattern, options.checkpoint_pattern].map(|text| go_regex::compile(&text?).ok());
        let patterns = Patterns { progress, checkpoint };
        let (mut reader, mut shown) = (LineReader::default(), Shown::default());
        for line in log.split_inclusive(['\n', '\r']).chain(["\n"]) {
            reader.take(line.as_bytes(), &patterns).into_iter().for_each(|finding| shown.note(finding, Duration::ZERO));
        }
        let read = shown.progress(Duration::ZERO, Figure::text).unwrap_or_default();
        let save = shown.save(Duration::ZERO).unwrap_or_default();
        let mut progress = TrainingProgress::default();
        (progress.step, progress.epoch, progress.total) = (read.step, read.epoch, read.total);
        (progress.saved_step, progress.saved_epoch) = (save.step, save.epoch);
        progress.metrics = read.metrics;
        let first_step = read.first.map(|(step, _)| step);
        let source = shown.source().map(name_of);
        Self { name: jobset.name().to_owned(), source, first_step, progress, checkpoints: save.count }
    }

    pub(crate) fn in_words(&self) -> String {
        let Self { name, progress, .. } = self;
        let figures =
            [training::step(progress).map(|step| format!("step {step}")), training::metrics(progress, str::to_owned)];
        let figures: Vec<String> = figures.into_iter().flatten().collect();
        let of_progress = match self.source {
            None => "no line is progress, so any output would count as a sign of life".to_owned(),
            Some(source) if figures.is_empty() => format!("{source} matches, and gives no step"),
            Some(source) => format!("{source} gives {}", figures.join(", ")),
        };
        let of_saves = match (self.checkpoints, progress.saved_step) {
            (0, _) => "no line confirms a checkpoint".to_owned(),
            (count, None) => format!("checkpoints: {count}"),
            (count, Some(step)) => format!("checkpoints: {count}, the latest at step {step}"),
        };
        safe(&format!("{name}: {of_progress}; {of_saves}"))
    }
}

fn name_of(source: Source) -> &'static str {
    match source {
        Source::Pattern => "its progress pattern",
        Source::Megatron => "Megatron's or NeMo's log",
        Source::Torchtitan => "torchtitan's log",
        Source::MaxText => "MaxText's log",
        Source::DeepSpeed => "DeepSpeed's log",
        Source::Transformers => "Transformers' log",
        Source::Lightning => "Lightning's bar",
        Source::Keras => "Keras's bar",
        Source::PlainBar => "a bar with no title",
    }
}
