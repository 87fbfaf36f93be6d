//! The processes below this one, as `/proc` shows them. On a system without that, there are none.

use rustix::process::{Pid, Signal, getpid};

/// The fields of `/proc/PID/stat` that are read.
#[derive(Clone, Copy, Debug)]
pub struct Stat {
    state: char,
    pub parent: Pid,
    pub group: i32,
    /// Not 0 once it has begun to exit with an error, which can be well before it has ended.
    pub exit_status: i32,
}

impl Stat {
    pub fn of(process: Pid) -> Option<Self> {
        // The name, in brackets, may hold anything. The fields after it begin with the third.
        let stat = read(process, "stat")?;
        let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let number = |position: usize| fields.get(position - 3)?.parse::<i32>().ok();
        let state = fields.first()?.chars().next()?;
        // The first thread of a process can end long before the others.
        let state = if state == 'Z' && number(20)? > 1 { 'R' } else { state };
        Some(Self {
            state,
            parent: Pid::from_raw(number(4)?)?,
            group: number(5)?,
            exit_status: number(52).unwrap_or(0),
        })
    }

    pub fn is_stopped(self) -> bool {
        self.state == 'T'
    }

    pub fn has_ended(self) -> bool {
        self.state == 'Z'
    }
}

fn read(process: Pid, file: &str) -> Option<String> {
    let bytes = std::fs::read(format!("/proc/{}/{file}", process.as_raw_nonzero())).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Each comes after its parent. Those that have ended are left out.
pub fn descendants() -> Vec<(Pid, Stat)> {
    descendants_of(getpid())
}

pub fn descendants_of(ancestor: Pid) -> Vec<(Pid, Stat)> {
    let with_stat = |entry: std::fs::DirEntry| {
        let process = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        Some((process, Stat::of(process).filter(|stat| !stat.has_ended())?))
    };
    let mut others: Vec<(Pid, Stat)> =
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_stat).collect();
    let mut found = Vec::new();
    let mut parents = vec![ancestor];
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |(_, stat)| stat.parent == parent) {
            parents.push(child.0);
            found.push(child);
        }
    }
    found
}

pub fn any_is_stopped() -> bool {
    descendants().into_iter().any(|(_, stat)| stat.is_stopped())
}

pub fn is_alive(process: Pid) -> bool {
    Stat::of(process).is_some_and(|stat| !stat.has_ended())
}

/// Whether it has a handler for the signal, or has blocked it in order to wait for it.
pub fn handles(process: Pid, signal: Signal) -> bool {
    let status = read(process, "status").unwrap_or_default();
    let masks = status.lines().filter_map(|line| line.strip_prefix("SigCgt:").or(line.strip_prefix("SigBlk:")));
    masks
        .filter_map(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .any(|mask| mask >> (signal.as_raw() - 1) & 1 == 1)
}

pub fn is_python(process: Pid) -> bool {
    let program = std::fs::read_link(format!("/proc/{}/exe", process.as_raw_nonzero())).unwrap_or_default();
    program.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python"))
}

/// Its arguments, separated by spaces.
pub fn command_line(process: Pid) -> String {
    read(process, "cmdline").unwrap_or_default().replace('\0', " ")
}

/// The values that these variables had when it was started.
pub fn variables<const N: usize>(process: Pid, names: [&str; N]) -> [Option<String>; N] {
    let all = read(process, "environ").unwrap_or_default();
    names.map(|name| all.split('\0').find_map(|each| each.strip_prefix(name)?.strip_prefix('=')).map(str::to_owned))
}
