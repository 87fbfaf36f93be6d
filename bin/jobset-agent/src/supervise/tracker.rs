//! What the worker has shown of its progress, and its latest output. Whatever it writes, this stays the same size.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jobset_agent_core::protocol::{MAX_METRICS, WorkerProgress};
use jobset_syntax::go_regex::{self, Regex};
use jobset_syntax::one_line;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::log::say;
use super::secrets::Secrets;
use super::{escapes, evidence};

/// The pattern sees only this much of a longer line.
const MAX_LINE: usize = 4 << 10;
/// Of each stream. It must reach back past a launcher's summary and the tracebacks of a node's other ranks.
const KEPT_OUTPUT: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Out,
    Errors,
}

#[derive(Default)]
pub struct Tracker {
    state: Mutex<State>,
    /// Rung at a worker's first output and at its first progress, which the controller should hear at once.
    pub has_news: Notify,
}

#[derive(Default)]
struct State {
    pattern: Option<(String, Option<Arc<Regex>>)>,
    /// Counts the workers, so that an earlier one's last output is not taken for this one's.
    worker: u64,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    output: [VecDeque<u8>; 2],
    last_output: Option<Instant>,
    last_progress: Option<Instant>,
    first_step: Option<(i64, Instant)>,
    step: Option<i64>,
    total: Option<i64>,
    metrics: BTreeMap<String, Figure>,
    is_from_trainer: bool,
    has_fallen: bool,
}

/// A value in its line. Whether it is part of a secret shows only in the whole line.
#[derive(Clone)]
pub struct Figure {
    line: Arc<str>,
    part: Range<usize>,
}

impl From<&str> for Figure {
    fn from(value: &str) -> Self {
        Self { line: value.into(), part: 0..value.len() }
    }
}

/// One stream of one worker.
pub struct Feed {
    tracker: Arc<Tracker>,
    pub stream: Stream,
    worker: u64,
    /// The start of a line that has yet to end.
    open_line: Vec<u8>,
    /// Room for a line without its colours.
    plain_line: Vec<u8>,
}

fn millis_since(time: Instant) -> u64 {
    time.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
}

impl Tracker {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_pattern(&self, text: Option<&str>) {
        let mut state = self.state();
        if state.pattern.as_ref().map(|(known, _)| known.as_str()) != text {
            let compiled = |text| {
                go_regex::compile(text).inspect_err(|why| say(format!("cannot use the progress pattern: {why}")))
            };
            state.pattern = text.map(|text| (text.to_owned(), compiled(text).ok().map(Arc::new)));
        }
    }

    /// Makes ready for a new worker. Returns the last step of the one before.
    pub fn begin(&self) -> Option<i64> {
        let mut state = self.state();
        state.worker += 1;
        std::mem::take(&mut state.seen).step
    }

    /// The time for which the agent has paused the worker is no silence of the worker's.
    pub fn leave_out(&self, pause: Duration) {
        let Seen { last_output, last_progress, .. } = &mut self.state().seen;
        for time in [last_output, last_progress].into_iter().flatten() {
            *time = (*time + pause).min(Instant::now());
        }
    }

    pub fn feed(self: &Arc<Self>, stream: Stream) -> Feed {
        Feed {
            tracker: Arc::clone(self),
            stream,
            worker: self.state().worker,
            open_line: Vec::new(),
            plain_line: Vec::new(),
        }
    }

