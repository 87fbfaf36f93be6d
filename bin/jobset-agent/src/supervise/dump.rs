//! Having a stalled worker write its stacks to its log.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::processes;

/// How long one process is given to write its stacks before the next is asked.
const TIME_TO_DUMP: Duration = Duration::from_millis(200);

/// Aborts each process that has a handler for that, such as Python's `faulthandler`, which writes its stacks.
///
/// All are stopped first. Otherwise a launcher would kill the others as soon as one had ended, and their stacks would mix.
pub async fn stacks() {
    let all: Vec<Pid> = processes::descendants().into_iter().map(|(process, _)| process).collect();
    for process in &all {
        let _ = kill_process(*process, Signal::STOP);
    }
    for process in all.into_iter().rev().filter(|process| processes::handles(*process, Signal::ABORT)) {
        forbid_core_dump(process);
        let _ = kill_process(process, Signal::ABORT);
        let _ = kill_process(process, Signal::CONT);
        let has_ended = async {
            while processes::is_alive(process) {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        let _ = tokio::time::timeout(TIME_TO_DUMP, has_ended).await;
    }
}

/// A node that pipes its core dumps to a program ignores a limit of 0, and obeys one of 1. That is too small for a file too.
fn forbid_core_dump(process: Pid) {
    use rustix::process::{Resource, Rlimit, prlimit};
    let limit = |bytes| prlimit(Some(process), Resource::Core, Rlimit { current: Some(bytes), maximum: Some(bytes) });
    let _ = limit(1).or_else(|_| limit(0));
}
