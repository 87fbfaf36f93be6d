//! JobSets, their Jobs' fates and their users' edits.

use std::time::Duration;

use fastrand::Rng;
use jobset_api::{Feature, FeatureGates, JobSet, keys};
use jobset_testkit::fixtures::{self, Edit as _};
use serde_json::{Value, json};

use jobset_planner::model::key::Key;
use jobset_reconciler::Settings;

pub(crate) const READY_TIMEOUT: Duration = Duration::from_secs(8);
pub(crate) const HEALTHY_AFTER: Duration = Duration::from_secs(1);
/// Every failure begins here.
pub(crate) const BAD_NODE: &str = "bad-node";
pub(crate) const STRANGER: &str = "stranger";
pub(crate) const FORCE_AFTER: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edit {
    Suspend,
    Resume,
    /// These three suspend too, as a queue or a user would.
    Reschedule,
    Resize,
    ChangeImage,
    /// Parallelism and completions.
    Scale,
    Replicas,
    RequestRestart,
    DeleteAJob,
    DeleteTheService,
    /// Another owner takes a Job's name for a while.
    Squat,
    Recreate,
    /// A typed client writes the status back without our fields.
    EraseAddedStatus,
    Terminate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// Fails until its attempts, of the JobSet and its own together, reach this.
    FailsFor(i32),
    Hangs,
    /// A worker crashes until its in-place attempt reaches this.
    CrashesFor(i32),
    /// Each follower first lands in the wrong domain.
    Misplaced,
    /// Never gets ready in its first attempt.
    StartsBadly,
    /// Runs for long, and fails at random a few times.
    Flaky,
}

/// The JobSets of one run, and their controller's settings. The second shares the first's namespace.
pub(crate) struct Scenarios {
    pub(crate) settings: Settings,
    pub(crate) all: Vec<Scenario>,
}

#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "independent choices")]
pub(crate) struct Scenario {
    pub(crate) key: Key,
    pub(crate) jobset: JobSet,
    /// The stage that has a fate. All other Jobs succeed.
    pub(crate) fated: usize,
    pub(crate) fate: Fate,
    pub(crate) jobs_expire: bool,
    /// A worker that loses a peer crashes.
    pub(crate) peers_crash: bool,
    pub(crate) has_upstream_crd: bool,
    /// The outcome does not depend on timing, so faults must not change it.
    pub(crate) has_one_outcome: bool,
    pub(crate) edits: Vec<(Duration, Edit)>,
}

impl Scenarios {
    pub(crate) fn generate(number: u64) -> Self {
        let rng = &mut Rng::with_seed(number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let gates = FeatureGates::default().with_named("AllAlpha", true).unwrap();
        let settings =
            Settings::from(jobset_api::Config::from(gates.with(Feature::ExecutionAttemptsTracking, rng.bool())));
        let has_upstream_crd = rng.u8(..8) == 0;
        let count = if rng.u8(..6) == 0 { 3 } else { 1 };
        let keys = [Key::new("default", "js"), Key::new("default", "kt"), Key::new("other", "lu")];
        Self {
            settings,
            all: keys.into_iter().take(count).map(|key| Scenario::generate(key, rng, has_upstream_crd)).collect(),
        }
    }
}

impl Scenario {
    fn generate(key: Key, rng: &mut Rng, has_upstream_crd: bool) -> Self {
        let fate = match rng.u8(..16) {
            0 => Fate::CrashesFor(rng.i32(1..4)),
            1 => Fate::Misplaced,
            2 | 3 => Fate::Hangs,
            4 => Fate::StartsBadly,
            5..9 if !has_upstream_crd => Fate::Flaky,
            _ => Fate::FailsFor(rng.i32(0..3)),
        };
        let in_place = matches!(fate, Fate::CrashesFor(_));
        let count = rng.usize(1..4);
        let mut scenario = Self {
            key,
            jobset: JobSet::default(),
            fated: rng.usize(..count),
            fate,
            jobs_expire: !in_place && rng.u8(..3) == 0,
            peers_crash: fate == Fate::Flaky && rng.bool(),
            has_upstream_crd,
            has_one_outcome: !matches!(fate, Fate::StartsBadly | Fate::Flaky),
            edits: Vec::new(),
        };
        let in_order = !in_place && rng.u8(..5) == 0;
        let stages: Vec<Value> =
            (0..count).map(|position| scenario.stage(position, !in_order && !in_place, rng)).collect();
        let mut jobset =
            fixtures::jobset(scenario.key.name(), stages).with("/metadata/namespace", scenario.key.namespace());
        jobset = scenario.with_policies(jobset, rng);
        if in_order {
            jobset = jobset.with("/spec/startupPolicy/startupPolicyOrder", "InOrder");
        }
        if !in_place {
            jobset = scenario.with_options(jobset, rng);
            scenario.add_edits(&jobset, rng);
        }
        if fate == Fate::Hangs && rng.bool() && !has_upstream_crd {
            jobset = jobset.with("/spec/activeDeadlineSeconds", rng.i64(1..20));
        } else if fate == Fate::Hangs {
            scenario.edits.push((Duration::from_millis(rng.u64(8000..9000)), Edit::Terminate));
        }
        Self { jobset: serde_json::from_value(jobset).unwrap(), ..scenario }
    }

