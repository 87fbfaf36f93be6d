//! Running many seeds, on every core.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

const DEFAULT_SEEDS: u64 = 4800;
/// A long run goes on after a failure, so that it shows each rare fault, until this many seeds have failed.
const MAX_FAILURES: u64 = 20;

/// In how many seeds each thing happened.
pub(crate) type Tally = BTreeMap<String, u64>;

/// Checks the seeds that the environment asks for, or else the default ones.
///
/// The seeds of one group of `group_size` share a workload. `check` is given the group's number and its seeds, and
/// panics if one fails. There is a tally only if so many seeds were run that everything should have happened.
pub(crate) fn check_all(group_size: u64, check: impl Fn(u64, Range<u64>, &mut Tally) + Sync) -> Option<Tally> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("SIMULATE_FIRST", 0);
    let end = first + setting("SIMULATE_SEEDS", DEFAULT_SEEDS);
    let next = AtomicU64::new(first / group_size);
    let failures = AtomicU64::new(0);
    let work = || {
        let mut tally = Tally::new();
        let groups = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for group in
            groups.take_while(|group| group * group_size < end && failures.load(Ordering::Relaxed) < MAX_FAILURES)
        {
            let seeds = first.max(group * group_size)..end.min((group + 1) * group_size);
            if catch_unwind(AssertUnwindSafe(|| check(group, seeds, &mut tally))).is_err() {
                failures.fetch_add(1, Ordering::Relaxed);
            }
        }
        tally
    };
    let mut total = Tally::new();
    std::thread::scope(|scope| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        for thread in (0..threads).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
            for (what, count) in thread.join().unwrap() {
                *total.entry(what).or_default() += count;
            }
        }
    });
    assert_eq!(failures.into_inner(), 0, "that many seeds failed, and each is shown above");
    let shown: BTreeMap<_, _> = total.iter().filter(|(what, _)| !what.contains(" with ")).collect();
    println!("seeds {first}..{end} passed. Seeds in which each thing happened: {shown:#?}");
    (end - first >= DEFAULT_SEEDS).then_some(total)
}

/// Fails the test, with what is needed to understand the seed and to run it again.
pub(crate) fn fail(seed: u64, setting: &str, history: &[String], problem: &str) -> ! {
    const LINES_SHOWN: usize = 160;
    let shown = history[history.len().saturating_sub(LINES_SHOWN)..].join("\n");
    panic!("{setting}\n{shown}\nseed {seed}: {problem}\nreplay it with: cargo xtask simulate --first {seed} --seeds 1");
}
