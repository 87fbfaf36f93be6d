//! What a controller's owner chooses, and the planner obeys.

use std::sync::Arc;

use jobset_api::{Config, Feature, JobSet, keys};

/// The choices that affect a plan and the rendering of children.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The feature gates and the default options.
    pub config: Config,
    /// The `managedBy` name to answer to. `None` is the cluster's own controller.
    pub managed_by: Option<Arc<str>>,
    /// The installed CRD has no `status.executionAttempts`.
    #[doc(hidden)]
    pub drops_execution_attempts: bool,
    /// The installed CRD has no `succeededIndexes`.
    #[doc(hidden)]
    pub drops_succeeded_indexes: bool,
}

impl From<Config> for Settings {
    fn from(config: Config) -> Self {
        Self { config, ..Self::default() }
    }
}

impl Settings {
    /// The `managedBy` name that is in force.
    pub fn controller_name(&self) -> &str {
        self.managed_by.as_deref().unwrap_or(keys::CONTROLLER_NAME)
    }

    /// Whether the JobSet is this controller's to run.
    pub fn manages(&self, jobset: &JobSet) -> bool {
        jobset.spec.managed_by.as_deref().unwrap_or(keys::CONTROLLER_NAME) == self.controller_name()
    }

    pub(crate) fn tracks_executions(&self) -> bool {
        self.config.gates.enabled(Feature::ExecutionAttemptsTracking) && !self.drops_execution_attempts
    }
}