    pub fn note_trainers_report<'a>(&self, figures: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.state().seen.is_from_trainer = true;
        self.note(figures.into_iter().map(|(name, value)| (name, value.into())));
    }

    fn note_if_matched(&self, pattern: &Regex, line: &[u8]) -> bool {
        // This is several times quicker than a lossy conversion, for the lines that need none.
        let line = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Into::into);
        let is_progress = !line.is_empty() && pattern.is_match(&line);
        if is_progress {
            let groups = go_regex::named_groups(pattern, &line).unwrap_or_default();
            let line: Arc<str> = line.into();
            self.note(groups.into_iter().map(|(name, part)| (name, Figure { line: Arc::clone(&line), part })));
        }
        is_progress
    }

    /// Notes progress, with its figures by name. `step` and `total` are no metrics.
    fn note<'a>(&self, figures: impl IntoIterator<Item = (&'a str, Figure)>) {
        let now = Instant::now();
        let seen = &mut self.state().seen;
        let had = (seen.last_progress.replace(now).is_some(), seen.step.is_some());
        let step_before = seen.step;
        for (name, figure) in figures {
            let number = || figure.line[figure.part.clone()].trim().replace([',', '_'], "").parse().ok();
            match name {
                "step" => seen.step = number().or(seen.step),
                "total" => seen.total = number().or(seen.total),
                _ if seen.metrics.len() < MAX_METRICS || seen.metrics.contains_key(name) => {
                    seen.metrics.insert(name.to_owned(), figure);
                }
                _ => {}
            }
        }
        // Ranks that share a log can be a step apart, so only a fall to half is a new count.
        seen.has_fallen |=
            seen.step.zip(step_before).is_some_and(|(now, before)| now < before.saturating_sub(1) && now <= before / 2);
        seen.first_step = seen.first_step.or(seen.step.map(|step| (step, now)));
        if had != (true, seen.step.is_some()) {
            self.has_news.notify_one();
        }
    }

    /// How long ago the last output was, and the progress.
    pub fn latest(&self, secrets: &Secrets) -> (Option<u64>, Option<WorkerProgress>) {
        let seen = &self.state().seen;
        let shown = |(name, figure): (&String, &Figure)| {
            (one_line(&secrets.mask(name), 64), one_line(secrets.mask_part(&figure.line, figure.part.clone()), 64))
        };
        let progress = seen.last_progress.map(|at| WorkerProgress {
            at: millis_since(at),
            step: seen.step,
            total: seen.total,
            first: seen.first_step.map(|(step, at)| (step, millis_since(at))),
            metrics: seen.metrics.iter().map(shown).collect(),
            is_from_trainer: seen.is_from_trainer,
            has_fallen: seen.has_fallen,
        });
        (seen.last_output.map(millis_since), progress)
    }

    /// The last lines, and those among them that best say why the worker failed.
    pub fn last_words(&self, secrets: &Secrets) -> (String, String) {
        // Secrets are masked before the text is cut, which could leave a part of one that nothing would recognise.
        let [out, errors] = self.state().seen.output.each_mut().map(|bytes| {
            let (bytes, mut buffer) = (&*bytes.make_contiguous(), Vec::new());
            secrets.mask(&String::from_utf8_lossy(escapes::strip(bytes, &mut buffer).unwrap_or(bytes)))
        });
        evidence::of(&out, &errors)
    }
}

impl Feed {
    pub fn take(&mut self, chunk: &[u8]) {
        let Some((pattern, has_a_step)) = self.keep(chunk) else { return };
        let Some((first_end, last_end)) =
            memchr::memchr2(b'\n', b'\r', chunk).zip(memchr::memrchr2(b'\n', b'\r', chunk))
        else {
            return self.continue_line(chunk);
        };
        self.continue_line(&chunk[..first_end]);
        let first_line = std::mem::take(&mut self.open_line);
        let whole_lines = &chunk[first_end..last_end];
        let mut note = |line: &[u8]| self.note_if_progress(&pattern, line);
        // Only a worker's first step and its latest matter, so a flood of matching lines costs little.
        if !has_a_step && !note(&first_line) {
            whole_lines.split(|byte| matches!(byte, b'\n' | b'\r')).any(&mut note);
        }
        let mut end = whole_lines.len();
        let mut latest_first = memchr::memrchr2_iter(b'\n', b'\r', whole_lines)
            .map(|start| &whole_lines[start + 1..std::mem::replace(&mut end, start)]);
        if !latest_first.any(&mut note) {
            note(&first_line);
        }
        self.continue_line(&chunk[last_end + 1..]);
    }

    /// The end of a stream also ends a line.
    pub fn end(&mut self) {
        if let Some((pattern, _)) = self.keep(&[]) {
            let line = std::mem::take(&mut self.open_line);
            self.note_if_progress(&pattern, &line);
        }
    }

