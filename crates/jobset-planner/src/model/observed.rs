//! The planner's input.

use std::collections::BTreeMap;
use std::sync::Arc;

use jobset_api::Reason;

use crate::model::companion::{Companion, Kind, ObservedCompanion};
use crate::model::expectations::Expectations;
use crate::model::job::ObservedJob;
use crate::model::patterns::Matches;
use crate::model::pod::{Culprit, Domain, ObservedPod};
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
    /// Pods that carry its name. Empty until some JobSet needs pods to be watched.
    pub pods: BTreeMap<Arc<str>, ObservedPod>,
    /// By node and label key.
    pub domains: BTreeMap<(Arc<str>, Arc<str>), Domain>,
    /// By the UID of a failed Job whose pods have been read.
    pub culprits: BTreeMap<Arc<str>, Option<Culprit>>,
    /// Saves each plan from compiling the failure policy's patterns.
    pub matches: Matches,
    pub obstacle: Option<Obstacle>,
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

    /// Records that a Service exists.
    pub fn add_service(&mut self, name: impl Into<String>) {
        self.companions.insert(Companion::new(Kind::Service, &name.into()), Arc::default());
    }

    /// Records that a PersistentVolumeClaim exists.
    pub fn add_claim(&mut self, name: impl Into<String>) {
        self.companions.insert(Companion::new(Kind::Claim, &name.into()), Arc::default());
    }
}
