//! One attempt's part of a supervised container's log. The agent writes a mark before each worker's output.

use jobset_agent_core::setup::ATTEMPT_MARK;

/// The kubelet serves 10 MiB of a log unless it is told otherwise.
const MAX_HELD: usize = 64 << 20;

pub(super) struct AttemptFilter {
    wanted: u32,
    /// The attempt of the latest mark.
    current: Option<u32>,
    /// The lines before the first mark. Rotation may have taken their own, and only the next tells whose they are.
    held: Vec<Vec<u8>>,
    held_bytes: usize,
    /// Whether a log with no mark at all is that of the wanted attempt.
    is_latest: bool,
}

impl AttemptFilter {
    pub(super) fn new(wanted: u32, is_latest: bool) -> Self {
        Self { wanted, current: None, held: Vec::new(), held_bytes: 0, is_latest }
    }

    /// Takes a line, and gives those that are to be printed now.
    pub(super) fn take(&mut self, line: &[u8]) -> Vec<Vec<u8>> {
        let mut due = Vec::new();
        if let Some(attempt) = attempt_begun_by(line) {
            due = std::mem::take(&mut self.held);
            due.retain(|_| attempt.checked_sub(1) == Some(self.wanted));
            self.current = Some(attempt);
        }
        if self.current == Some(self.wanted) {
            due.push(line.to_vec());
        } else if self.current.is_none() && self.held_bytes < MAX_HELD {
            self.held_bytes += line.len();
            self.held.push(line.to_vec());
        }
        due
    }

    pub(super) fn end(self) -> Vec<Vec<u8>> {
        if self.is_latest { self.held } else { Vec::new() }
    }
}

fn attempt_begun_by(line: &[u8]) -> Option<u32> {
    let (_, rest) = str::from_utf8(line).ok()?.split_once(ATTEMPT_MARK)?;
    rest.split_once(" begins")?.0.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attempts_lines_are_found_even_if_its_mark_has_been_rotated_away() {
        // A digit is a mark, and a letter is any other line.
        let table = [("0a1b2c", 1, "1b"), ("a2b", 1, "a"), ("a2b", 0, ""), ("ab", 2, "ab"), ("ab", 1, "")];
        for (log, wanted, expected) in table {
            let line = |c: char| if c.is_numeric() { format!("{ATTEMPT_MARK}{c} begins") } else { c.to_string() };
            let mut filter = AttemptFilter::new(wanted, wanted == 2);
            let mut printed: Vec<_> = log.chars().flat_map(|c| filter.take(line(c).as_bytes())).collect();
            printed.extend(filter.end());
            assert_eq!(printed, expected.chars().map(|c| line(c).into_bytes()).collect::<Vec<_>>(), "{log}");
        }
    }
}
