//! Training runs under any set of options, each beside a twin that has none.
//!
//! | File | Holds |
//! |---|---|
//! | `workload`, `options` | What a seed picks |
//! | `jobs`, `nodes`, `kubelet` | Kubernetes |
//! | `container`, `agent`, `program` | What runs in a pod |
//! | `controller` | The engine, and what goes wrong around it |
//! | `state`, `story`, `faults` | One run, and what befalls it |
//! | `guarantees` | What must hold of it |

mod agent;
mod container;
mod controller;
mod faults;
mod guarantees;
mod jobs;
mod kubelet;
mod nodes;
mod options;
mod program;
mod state;
mod story;
mod workload;

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use jobset_api::options::DECLARED;
use jobset_api::{TerminalState, keys};

use self::nodes::SILENCE;
use self::options::Options;
use self::state::Run;
use self::workload::{Incident, Kind, Workload};
use crate::seeds::{self, Tally};

/// One workload is run under this many sets of options, which share their twin.
const SETS_OF_OPTIONS: u64 = 8;

struct Outcome {
    end: Option<TerminalState>,
    charges: i64,
    keys: BTreeSet<&'static str>,
}

fn play(workload: &Workload, options: &Options, seed: u64, judge: impl Fn(&Outcome) -> Result<(), String>) -> Outcome {
    let once = |history| {
        let mut run = Run::new(workload, options, seed);
        run.controller.history = history;
        let outcome = run.play().map(|end| Outcome { end, charges: run.record.charges, keys: run.keys.clone() });
        let status = run.status().cloned();
        run.controller.record(run.now, || format!("the last status: {}", serde_json::json!(status)));
        (outcome.and_then(|outcome| judge(&outcome).map(|()| outcome)), run.controller.history)
    };
    once(None).0.unwrap_or_else(|problem| {
        let history = once(Some(Vec::new())).1.unwrap_or_default();
        seeds::fail(seed, &format!("{workload:?}\n{options:?}"), &history, &problem)
    })
}

/// A run that ends well without our options ends well with them, and is charged no more.
fn compare(workload: &Workload, options: &Options, outcome: &Outcome, twin: &Outcome) -> Result<(), String> {
    // Whether one restart happens to cover two overlapping faults depends on their timing, which no twin shares.
    let overlaps = workload.incidents.iter().filter(|incident| incident.second.is_some()).count();
    // A supervised run gives up a node that Kubernetes would have waited for, and only one option makes that free.
    let is_given_up_early = |incident: &&Incident| {
        let is_long_cut = incident.first.kind == Kind::CutNode && incident.first.outage() > Some(SILENCE[1]);
        is_long_cut && options.get(keys::SUPERVISE).is_some() && !options.excuses_disruptions()
    };
    let early_losses = workload.incidents.iter().filter(is_given_up_early).count();
    let most_charges = twin.charges + i64::try_from(overlaps + early_losses).unwrap();
    let is_comparable = twin.end == Some(TerminalState::Completed) && !outcome.keys.contains(keys::TERMINATE);
    if is_comparable && outcome.charges > most_charges {
        return Err(format!("it was charged {} restarts, and its twin {}", outcome.charges, twin.charges));
    }
    // Only another fault can have got the twin out of a hang.
    let was_lucky = outcome.end.is_none() && workload.meets(Kind::Hang);
    if is_comparable && !was_lucky && outcome.end != twin.end && most_charges <= workload.budget.into() {
        return Err(format!("it ended as {:?}, and its twin completed", outcome.end));
    }
    Ok(())
}

fn check_group(number: u64, seeds: Range<u64>, tally: &mut Tally) {
    let workload = Workload::generate(number);
    let twin = play(&workload, &Options::none(), number * SETS_OF_OPTIONS, |_| Ok(()));
    for seed in seeds {
        let options = Options::generate(&workload, &mut Rng::with_seed(seed));
        let outcome = play(&workload, &options, seed, |outcome| compare(&workload, &options, outcome, &twin));
        let ends = format!("it ended as {:?}, and its twin as {:?}", outcome.end, twin.end);
        for what in pairs_of(&outcome.keys).chain([ends]) {
            *tally.entry(what).or_default() += 1;
        }
    }
}

fn pairs_of<'a>(keys: &'a BTreeSet<&str>) -> impl Iterator<Item = String> + 'a {
    keys.iter()
        .flat_map(|one| keys.iter().filter(move |other| one < *other).map(move |other| format!("{one} with {other}")))
}

#[test]
fn seeds_end_no_worse_with_any_options_than_with_none() {
    let Some(tally) = seeds::check_all(SETS_OF_OPTIONS, check_group) else { return };
    let declared = DECLARED.iter().map(|option| option.key).collect();
    let unmet: Vec<String> = pairs_of(&declared).filter(|pair| !tally.contains_key(pair)).collect();
    assert_eq!(unmet, [""; 0], "no seed combined these options");
}
