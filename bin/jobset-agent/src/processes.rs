//! The processes below this one, as `/proc` shows them. On a system without that, there are none.

use std::time::Duration;

use rustix::process::{Pid, Signal, getpid, kill_process};

/// How long one process is given to write its stacks before the next is asked.
const TIME_TO_DUMP: Duration = Duration::from_millis(200);

/// A process's state, such as `T` for stopped, and its parent.
fn stat(process: Pid) -> Option<(char, Pid)> {
    let stat = std::fs::read(format!("/proc/{}/stat", process.as_raw_nonzero())).ok()?;
    // The name, in brackets, may hold anything. After it come the state and the parent.
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.chars().next()?, Pid::from_raw(fields.next()?.parse().ok()?)?))
}

/// Each comes after its parent.
pub fn descendants() -> Vec<Pid> {
    let with_parent = |entry: std::fs::DirEntry| {
        let process = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        Some((process, stat(process)?.1))
    };
    let mut others: Vec<(Pid, Pid)> =
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_parent).collect();
    let mut found = Vec::new();
    let mut parents = vec![getpid()];
    while let Some(parent) = parents.pop() {
        for (child, _) in others.extract_if(.., |(_, its_parent)| *its_parent == parent) {
            parents.push(child);
            found.push(child);
        }
    }
    found
}

pub fn any_is_stopped() -> bool {
    descendants().into_iter().filter_map(stat).any(|(state, _)| state == 'T')
}

/// Aborts each process that has a handler for that, such as Python's `faulthandler`, which writes its stacks.
///
/// All are stopped first. Otherwise a launcher would kill the others as soon as one had ended, and their stacks would mix.
pub async fn dump_stacks() {
    let all = descendants();
    for process in &all {
        let _ = kill_process(*process, Signal::STOP);
    }
    for process in all.iter().rev().copied().filter(|process| handles_abort(*process) == Some(true)) {
        forbid_core_dump(process);
        let _ = kill_process(process, Signal::ABORT);
        let _ = kill_process(process, Signal::CONT);
        let has_ended = async {
            while stat(process).is_some_and(|(state, _)| state != 'Z') {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        let _ = tokio::time::timeout(TIME_TO_DUMP, has_ended).await;
    }
}

fn handles_abort(process: Pid) -> Option<bool> {
    let status = std::fs::read(format!("/proc/{}/status", process.as_raw_nonzero())).ok()?;
    let status = String::from_utf8_lossy(&status);
    let caught = u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigCgt:"))?.trim(), 16).ok()?;
    Some(caught >> (Signal::ABORT.as_raw() - 1) & 1 == 1)
}

/// A node that pipes its core dumps to a program ignores a limit of 0, and obeys one of 1. That is too small for a file too.
fn forbid_core_dump(process: Pid) {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, Rlimit, prlimit};
        let limit =
            |bytes| prlimit(Some(process), Resource::Core, Rlimit { current: Some(bytes), maximum: Some(bytes) });
        let _ = limit(1).or_else(|_| limit(0));
    }
}
