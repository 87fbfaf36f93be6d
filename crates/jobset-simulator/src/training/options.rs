//! What one seed adds to its group's manifest.

use std::collections::BTreeSet;

use fastrand::Rng;
use jobset_api::keys;
use jobset_testkit::fixtures::Edit;
use serde_json::Value;

use super::workload::{GENERATORS, Kind, TRAINER, Trait, Workload};

/// Each option that suits any run, and the values that a seed picks from.
const FOR_ANY_RUN: &[(&str, &[&str])] = &[
    (keys::PROFILE, &["LongRun"]),
    (keys::SUSPEND_POLICY, &["DeleteJobs"]),
    (keys::HEALTHY_AFTER, &["20s", "1h"]),
    (keys::RESTART_BACKOFF, &["1s", "5s..20s"]),
    (keys::READY_TIMEOUT, &["15m"]),
    (keys::FORCE_DELETE_AFTER, &["5s"]),
    (keys::AVOID_FAILED_NODES, &["1", "2"]),
    (keys::ON_DISRUPTION, &["Restart"]),
    (keys::KEEP_FAILED_PODS, &["1"]),
    (keys::ON_EDIT, &["Restart"]),
    (keys::ON_SCALE, &["Restart", "InPlace"]),
    (keys::GANG_SCHEDULER, &["Volcano", "Coscheduling"]),
    (keys::GANG, &["Job"]),
];

/// The twin has the default, which is none.
#[derive(Clone, Debug, Default)]
pub(super) struct Options {
    pub(super) of_jobset: Vec<(&'static str, String)>,
    /// With the stage's name first.
    of_stages: Vec<(&'static str, &'static str, String)>,
    pub(super) is_twin: bool,
}

impl Options {
    pub(super) fn none() -> Self {
        Self { is_twin: true, ..Self::default() }
    }

    pub(super) fn generate(workload: &Workload, rng: &mut Rng) -> Self {
        let mut options = Self::default();
        for (key, values) in FOR_ANY_RUN {
            if rng.u8(..3) == 0 {
                options.set(key, rng.choice(*values).unwrap());
            }
        }
        if rng.u8(..3) == 0 {
            options.set(keys::MAX_RESTARTS, &workload.budget.to_string());
        }
        if workload.has(Trait::Download) && rng.bool() {
            options.of_stages.push(("download", keys::ON_RESTART, "KeepSucceeded".to_owned()));
        }
        let has_quorum = workload.generators.jobs > 0 && rng.u8(..3) > 0;
        if has_quorum {
            let quorum = rng.i32(1..workload.generators.jobs);
            options.of_stages.push((GENERATORS, keys::MIN_REPLICAS, quorum.to_string()));
        }
        options.supervise(workload, has_quorum, rng);
        options
    }

    fn supervise(&mut self, workload: &Workload, has_quorum: bool, rng: &mut Rng) {
        // Without a quorum, supervising a stage says that all its Jobs run together.
        let can_take_generators = workload.generators.jobs > 0 && (has_quorum || !workload.lacks_room());
        let candidates = [(TRAINER, workload.trainer.jobs > 0), (GENERATORS, can_take_generators)];
        let stages: Vec<&str> =
            candidates.iter().filter(|(_, is_fit)| *is_fit && rng.u8(..5) > 0).map(|(name, _)| *name).collect();
        if stages.is_empty() {
            return;
        }
        self.set(keys::SUPERVISE, &stages.join(","));
        if rng.u8(..4) > 0 {
            self.set(keys::PROGRESS_PATTERN, r"step (?P<step>\d+)");
        }
        if rng.bool() || workload.meets(Kind::Hang) {
            self.set(keys::STALL_TIMEOUT, "45s");
        }
        for (key, value) in
            [(keys::NAN_TIMEOUT, "1m"), (keys::CHECKPOINT_PATTERN, "saved"), (keys::CHECKPOINT_WAIT, "40s")]
        {
            if rng.bool() {
                self.set(key, value);
            }
        }
    }

    fn set(&mut self, key: &'static str, value: &str) {
        self.of_jobset.push((key, value.to_owned()));
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.of_jobset.iter().find(|(each, _)| *each == key).map(|(_, value)| value.as_str())
    }

    pub(super) fn supervises(&self, stage: &str) -> bool {
        self.get(keys::SUPERVISE).is_some_and(|stages| stages.contains(stage))
    }

    pub(super) fn has_quorum(&self) -> bool {
        self.keys().contains(keys::MIN_REPLICAS)
    }

    pub(super) fn excuses_disruptions(&self) -> bool {
        self.get(keys::ON_DISRUPTION).or(self.get(keys::PROFILE)).is_some()
    }

    pub(super) fn keys(&self) -> BTreeSet<&'static str> {
        self.of_jobset.iter().map(|(key, _)| *key).chain(self.of_stages.iter().map(|(_, key, _)| *key)).collect()
    }

    pub(super) fn add_to(&self, jobset: Value) -> Value {
        let mut jobset = self.of_jobset.iter().fold(jobset, |jobset, (key, value)| jobset.annotated(key, value));
        for (name, key, value) in &self.of_stages {
            let mut stages = jobset["spec"]["replicatedJobs"].as_array_mut().unwrap().iter_mut();
            let stage = stages.find(|stage| stage["name"] == *name).unwrap();
            *stage = stage.take().with_option(key, value);
        }
        jobset
    }
}
