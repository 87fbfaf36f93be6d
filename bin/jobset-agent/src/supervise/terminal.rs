//! A container with `tty: true`. Each worker gets a terminal of its own, so that the agent still sees its output.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::termios::{OptionalActions, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};

/// The agent's end of the latest worker's terminal.
#[derive(Clone, Default)]
pub struct Terminal(Arc<Mutex<Option<Arc<File>>>>);

impl Terminal {
    /// If the container has a terminal, whatever is typed there goes to the worker's from now on.
    pub fn of_container() -> io::Result<Option<Self>> {
        if !io::stdout().is_terminal() {
            return Ok(None);
        }
        // The worker's terminal does the echoing and the line editing.
        let mut settings = tcgetattr(io::stdout())?;
        settings.make_raw();
        tcsetattr(io::stdout(), OptionalActions::Now, &settings)?;
        let terminal = Self::default();
        let for_keys = terminal.clone();
        std::thread::Builder::new().spawn(move || for_keys.pass_keys_on())?;
        Ok(Some(terminal))
    }

    /// Returns the command's process, which leads a new session, and its output.
    pub fn spawn(&self, command: Command) -> io::Result<(Child, OwnedFd)> {
        let (ours, workers) = pty_process::blocking::open().map_err(io::Error::other)?;
        let keyboard = File::from(ours.as_fd().try_clone_to_owned()?);
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(keyboard));
        self.follow_size();
        let child = pty_process::blocking::Command::from(command).spawn(workers).map_err(io::Error::other)?;
        Ok((child, ours.into()))
    }

    pub fn follow_size(&self) {
        if let (Some(current), Ok(size)) = (self.current(), tcgetwinsize(io::stdout())) {
            let _ = tcsetwinsize(&*current, size);
        }
    }

    fn current(&self) -> Option<Arc<File>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn pass_keys_on(&self) {
        let mut keys = [0; 1024];
        while let Ok(length @ 1..) = io::stdin().read(&mut keys) {
            if let Some(current) = self.current() {
                let _ = (&*current).write_all(&keys[..length]);
            }
        }
    }
}
