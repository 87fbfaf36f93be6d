//! What admission must know of the controller behind it.

use jobset_api::FeatureGates;
use jobset_api::options::Defaults;

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) gates: FeatureGates,
    pub(crate) defaults: Defaults,
}

impl From<FeatureGates> for Settings {
    fn from(gates: FeatureGates) -> Self {
        Self { gates, defaults: Defaults::default() }
    }
}
