//! The worker's command, and all the processes that it starts.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpgid, getpid, kill_process, kill_process_group, wait};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::processes::descendants;

/// What upstream's agent exits with when a signal has killed the worker.
const KILLED: i32 = 255;

/// Dropping it kills the command and all that it started.
pub struct Worker {
    /// Also the id of the process group.
    first: Pid,
    /// Each process that ends.
    ends: UnboundedReceiver<(Pid, WaitStatus)>,
}

impl Worker {
    pub fn start(command: &mut Command) -> std::io::Result<Self> {
        // A signal kills a shell at once. What it leaves behind must then be ours to wait for.
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(getpid()))?;
        let first = Pid::from_child(&command.process_group(0).spawn()?);
        let (report, ends) = unbounded_channel();
        std::thread::spawn(move || reap(&report));
        Ok(Self { first, ends })
    }

    pub fn in_a_shell(command: &str) -> Result<Self> {
        let start = |shell: &str| Self::start(Command::new(shell).args(["-c", command]));
        let started = match std::env::var("SHELL") {
            Ok(shell) if !shell.is_empty() => start(&shell),
            _ => start("bash").or_else(|_| start("sh")),
        };
        started.context("cannot start a shell for WORKER_COMMAND; set SHELL")
    }

    /// How the command itself ended. After that it is `None`, once no process is left.
    pub async fn next_end(&mut self) -> Option<WaitStatus> {
        loop {
            let (process, status) = self.ends.recv().await?;
            if process == self.first {
                return Some(status);
            }
        }
    }

    /// The command's exit code.
    pub async fn finish(&mut self) -> i32 {
        self.next_end().await.and_then(WaitStatus::exit_status).unwrap_or(KILLED)
    }

    /// Passes a signal on and waits for every process, so that the worker has the pod's grace period to save.
    ///
    /// Returns the shell's exit code or, if the signal killed that, the worst of those that outlived it.
    pub async fn stop(&mut self, signal: Signal) -> Option<i32> {
        self.signal_all(signal);
        let mut of_shell = None;
        let mut of_others = None;
        while let Some((process, status)) = self.ends.recv().await {
            if process == self.first {
                of_shell = status.exit_status();
            } else {
                of_others = of_others.max(status.exit_status());
            }
        }
        of_shell.or(of_others)
    }

    /// Programs such as `timeout` and torchrun start process groups of their own.
    pub fn signal_all(&self, signal: Signal) {
        // With no process left, the group's id may be another's by now.
        if self.ends.is_closed() {
            return;
        }
        let outside = descendants().into_iter().filter(|process| getpgid(Some(*process)) != Ok(self.first));
        for process in outside.collect::<Vec<_>>() {
            let _ = kill_process(process, signal);
        }
        let _ = kill_process_group(self.first, signal);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.signal_all(Signal::KILL);
    }
}

/// Returns once no descendant is left.
fn reap(report: &UnboundedSender<(Pid, WaitStatus)>) {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some(end)) => drop(report.send(end)),
            Ok(None) | Err(Errno::INTR) => {}
            Err(_) => return,
        }
    }
}
