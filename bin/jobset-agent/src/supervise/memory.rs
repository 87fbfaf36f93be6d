//! Noticing that the kernel has killed a process at the container's memory limit.
//!
//! The kubelet says so only when the container's first process ends. Under cgroup v1 the agent is usually spared.

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::Instant;

/// A launcher can take this long to exit once a rank has been killed. An earlier kill is one that the worker survived.
const RECENT: Duration = Duration::from_secs(90);

pub struct MemoryKills {
    /// The cgroup's file with the line `oom_kill COUNT`.
    counter: Option<PathBuf>,
    count: u64,
    latest: Option<Instant>,
}

impl MemoryKills {
    /// Counts from now.
    pub fn new() -> Self {
        let cgroups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let counter = counters(&cgroups).into_iter().find(|file| read(file).is_some());
        Self { count: counter.as_ref().and_then(read).unwrap_or(0), counter, latest: None }
    }

    /// It must be called every few seconds, because the counter does not say when.
    pub fn look(&mut self) {
        if let Some(count) = self.counter.as_ref().and_then(read).filter(|count| *count > self.count) {
            self.count = count;
            self.latest = Some(Instant::now());
        }
    }

    pub fn any_is_recent(&mut self) -> bool {
        self.look();
        self.latest.is_some_and(|latest| latest.elapsed() < RECENT)
    }
}

/// Where the counter may be. A privileged container sees the node's whole hierarchy, and any other only its own part.
fn counters(cgroups: &str) -> Vec<PathBuf> {
    let of_line = |line: &str| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", path] => [path, ""].map(|path| format!("/sys/fs/cgroup{path}/memory.events")).to_vec(),
        [_, "memory", path] => {
            [path, ""].map(|path| format!("/sys/fs/cgroup/memory{path}/memory.oom_control")).to_vec()
        }
        _ => Vec::new(),
    };
    cgroups.lines().flat_map(of_line).map(PathBuf::from).collect()
}

fn read(counter: &PathBuf) -> Option<u64> {
    std::fs::read_to_string(counter).ok()?.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counter_is_found_and_read_under_both_versions_of_cgroups() {
        assert_eq!(counters("0::/\n")[0], PathBuf::from("/sys/fs/cgroup/memory.events"));
        assert_eq!(counters("5:cpu:/a\n4:memory:/pod\n")[1], PathBuf::from("/sys/fs/cgroup/memory/memory.oom_control"));
        for text in ["oom 3\noom_kill COUNT\noom_group_kill 0\n", "oom_kill_disable 0\nunder_oom 0\noom_kill COUNT\n"] {
            let file = tempfile::NamedTempFile::new().unwrap();
            let mut kills = MemoryKills { counter: Some(file.path().to_owned()), count: 2, latest: None };
            for (count, expected) in [("2", false), ("3", true)] {
                std::fs::write(file.path(), text.replace("COUNT", count)).unwrap();
                assert_eq!(kills.any_is_recent(), expected, "{text}");
            }
        }
    }
}
