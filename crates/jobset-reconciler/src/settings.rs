//! What a reconciler's owner chooses, and the planner obeys.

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
    pub(crate) drops_execution_attempts: bool,
}

impl From<Config> for Settings {
    fn from(config: Config) -> Self {
        Self { config, ..Self::default() }
    }
}

impl Settings {
    pub(crate) fn controller_name(&self) -> &str {
        self.managed_by.as_deref().unwrap_or(keys::CONTROLLER_NAME)
    }

    pub(crate) fn manages(&self, jobset: &JobSet) -> bool {
        jobset.spec.managed_by.as_deref().unwrap_or(keys::CONTROLLER_NAME) == self.controller_name()
    }

    pub(crate) fn tracks_executions(&self) -> bool {
        self.config.gates.enabled(Feature::ExecutionAttemptsTracking) && !self.drops_execution_attempts
    }
}

/// How hard a reconciler may drive the API server. All its JobSets share this, in turns.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct WriteBudget {
    /// Requests a second, in the long run; infinity for no limit. The default is 500.
    pub per_second: f64,
    /// Requests that may go at once after a quiet spell. The default is 500.
    pub burst: u32,
    /// Requests awaiting their reply. The default is 96.
    pub in_flight: usize,
}

impl Default for WriteBudget {
    fn default() -> Self {
        Self { per_second: 500.0, burst: 500, in_flight: 96 }
    }
}
