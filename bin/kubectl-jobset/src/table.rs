//! Tables as kubectl prints them. On a terminal that is too narrow, the last columns move under their rows.

use anyhow::Result;
use console::truncate_str;

use crate::output::{self, Colour, safe};
use crate::view::wrap;

/// Rows are aligned and printed this many at a time, so that memory does not grow with them.
const BATCH: usize = 500;
const GAP: usize = 3;
const INDENT: &str = "    ";

pub(crate) struct Table {
    headings: Vec<&'static str>,
    widths: Vec<usize>,
    rows: Vec<Vec<String>>,
    shows_headings: bool,
    /// How many columns the headings were last printed for.
    headed: Option<usize>,
}

impl Table {
    pub(crate) fn new(headings: &[&'static str], shows_headings: bool) -> Self {
        let widths = headings.iter().map(|heading| if shows_headings { heading.len() } else { 0 }).collect();
        Self { headings: headings.to_vec(), widths, rows: Vec::new(), shows_headings, headed: None }
    }

    /// Cells beyond the headings are left out.
    pub(crate) fn add(&mut self, cells: &[String]) -> Result<()> {
        let row: Vec<String> = cells.iter().take(self.widths.len()).map(|cell| safe(cell)).collect();
        for (width, cell) in self.widths.iter_mut().zip(&row) {
            *width = cell.chars().count().max(*width);
        }
        self.rows.push(row);
        if self.rows.len() >= BATCH { self.flush() } else { Ok(()) }
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let room = output::terminal().map_or(usize::MAX, |size| size.columns);
        let fitting = self.columns_within(room);
        let mut lines = Vec::new();
        if self.shows_headings && self.headed != Some(fitting) {
            self.headed = Some(fitting);
            lines.push(self.line(&self.headings[..fitting], false));
        }
        for row in std::mem::take(&mut self.rows) {
            let (beside, below) = row.split_at(fitting.min(row.len()));
            lines.push(self.line(beside, true));
            lines.extend(folded(&self.headings[fitting..], below, room));
        }
        output::print(lines.iter().map(|line| truncate_str(line, room, "…")).collect::<Vec<_>>().join("\n"))
    }

    fn columns_within(&self, room: usize) -> usize {
        let width_of_first = |count: usize| self.widths[..count].iter().sum::<usize>() + GAP * (count - 1);
        (1..=self.widths.len()).rfind(|count| width_of_first(*count) <= room).unwrap_or(1)
    }

    fn line(&self, cells: &[impl AsRef<str>], is_painted: bool) -> String {
        let mut line = String::new();
        for (column, cell) in cells.iter().enumerate() {
            let width = if column + 1 == cells.len() { 0 } else { self.widths[column] + GAP };
            let padded = format!("{:width$}", cell.as_ref());
            let is_phase = is_painted && self.headings[column] == "PHASE";
            line += &if is_phase { Colour::of(&padded).paint(&padded) } else { padded };
        }
        line.trim_end().to_owned()
    }
}

/// The cells that have no column, as `heading: cell`.
fn folded(headings: &[&str], cells: &[String], room: usize) -> Vec<String> {
    let filled = headings.iter().zip(cells).filter(|(_, cell)| !matches!(cell.as_str(), "" | "-"));
    let pairs: Vec<String> = filled.map(|(heading, cell)| format!("{}: {cell}", heading.to_lowercase())).collect();
    if pairs.is_empty() {
        return Vec::new();
    }
    let lines = wrap(&pairs.join(", "), room.saturating_sub(INDENT.len()));
    lines.iter().map(|line| format!("{INDENT}{line}")).collect()
}

/// For a cell with nothing in it.
pub(crate) fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}
