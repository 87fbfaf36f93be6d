//! Passing the worker's output to the container's log, byte for byte. Each stream has a thread, so neither blocks the other.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Arc;

use tokio::sync::mpsc;

use super::log;
use super::terminal::Terminal;
use super::tracker::{Feed, Stream, Tracker};

const CHUNK: usize = 64 << 10;

/// The threads of one worker.
pub struct Pumps(mpsc::Receiver<()>);

/// Starts the command in a process group of its own. `mark` is logged before any of its output.
pub fn spawn(
    mut command: Command,
    terminal: Option<&Terminal>,
    tracker: &Arc<Tracker>,
    mark: String,
) -> io::Result<(Child, Pumps)> {
    if let Some(terminal) = terminal {
        let (child, screen) = terminal.spawn(command)?;
        return Ok((child, Pumps::start(vec![(screen, Stream::Errors)], tracker, mark)?));
    }
    let (out, out_writer) = io::pipe()?;
    let (errors, errors_writer) = io::pipe()?;
    let pumps = Pumps::start(vec![(out.into(), Stream::Out), (errors.into(), Stream::Errors)], tracker, mark)?;
    Ok((command.stdout(out_writer).stderr(errors_writer).process_group(0).spawn()?, pumps))
}

impl Pumps {
    fn start(sources: Vec<(OwnedFd, Stream)>, tracker: &Arc<Tracker>, mark: String) -> io::Result<Self> {
        let mut pumps = Vec::new();
        for (source, stream) in sources {
            // The standard library's own stdout would hold back a line that is not finished.
            let log = match stream {
                Stream::Out => io::stdout().as_fd().try_clone_to_owned()?,
                Stream::Errors => io::stderr().as_fd().try_clone_to_owned()?,
            };
            pumps.push((File::from(source), File::from(log), tracker.feed(stream)));
        }
        let (alive, ended) = mpsc::channel(1);
        std::thread::Builder::new().spawn(move || {
            let _alive = alive;
            log::say_and_wait(&mark);
            std::thread::scope(|scope| {
                for (source, log, feed) in pumps {
                    scope.spawn(|| pump(source, log, feed));
                }
            });
        })?;
        Ok(Self(ended))
    }

    /// Completes once every process has closed its output, and all that they wrote has been passed on.
    pub async fn ended(&mut self) {
        self.0.recv().await;
    }
}

fn pump(mut from: File, mut to: File, mut feed: Feed) {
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
            log::note_workers_errors(chunk);
        }
        feed.take(chunk);
    }
}
