//! What a controller has been told, in the one form that all its parts take.

use std::sync::Arc;
use std::time::Duration;

use crate::FeatureGates;
use crate::options::{Defaults, InvalidOption};

/// The feature gates and the default options of a controller.
///
/// Give the same one to the reconciler, the admission routes, `validate` and `lint`, and they cannot
/// disagree about a JobSet. It is cheap to clone.
///
/// ```
/// use jobset_api::{Config, Feature, FeatureGates};
///
/// let gates = FeatureGates::default().with(Feature::RestartJob, true);
/// let config = Config::from(gates).with_default_annotation("jobset-rs/ready-timeout", "30m")?;
/// assert!(config.gates.enabled(Feature::RestartJob));
/// # Ok::<(), jobset_api::options::InvalidOption>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// The features that are on.
    pub gates: FeatureGates,
    /// The options of the JobSets that do not set them.
    pub defaults: Arc<Defaults>,
    /// Nothing that a worker prints is copied into a JobSet's status: no last lines, and no metrics.
    pub hides_worker_output: bool,
    /// The longest `jobset-rs/checkpoint-wait` that a JobSet may ask for. Zero forbids it, and `None` is no limit.
    pub max_checkpoint_wait: Option<Duration>,
}

impl Config {
    /// Says whether workers' last lines and metrics are copied into the status, as `--copy-worker-output` does.
    #[must_use]
    pub fn with_worker_output(self, is_copied: bool) -> Self {
        Self { hides_worker_output: !is_copied, ..self }
    }

    /// Limits `jobset-rs/checkpoint-wait`, as `--max-checkpoint-wait` does.
    #[must_use]
    pub fn with_max_checkpoint_wait(self, limit: Duration) -> Self {
        Self { max_checkpoint_wait: Some(limit), ..self }
    }

    /// Adds a default option, as `--default-annotation KEY=VALUE` does.
    pub fn with_default_annotation(mut self, key: &str, value: &str) -> Result<Self, InvalidOption> {
        Arc::make_mut(&mut self.defaults).set(key, value)?;
        Ok(self)
    }

    /// Adds several default options. A later value for a key replaces an earlier one.
    pub fn with_default_annotations(self, annotations: &[(String, String)]) -> Result<Self, InvalidOption> {
        annotations.iter().try_fold(self, |config, (key, value)| config.with_default_annotation(key, value))
    }
}

impl From<FeatureGates> for Config {
    fn from(gates: FeatureGates) -> Self {
        Self { gates, ..Self::default() }
    }
}
