//! Stopping a worker so that it can save.
//!
//! The signal goes to the processes that save, once, and to nothing that they need. When those have ended, the choice
//! is made again among what is left. `tree` makes that choice, and this file carries it out.

mod tree;

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{sleep, timeout};

use self::tree::{Process, Step, Tree};
use crate::processes::{self, Stat};

/// A launcher looks at its ranks ten times a second, and must be paused before it sees that one has failed.
const POLL: Duration = Duration::from_millis(2);
/// A program such as `tee` ends by itself once its input has. It gets this long to write what it still holds.
const TIME_TO_DRAIN: Duration = Duration::from_millis(100);

/// Returns once no process is left. `first` is the worker's own command.
pub async fn stop(first: Pid, mut signal: Signal) {
    loop {
        let tree = read_tree(signal);
        let step = tree.next_step(first);
        if step.receivers.is_empty() {
            return;
        }
        carry_out(&step, signal).await;
        // A shell ignores SIGINT while it waits for a command, so only the first step has the kubelet's own signal.
        signal = Signal::TERM;
        let _ = timeout(TIME_TO_DRAIN, ended(&read_tree(signal).readers())).await;
    }
}

/// Gives a signal to the topmost processes that handle it. As for a container's first process, it ends no other.
pub fn pass_on(signal: Signal) {
    send(&read_tree(signal).topmost_handlers(), signal);
}

async fn carry_out(step: &Step, signal: Signal) {
    send(&step.paused_shells, Signal::STOP);
    send(&step.receivers, signal);
    // A process that is stopped takes a signal only once it runs again.
    send(&step.resumed, Signal::CONT);

    // A launcher answers one rank's failure by killing the others, which may still be saving. Until then it must run,
    // because the ranks meet at its store.
    let is_failing = |process: &Pid| Stat::of(*process).is_none_or(|stat| stat.exit_status != 0 && !stat.is_stopped());
    let mut running = step.receivers.clone();
    while !running.is_empty() {
        if running.iter().any(is_failing) {
            send(&step.launchers, Signal::STOP);
        }
        running.retain(|process| processes::is_alive(*process));
        sleep(POLL).await;
    }
}

async fn ended(all: &[Pid]) {
    while all.iter().any(|process| processes::is_alive(*process)) {
        sleep(POLL).await;
    }
}

pub fn send(all: &[Pid], signal: Signal) {
    for process in all {
        let _ = kill_process(*process, signal);
    }
}

fn read_tree(signal: Signal) -> Tree {
    let describe = |(id, stat): (Pid, Stat)| {
        let [local_rank, torchrun_id] = processes::variables(id, ["LOCAL_RANK", "TORCHELASTIC_RUN_ID"]);
        Process {
            id,
            parent: stat.parent,
            leads_a_group: stat.group == id.as_raw_nonzero().get(),
            is_stopped: stat.is_stopped(),
            handles: processes::handles(id, signal),
            command: processes::command_line(id),
            local_rank,
            torchrun_id,
        }
    };
    Tree::new(processes::descendants().into_iter().map(describe).collect())
}
