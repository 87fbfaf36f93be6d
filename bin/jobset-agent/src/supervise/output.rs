//! Passing the worker's output to the container's log, byte for byte. Each stream has a thread, so neither blocks the other.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, LazyLock};

use tokio::sync::mpsc;

use super::tracker::{Feed, Stream, Tracker};

const CHUNK: usize = 64 << 10;

/// Whether the worker's last write to stderr left a line open, as a progress bar does.
static IS_MID_LINE: AtomicBool = AtomicBool::new(false);

/// Logs a line of the agent's own. It never waits, even for a log that is not being read.
pub fn say(line: String) {
    static LOG: LazyLock<SyncSender<String>> = LazyLock::new(|| {
        let (sender, lines) = sync_channel::<String>(16);
        std::thread::spawn(move || lines.iter().for_each(|line| write_own(&line)));
        sender
    });
    let _ = LOG.try_send(line);
}

fn write_own(line: &str) {
    let start = if IS_MID_LINE.swap(false, Ordering::Relaxed) { "\n" } else { "" };
    let _ = io::stderr().write_all(format!("{start}jobset-agent: {line}\n").as_bytes());
}

/// The two threads of one worker.
pub struct Pumps(mpsc::Receiver<()>);

impl Pumps {
    /// `mark` is logged before any of the worker's output.
    pub fn attach(command: &mut Command, tracker: &Arc<Tracker>, mark: &str) -> io::Result<Self> {
        let (alive, ended) = mpsc::channel(1);
        let (out, out_writer) = io::pipe()?;
        let (errors, errors_writer) = io::pipe()?;
        command.stdout(out_writer).stderr(errors_writer);
        // The standard library's own stdout would hold back a line that is not finished.
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let stderr = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        let feeds = [Stream::Out, Stream::Errors].map(|stream| tracker.feed(stream));
        let mark = mark.to_owned();
        std::thread::Builder::new().spawn(move || {
            let _alive = alive;
            let [out_feed, errors_feed] = feeds;
            write_own(&mark);
            std::thread::scope(|scope| {
                scope.spawn(|| pump(out, stdout, out_feed));
                pump(errors, stderr, errors_feed);
            });
        })?;
        Ok(Self(ended))
    }

    /// Completes once every process has closed the pipes, and all that they wrote has been passed on.
    pub async fn ended(&mut self) {
        self.0.recv().await;
    }
}

fn pump(mut from: PipeReader, mut to: File, mut feed: Feed) {
    let mut buffer = vec![0; CHUNK];
    loop {
        let chunk = match from.read(&mut buffer) {
            Ok(length @ 1..) => &buffer[..length],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            _ => return feed.end(),
        };
        // A log that cannot be written must not stop the training.
        let _ = to.write_all(chunk);
        if feed.stream == Stream::Errors {
            IS_MID_LINE.store(!chunk.ends_with(b"\n"), Ordering::Relaxed);
        }
        feed.take(chunk);
    }
}
