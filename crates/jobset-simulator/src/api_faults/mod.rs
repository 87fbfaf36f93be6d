//! JobSets that meet every way in which the API server, the watches and the controller's own process can fail.
//!
//! | File | Holds |
//! |---|---|
//! | `scenario`, `faults` | What a seed picks |
//! | `world`, `workers`, `user` | Everyone but the controller |
//! | `invariants/` | What must hold of each request |
//! | `run` | One run |
//! | `episodes`, `scripts` | Histories that are too rare for a seed |

mod episodes;
mod faults;
mod invariants;
mod run;
mod scenario;
mod scripts;
mod user;
mod workers;
mod world;

use std::ops::Range;

use self::faults::{Fault, Lasting};
use self::run::Run;
use self::scenario::Scenarios;
use crate::seeds::{self, Tally};

/// The same JobSets meet this many fault schedules, which share one undisturbed run.
const SCHEDULES: u64 = 16;
const FEATURES: &str = "Completed ReachedMaxRestarts FailJobSetFailurePolicyAction FailedJobs DeadlineExceeded Terminated \
    restart job-restart in-place-restart eviction resume-with-changes recreated-to-resize scale cleared ttl \
    execution recreated squatted erased neighbours said-why \
    backed-off timed-out requested refunded kept avoided forced pods-stopped \
    quorum grown shrunk rescaled new-image grouped regrouped ungrouped \
    slow-stop sigterm-0 sigterm-1 peer-crash no-result blamed";

fn check_group(number: u64, seeds: Range<u64>, tally: &mut Tally) {
    let scenarios = Scenarios::generate(number);
    let fail = |seed: u64, faulty: bool, problem: &str| -> ! {
        let mut replay = Run::new(&scenarios, seed, faulty).recording();
        let _ = replay.finish();
        seeds::fail(seed, &scenarios.to_string(), replay.history(), problem)
    };
    let first = number * SCHEDULES;
    let expected = Run::new(&scenarios, first, false).finish().unwrap_or_else(|problem| fail(first, false, &problem));
    for seed in seeds {
        let mut run = Run::new(&scenarios, seed, true);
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
fn seeds_lose_no_job_and_run_none_twice() {
    let Some(tally) = seeds::check_all(SCHEDULES, check_group) else { return };
    let faults = Fault::ALL.map(|fault| format!("{fault:?}")).into_iter();
    let faults = faults.chain(Lasting::ALL.map(|each| format!("{each:?}")));
    for what in faults.chain(FEATURES.split_whitespace().map(String::from)) {
        assert!(tally.contains_key(&what), "{what} never happened");
    }
}
