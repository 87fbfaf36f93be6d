//! The planner's input.

use std::collections::BTreeMap;
use std::sync::Arc;

use jobset_api::Reason;
use k8s_openapi::jiff::Timestamp;

use crate::model::agent::Agent;
use crate::model::companion::{Companion, Kind, NamedCompanion, ObservedCompanion};
use crate::model::expectations::Expectations;
use crate::model::job::ObservedJob;
use crate::model::nodes::BadNodes;
use crate::model::patterns::Matches;
use crate::model::plan::Action;
use crate::model::pod::{Domain, ObservedPod};
use crate::model::resolved::ResolvedSpec;
use crate::settings::Settings;

/// What a plan is made from, beside the JobSet itself.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub settings: Settings,
    /// Saves each plan from working it out.
    pub resolved: Option<Arc<ResolvedSpec>>,
    /// Jobs that it owns or that carry its name.
    pub jobs: BTreeMap<Arc<str>, Box<ObservedJob>>,
    pub expectations: Expectations,
    /// Those that it owns, and those of others that have a name it needs.
    pub companions: BTreeMap<Companion, Arc<ObservedCompanion>>,
    /// Whether `companions` has every PodDisruptionBudget in its namespace that no JobSet owns.
    pub budgets: Listing,
    /// The pods of Jobs that carry its name.
    pub pods: BTreeMap<Arc<str>, Box<ObservedPod>>,
    /// The first list of pods is still on its way, so `pods` says nothing yet.
    pub pods_are_unlisted: bool,
    /// When this controller first saw the JobSet. Before then it could make no Job.
    pub first_seen: Option<Timestamp>,
    /// By node and label key.
    pub domains: BTreeMap<(Arc<str>, Arc<str>), Domain>,
    /// Saves each plan from compiling the failure policy's patterns.
    pub matches: Matches,
    /// By the UID of their pod.
    pub agents: BTreeMap<Arc<str>, Agent>,
    pub nodes: Arc<BadNodes>,
    /// The latest changes to single pods that have been made. None is tried twice.
    pub settled_pods: Vec<Action>,
    /// The attempt in which Kueue was last given its admission back.
    pub admission_returned_in: Option<i32>,
    pub obstacle: Option<Obstacle>,
}

/// How far a watch has got.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Listing {
    #[default]
    Complete,
    Pending,
    Failing(String),
}

/// What keeps the executor from carrying a plan out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub reason: Reason,
    pub note: String,
}

impl Observed {
    /// A namespace with none of the JobSet's children in it.
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// Adds a Job, or replaces the one of the same name.
    pub fn add_job(&mut self, job: ObservedJob) {
        self.jobs.insert(Arc::clone(&job.name), Box::new(job));
    }

    /// Drops what is remembered of a deleted Job, whether or not another owner's Job has taken its name.
    pub fn forget_tombstone(&mut self, name: &str) {
        match self.jobs.get_mut(name) {
            Some(job) if !job.gone => job.displaced = None,
            _ => drop(self.jobs.remove(name)),
        }
    }

    /// Adds a pod, or replaces the one of the same name.
    pub fn add_pod(&mut self, pod: ObservedPod) {
        self.pods.insert(Arc::clone(&pod.name), Box::new(pod));
    }

    /// Adds a PodGroup, a Workload, a Service or a claim, or replaces the one of the same kind and name.
    pub fn add_companion(&mut self, NamedCompanion(companion, observed): NamedCompanion) {
        self.companions.insert(companion, observed);
    }

    /// Records that a Service exists.
    pub fn add_service(&mut self, name: impl Into<String>) {
        self.companions.insert(Companion::new(Kind::Service, &name.into()), Arc::default());
    }

    /// Records that a PersistentVolumeClaim exists.
    pub fn add_claim(&mut self, name: impl Into<String>) {
        self.companions.insert(Companion::new(Kind::Claim, &name.into()), Arc::default());
    }
}