    /// Keeps the output for evidence. If it is to be searched, gives the pattern, and whether a step has been seen.
    fn keep(&self, chunk: &[u8]) -> Option<(Arc<Regex>, bool)> {
        let state = &mut *self.tracker.state();
        if state.worker != self.worker {
            return None;
        }
        let kept = &mut state.seen.output[self.stream as usize];
        kept.drain(..(kept.len() + chunk.len()).saturating_sub(KEPT_OUTPUT).min(kept.len()));
        kept.extend(chunk);
        if !chunk.is_empty() && state.seen.last_output.replace(Instant::now()).is_none() {
            self.tracker.has_news.notify_one();
        }
        Some((state.pattern.as_ref()?.1.clone()?, state.seen.step.is_some()))
    }

    fn continue_line(&mut self, bytes: &[u8]) {
        self.open_line.extend(&bytes[..bytes.len().min(MAX_LINE - self.open_line.len())]);
    }

    /// A pattern is written for what a terminal shows, unless it spells the colours out itself.
    fn note_if_progress(&mut self, pattern: &Regex, line: &[u8]) -> bool {
        let line = &line[..line.len().min(MAX_LINE)];
        let plain = escapes::strip(line, &mut self.plain_line);
        plain.into_iter().chain([line]).any(|line| self.tracker.note_if_matched(pattern, line))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_is_the_same_however_the_output_is_cut() {
        let long = format!("{}step 9/9 loss 0\n", "x".repeat(3 * MAX_LINE));
        let table = [
            ("step 1/9 loss 2.5\nnoise\nstep 2/9 loss nan\nnoise\n", Some((1, 2, "nan"))),
            ("\rstep 1,000/9 loss 3\rstep 1,001/9 loss 2\r\n", Some((1000, 1001, "2"))),
            ("step 4/9 loss 1\nstep 5/9 loss \u{7}x", Some((4, 5, " x"))),
            ("\u{1b}[31mstep 7\u{1b}[0m/9 loss \u{1b}[32m0.25\u{1b}[39m\n", Some((7, 7, "0.25"))),
            ("step 1/9 loss made-up,\n", Some((1, 1, "***"))),
            ("loading\n", None),
            (&long, None),
        ];
        for (output, expected) in table {
            for size in [1, 2, 7, 20, output.len()] {
                let tracker = Arc::<Tracker>::default();
                tracker.set_pattern(Some(r"step (?P<step>[\d,]+)/(?P<total>\d+) loss (?P<loss>\S+)"));
                let mut feed = tracker.feed(Stream::Out);
                output.as_bytes().chunks(size).for_each(|chunk| feed.take(chunk));
                feed.end();
                let (last_output, progress) = tracker.latest(&Secrets::of(&["made-up"]));
                let found = progress
                    .as_ref()
                    .map(|each| (each.first.unwrap().0, each.step.unwrap(), each.metrics["loss"].as_str()));
                assert_eq!((found, last_output.is_some()), (expected, true), "{output:?} in pieces of {size}");
            }
        }
    }

    #[test]
    fn an_earlier_workers_output_is_not_this_ones() {
        let tracker = Arc::<Tracker>::default();
        let mut earlier = tracker.feed(Stream::Errors);
        tracker.note_trainers_report([("step", "7")]);
        assert_eq!(tracker.begin(), Some(7));
        earlier.take(b"late\n");
        assert_eq!(tracker.latest(&Secrets::default()), (None, None));
    }

    #[test]
    fn no_part_of_a_secret_is_left_where_the_last_lines_are_cut() {
        let secret = "S".repeat(40);
        for padding in [1000, 4080] {
            let tracker = Arc::<Tracker>::default();
            let line = format!("{}\u{1b}[0m{}{}", &secret[..20], &secret[20..], ".".repeat(padding));
            tracker.feed(Stream::Errors).take(line.as_bytes());
            let (last_lines, summary) = tracker.last_words(&Secrets::of(&[&secret]));
            assert!(last_lines.starts_with("***.") && !summary.contains('S'), "{padding}");
        }
    }
}
