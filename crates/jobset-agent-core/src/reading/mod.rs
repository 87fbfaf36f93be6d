//! Reading a worker's progress and its checkpoints from its output. `kubectl jobset lint --log` does it in the same way.
//!
//! | File | Holds |
//! |---|---|
//! | here | Cutting output into lines, and finding those that tell of something |
//! | `formats` | The lines of the common trainers |
//! | `shown` | What those lines add up to |
//! | `escapes` | What a terminal would not show |

pub mod escapes;
mod formats;
mod shown;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use jobset_syntax::go_regex::{self, Regex};

pub use self::formats::Source;
use self::formats::{FORMATS, KEYWORDS, Meaning};
pub use self::shown::{Figure, Pace, Shown};

/// Only this much of a longer line is read.
pub const MAX_LINE: usize = 4 << 10;
/// Where one chunk has more lines of one kind in a row, the latest takes the place of the one before.
const MAX_ALIKE: usize = 4;
/// tqdm ends a bar that is nested in another with this, as Transformers' bar for an evaluation is.
const CURSOR_UP: &[u8] = b"\x1b[A";

/// A JobSet's own patterns. Each takes the place of the known formats.
#[derive(Debug, Default)]
pub struct Patterns {
    pub progress: Option<Regex>,
    pub checkpoint: Option<Regex>,
}

/// What one line tells of.
#[derive(Debug)]
pub struct Finding {
    meaning: Meaning,
    figures: Vec<(String, Figure)>,
}

/// Reads one stream. Whatever is written, it stays the same size.
#[derive(Default)]
pub struct LineReader {
    /// The start of a line that has yet to end.
    open_line: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Matcher {
    Progress,
    Checkpoint,
    /// A position in [`FORMATS`].
    Format(usize),
}

/// The lines of one chunk that have matched. Taking a line apart costs far more than matching it, so that comes last.
struct Matches<'a> {
    patterns: &'a Patterns,
    lines: Vec<(Matcher, String)>,
    /// Room for a line without its colours.
    plain_line: Vec<u8>,
}

impl LineReader {
    pub fn take(&mut self, chunk: &[u8], patterns: &Patterns) -> Vec<Finding> {
        let ends = memchr::memchr2(b'\n', b'\r', chunk).zip(memchr::memrchr2(b'\n', b'\r', chunk));
        let Some((first_end, last_end)) = ends else {
            self.continue_line(chunk);
            return Vec::new();
        };
        self.continue_line(&chunk[..first_end]);
        let mut matches = Matches { patterns, lines: Vec::new(), plain_line: Vec::new() };
        matches.try_line(&std::mem::take(&mut self.open_line), true);
        matches.try_lines(&chunk[first_end + 1..=last_end]);
        self.continue_line(&chunk[last_end + 1..]);
        matches.findings()
    }

    /// The end of a stream also ends a line.
    pub fn end(&mut self, patterns: &Patterns) -> Vec<Finding> {
        self.take(b"\n", patterns)
    }

    fn continue_line(&mut self, bytes: &[u8]) {
        self.open_line.extend(&bytes[..bytes.len().min(MAX_LINE - self.open_line.len())]);
    }
}

/// This is several times quicker than a lossy conversion, for the lines that need none.
fn as_text(line: &[u8]) -> Cow<'_, str> {
    str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Into::into)
}

impl Matches<'_> {
    /// Each of these lines has its end.
    fn try_lines(&mut self, lines: &[u8]) {
        let has_pattern = self.patterns.progress.is_some() || self.patterns.checkpoint.is_some();
        let keyword_from = |start| Some(KEYWORDS.as_ref()?.find_at(lines, start)?.start());
        let mut keyword = keyword_from(0);
        let mut start = 0;
        loop {
            if !has_pattern {
                let Some(keyword) = keyword else { return };
                start += memchr::memrchr2(b'\n', b'\r', &lines[start..keyword]).map_or(0, |end| end + 1);
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', &lines[start..]).map(|end| start + end) else { return };
            let has_keyword = keyword.is_some_and(|keyword| keyword < end);
            self.try_line(&lines[start..end], has_keyword);
            start = end + 1;
            if has_keyword {
                keyword = keyword_from(start);
            }
        }
    }

    fn try_line(&mut self, line: &[u8], may_be_known: bool) {
        if line.is_empty() {
            return;
        }
        let written = &line[..line.len().min(MAX_LINE)];
        let mut buffer = std::mem::take(&mut self.plain_line);
        let plain = escapes::strip(written, &mut buffer);
        let shown = as_text(plain.unwrap_or(written));
        let Patterns { progress, checkpoint } = self.patterns;
        for (matcher, pattern) in [(Matcher::Progress, progress), (Matcher::Checkpoint, checkpoint)] {
            let Some(pattern) = pattern else { continue };
            // A pattern is written for what a terminal shows, unless it spells the colours out itself.
            if pattern.is_match(&shown) {
                self.add(matcher, &shown);
            } else if plain.is_some() && pattern.is_match(&as_text(written)) {
                self.add(matcher, &as_text(written));
            }
        }
        for (position, format) in FORMATS.iter().enumerate().take_while(|_| may_be_known) {
            let is_ruled_out = match format.meaning {
                Meaning::Save => checkpoint.is_some(),
                Meaning::Bar(Source::PlainBar) if plain.is_some() => {
                    progress.is_some() || memchr::memmem::find(written, CURSOR_UP).is_some_and(|at| at > 0)
                }
                _ => progress.is_some(),
            };
            if !is_ruled_out && format.matches(&shown) {
                self.add(Matcher::Format(position), &shown);
            }
        }
        self.plain_line = buffer;
    }

    fn add(&mut self, matcher: Matcher, line: &str) {
        let alike = self.lines.iter().rev().take(MAX_ALIKE).filter(|(each, _)| *each == matcher).count();
        match self.lines.last_mut() {
            Some((_, latest)) if alike == MAX_ALIKE => line.clone_into(latest),
            _ => self.lines.push((matcher, line.to_owned())),
        }
    }

    fn findings(self) -> Vec<Finding> {
        let groups = |pattern: &Option<Regex>, line: &str| -> Vec<(String, Range<usize>)> {
            let all = pattern.iter().filter_map(|pattern| go_regex::named_groups(pattern, line)).flatten();
            all.map(|(name, part)| (name.to_owned(), part)).collect()
        };
        let finding = |(matcher, line): (Matcher, String)| {
            let (meaning, parts) = match matcher {
                Matcher::Progress => (Meaning::Step(Source::Pattern), groups(&self.patterns.progress, &line)),
                Matcher::Checkpoint => (Meaning::Save, groups(&self.patterns.checkpoint, &line)),
                Matcher::Format(position) => (FORMATS[position].meaning, FORMATS[position].figures(&line)),
            };
            let line: Arc<str> = line.into();
            let figures = parts.into_iter().map(|(name, part)| (name, Figure { line: Arc::clone(&line), part }));
            Finding { meaning, figures: figures.collect() }
        };
        self.lines.into_iter().map(finding).collect()
    }
}

#[cfg(test)]
mod tests;
