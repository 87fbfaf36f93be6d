//! What a group of seeds shares: a manifest with no option of ours, how its programs behave, and what befalls them.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use jobset_testkit::fixtures::{self, Edit};
use serde_json::{Value, json};
use strum::VariantArray;

/// All the pods of this stage train one model together.
pub(super) const TRAINER: &str = "train";
/// Each Job of this stage works by itself.
pub(super) const GENERATORS: &str = "gen";
pub(super) const GRACE: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub(super) struct Workload {
    pub(super) trainer: Shape,
    pub(super) generators: Shape,
    /// How many pods with an accelerator can run at once.
    pub(super) nodes: i32,
    pub(super) budget: i32,
    pub(super) traits: BTreeSet<Trait>,
    pub(super) incidents: Vec<Incident>,
    pub(super) finale: Finale,
}

/// A stage with no Jobs is left out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shape {
    pub(super) jobs: i32,
    pub(super) pods: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub(super) enum Trait {
    Download,
    Evaluation,
    WorkQueue,
    /// `restartPolicy: OnFailure`.
    RestartsContainers,
    /// A `RestartJob` rule covers the generators.
    RuleForOneJob,
    /// The generators' init container waits until a worker of the trainer runs.
    InitWaitsForTrainer,
    /// The first init container to run fails.
    InitFailsOnce,
    /// Every init container fails, so the run can only fail.
    InitAlwaysFails,
    /// The success policy names only the trainer. The generators never finish, and crash once it has gone.
    GeneratorsServe,
    GeneratorsFinishEarly,
    /// A worker exits with 0 after SIGTERM, and so do its peers.
    StopsTogether,
    OnlyRank0Prints,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Incident {
    pub(super) first: Fault,
    /// One that overlaps it, and how much later it comes.
    pub(super) second: Option<(Duration, Fault)>,
    /// For how long the controller is away meanwhile.
    pub(super) absence: Duration,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Fault {
    pub(super) kind: Kind,
    /// Picks one of the running pods.
    pub(super) victim: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub(super) enum Kind {
    Crash,
    /// A crash that leaves something behind, so that no worker can start in that pod again.
    PoisonedPod,
    /// The container is killed with the agent in it.
    OutOfMemory,
    Hang,
    Drain,
    /// All the pods of a Job are evicted, except the first of several.
    DrainMostOfAJob,
    /// The kubelet stops the pod, and says why only afterwards.
    Shutdown,
    /// A health agent marks the node.
    Mark,
    DeadNode,
    /// The node loses power, and comes back.
    Reboot,
    /// The node runs on, and for a while nothing reaches it.
    CutNode,
    Suspension,
    // The rest are a user's requests. They need an option, so the twin does without them.
    Restart,
    Edit,
    Scale,
    Resize,
    Terminate,
}

/// How the workers finish, once every incident is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub(super) enum Finale {
    Together,
    /// Rank 0 takes much longer, and meanwhile the pods that have finished are evicted.
    SlowRank0,
    InAShortAbsence,
    InALongAbsence,
}

impl Shape {
    pub(super) fn size(self) -> i32 {
        self.jobs * self.pods
    }
}

impl Fault {
    /// For how long nothing is heard of its node, if it is of that kind.
    pub(super) fn outage(self) -> Option<Duration> {
        match self.kind {
            Kind::DeadNode => Some(Duration::MAX),
            Kind::Reboot => Some(Duration::from_secs([20, 45, 100][self.victim / 8 % 3])),
            Kind::CutNode => Some(Duration::from_secs([15, 90, 500][self.victim / 8 % 3])),
            _ => None,
        }
    }

    fn generate(kinds: &[Kind], rng: &mut Rng) -> Self {
        Self { kind: *rng.choice(kinds).unwrap(), victim: rng.usize(..100) }
    }
}

impl Incident {
    fn generate(rng: &mut Rng) -> Self {
        use Kind::{Crash, Drain, Mark, OutOfMemory, Restart, Shutdown};
        let first = Fault::generate(&[Kind::VARIANTS, &[Crash, Crash, Drain]].concat(), rng);
        let second = Fault::generate(&[Crash, OutOfMemory, Drain, Shutdown, Mark, Restart], rng);
        Self {
            first,
            second: (rng.u8(..3) == 0).then(|| (Duration::from_millis(rng.u64(..5000)), second)),
            absence: Duration::from_secs(*rng.choice(&[0, 0, 0, 0, 0, 0, 8, 8, 135, 400]).unwrap()),
        }
    }

    pub(super) fn kinds(&self) -> impl Iterator<Item = Kind> {
        [self.first.kind].into_iter().chain(self.second.map(|(_, second)| second.kind))
    }
}

impl Workload {
    pub(super) fn generate(number: u64) -> Self {
        let rng = &mut Rng::with_seed(number);
        let mut trainer = Shape { jobs: rng.i32(1..3), pods: rng.i32(1..3) };
        let mut generators = Shape { jobs: rng.i32(2..4), pods: *rng.choice(&[1, 1, 2]).unwrap() };
        let mut spare_nodes = rng.i32(0..2);
        match rng.u8(..16) {
            0 => (trainer, generators) = (Shape { jobs: 1, pods: 8 }, Shape::default()),
            1..7 => generators = Shape::default(),
            7..9 => trainer = Shape::default(),
            9..11 => (trainer, generators.pods, spare_nodes) = (Shape::default(), 1, -1),
            _ => {}
        }
        let mut traits: BTreeSet<Trait> = Trait::VARIANTS.iter().copied().filter(|_| rng.u8(..4) == 0).collect();
        // Such a run meets no incident, so few seeds are spent on it.
        if rng.u8(..8) > 0 {
            traits.remove(&Trait::InitAlwaysFails);
        }
        if trainer.jobs == 0 || generators.jobs == 0 {
            let needs_both = [Trait::InitWaitsForTrainer, Trait::GeneratorsServe, Trait::GeneratorsFinishEarly];
            traits.retain(|each| !needs_both.contains(each));
        }
        if traits.contains(&Trait::GeneratorsServe) {
            traits.remove(&Trait::GeneratorsFinishEarly);
            traits.remove(&Trait::Evaluation);
        }
        Self {
            trainer,
            generators,
            nodes: trainer.size() + generators.size() + spare_nodes,
            budget: *rng.choice(&[0, 1, 2, 3, 8, 8, 8]).unwrap(),
            traits,
            incidents: (0..rng.usize(..3)).map(|_| Incident::generate(rng)).collect(),
            finale: *rng.choice(Finale::VARIANTS).unwrap(),
        }
    }

    pub(super) fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    pub(super) fn meets(&self, kind: Kind) -> bool {
        self.incidents.iter().flat_map(Incident::kinds).any(|each| each == kind)
    }

    /// Whether its Jobs must take turns.
    pub(super) fn lacks_room(&self) -> bool {
        self.nodes < self.trainer.size() + self.generators.size()
    }

    pub(super) fn manifest(&self) -> Value {
        let mut stages = Vec::new();
        let mut waits_for = Vec::new();
        if self.has(Trait::Download) {
            stages.push(fixtures::stage("download", 1));
            waits_for.push(("download", "Complete"));
        }
        let shapes = [(TRAINER, self.trainer), (GENERATORS, self.generators)];
        let shapes: Vec<_> = shapes.into_iter().filter(|(_, shape)| shape.jobs > 0).collect();
        stages.extend(shapes.iter().map(|(name, shape)| self.training_stage(name, *shape).after(&waits_for)));
        if self.has(Trait::WorkQueue) {
            stages.push(fixtures::stage("queue", 1).with("/template/spec/completions", 3));
        }
        if self.has(Trait::Evaluation) {
            stages.push(fixtures::stage("eval", 1).after(&[(shapes[0].0, "Complete")]));
        }

        let mut jobset = fixtures::jobset("js", stages).with("/spec/failurePolicy/maxRestarts", self.budget);
        if self.has(Trait::RuleForOneJob) && self.generators.jobs > 0 {
            let rule = json!({"name": "alone", "action": "RestartJob", "targetReplicatedJobs": [GENERATORS]});
            jobset = jobset.with("/spec/failurePolicy/rules", json!([rule]));
        }
        if self.has(Trait::GeneratorsServe) {
            jobset = jobset.with("/spec/successPolicy", json!({"operator": "All", "targetReplicatedJobs": [TRAINER]}));
        }
        jobset.with("/metadata/namespace", "default")
    }

    fn training_stage(&self, name: &str, shape: Shape) -> Value {
        let policy = if self.has(Trait::RestartsContainers) { "OnFailure" } else { "Never" };
        let stage = (fixtures::stage(name, shape.jobs).pods(shape.pods))
            .with_pod("/spec/containers/0/command", json!(["train"]))
            .with_pod("/spec/restartPolicy", policy)
            .with_pod("/spec/terminationGracePeriodSeconds", GRACE.as_secs());
        let has_failing_init = self.has(Trait::InitFailsOnce) || self.has(Trait::InitAlwaysFails);
        if has_failing_init || (name == GENERATORS && self.has(Trait::InitWaitsForTrainer)) {
            return stage.with_pod("/spec/initContainers", json!([{"name": "prepare", "image": "busybox:1.37"}]));
        }
        stage
    }
}
