//! Sets of indexes as text, such as `0-3,7`.

use std::fmt::Write;

/// The positions that are true; `None` if there is none.
pub(crate) fn format(members: impl Iterator<Item = bool>) -> Option<String> {
    let mut text = String::new();
    let mut run_start = None;
    for (index, member) in members.chain([false]).enumerate() {
        if member {
            run_start.get_or_insert(index);
        } else if let Some(first) = run_start.take() {
            let _ = if first + 1 == index { write!(text, "{first},") } else { write!(text, "{first}-{},", index - 1) };
        }
    }
    text.pop().map(|_| text)
}

/// The indexes below `limit`, each once. Parts that are malformed or out of order are passed over.
pub(crate) fn parse(text: &str, limit: usize) -> impl Iterator<Item = usize> {
    let mut next = 0;
    text.split(',').flat_map(move |part| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (Ok(first), Ok(last)) = (first.parse::<usize>(), last.parse::<usize>()) else { return 0..0 };
        let range = first.max(next)..last.saturating_add(1).min(limit);
        next = next.max(range.end);
        range
    })
}
