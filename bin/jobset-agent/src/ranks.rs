//! Finding a worker's ranks among its processes, and reading their Python stacks. No process is stopped or signalled.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use jobset_agent_core::stacks::{Frame, MAX_RANKS};
use py_spy::config::LockingStrategy;
use py_spy::{Config, PythonSpy};
use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use crate::processes;

/// A rank is looked at this often, to tell one that waits from one that only passes by.
const SAMPLES: usize = 5;
const BETWEEN_SAMPLES: Duration = Duration::from_millis(150);
/// Parts of the paths of the programs that only start ranks, and wait for them.
const LAUNCHERS: [&str; 5] = [
    "/distributed/launcher/",
    "/distributed/elastic/agent/",
    "/deepspeed/launcher/",
    "/commands/launch.py",
    "/subprocess.py",
];
/// Python's `multiprocessing` starts these beside the ranks.
const HELPERS: [&str; 2] = ["multiprocessing.resource_tracker", "/compile_worker/"];

#[derive(Debug, Serialize, Deserialize)]
pub struct Rank {
    pub number: i64,
    /// Innermost first.
    pub frames: Vec<Frame>,
    pub is_moving: bool,
}

/// The Python processes below one process, each with its nearest Python ancestor.
struct Pythons(Vec<(Pid, Option<Pid>)>);

struct Watched {
    spy: PythonSpy,
    samples: Vec<Vec<Frame>>,
}

/// A rank that cannot be read is left out. `pod_rank` numbers the ranks whose variables do not.
pub fn read(agent: Pid, pod_rank: i64) -> Vec<Rank> {
    let pythons = Pythons::below(agent);
    let mut ranks = Vec::new();
    for process in pythons.children_of(None) {
        pythons.find_ranks(process, &mut ranks);
    }
    ranks.sort_by_key(|(process, _)| process.as_raw_nonzero());
    let numbers = numbers_of(&ranks.iter().map(|(process, _)| *process).collect::<Vec<_>>(), pod_rank);
    for _ in 1..SAMPLES {
        std::thread::sleep(BETWEEN_SAMPLES);
        ranks.iter_mut().filter_map(|(_, watched)| watched.as_mut()).for_each(Watched::sample);
    }
    numbers.into_iter().zip(ranks).filter_map(|(number, (_, watched))| watched?.into_rank(number)).collect()
}

impl Pythons {
    fn below(ancestor: Pid) -> Self {
        let mut nearest: HashMap<Pid, Option<Pid>> = HashMap::new();
        let mut all = Vec::new();
        for (process, stat) in processes::descendants_of(ancestor) {
            let above = nearest.get(&stat.parent).copied().flatten();
            let is_helper = || HELPERS.iter().any(|part| processes::command_line(process).contains(part));
            let is_python = processes::is_python(process) && !is_helper();
            nearest.insert(process, if is_python { Some(process) } else { above });
            all.extend(is_python.then_some((process, above)));
        }
        Self(all)
    }

    fn children_of(&self, parent: Option<Pid>) -> impl Iterator<Item = Pid> {
        self.0.iter().filter(move |(_, above)| *above == parent).map(|(process, _)| *process)
    }

    fn find_ranks(&self, process: Pid, ranks: &mut Vec<(Pid, Option<Watched>)>) {
        if ranks.len() >= MAX_RANKS {
            return;
        }
        let watched = Watched::start(process);
        let children: Vec<Pid> = self.children_of(Some(process)).collect();
        let local_rank = |process| processes::variables(process, ["LOCAL_RANK"]);
        let is_launcher = match &watched {
            Some(watched) => !children.is_empty() && watched.is_a_launcher(),
            None => {
                children.iter().any(|child| local_rank(*child) == [Some("0".to_owned())])
                    && local_rank(process) == [None]
            }
        };
        if !is_launcher {
            // A rank that waits for its DataLoader is where the loader's worker is.
            let is_fed = watched.as_ref().is_some_and(|watched| watched.is_in("/data/dataloader.py"));
            let mut loaders = children.iter().filter(|_| is_fed).filter_map(|child| Watched::start(*child));
            ranks.push((process, loaders.find(|loader| loader.is_in("/_utils/fetch.py")).or(watched)));
        }
        // Lightning's first rank starts the others itself.
        for child in children.into_iter().filter(|child| is_launcher || local_rank(*child) != local_rank(process)) {
            self.find_ranks(child, ranks);
        }
    }
}

/// A launcher gives each rank its number. Ranks that were started in another way have only their pod's.
fn numbers_of(ranks: &[Pid], pod_rank: i64) -> Vec<i64> {
    let given = |process: &Pid| {
        let values = processes::variables(*process, ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "RANK"]);
        values.into_iter().flatten().next()?.parse::<i64>().ok()
    };
    let numbers: Vec<i64> = ranks.iter().filter_map(given).collect();
    let are_distinct = numbers.iter().enumerate().all(|(position, number)| !numbers[..position].contains(number));
    if numbers.len() == ranks.len() && are_distinct {
        return numbers;
    }
    let first = pod_rank.saturating_mul(ranks.len().try_into().unwrap_or(1));
    (first..).take(ranks.len()).collect()
}

impl Watched {
    fn start(process: Pid) -> Option<Self> {
        let config = Config { blocking: LockingStrategy::NonBlocking, ..Config::default() };
        let spy = catch_unwind(|| PythonSpy::new(process.as_raw_nonzero().get(), &config)).ok()?.ok()?;
        let mut watched = Self { spy, samples: Vec::new() };
        watched.sample();
        Some(watched)
    }

    /// A stack that changes while it is read gives no sample.
    fn sample(&mut self) {
        let threads = catch_unwind(AssertUnwindSafe(|| self.spy.get_stack_traces())).ok().and_then(Result::ok);
        // Python lists its threads from the newest to the oldest.
        let main = threads.into_iter().flatten().rfind(|thread| !thread.frames.is_empty());
        let frame = |it: py_spy::Frame| Frame { function: it.name, path: it.filename, line: it.line };
        self.samples.extend(main.map(|main| main.frames.into_iter().map(frame).collect()));
    }

    fn is_in(&self, path: &str) -> bool {
        self.samples.iter().flatten().any(|frame| frame.path.contains(path))
    }

    fn is_a_launcher(&self) -> bool {
        let is_join = |frame: &Frame| frame.function == "join" && frame.path.contains("/multiprocessing/");
        LAUNCHERS.iter().any(|path| self.is_in(path)) || self.samples.iter().flatten().any(is_join)
    }

    fn into_rank(self, number: i64) -> Option<Rank> {
        let times_seen = |stack: &Vec<Frame>| self.samples.iter().filter(|each| *each == stack).count();
        let usual = self.samples.iter().max_by_key(|stack| times_seen(stack))?;
        Some(Rank { number, frames: usual.clone(), is_moving: times_seen(usual) < SAMPLES - 1 })
    }
}
