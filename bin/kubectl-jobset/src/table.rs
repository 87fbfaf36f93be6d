//! Tables as kubectl prints them.

use anyhow::Result;

use crate::output::{self, Colour, safe};

/// Rows are aligned and printed this many at a time, so that memory does not grow with them.
const BATCH: usize = 500;

pub(crate) struct Table {
    headings: Vec<&'static str>,
    widths: Vec<usize>,
    rows: Vec<Vec<String>>,
    owes_headings: bool,
}

impl Table {
    pub(crate) fn new(headings: &[&'static str], shows_headings: bool) -> Self {
        let widths = headings.iter().map(|heading| if shows_headings { heading.len() } else { 0 }).collect();
        Self { headings: headings.to_vec(), widths, rows: Vec::new(), owes_headings: shows_headings }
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
        let mut lines = Vec::new();
        if self.owes_headings {
            self.owes_headings = false;
            lines.push(self.line(&self.headings, false));
        }
        lines.extend(self.rows.iter().map(|row| self.line(row, true)));
        self.rows.clear();
        output::print(lines.join("\n"))
    }

    fn line(&self, cells: &[impl AsRef<str>], is_painted: bool) -> String {
        let mut line = String::new();
        for ((cell, width), heading) in cells.iter().zip(&self.widths).zip(&self.headings) {
            let padded = format!("{:width$}   ", cell.as_ref());
            line += &if is_painted && *heading == "PHASE" { Colour::of(&padded).paint(&padded) } else { padded };
        }
        line.trim_end().to_owned()
    }
}

/// For a cell with nothing in it.
pub(crate) fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}