    fn stage(&self, position: usize, may_depend: bool, rng: &mut Rng) -> Value {
        let has_the_fate = position == self.fated;
        let replicas =
            if self.fate == Fate::Flaky && has_the_fate { rng.i32(2..5) } else { rng.i32(i32::from(has_the_fate)..3) };
        let mut stage = fixtures::stage(&format!("s{position}"), replicas);
        // A stage that hangs never completes, so nothing may wait for that.
        let statuses = if self.fate == Fate::Hangs { ["Ready"; 2] } else { ["Ready", "Complete"] };
        if may_depend {
            let dependency =
                |earlier| Some(json!({"name": format!("s{earlier}"), "status": statuses.get(rng.usize(..3))?}));
            stage["dependsOn"] = (0..position).filter_map(dependency).collect();
        }
        if self.jobs_expire {
            stage = stage.with("/template/spec/ttlSecondsAfterFinished", 0);
        }
        if self.fate == Fate::Flaky && has_the_fate && rng.u8(..3) > 0 {
            stage = stage.with_option(keys::MIN_REPLICAS, &rng.i32(1..replicas).to_string());
        }
        if self.fate == Fate::Flaky && rng.u8(..4) == 0 {
            stage = stage.with_option(keys::MAX_RESTARTS, &rng.i32(1..4).to_string());
        }
        if !has_the_fate && may_depend && rng.u8(..3) == 0 {
            stage = stage.with_option(keys::ON_RESTART, "KeepSucceeded");
        }
        stage
    }

    fn with_policies(&self, mut jobset: Value, rng: &mut Rng) -> Value {
        let fated = format!("s{}", self.fated);
        let actions = [
            "FailJobSet",
            "RestartJobSet",
            "RestartJobSetAndIgnoreMaxRestarts",
            "RestartJob",
            "RestartJobAndIgnoreMaxRestarts",
        ];
        let rule = actions
            .get(rng.usize(..7))
            .map(|action| json!({"name": "rule", "action": action, "targetReplicatedJobs": [fated]}));
        let in_place = matches!(self.fate, Fate::CrashesFor(_));
        let strategy = if in_place { "InPlaceRestart" } else { ["Recreate", "BlockingRecreate"][rng.usize(..2)] };
        let policy = json!({"maxRestarts": rng.i32(0..5), "restartStrategy": strategy, "rules": Vec::from_iter(rule)});
        let claims =
            json!([{"templates": [{"metadata": {"name": "data"}}], "retentionPolicy": {"whenDeleted": "Delete"}}]);
        let operator = if matches!(self.fate, Fate::FailsFor(0) | Fate::Flaky) && rng.bool() { "Any" } else { "All" };
        let optional = [
            (if in_place { 1.0 } else { 0.85 }, "/spec/failurePolicy", policy),
            (0.3, "/spec/successPolicy", json!({"operator": operator, "targetReplicatedJobs": [fated]})),
            (0.5, "/spec/network/enableDNSHostnames", false.into()),
            (0.15, "/spec/volumeClaimPolicies", claims),
            (0.2, "/spec/ttlSecondsAfterFinished", rng.i32(0..5).into()),
            (if in_place { 0.0 } else { 0.25 }, "/spec/suspend", true.into()),
        ];
        for (chance, pointer, value) in optional {
            if rng.f32() < chance {
                jobset = jobset.with(pointer, value);
            }
        }
        jobset
    }

