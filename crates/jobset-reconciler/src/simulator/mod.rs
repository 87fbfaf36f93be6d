//! The real caches, expectations, planner and executor, against a model API server on a virtual clock.
//!
//! A seed picks some JobSets, what their Jobs and users do, and a schedule of faults. `cargo xtask
//! simulate` runs more seeds than the test does, and replays one.
//!
//! | File | Holds |
//! |---|---|
//! | `scenario`, `faults` | What a seed picks |
//! | `store`, `model`, `server` | The model cluster, and its answers |
//! | `world`, `workers`, `user` | Everyone but the controller |
//! | `truth`, `invariants/` | What really happened, and what must hold of it |
//! | `run`, `history` | One run, and the lines that tell of it |
//! | `story/` | Long runs that meet one incident at a time: drains, bad nodes, and all that befalls a supervised run |
//! | `conformance`, `episodes`, `scripts` | The model beside a real API server, and stories too rare for a seed |

mod conformance;
mod episodes;
mod faults;
mod history;
mod invariants;
mod model;
mod run;
mod scenario;
mod scripts;
mod server;
mod store;
mod story;
mod truth;
mod user;
mod workers;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

use self::faults::{Fault, Lasting};
use self::run::Run;
use self::scenario::Cast;

/// Each cast meets this many fault schedules, which share one undisturbed run.
const SCHEDULES: u64 = 16;
const HISTORY_LINES: usize = 120;
const DEFAULT_SEEDS: u64 = 4800;
const FEATURES: &str = "Completed ReachedMaxRestarts FailJobSetFailurePolicyAction FailedJobs DeadlineExceeded Terminated \
    restart job-restart in-place-restart eviction resume-with-changes recreated-to-resize scale cleared ttl \
    execution recreated squatted erased neighbours said-why \
    backed-off timed-out requested refunded kept avoided forced pods-stopped \
    quorum grown shrunk rescaled new-image grouped regrouped ungrouped \
    slow-stop sigterm-0 sigterm-1 peer-crash no-result blamed";

/// The controller's own allocator, under which seeds run faster too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Tally = BTreeMap<String, u64>;

fn check_cast(number: u64, seeds: &std::ops::Range<u64>, tally: &mut Tally) {
    let cast = Cast::generate(number);
    let fail = |seed: u64, faulty: bool, problem: &str| -> ! {
        let mut replay = Run::new(&cast, seed, faulty).recording();
        let _ = replay.finish();
        let history = replay.history();
        let shown = history[history.len().saturating_sub(HISTORY_LINES)..].join("\n");
        panic!(
            "{cast}\n{shown}\nseed {seed}: {problem}\nreplay it with: cargo xtask simulate --first {seed} --seeds 1"
        );
    };
    let first = number * SCHEDULES;
    let expected = Run::new(&cast, first, false).finish().unwrap_or_else(|problem| fail(first, false, &problem));
    for seed in (first..first + SCHEDULES).filter(|seed| seeds.contains(seed)) {
        let mut run = Run::new(&cast, seed, true);
        match run.finish() {
            Ok(outcomes) if outcomes == expected => {}
            Ok(outcomes) => fail(seed, true, &format!("they ended as {outcomes:?}, and undisturbed as {expected:?}")),
            Err(problem) => fail(seed, true, &problem),
        }
        for what in run.happened() {
            *tally.entry(what).or_default() += 1;
        }
    }
}

#[test]
fn no_fault_loses_a_job_or_runs_one_twice() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("SIMULATE_FIRST", 0);
    let seeds = first..first + setting("SIMULATE_SEEDS", DEFAULT_SEEDS);
    let next = AtomicU64::new(first / SCHEDULES);
    let work = || {
        let mut tally = Tally::new();
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for number in numbers.take_while(|number| number * SCHEDULES < seeds.end) {
            if let Err(failure) = catch_unwind(AssertUnwindSafe(|| check_cast(number, &seeds, &mut tally))) {
                // Leaves the other threads nothing to do.
                next.store(seeds.end, Ordering::Relaxed);
                resume_unwind(failure);
            }
        }
        tally
    };
    let mut total = Tally::new();
    std::thread::scope(|scope| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        for thread in (0..threads).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
            for (what, count) in thread.join().expect("a seed failed") {
                *total.entry(what).or_default() += count;
            }
        }
    });
    println!("seeds {seeds:?} passed. Seeds in which each thing happened: {total:#?}");
    if seeds.end - seeds.start >= DEFAULT_SEEDS {
        let faults = Fault::ALL
            .map(|fault| format!("{fault:?}"))
            .into_iter()
            .chain(Lasting::ALL.map(|each| format!("{each:?}")));
        for what in faults.chain(FEATURES.split_whitespace().map(String::from)) {
            assert!(total.contains_key(&what), "{what} never happened");
        }
    }
}
