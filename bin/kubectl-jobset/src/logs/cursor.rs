//! How much of a container's log has been printed, so that a reopened stream neither loses a line nor repeats one.
//!
//! The kubelet stamps each line, but can resume only at a whole second. The stamps of standard output and
//! standard error can also be slightly out of order. So a stream is reopened a little early, and the lines
//! that were printed already are known by their stamps.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

/// How far the stamps can be out of order.
const DISORDER: SignedDuration = SignedDuration::from_secs(1);

/// How many lines have each stamp. A line with no stamp is counted under `None`.
type Counts = BTreeMap<Option<Timestamp>, u64>;

#[derive(Default)]
pub(super) struct Cursor {
    /// Lines from before this were printed, or were left out on purpose.
    horizon: Option<Timestamp>,
    /// The printed lines since the horizon.
    printed: Counts,
    /// Those of them that the current stream has yet to repeat.
    to_skip: Counts,
    /// The first stream may begin in the middle of the log.
    skips_the_start: bool,
}

impl Cursor {
    pub(super) fn new(skips_the_start: bool) -> Self {
        Self { skips_the_start, ..Self::default() }
    }

    pub(super) fn is_at_the_start(&self) -> bool {
        self.printed.is_empty()
    }

    /// Begins a new stream, and says from when it must run.
    pub(super) fn reopen(&mut self) -> Option<Timestamp> {
        self.to_skip.clone_from(&self.printed);
        self.horizon
    }

    /// Whether the line that the stream has reached was printed before.
    pub(super) fn skip(&mut self, stamp: Option<Timestamp>) -> bool {
        if let Some(count @ 1..) = self.to_skip.get_mut(&stamp) {
            *count -= 1;
            return true;
        }
        // A late line in the first stream is new, however old its stamp is.
        !self.to_skip.is_empty() && stamp.is_some() && stamp < self.horizon
    }

    pub(super) fn note_printed(&mut self, stamp: Option<Timestamp>) {
        let is_first = self.is_at_the_start();
        *self.printed.entry(stamp).or_default() += 1;
        let Some(time) = stamp else { return };
        let settled = if is_first && self.skips_the_start { Ok(time) } else { time.checked_sub(DISORDER) };
        self.horizon = self.horizon.max(settled.ok());
        while let Some((&old, _)) = self.printed.range(Some(Timestamp::MIN)..self.horizon).next() {
            self.printed.remove(&old);
        }
    }
}

/// Splits the kubelet's stamp, and the space after it, from the start of a line.
pub(super) fn split_stamp(line: &[u8]) -> (Option<Timestamp>, &[u8]) {
    const LONGEST_STAMP: usize = 40;
    let stamped = || {
        let space = line.iter().take(LONGEST_STAMP).position(|byte| *byte == b' ')?;
        let stamp = std::str::from_utf8(&line[..space]).ok()?.parse().ok()?;
        Some((Some(stamp), &line[space + 1..]))
    };
    stamped().unwrap_or((None, line))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each stream is a list of stamps in milliseconds. Returns the stamps that are printed.
    fn printed(skips_the_start: bool, streams: &[&[i64]]) -> Vec<i64> {
        let mut cursor = Cursor::new(skips_the_start);
        let mut all = Vec::new();
        for stream in streams {
            cursor.reopen();
            for millisecond in *stream {
                let stamp = Timestamp::from_millisecond(*millisecond).ok();
                if !cursor.skip(stamp) {
                    cursor.note_printed(stamp);
                    all.push(*millisecond);
                }
            }
        }
        all
    }

    #[test]
    fn a_reopened_stream_gives_each_line_once() {
        assert_eq!(printed(false, &[&[100, 5200], &[100, 4000, 5200, 5300]]), [100, 5200, 5300]);
        assert_eq!(printed(false, &[&[7, 7], &[7, 7, 7], &[7, 7, 7, 8]]), [7, 7, 7, 8], "equal stamps");
        assert_eq!(printed(false, &[&[2001], &[2001, 1999, 2002]]), [2001, 1999, 2002], "out of order");
        assert_eq!(printed(true, &[&[500], &[300, 400, 500, 600]]), [500, 600], "what --tail left out stays out");
    }
}
