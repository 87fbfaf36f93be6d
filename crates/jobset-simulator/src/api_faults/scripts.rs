//! Histories that few seeds reach. Each is played on cue, under every invariant, and must really happen.

use std::time::Duration;

use http::Method;
use jobset_api::keys;
use jobset_planner::model::key::Key;
use jobset_testkit::fixtures::{self, Edit as _};
use serde_json::Value;

use crate::api_faults::faults::Fault;
use crate::api_faults::run::{Cue, Run};
use crate::api_faults::scenario::{Edit, Fate, Scenario, Scenarios};
use jobset_reconciler::Settings;
use jobset_reconciler::internals::Request;

fn play(jobset: Value, edits: &[(u64, Edit)], script: impl Fn() -> Vec<Cue>, features: &[&str]) {
    let scenario = Scenario {
        key: Key::new("default", "js"),
        jobset: serde_json::from_value(jobset.with("/metadata/namespace", "default")).unwrap(),
        fated: 0,
        fate: Fate::Hangs,
        jobs_expire: false,
        peers_crash: false,
        has_upstream_crd: false,
        has_one_outcome: true,
        edits: timed(&[edits, &[(120_000, Edit::Terminate)]].concat()),
    };
    let scenarios = Scenarios { settings: Settings::default(), all: vec![scenario] };
    for seed in 0..20 {
        let mut run = Run::new(&scenarios, seed, false).recording();
        run.script = script().into();
        let outcome = run.finish();
        let history = run.history().join("\n");
        assert!(outcome.is_ok(), "{history}\n{outcome:?}");
        assert!(run.script.is_empty(), "{history}\n{} cues never came", run.script.len());
        assert!(features.iter().all(|each| run.happened().contains(*each)), "{history}\n{:?}", run.happened());
    }
}

fn timed(edits: &[(u64, Edit)]) -> Vec<(Duration, Edit)> {
    edits.iter().map(|(millis, edit)| (Duration::from_millis(*millis), *edit)).collect()
}

fn reads_a_job(request: &Request) -> bool {
    request.method == Method::GET && request.path.contains("/jobs/")
}

#[test]
fn a_job_whose_creation_is_in_doubt_is_neither_doubled_nor_left_running() {
    let creates_a_job = |request: &Request| request.method == Method::POST && request.path.ends_with("/jobs");
    let script = || {
        vec![
            Cue {
                is_for: creates_a_job,
                fault: Fault::LostReply,
                edits: timed(&[(100, Edit::Suspend), (60_000, Edit::Resume)]),
            },
            Cue { is_for: reads_a_job, fault: Fault::Timeout, edits: Vec::new() },
            Cue { is_for: reads_a_job, fault: Fault::NotServed, edits: Vec::new() },
        ]
    };
    play(fixtures::jobset("js", [fixtures::stage("s0", 1)]), &[], script, &["Terminated"]);
}

#[test]
fn a_resume_that_is_under_way_names_no_group_that_has_been_replaced() {
    let jobset = fixtures::jobset("js", [fixtures::stage("s0", 1)]).annotated(keys::GANG_SCHEDULER, "Volcano");
    let edits = timed(&[(100, Edit::Suspend), (1000, Edit::Resume)]);
    let script = || vec![Cue { is_for: reads_a_job, fault: Fault::SlowRequest, edits: edits.clone() }];
    play(jobset, &[(5000, Edit::Suspend), (15_000, Edit::Resume)], script, &["regrouped", "ungrouped"]);
}
