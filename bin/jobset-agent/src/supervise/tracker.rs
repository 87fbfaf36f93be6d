//! What the worker has shown of its progress, and its latest output. Whatever it writes, this stays the same size.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jobset_agent_core::protocol::{Order, Work, millis};
use jobset_agent_core::reading::{Finding, LineReader, Pace, Patterns, Shown, escapes};
use jobset_syntax::go_regex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::log::say;
use super::secrets::Secrets;

/// Of each stream. It must reach back past a launcher's summary and the tracebacks of a node's other ranks.
const KEPT_OUTPUT: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Out,
    Errors,
}

pub struct Tracker {
    began: Instant,
    state: Mutex<State>,
    /// Rung at a worker's first output, its first progress and each checkpoint, which the controller should hear at once.
    pub has_news: Notify,
}

#[derive(Default)]
struct State {
    /// The two patterns, as the controller gave them.
    pattern_texts: [Option<Arc<str>>; 2],
    patterns: Arc<Patterns>,
    /// Counts the workers, so that an earlier one's last output is not taken for this one's.
    worker: u64,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    output: [VecDeque<u8>; 2],
    pace_of_output: Pace,
    shown: Shown,
}

/// One stream of one worker.
pub struct Feed {
    tracker: Arc<Tracker>,
    pub stream: Stream,
    worker: u64,
    reader: LineReader,
}

impl Default for Tracker {
    fn default() -> Self {
        Self { began: Instant::now(), state: Mutex::default(), has_news: Notify::new() }
    }
}

impl Tracker {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_patterns(&self, order: &Order) {
        let texts = [order.progress_pattern.clone(), order.checkpoint_pattern.clone()];
        let mut state = self.state();
        if state.pattern_texts != texts {
            let [progress, checkpoint] = texts.each_ref().map(|text| {
                go_regex::compile(text.as_ref()?).inspect_err(|why| say(format!("cannot use a pattern: {why}"))).ok()
            });
            state.patterns = Arc::new(Patterns { progress, checkpoint });
            state.pattern_texts = texts;
        }
    }

    /// Makes ready for a new worker. Returns the last step of the one before.
    pub fn begin(&self) -> Option<i64> {
        let mut state = self.state();
        state.worker += 1;
        std::mem::take(&mut state.seen).shown.step()
    }

    pub fn feed(self: &Arc<Self>, stream: Stream) -> Feed {
        Feed { tracker: Arc::clone(self), stream, worker: self.state().worker, reader: LineReader::default() }
    }

    pub fn note_trainers_report<'a>(&self, figures: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.change(&mut self.state().seen.shown, |shown, now| shown.note_trainers_report(figures, now));
    }

    fn change(&self, shown: &mut Shown, change: impl FnOnce(&mut Shown, Duration)) {
        let before = shown.outline();
        change(shown, self.began.elapsed());
        if shown.outline() != before {
            self.has_news.notify_one();
        }
    }

    /// The part of a report that the output gives.
    pub fn latest(&self, secrets: &Secrets) -> Work {
        let Seen { pace_of_output, shown, .. } = &self.state().seen;
        let now = self.began.elapsed();
        Work {
            last_output: pace_of_output.latest.map(|at| millis(now.saturating_sub(at))),
            progress: shown.progress(now, |figure| secrets.mask_part(&figure.line, figure.part.clone())),
            usual_gap: shown.usual_step().or(pace_of_output.usual_gap).map(millis),
            save: shown.save(now),
            ..Work::default()
        }
    }

    /// The end of stdout and of stderr, as a terminal would show them.
    pub fn last_output(&self, secrets: &Secrets) -> [String; 2] {
        // Secrets are masked before the text is cut, which could leave a part of one that nothing would recognise.
        self.state().seen.output.each_mut().map(|bytes| {
            let (bytes, mut buffer) = (&*bytes.make_contiguous(), Vec::new());
            secrets.mask(&String::from_utf8_lossy(escapes::strip(bytes, &mut buffer).unwrap_or(bytes)))
        })
    }
}

impl Feed {
    pub fn take(&mut self, chunk: &[u8]) {
        self.keep(chunk);
        let patterns = Arc::clone(&self.tracker.state().patterns);
        let findings = self.reader.take(chunk, &patterns);
        self.note(findings);
    }

    pub fn end(&mut self) {
        let patterns = Arc::clone(&self.tracker.state().patterns);
        let findings = self.reader.end(&patterns);
        self.note(findings);
    }

    /// Keeps the output for evidence.
    fn keep(&self, chunk: &[u8]) {
        let state = &mut *self.tracker.state();
        if state.worker != self.worker {
            return;
        }
        let kept = &mut state.seen.output[self.stream as usize];
        kept.drain(..(kept.len() + chunk.len()).saturating_sub(KEPT_OUTPUT).min(kept.len()));
        kept.extend(chunk);
        if state.seen.pace_of_output.latest.is_none() {
            self.tracker.has_news.notify_one();
        }
        state.seen.pace_of_output.note(self.tracker.began.elapsed());
    }

    fn note(&self, findings: Vec<Finding>) {
        let state = &mut *self.tracker.state();
        for finding in findings.into_iter().filter(|_| state.worker == self.worker) {
            self.tracker.change(&mut state.seen.shown, |shown, now| shown.note(finding, now));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::supervise::evidence;

    #[test]
    fn a_metric_is_masked_and_made_plain() {
        for (value, expected) in [("made-up,", "***"), ("\u{7}x", " x")] {
            let tracker = Arc::<Tracker>::default();
            tracker.set_patterns(&Order { progress_pattern: Some(r"loss (?P<loss>\S+)".into()), ..Order::default() });
            tracker.feed(Stream::Out).take(format!("loss {value}\n").as_bytes());
            assert_eq!(tracker.latest(&Secrets::of(&["made-up"])).progress.unwrap().metrics["loss"], expected);
        }
    }

    #[test]
    fn an_earlier_workers_output_is_not_this_ones() {
        let tracker = Arc::<Tracker>::default();
        let mut earlier = tracker.feed(Stream::Errors);
        tracker.note_trainers_report([("step", "7")]);
        assert_eq!(tracker.begin(), Some(7));
        earlier.take(b"completed step: 8, loss: 1\n");
        assert_eq!(tracker.latest(&Secrets::default()), Work::default());
    }

    #[test]
    fn no_part_of_a_secret_is_left_where_the_last_lines_are_cut() {
        let secret = "S".repeat(40);
        for padding in [1000, 4080] {
            let tracker = Arc::<Tracker>::default();
            let line = format!("{}\u{1b}[0m{}{}", &secret[..20], &secret[20..], ".".repeat(padding));
            tracker.feed(Stream::Errors).take(line.as_bytes());
            let [out, errors] = tracker.last_output(&Secrets::of(&[&secret]));
            let (last_lines, summary) = evidence::of(&out, &errors);
            assert!(last_lines.starts_with("***.") && !summary.contains('S'), "{padding}");
        }
    }
}
