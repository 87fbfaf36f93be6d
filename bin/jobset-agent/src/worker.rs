//! The worker's command, and all the processes that it starts.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpgid, getpid, kill_process, kill_process_group, wait};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// What upstream's agent exits with when a signal has killed the worker.
const KILLED: i32 = 255;

/// Dropping it kills the command and all that it started.
pub struct Worker {
    /// Also the id of the process group.
    shell: Pid,
    /// Each process that ends, with its exit code unless a signal killed it.
    ends: UnboundedReceiver<(Pid, Option<i32>)>,
}

impl Worker {
    pub fn start(command: &str) -> Result<Self> {
        // A signal kills the shell at once. What it leaves behind must then be ours to wait for.
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(getpid()))?;
        let spawn = |shell: &str| Command::new(shell).args(["-c", command]).process_group(0).spawn();
        let child = match std::env::var("SHELL") {
            Ok(shell) if !shell.is_empty() => spawn(&shell),
            _ => spawn("bash").or_else(|_| spawn("sh")),
        };
        let shell = Pid::from_child(&child.context("cannot start a shell for WORKER_COMMAND; set SHELL")?);
        let (report, ends) = unbounded_channel();
        std::thread::spawn(move || reap(&report));
        Ok(Self { shell, ends })
    }

    /// The command's exit code.
    pub async fn finish(&mut self) -> i32 {
        while let Some((process, code)) = self.ends.recv().await {
            if process == self.shell {
                return code.unwrap_or(KILLED);
            }
        }
        KILLED
    }

    /// Passes a signal on and waits for every process, so that the worker has the pod's grace period to save.
    ///
    /// Returns the shell's exit code or, if the signal killed that, the worst of those that outlived it.
    pub async fn stop(&mut self, signal: Signal) -> Option<i32> {
        self.signal_all(signal);
        let mut of_shell = None;
        let mut of_others = None;
        while let Some((process, code)) = self.ends.recv().await {
            if process == self.shell {
                of_shell = code;
            } else {
                of_others = of_others.max(code);
            }
        }
        of_shell.or(of_others)
    }

    /// Programs such as `timeout` and torchrun start process groups of their own.
    fn signal_all(&self, signal: Signal) {
        let outside = descendants().into_iter().filter(|process| getpgid(Some(*process)) != Ok(self.shell));
        for process in outside.collect::<Vec<_>>() {
            let _ = kill_process(process, signal);
        }
        let _ = kill_process_group(self.shell, signal);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.signal_all(Signal::KILL);
    }
}

/// Every process below this one. It finds none on a system without `/proc`.
fn descendants() -> Vec<Pid> {
    let parent_of = |entry: std::fs::DirEntry| {
        let process = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name, in brackets, may hold anything. After it come the state and the parent.
        let parent = String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
        Some((process, Pid::from_raw(parent)?))
    };
    let mut others: Vec<(Pid, Pid)> =
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parent_of).collect();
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

/// Returns once no descendant is left.
fn reap(report: &UnboundedSender<(Pid, Option<i32>)>) {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((process, status))) => drop(report.send((process, status.exit_status()))),
            Ok(None) | Err(Errno::INTR) => {}
            Err(_) => return,
        }
    }
}
