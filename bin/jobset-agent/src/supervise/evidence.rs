//! Choosing the lines that say why a worker failed.

use jobset_agent_core::protocol::{MAX_LAST_LINES, MAX_SUMMARY};
use jobset_syntax::last_bytes;

const TRACEBACK: &str = "Traceback (most recent call last):";
/// torchrun ends with a traceback of its own, which says only that a worker has failed.
const OF_THE_LAUNCHER: [&str; 3] = ["ChildFailedError", "SignalException", "CalledProcessError"];
/// A traceback that is further from the end than this many lines was handled, and the worker went on.
const RECENT_LINES: usize = 1000;
/// Parts of what torchrun logs when a worker has failed.
const LAUNCHERS_LOG: [&str; 3] =
    ["torch/distributed/elastic/", "torch.distributed.elastic", "torch/distributed/run.py"];
/// What Python's `faulthandler` begins with. The frames follow it.
const FATAL_ERROR: &str = "Fatal Python error: ";
/// A worker that exits with 0 has crashed all the same if a traceback ends among this many last lines.
const LAST_LINES_OF_A_CRASH: usize = 10;

/// The last lines of both streams, and a summary that prefers a Python traceback.
pub fn of(out: &str, errors: &str) -> (String, String) {
    let traceback = traceback(errors).or_else(|| traceback(out));
    let summary = traceback.unwrap_or_else(|| last_lines(&own_lines(out), &own_lines(errors)));
    (last_lines(out, errors), whole_lines(&summary, MAX_SUMMARY).to_owned())
}

/// Whether the output ends as that of a crash does.
pub fn ends_with_a_traceback(output: &str) -> bool {
    let is_launchers = output.lines().rev().take(RECENT_LINES).any(is_launchers_error);
    let after = output.rsplit_once(TRACEBACK).map(|(_, after)| after.lines().filter(|line| !is_a_frame(line)).count());
    is_launchers || after.is_some_and(|lines| lines <= LAST_LINES_OF_A_CRASH)
}

fn is_a_frame(line: &str) -> bool {
    let after_rank = line.strip_prefix("[rank").and_then(|rest| rest.split_once("]: ")).map(|(_, rest)| rest);
    after_rank.unwrap_or(line).starts_with(' ')
}

fn is_launchers_error(line: &str) -> bool {
    let name = line.split(':').next().unwrap_or_default();
    OF_THE_LAUNCHER.iter().any(|each| name.ends_with(each))
}

/// Python underlines the expression that failed.
fn is_an_underline(line: &str) -> bool {
    line.chars().all(|c| " ^~".contains(c))
}

fn last_lines(out: &str, errors: &str) -> String {
    let of_out = last_bytes(out, if errors.trim().is_empty() { MAX_LAST_LINES - 1 } else { MAX_LAST_LINES / 4 });
    let of_errors = last_bytes(errors, MAX_LAST_LINES - of_out.len() - 1);
    format!("{of_out}\n{of_errors}").trim().to_owned()
}

/// The output without what a launcher has added to it, and without the frames that follow a fatal error.
fn own_lines(output: &str) -> String {
    let mut lines: Vec<&str> = output.lines().collect();
    if let Some(error) = lines.iter().position(|line| is_launchers_error(line)) {
        lines.truncate(lines[..error].iter().rposition(|line| line.ends_with(TRACEBACK)).unwrap_or(error));
    }
    if let Some(fatal) = lines.iter().position(|line| line.contains(FATAL_ERROR)) {
        lines.truncate(fatal + 1);
    }
    let is_noise = |line: &str| {
        is_an_underline(line) || line.starts_with("frame #") || LAUNCHERS_LOG.iter().any(|part| line.contains(part))
    };
    // Of a bar, only its last drawing shows.
    let shown = lines.into_iter().filter_map(|line| line.rsplit('\r').next());
    shown.filter(|line| !is_noise(line)).collect::<Vec<_>>().join("\n")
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
    let is_launchers = |block: &[&str]| block.last().is_some_and(|error| is_launchers_error(error));
    let own: Vec<(&str, Vec<&str>)> = all.filter(|(_, block)| !is_launchers(block)).collect();
    // PyTorch puts `[rank3]: ` before each line of an exception that ends a rank.
    let first_rank = own.iter().map(|(prefix, _)| *prefix).find(|prefix| prefix.starts_with("[rank"));
    let (_, block) = own.iter().rfind(|(prefix, _)| first_rank.is_none_or(|first| first == *prefix))?;
    Some(format!("{TRACEBACK}\n{}", block.join("\n")))
}

/// The indented frames, and the line after them that names the exception.
fn block<'a>(prefix: &str, after: &[&'a str]) -> Vec<&'a str> {
    let mut block = Vec::new();
    for line in after.iter().filter_map(|line| line.strip_prefix(prefix)).filter(|line| !is_an_underline(line)) {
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

    #[test]
    fn with_no_traceback_the_summary_ends_with_the_workers_own_error() {
        let launcher = format!(
            "E0102 torch/distributed/elastic/multiprocessing/api.py:1] failed\n{TRACEBACK}\n  File \"run.py\"\n    ^^^^\nerrors.ChildFailedError: \n=====\nRoot Cause\n"
        );
        let table = [
            ("train.py: error: no such flag\n", "train.py: error: no such flag"),
            ("  what():  CUDA error\nframe #0: c10::Error\nframe #1: x\n", "what():  CUDA error"),
            (
                "Fatal Python error: Aborted\n\nThread 0x1:\n  File \"a.py\"\nExtension modules: a, b\n",
                "Fatal Python error: Aborted",
            ),
            ("    x = (\n        ^\nSyntaxError: never closed\n", "x = (\nSyntaxError: never closed"),
        ];
        for (errors, expected) in table {
            assert_eq!([of("", errors).1, of("", &format!("{errors}{launcher}")).1], [expected; 2]);
        }
    }

    #[test]
    fn a_traceback_that_was_handled_is_no_crash() {
        let raised = format!("{TRACEBACK}\n{}ValueError\n", "  File \"a.py\"\n".repeat(30));
        assert!(ends_with_a_traceback(&raised));
        assert!(!ends_with_a_traceback(&(raised + &"step\n".repeat(20))));
    }
}
