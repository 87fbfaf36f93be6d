//! Child processes that cannot outlive their parent.

use std::collections::BTreeSet;
use std::fs::File;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};

/// A scratch folder and a process group, with a shell that removes both when its input closes.
/// The kernel closes it however this process ends, so this holds for SIGKILL too.
pub(crate) struct Sandbox {
    pub(crate) folder: PathBuf,
    watchdog: Child,
}

impl Sandbox {
    pub(crate) fn new() -> Result<Self> {
        // etcd is several times faster in memory.
        let builder = tempfile::Builder::new().prefix("jobset-rs-").clone();
        let roomy = crate::tools::output(Command::new("df").args(["-Pk", "/dev/shm"])).is_ok_and(|table| {
            table
                .split_whitespace()
                .rev()
                .nth(2)
                .and_then(|free| free.parse().ok())
                .is_some_and(|free: u64| free > 2 << 20)
        });
        let folder = if roomy { builder.tempdir_in("/dev/shm") } else { builder.tempdir() }?.keep();
        let script = r#"read -r _; rm -rf "$0" || rm -rf "$0"; kill -s KILL 0"#;
        let mut watchdog = Command::new("sh");
        watchdog.args(["-c", script]).arg(&folder).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { watchdog: watchdog.process_group(0).spawn()?, folder })
    }

    pub(crate) fn spawner(&self) -> Spawner {
        Spawner { folder: self.folder.clone(), group: self.watchdog.id() }
    }
}

/// Starts programs in a sandbox, from any thread.
#[derive(Clone)]
pub(crate) struct Spawner {
    pub(crate) folder: PathBuf,
    group: u32,
}

impl Spawner {
    pub(crate) fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        let log = self.folder.join(format!("{name}.log"));
        let file = File::options().create(true).append(true).open(&log)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).process_group(self.group.try_into()?);
        Ok(Process { child: command.spawn().with_context(|| format!("cannot start {name}"))?, log })
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.watchdog.wait();
    }
}

/// A running program. Dropping it kills it.
#[derive(Debug)]
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// All that it has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Sends a signal, such as `TERM` or `STOP`.
    pub fn signal(&self, name: &str) -> Result<()> {
        crate::tools::run(Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &self.id().to_string()]))
    }

    /// Kills it at once, and waits until it is gone.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Its exit code, if it has exited.
    pub fn exit_code(&mut self) -> Option<i32> {
        Some(self.child.try_wait().ok()??.code().unwrap_or(137))
    }

    /// Waits for it to exit by itself.
    pub async fn exit(&mut self) -> Result<ExitStatus> {
        crate::eventually("the process to exit", async || self.child.try_wait()?.context("it is still running")).await
    }

    /// Fails with the end of its log if it has exited.
    pub fn check(&mut self) -> Result<()> {
        let Some(status) = self.child.try_wait()? else { return Ok(()) };
        let log = self.log();
        bail!(
            "{} ended ({status}):\n{}",
            self.log.display(),
            &log[log.floor_char_boundary(log.len().saturating_sub(2000))..]
        )
    }

    /// The CPU time that it has used, in seconds.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let stat = self.proc_file("stat")?;
        let after_name = stat.rsplit_once(") ").context("unexpected /proc format")?.1;
        // User and system time, in the hundredths of a second that Linux always reports.
        Ok(after_name.split(' ').skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
    }

    /// Its resident memory now, in MiB.
    pub fn memory_mib(&self) -> Result<f64> {
        self.mebibytes("VmRSS:")
    }

    /// The most resident memory that it has had, in MiB.
    pub fn peak_memory_mib(&self) -> Result<f64> {
        self.mebibytes("VmHWM:")
    }

    fn mebibytes(&self, field: &str) -> Result<f64> {
        let status = self.proc_file("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix(field)).context("unexpected /proc format")?;
        Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.0)
    }

    fn proc_file(&self, name: &str) -> Result<String> {
        Ok(std::fs::read_to_string(Path::new("/proc").join(self.id().to_string()).join(name))?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// An unused loopback port. It is below the range that outgoing connections take theirs from, so it stays free.
pub fn free_port() -> u16 {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut given = GIVEN.lock().unwrap_or_else(PoisonError::into_inner);
    loop {
        let port = fastrand::u16(12_000..32_000);
        if given.insert(port) && TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}
