//! What one worker has shown of its progress and its checkpoints. Every time here is the time since the agent began.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use jobset_syntax::one_line;

use super::Finding;
use super::formats::{Meaning, Source};
use crate::protocol::{MAX_METRICS, NotANumber, Save, WorkerProgress, millis};

/// Events that are closer than this are one, as when each rank prints its own line.
const SAME_MOMENT: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Shown {
    source: Option<Source>,
    progress: Pace,
    position: Position,
    first: Option<(Position, Duration)>,
    total: Option<i64>,
    /// The epoch that a heading has announced.
    coming_epoch: Option<i64>,
    /// Its steps go on from one epoch to the next, so they need no epoch to be ordered.
    counts_across_epochs: bool,
    has_fallen: bool,
    is_from_trainer: bool,
    metrics: BTreeMap<String, Metric>,
    saves: Pace,
    saved: Position,
    save_count: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Position {
    epoch: Option<i64>,
    step: Option<i64>,
}

struct Metric {
    figure: Figure,
    /// When it was first and last seen to be NaN or infinite, if it still is.
    not_a_number: Option<(Duration, Duration)>,
}

/// A value in its line. Whether it is part of a secret shows only in the whole line.
#[derive(Clone, Debug)]
pub struct Figure {
    pub line: Arc<str>,
    pub part: Range<usize>,
}

/// When something last happened, and how long it usually takes to happen again.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    pub latest: Option<Duration>,
    pub usual_gap: Option<Duration>,
}

impl Pace {
    pub fn note(&mut self, now: Duration) {
        let gap = self.latest.replace(now).map(|before| now.saturating_sub(before));
        if let Some(gap) = gap.filter(|gap| *gap >= SAME_MOMENT) {
            self.usual_gap = Some(self.usual_gap.map_or(gap, |usual| (usual * 3 + gap) / 4));
        }
    }
}

impl Figure {
    pub fn text(&self) -> &str {
        self.line[self.part.clone()].trim()
    }

    /// Such as `1200`, `1,200`, `1.2k` or `3.5`, which as an epoch is the third.
    #[expect(clippy::cast_possible_truncation, reason = "the cast saturates, and a count has no fraction")]
    fn as_count(&self) -> Option<i64> {
        let digits = self.text().replace([',', '_', '\'', ' ', '\u{a0}', '\u{202f}'], "");
        let factor = match digits.chars().last()? {
            'k' | 'K' => 1e3,
            'm' | 'M' => 1e6,
            'b' | 'B' | 'G' => 1e9,
            _ => return digits.split('.').next().filter(|_| !digits.contains(['e', 'E']))?.parse().ok(),
        };
        Some((digits[..digits.len() - 1].parse::<f64>().ok()? * factor).round() as i64)
    }

    fn is_not_a_number(&self) -> bool {
        let word = self.text().trim_matches(|c: char| !c.is_ascii_alphanumeric());
        ["nan", "inf", "infinity"].iter().any(|each| word.eq_ignore_ascii_case(each))
    }
}

impl From<&str> for Figure {
    fn from(value: &str) -> Self {
        Self { line: value.into(), part: 0..value.len() }
    }
}

impl Finding {
    fn count(&self, name: &str) -> Option<i64> {
        self.figures.iter().rfind(|(each, _)| each == name)?.1.as_count()
    }
}

impl Shown {
    pub fn note(&mut self, finding: Finding, now: Duration) {
        match finding.meaning {
            Meaning::Save => self.note_save(&finding, now),
            Meaning::Heading => {
                self.coming_epoch = finding.count("epoch").or(self.coming_epoch);
                self.total = finding.count("total").or(self.total);
            }
            Meaning::Bar(_) if finding.count("step") == Some(0) => {}
            Meaning::Bar(source) | Meaning::Step(source) => {
                if let Some(source) = self.accepted(source, finding.count("total")) {
                    self.note_progress(source, finding, now);
                }
            }
        }
    }

