//! The real caches, expectations, planner and executor, against a model API server on a virtual clock.
//!
//! A seed picks a JobSet, what its Jobs and its user do, and a schedule of faults. `cargo xtask
//! simulate` runs more seeds than the test does, and replays one.

mod conformance;
mod faults;
mod invariants;
mod lost_creation;
mod model;
mod run;
mod scenario;
mod server;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

use self::faults::Fault;
use self::run::Run;
use self::scenario::Scenario;

/// Each scenario meets this many fault schedules, which share one undisturbed run.
const SCHEDULES: u64 = 16;
const HISTORY_LINES: usize = 60;

/// The controller's own allocator, under which seeds run faster too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Tally = BTreeMap<String, u64>;

fn check_scenario(number: u64, seeds: &std::ops::Range<u64>, tally: &mut Tally) {
    let scenario = Scenario::generate(number);
    let fail = |seed: u64, faulty: bool, problem: &str| -> ! {
        let mut replay = Run::new(&scenario, seed, faulty).recording();
        let _ = replay.finish();
        let history = replay.history();
        let shown = history[history.len().saturating_sub(HISTORY_LINES)..].join("\n");
        panic!(
            "{scenario}\n{shown}\nseed {seed}: {problem}\nreplay it with: cargo xtask simulate --first {seed} --seeds 1"
        );
    };
    let first = number * SCHEDULES;
    let expected = Run::new(&scenario, first, false).finish().unwrap_or_else(|problem| fail(first, false, &problem));
    for seed in (first..first + SCHEDULES).filter(|seed| seeds.contains(seed)) {
        let mut run = Run::new(&scenario, seed, true);
        match run.finish() {
            Ok(outcome) if outcome == expected => {}
            Ok(outcome) => fail(seed, true, &format!("it ended as {outcome}, and undisturbed as {expected}")),
            Err(problem) => fail(seed, true, &problem),
        }
        let faults = run.faults.fired.iter().map(|fault| format!("{fault:?}"));
        for what in faults.chain(run.model.happened.iter().map(ToString::to_string)) {
            *tally.entry(what).or_default() += 1;
        }
    }
}

#[test]
fn no_fault_loses_a_job_or_runs_one_twice() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("SIMULATE_FIRST", 0);
    let seeds = first..first + setting("SIMULATE_SEEDS", 3200);
    let next = AtomicU64::new(first / SCHEDULES);
    let work = || {
        let mut tally = Tally::new();
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for number in numbers.take_while(|number| number * SCHEDULES < seeds.end) {
            if let Err(failure) = catch_unwind(AssertUnwindSafe(|| check_scenario(number, &seeds, &mut tally))) {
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

    if seeds.end - seeds.start >= 3200 {
        let features = "Completed ReachedMaxRestarts FailJobSetFailurePolicyAction FailedJobs DeadlineExceeded Terminated \
            restart job-restart in-place-restart eviction resume-with-changes recreated-to-resize scale cleared ttl \
            execution recreated squatted erased";
        for what in
            Fault::ALL.map(|fault| format!("{fault:?}")).iter().map(String::as_str).chain(features.split_whitespace())
        {
            assert!(total.contains_key(what), "{what} never happened");
        }
    }
}
