//! The container's first process, which runs the agent as its child.
//!
//! A daemon that a `postStart` hook or `kubectl exec` leaves behind is adopted by the first process. If that were the
//! agent, it could not tell such a daemon from the worker's own processes, and would stop it with them.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::process::{Pid, getpid, kill_process};
use tokio::sync::mpsc::unbounded_channel;

use crate::signals::Signals;
use crate::worker::{exit_code, reap};

pub fn is_needed() -> bool {
    getpid().is_init()
}

/// Passes every signal on to the agent, and returns its exit code.
pub async fn run(arguments: &[OsString]) -> Result<i32> {
    let mut signals = Signals::listen()?;
    let agent = Command::new(std::env::current_exe()?).args(arguments).spawn().context("cannot start the agent")?;
    let agent = Pid::from_child(&agent);
    let (report, mut ends) = unbounded_channel();
    std::thread::spawn(move || reap(&report));
    loop {
        tokio::select! {
            signal = signals.next() => drop(kill_process(agent, signal)),
            end = ends.recv() => {
                let (process, status) = end.context("the agent has vanished")?;
                if process == agent {
                    return Ok(exit_code(status));
                }
            }
        }
    }
}
