//! What a reconciler's owner chooses, and the planner obeys.

use std::sync::Arc;

use jobset_api::{Feature, FeatureGates, JobSet, SuspendPolicy, keys};

/// The choices that affect a plan and the rendering of children.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The features that are on.
    pub gates: FeatureGates,
    /// The policy for JobSets that do not choose one.
    pub suspend_policy: SuspendPolicy,
    /// The `managedBy` name to answer to. `None` is the cluster's own controller.
    pub managed_by: Option<Arc<str>>,
    /// The installed CRD is upstream's, so the API server drops the status fields that we add.
    pub(crate) added_status_is_dropped: bool,
}

impl Settings {
    pub(crate) fn controller_name(&self) -> &str {
        self.managed_by.as_deref().unwrap_or(keys::CONTROLLER_NAME)
    }

    pub(crate) fn manages(&self, jobset: &JobSet) -> bool {
        jobset.spec.managed_by.as_deref().unwrap_or(keys::CONTROLLER_NAME) == self.controller_name()
    }

    pub(crate) fn tracks_executions(&self) -> bool {
        self.gates.enabled(Feature::ExecutionAttemptsTracking) && !self.added_status_is_dropped
    }

    pub(crate) fn deletes_jobs_on_suspend(&self, jobset: &JobSet) -> bool {
        let chosen = jobset.annotation(keys::SUSPEND_POLICY).and_then(|name| name.parse().ok());
        chosen.unwrap_or(self.suspend_policy) == SuspendPolicy::DeleteJobs
    }
}
