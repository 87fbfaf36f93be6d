//! A JobSet, its Jobs' fates and its user's edits, chosen so that the outcome does not depend on timing.

use std::time::Duration;

use fastrand::Rng;
use jobset_api::{FeatureGates, JobSet, keys};
use jobset_testkit::fixtures::{self, Edit as _};
use serde_json::{Value, json};

use crate::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edit {
    Suspend,
    Resume,
    /// Suspends too, as a queue does.
    Reschedule,
    Resize,
    Scale,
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
pub(super) enum Fate {
    /// Fails until its attempts, of the JobSet and its own together, reach this.
    FailsFor(i32),
    Hangs,
    /// A worker crashes until its in-place attempt reaches this.
    CrashesFor(i32),
    /// Each follower first lands in the wrong domain.
    Misplaced,
}

#[derive(Debug)]
pub(super) struct Scenario {
    pub(super) jobset: JobSet,
    pub(super) settings: Settings,
    /// The stage that has a fate. All other Jobs succeed.
    pub(super) culprit: usize,
    pub(super) fate: Fate,
    pub(super) jobs_expire: bool,
    pub(super) has_upstream_crd: bool,
    pub(super) edits: Vec<(Duration, Edit)>,
}

impl Scenario {
    pub(super) fn generate(number: u64) -> Self {
        let rng = &mut Rng::with_seed(number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let fate = match rng.u8(..12) {
            0 => Fate::CrashesFor(rng.i32(1..4)),
            1 => Fate::Misplaced,
            2 | 3 => Fate::Hangs,
            _ => Fate::FailsFor(rng.i32(0..3)),
        };
        let in_place = matches!(fate, Fate::CrashesFor(_));
        let (count, in_order) = (rng.usize(1..4), !in_place && rng.u8(..5) == 0);
        let culprit = rng.usize(..count);
        let stages = (0..count).map(|position| {
            let stage = fixtures::stage(&format!("s{position}"), rng.i32(i32::from(position == culprit)..3));
            // A stage that hangs never completes, so nothing may wait for that.
            let statuses = if fate == Fate::Hangs { ["Ready"; 2] } else { ["Ready", "Complete"] };
            let dependencies = (0..position).filter(|_| !in_order && !in_place).filter_map(|earlier| {
                Some(json!({"name": format!("s{earlier}"), "status": statuses.get(rng.usize(..3))?}))
            });
            stage.with("/dependsOn", dependencies.collect::<Value>())
        });
        let mut jobset = fixtures::jobset("js", stages.collect::<Vec<_>>()).with("/metadata/namespace", "default");
        jobset = with_policies(jobset, rng, fate, &format!("s{culprit}"));
        if in_order {
            jobset = jobset.with("/spec/startupPolicy/startupPolicyOrder", "InOrder");
        }

        let mut edits = if in_place { Vec::new() } else { edits(rng) };
        let has_upstream_crd = rng.u8(..8) == 0;
        if fate == Fate::Hangs && rng.bool() && !has_upstream_crd {
            jobset = jobset.with("/spec/activeDeadlineSeconds", rng.i64(1..20));
        } else if fate == Fate::Hangs {
            edits.push((Duration::from_millis(rng.u64(8000..9000)), Edit::Terminate));
        }

        let jobs_expire = !in_place && rng.u8(..3) == 0;
        for position in (0..count).filter(|_| jobs_expire) {
            jobset = jobset.with(&format!("/spec/replicatedJobs/{position}/template/spec/ttlSecondsAfterFinished"), 0);
        }

        let mut settings =
            Settings { gates: FeatureGates::default().with_named("AllAlpha", true).unwrap(), ..Settings::default() };
        settings.gates = settings.gates.with(jobset_api::Feature::ExecutionAttemptsTracking, rng.bool());
        Self {
            jobset: serde_json::from_value(jobset).unwrap(),
            settings,
            culprit,
            fate,
            jobs_expire,
            has_upstream_crd,
            edits,
        }
    }
}

fn with_policies(mut jobset: Value, rng: &mut Rng, fate: Fate, culprit: &str) -> Value {
    let actions = [
        "FailJobSet",
        "RestartJobSet",
        "RestartJobSetAndIgnoreMaxRestarts",
        "RestartJob",
        "RestartJobAndIgnoreMaxRestarts",
    ];
    let rules = actions
        .get(rng.usize(..7))
        .map(|action| json!({"name": "rule", "action": action, "targetReplicatedJobs": [culprit]}));
    let in_place = matches!(fate, Fate::CrashesFor(_));
    let strategy = if in_place { "InPlaceRestart" } else { ["Recreate", "BlockingRecreate"][rng.usize(..2)] };
    let policy = json!({"maxRestarts": rng.i32(0..5), "restartStrategy": strategy, "rules": Vec::from_iter(rules)});
    let claims = json!([{"templates": [{"metadata": {"name": "data"}}], "retentionPolicy": {"whenDeleted": "Delete"}}]);
    let operator = if matches!(fate, Fate::FailsFor(0)) && rng.bool() { "Any" } else { "All" };
    let optional = [
        (if in_place { 1.0 } else { 0.85 }, "/spec/failurePolicy", policy),
        (0.3, "/spec/successPolicy", json!({"operator": operator, "targetReplicatedJobs": [culprit]})),
        (0.5, "/spec/network/enableDNSHostnames", true.into()),
        (0.15, "/spec/volumeClaimPolicies", claims),
        (0.2, "/spec/ttlSecondsAfterFinished", rng.i32(0..5).into()),
        (if in_place { 0.0 } else { 0.25 }, "/spec/suspend", true.into()),
    ];
    for (chance, pointer, value) in optional {
        if rng.f32() < chance {
            jobset = jobset.with(pointer, value);
        }
    }
    if rng.u8(..3) == 0 {
        jobset = jobset.annotated(keys::SUSPEND_POLICY, "DeleteJobs");
    }
    if fate == Fate::Misplaced { jobset.annotated(keys::EXCLUSIVE_TOPOLOGY, "rack") } else { jobset }
}

fn edits(rng: &mut Rng) -> Vec<(Duration, Edit)> {
    use Edit::{
        DeleteAJob, DeleteTheService, EraseAddedStatus, Recreate, Reschedule, Resize, Resume, Scale, Squat, Suspend,
    };
    let all = [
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
        EraseAddedStatus,
    ];
    let mut edits: Vec<_> =
        (0..rng.u8(..8)).map(|_| (Duration::from_millis(rng.u64(..4000)), all[rng.usize(..all.len())])).collect();
    edits.push((Duration::from_millis(rng.u64(4000..6000)), Resume));
    edits.sort_by_key(|(at, _)| *at);
    edits
}

impl std::fmt::Display for Scenario {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut jobset = json!(self.jobset);
        for stage in jobset["spec"]["replicatedJobs"].as_array_mut().into_iter().flatten() {
            stage["template"].take();
        }
        let Self { culprit, fate, jobs_expire, has_upstream_crd, .. } = self;
        write!(f, "{jobset}\ns{culprit}: {fate:?}; Jobs expire: {jobs_expire}; upstream's CRD: {has_upstream_crd}")
    }
}
