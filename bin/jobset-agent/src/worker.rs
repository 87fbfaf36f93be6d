//! What happens once the barrier lifts: the worker's command runs, or its startup probe passes.

use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};

use crate::settings::Mode;

/// What upstream's agent exits with when a signal has killed the worker.
const KILLED: i32 = 255;

/// Dropping it kills the command and all that it started.
#[derive(Default)]
pub struct Worker(Option<Child>);

impl Worker {
    /// Returns the command's exit code. A sidecar never returns.
    pub async fn run(&mut self, mode: &Mode) -> Result<i32> {
        eprintln!("jobset-agent: the barrier is down");
        match mode {
            Mode::Sidecar { path, port } => serve_probe(path, *port).await,
            Mode::Wrapper { command } => {
                let chosen = std::env::var("SHELL").ok().filter(|shell| !shell.is_empty());
                let spawn = |shell: &str| Command::new(shell).args(["-c", command]).process_group(0).spawn();
                let child = chosen.map_or_else(|| spawn("bash").or_else(|_| spawn("sh")), |shell| spawn(&shell));
                let child = self.0.insert(child.context("cannot start a shell for WORKER_COMMAND; set SHELL")?);
                Ok(child.wait().await?.code().unwrap_or(KILLED))
            }
        }
    }

    /// Passes a signal on and waits, so that the worker has the pod's grace period to save its work.
    pub async fn stop(&mut self, signal: Signal) {
        self.signal(signal);
        if let Some(child) = &mut self.0 {
            let _ = child.wait().await;
        }
    }

    fn signal(&self, signal: Signal) {
        if let Some(group) = self.0.as_ref().and_then(|child| Pid::from_raw(child.id()?.try_into().ok()?)) {
            let _ = kill_process_group(group, signal);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// By hand, because an HTTP server would be most of this program.
async fn serve_probe(path: &str, port: u16) -> Result<i32> {
    let listener = match TcpListener::bind(("::", port)).await {
        Ok(listener) => listener,
        Err(_) => TcpListener::bind(("0.0.0.0", port))
            .await
            .with_context(|| format!("cannot listen on STARTUP_PROBE_PORT {port}"))?,
    };
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                drop(tokio::spawn(tokio::time::timeout(Duration::from_secs(5), answer(stream, path.to_owned()))));
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn answer(mut stream: TcpStream, path: String) -> std::io::Result<()> {
    let mut lines = BufReader::new((&mut stream).take(8192)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    let status = if request.split([' ', '?']).nth(1) == Some(&path) { "200 OK" } else { "404 Not Found" };
    stream.write_all(format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").as_bytes()).await
}
