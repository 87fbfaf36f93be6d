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
    /// What supervised pods are given. Without it, no supervised JobSet can start.
    pub agents: Option<Arc<AgentSettings>>,
    /// The installed CRD has no `status.executionAttempts`.
    #[doc(hidden)]
    pub drops_execution_attempts: bool,
    /// The installed CRD has no `succeededIndexes`.
    #[doc(hidden)]
    pub drops_succeeded_indexes: bool,
}

/// Where the agent comes from, and how it reaches the controller.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AgentSettings {
    /// An image that has the static agent at `/jobset-agent`.
    pub image: String,
    /// The controller's HTTPS address, as pods reach it.
    pub url: String,
    /// The PEM certificates that vouch for that address. It is empty until they are known.
    pub authority: String,
}

impl AgentSettings {
    /// With no authority yet.
    pub fn new(image: impl Into<String>, url: impl Into<String>) -> Self {
        Self { image: image.into(), url: url.into(), authority: String::new() }
    }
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