    fn with_options(&self, mut jobset: Value, rng: &mut Rng) -> Value {
        let only_if = |holds: bool, chance: f32| if holds { chance } else { 0.0 };
        let seconds = |duration: Duration| format!("{}s", duration.as_secs());
        let mut one_of = |words: &[&str]| (*rng.choice(words).unwrap()).to_owned();
        let optional = [
            (0.33, keys::SUSPEND_POLICY, "DeleteJobs".to_owned()),
            (0.15, keys::MAX_RESTARTS, one_of(&["0", "2", "9"])),
            (0.3, keys::RESTART_BACKOFF, "2s..5s".to_owned()),
            (0.2, keys::AVOID_FAILED_NODES, "1".to_owned()),
            (0.15, keys::FORCE_DELETE_AFTER, seconds(FORCE_AFTER)),
            (0.3, keys::RESTART, "from the start".to_owned()),
            (only_if(self.fate == Fate::StartsBadly, 1.0), keys::READY_TIMEOUT, seconds(READY_TIMEOUT)),
            (only_if(self.fate == Fate::Flaky, 0.3), keys::HEALTHY_AFTER, seconds(HEALTHY_AFTER)),
            (only_if(self.fate == Fate::Flaky, 0.8), keys::ON_SCALE, one_of(&["Restart", "InPlace"])),
            (only_if(self.fate == Fate::Misplaced, 1.0), keys::EXCLUSIVE_TOPOLOGY, "rack".to_owned()),
            (
                only_if(self.fate != Fate::Misplaced, 0.3),
                keys::GANG_SCHEDULER,
                one_of(&["Volcano", "Coscheduling", "KAI", "Native"]),
            ),
            (0.4, keys::GANG, one_of(&["Auto", "ReplicatedJob", "Job"])),
        ];
        for (chance, key, value) in optional {
            if rng.f32() < chance {
                jobset = jobset.annotated(key, &value);
            }
        }
        jobset
    }

    fn add_edits(&mut self, jobset: &Value, rng: &mut Rng) {
        use Edit::{DeleteAJob, DeleteTheService, Recreate, Reschedule, Resize, Resume, Scale, Squat, Suspend};
        let has = |key: &str| !jobset["metadata"]["annotations"][key].is_null();
        let mut all = vec![
            Suspend,
            Resume,
            Resume,
            Resume,
            Reschedule,
            Resize,
            Scale,
            DeleteAJob,
            DeleteTheService,
            Squat,
            Recreate,
        ];
        if has(keys::SUSPEND_POLICY) {
            all.push(Edit::ChangeImage);
        }
        if has(keys::ON_SCALE) {
            all.extend([Edit::Replicas; 12]);
        } else {
            all.push(Edit::EraseAddedStatus);
        }
        if !self.has_one_outcome {
            all.push(Edit::RequestRestart);
        }
        self.edits =
            (0..rng.u8(..8)).map(|_| (Duration::from_millis(rng.u64(..4000)), all[rng.usize(..all.len())])).collect();
        self.edits.push((Duration::from_millis(rng.u64(4000..6000)), Resume));
        self.edits.sort_by_key(|(at, _)| *at);
    }
}

impl std::fmt::Display for Scenarios {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for Scenario { jobset, fated, fate, jobs_expire, has_upstream_crd, .. } in &self.all {
            let mut jobset = json!(jobset);
            for stage in jobset["spec"]["replicatedJobs"].as_array_mut().into_iter().flatten() {
                stage["template"]["spec"].take();
            }
            writeln!(
                f,
                "{jobset}\ns{fated}: {fate:?}; Jobs expire: {jobs_expire}; upstream's CRD: {has_upstream_crd}"
            )?;
        }
        Ok(())
    }
}
