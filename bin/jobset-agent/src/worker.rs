//! The worker's command, and all the processes that it starts.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process, kill_process_group, wait};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;

use crate::processes::descendants;
use crate::stopping;

/// What upstream's agent exits with when a signal has killed the worker.
const KILLED: i32 = 255;

/// Dropping it kills the command and all that it started.
pub struct Worker {
    /// Also the id of the process group.
    first: Pid,
    /// Each process that ends.
    ends: UnboundedReceiver<(Pid, WaitStatus)>,
    /// The stop that is under way. It ends with this worker, so that it never reaches the next.
    stop: JoinSet<()>,
    /// The processes that are paused, and since when.
    paused: Option<(Vec<Pid>, Instant)>,
}

impl Worker {
    /// `spawn` must put the command in a process group of its own. Whatever else it gives is passed on.
    pub fn start<T>(spawn: impl FnOnce() -> std::io::Result<(Child, T)>) -> std::io::Result<(Self, T)> {
        // What the command leaves behind must be ours to stop and to wait for.
        rustix::process::set_child_subreaper(Some(getpid()))?;
        let (child, output) = spawn()?;
        let (report, ends) = unbounded_channel();
        std::thread::spawn(move || reap(&report));
        Ok((Self { first: Pid::from_child(&child), ends, stop: JoinSet::new(), paused: None }, output))
    }

    pub fn in_a_shell(command: &str) -> Result<Self> {
        let start =
            |shell: &str| Self::start(|| Ok((Command::new(shell).args(["-c", command]).process_group(0).spawn()?, ())));
        let started = match std::env::var("SHELL") {
            Ok(shell) if !shell.is_empty() => start(&shell),
            _ => start("bash").or_else(|_| start("sh")),
        };
        started.map(|(worker, ())| worker).context("cannot start a shell for WORKER_COMMAND; set SHELL")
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

    /// Begins to stop it, as [`stopping`] describes.
    pub fn stop(&mut self, signal: Signal) {
        self.stop.spawn(stopping::stop(self.first, signal));
    }

    /// Returns the shell's exit code or, if a signal killed that, the worst of those that outlived it.
    pub async fn stop_and_wait(&mut self, signal: Signal) -> Option<i32> {
        self.stop(signal);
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

    /// Stops every process where it is. One that was stopped already is no part of the pause.
    pub fn pause(&mut self) {
        let (paused, _) = self.paused.get_or_insert_with(|| (Vec::new(), Instant::now()));
        // A process can fork before the signal reaches it.
        loop {
            let all =
                descendants().into_iter().filter(|(process, stat)| !stat.is_stopped() && !paused.contains(process));
            let running: Vec<Pid> = all.map(|(process, _)| process).collect();
            if running.is_empty() {
                return;
            }
            stopping::send(&running, Signal::STOP);
            paused.extend(running);
        }
    }

    /// Returns how long it was paused, if it was.
    pub fn resume(&mut self) -> Option<Duration> {
        let (mut paused, since) = self.paused.take()?;
        // Children go first, so that no parent sees one stopped.
        paused.reverse();
        stopping::send(&paused, Signal::CONT);
        Some(since.elapsed())
    }

    pub fn kill(&self) {
        // With no process left, the group's id may be another's by now.
        if self.ends.is_closed() {
            return;
        }
        // Programs such as `timeout` and torchrun start process groups of their own.
        for (process, _) in descendants() {
            let _ = kill_process(process, Signal::KILL);
        }
        let _ = kill_process_group(self.first, Signal::KILL);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
    }
}

/// As a shell gives it.
pub fn exit_code(status: WaitStatus) -> i32 {
    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).unwrap_or(1)
}

/// Returns once no descendant is left.
pub fn reap(report: &UnboundedSender<(Pid, WaitStatus)>) {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some(end)) => drop(report.send(end)),
            Ok(None) | Err(Errno::INTR) => {}
            Err(_) => return,
        }
    }
}
