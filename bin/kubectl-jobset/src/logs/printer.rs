//! Writing the lines of many containers to one output.

use std::cell::Cell;
use std::io::IsTerminal;

use anyhow::Result;

use crate::output::{self, Colour, safe};

pub(super) struct Printer {
    is_terminal: bool,
    shows_prefix: bool,
    /// The source whose last piece did not end its line.
    open_line: Cell<Option<usize>>,
}

impl Printer {
    pub(super) fn new(shows_prefix: bool) -> Self {
        Self { is_terminal: std::io::stdout().is_terminal(), shows_prefix, open_line: Cell::new(None) }
    }

    /// Prints a line, or a piece of a very long one. `source` tells the containers apart.
    pub(super) fn print(&self, source: usize, name: &str, piece: &[u8]) -> Result<()> {
        let prefix = if self.shows_prefix { format!("[{}] ", safe(name)) } else { String::new() };
        if self.is_terminal {
            return output::print(Colour::DIM.paint(&prefix) + &as_text(piece));
        }
        let left_open = if piece.ends_with(b"\n") { None } else { Some(source) };
        let start = match self.open_line.replace(left_open) {
            Some(open) if open == source => String::new(),
            Some(_) => format!("\n{prefix}"),
            None => prefix,
        };
        output::write_bytes(&[start.as_bytes(), piece].concat())
    }

    /// Ends the last line, unless the output is meant to be the log and nothing else.
    pub(super) fn finish(&self) -> Result<()> {
        if self.shows_prefix && self.open_line.take().is_some() { output::write("\n") } else { Ok(()) }
    }
}

/// Without anything that could take over a terminal.
fn as_text(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line);
    let plain = anstream::adapter::strip_str(text.trim_end_matches(['\r', '\n'])).to_string();
    plain.split('\t').map(|column| jobset_syntax::one_line(column, usize::MAX)).collect::<Vec<_>>().join("\t")
}
