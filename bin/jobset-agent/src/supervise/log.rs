//! The agent's own lines in the container's log.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};

/// Whether the worker's last write to stderr left a line open, as a progress bar does.
static IS_MID_LINE: AtomicBool = AtomicBool::new(false);

/// It never waits, even for a log that is not being read.
pub fn say(line: String) {
    static LOG: LazyLock<SyncSender<String>> = LazyLock::new(|| {
        let (sender, lines) = sync_channel::<String>(16);
        std::thread::spawn(move || lines.iter().for_each(|line| say_and_wait(&line)));
        sender
    });
    let _ = LOG.try_send(line);
}

pub fn say_and_wait(line: &str) {
    // The container's terminal is raw, because the worker has one of its own.
    let newline = if io::stderr().is_terminal() { "\r\n" } else { "\n" };
    let start = if IS_MID_LINE.swap(false, Ordering::Relaxed) { newline } else { "" };
    let _ = io::stderr().write_all(format!("{start}jobset-agent: {line}{newline}").as_bytes());
}

pub fn note_workers_errors(chunk: &[u8]) {
    IS_MID_LINE.store(!chunk.ends_with(b"\n"), Ordering::Relaxed);
}
