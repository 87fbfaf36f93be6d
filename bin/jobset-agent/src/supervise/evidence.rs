//! Choosing the lines that say why a worker failed.

use jobset_agent_core::protocol::{MAX_LAST_LINES, MAX_SUMMARY};
use jobset_syntax::last_bytes;

const TRACEBACK: &str = "Traceback (most recent call last):";
/// torchrun ends with a traceback of its own, which says only that a worker has failed.
const OF_THE_LAUNCHER: [&str; 3] = ["ChildFailedError", "SignalException", "CalledProcessError"];
/// A traceback that is further from the end than this many lines was handled, and the worker went on.
const RECENT_LINES: usize = 1000;

/// The last lines of both streams, and a summary that prefers a Python traceback.
pub fn of(out: &str, errors: &str) -> (String, String) {
    let of_out = last_bytes(out, if errors.trim().is_empty() { MAX_LAST_LINES - 1 } else { MAX_LAST_LINES / 4 });
    let of_errors = last_bytes(errors, MAX_LAST_LINES - of_out.len() - 1);
    let last_lines = format!("{of_out}\n{of_errors}").trim().to_owned();
    let traceback = traceback(errors).or_else(|| traceback(out));
    let summary = whole_lines(traceback.as_deref().unwrap_or(&last_lines), MAX_SUMMARY).to_owned();
    (last_lines, summary)
}

/// The end of `text`, from the start of a line if there is one.
fn whole_lines(text: &str, limit: usize) -> &str {
    let end = last_bytes(text, limit);
    end.split_once('\n').filter(|_| text.trim().len() > limit).map_or(end, |(_, rest)| rest)
}

/// Of the rank that failed first, the last traceback, which is the one that was not handled.
fn traceback(output: &str) -> Option<String> {
    let lines: Vec<&str> = output.lines().collect();
    let lines = &lines[lines.len().saturating_sub(RECENT_LINES)..];
    let starts =
        lines.iter().enumerate().filter_map(|(position, line)| Some((position, line.strip_suffix(TRACEBACK)?)));
    let all = starts.map(|(position, prefix)| (prefix, block(prefix, &lines[position + 1..])));
    let is_launchers =
        |block: &[&str]| block.last().is_some_and(|error| OF_THE_LAUNCHER.iter().any(|name| error.contains(name)));
    let own: Vec<(&str, Vec<&str>)> = all.filter(|(_, block)| !is_launchers(block)).collect();
    // PyTorch puts `[rank3]: ` before each line of an exception that ends a rank.
    let first_rank = own.iter().map(|(prefix, _)| *prefix).find(|prefix| prefix.starts_with("[rank"));
    let (_, block) = own.iter().rfind(|(prefix, _)| first_rank.is_none_or(|first| first == *prefix))?;
    Some(format!("{TRACEBACK}\n{}", block.join("\n")))
}

/// The indented frames, and the line after them that names the exception.
fn block<'a>(prefix: &str, after: &[&'a str]) -> Vec<&'a str> {
    let mut block = Vec::new();
    for line in after.iter().filter_map(|line| line.strip_prefix(prefix)) {
        block.push(line);
        if !line.starts_with(' ') {
            break;
        }
    }
    block
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workers_traceback_is_preferred_to_its_launchers() {
        let raised =
            |prefix: &str, error: &str| format!("{prefix}{TRACEBACK}\n{prefix}  File \"train.py\"\n{prefix}{error}\n");
        let launcher = raised("", "errors.ChildFailedError: ") + &"Root Cause: exitcode 1\n".repeat(300);
        let table = [
            (raised("", "KeyError: 1") + &launcher, "KeyError: 1"),
            (raised("", "Handled") + &raised("", "Raised"), "Raised"),
            (
                raised("", "Handled")
                    + &raised("[rank3]: ", "OutOfMemory")
                    + &raised("[rank1]: ", "ConnectionReset")
                    + &launcher,
                "OutOfMemory",
            ),
        ];
        for (errors, error) in table {
            let (last_lines, summary) = of("step 1\n", &errors);
            assert_eq!(summary, raised("", error).trim());
            assert!(
                last_lines.len() <= MAX_LAST_LINES
                    && last_lines.starts_with("step 1\n")
                    && errors.trim().ends_with(&last_lines[7..])
            );
        }
        assert_eq!(of("step 1\n", "Segmentation fault\n").1, "step 1\nSegmentation fault");
        assert_eq!(of(&"é".repeat(9000), "").1.len(), MAX_SUMMARY);
    }
}