    /// A report in Kubeflow Trainer's protocol. `step` and `total` are no metrics.
    pub fn note_trainers_report<'a>(&mut self, figures: impl IntoIterator<Item = (&'a str, &'a str)>, now: Duration) {
        self.is_from_trainer = true;
        let source = self.source.filter(|source| *source == Source::Pattern).unwrap_or(Source::Transformers);
        let figures = figures.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
        self.note_progress(source, Finding { meaning: Meaning::Step(source), figures }, now);
    }

    /// The source that a line counts as, unless a better one has been seen.
    fn accepted(&mut self, source: Source, total: Option<i64>) -> Option<Source> {
        let is_same_bar = self.total.is_none() || self.total == total;
        match (self.source, source) {
            (Some(Source::Transformers), Source::PlainBar) => is_same_bar.then_some(Source::Transformers),
            (Some(known), _) if known > source => None,
            (Some(Source::PlainBar), Source::PlainBar) if is_same_bar => Some(source),
            (Some(Source::PlainBar), Source::Transformers) if self.position.step < self.total => Some(source),
            (Some(known), _) if known < source || known == Source::PlainBar => {
                // What was counted so far was not the training.
                (self.position, self.first) = Default::default();
                self.total.take_if(|_| known == Source::PlainBar);
                self.metrics.clear();
                Some(source)
            }
            _ => Some(source),
        }
    }

    fn note_progress(&mut self, source: Source, finding: Finding, now: Duration) {
        self.source = Some(source);
        let before = self.position;
        let epoch = match source {
            Source::Keras => self.coming_epoch,
            Source::Lightning | Source::Pattern => finding.count("epoch").or(before.epoch),
            _ => None,
        };
        self.position = Position { epoch, step: finding.count("step").or(before.step) };
        self.total = finding.count("total").or(self.total);
        // A pattern with no groups has nothing that could repeat itself.
        let mut is_new = finding.figures.is_empty() || self.position != before || self.progress.latest.is_none();
        for (name, figure) in finding.figures {
            let is_a_count = matches!(&*name, "step" | "total") || (name == "epoch" && source != Source::Pattern);
            if !is_a_count {
                is_new |= self.note_metric(name, figure, now);
            }
        }
        if is_new {
            self.progress.note(now);
        }
        if let Some((step, step_before)) = self.position.step.zip(before.step) {
            // Ranks that share a log can be a step apart, so only a fall to half is a new count.
            let has_fallen = step < step_before.saturating_sub(1) && step <= step_before / 2;
            self.has_fallen |= has_fallen && epoch == before.epoch;
            self.counts_across_epochs |= source == Source::Pattern && epoch > before.epoch && step > step_before;
        }
        self.first = self.first.or(self.position.step.map(|_| (self.position, now)));
    }

    /// Says whether its value has changed.
    fn note_metric(&mut self, name: String, figure: Figure, now: Duration) -> bool {
        let known = self.metrics.get(&name);
        if known.is_none() && self.metrics.len() >= MAX_METRICS {
            return false;
        }
        let has_changed = known.is_none_or(|known| known.figure.text() != figure.text());
        let since = known.and_then(|known| known.not_a_number).map_or(now, |(since, _)| since);
        let not_a_number = figure.is_not_a_number().then_some((since, now));
        self.metrics.insert(name, Metric { figure, not_a_number });
        has_changed
    }

    fn note_save(&mut self, finding: &Finding, now: Duration) {
        let epoch = finding.count("epoch").or(self.position.epoch);
        self.saved = Position { epoch, step: finding.count("step").or(self.position.step) };
        self.saves.note(now);
        self.save_count = self.save_count.saturating_add(1);
    }

    /// What changes only when the controller should hear at once.
    pub fn outline(&self) -> (bool, bool, u32) {
        (self.progress.latest.is_some(), self.position.step.is_some(), self.save_count)
    }

    pub fn source(&self) -> Option<Source> {
        self.source
    }

    pub fn step(&self) -> Option<i64> {
        self.position.step
    }

    pub fn usual_step(&self) -> Option<Duration> {
        self.progress.usual_gap
    }

    fn epoch_of(&self, position: Position) -> Option<i64> {
        position.epoch.filter(|_| !self.counts_across_epochs)
    }

    /// `mask` gives the text of a name or a figure that may leave the pod.
    pub fn progress(&self, now: Duration, mask: impl Fn(&Figure) -> &str) -> Option<WorkerProgress> {
        let ago = |time: Duration| millis(now.saturating_sub(time));
        let name_of = |name: &str| one_line(mask(&name.into()), 64);
        let bad = self.metrics.iter().filter_map(|(name, metric)| Some((metric.not_a_number?, name)));
        let longest_bad = bad.max_by_key(|((since, seen), _)| seen.saturating_sub(*since));
        Some(WorkerProgress {
            at: ago(self.progress.latest?),
            step: self.position.step,
            epoch: self.epoch_of(self.position),
            total: self.total,
            first: self.first.and_then(|(first, at)| Some((first.step?, ago(at)))),
            first_epoch: self.first.and_then(|(first, _)| self.epoch_of(first)),
            metrics: self.metrics.iter().map(|(name, it)| (name_of(name), one_line(mask(&it.figure), 64))).collect(),
            not_a_number: longest_bad.map(|((since, seen), name)| {
                Box::new(NotANumber { metric: name_of(name), since: ago(since), seen: ago(seen) })
            }),
            is_from_trainer: self.is_from_trainer,
            is_a_guess: self.source == Some(Source::PlainBar),
            has_fallen: self.has_fallen,
        })
    }

    pub fn save(&self, now: Duration) -> Option<Save> {
        Some(Save {
            at: millis(now.saturating_sub(self.saves.latest?)),
            count: self.save_count,
            step: self.saved.step,
            epoch: self.epoch_of(self.saved),
            usual_gap: self.saves.usual_gap.map(millis),
        })
    }
}
