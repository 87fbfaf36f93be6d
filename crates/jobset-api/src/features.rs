//! Feature gates.

use strum::VariantArray;

/// A behaviour that a gate turns on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, VariantArray)]
#[non_exhaustive]
pub enum Feature {
    /// Changing `parallelism` and `completions` of running Indexed Jobs. Off by default.
    ElasticJobSet,
    /// `status.executionAttempts` and its annotation. Off by default.
    ExecutionAttemptsTracking,
    /// The `InPlaceRestart` strategy. Off by default.
    InPlaceRestart,
    /// `spec.activeDeadlineSeconds`. On by default.
    JobSetActiveDeadlineSeconds,
    /// Changing containers' resources while suspended. Off by default.
    MutablePodResourcesForSuspendedJobSets,
    /// The failure policy actions that restart one Job. Off by default.
    RestartJob,
    /// `spec.scheduling`. Off by default.
    JobSetWorkloadAwareSchedulingAPI,
}

impl Feature {
    const fn bit(self) -> u32 {
        1 << self as u32
    }
}

impl std::str::FromStr for Feature {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        variant_named("feature gate", name)
    }
}

/// The features that are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FeatureGates(u32);

impl Default for FeatureGates {
    fn default() -> Self {
        Self(Feature::JobSetActiveDeadlineSeconds.bit())
    }
}

impl FeatureGates {
    /// These gates, with one turned on or off.
    #[must_use]
    pub fn with(self, feature: Feature, on: bool) -> Self {
        Self(if on { self.0 | feature.bit() } else { self.0 & !feature.bit() })
    }

    /// Whether the feature is on.
    pub fn enabled(self, feature: Feature) -> bool {
        self.0 & feature.bit() != 0
    }

    /// These gates, with one set by the name that a configuration file uses.
    ///
    /// Beside the names of [`Feature`] it takes `AllAlpha`, `AllBeta` and `TLSOptions`, which is
    /// always on. Set `AllAlpha` first, or it overrides the others.
    pub fn with_named(self, name: &str, on: bool) -> Result<Self, UnknownName> {
        match name {
            "AllAlpha" => Ok(Feature::VARIANTS.iter().copied().fold(self, |gates, feature| gates.with(feature, on))),
            "AllBeta" | "TLSOptions" => Ok(self),
            _ => Ok(self.with(name.parse()?, on)),
        }
    }

    /// The default gates with these settings, and the names that had no effect.
    ///
    /// A later setting overrides an earlier one, and a named gate overrides `AllAlpha`. An unknown
    /// name is an error only when it is turned on: off is how it is anyway.
    pub fn from_named<'a>(
        settings: impl IntoIterator<Item = (&'a str, bool)>,
    ) -> Result<(Self, Vec<&'a str>), UnknownName> {
        let mut settings: Vec<_> = settings.into_iter().collect();
        settings.sort_by_key(|(name, _)| *name != "AllAlpha");
        let mut gates = Self::default();
        let mut ignored = Vec::new();
        for (name, on) in settings {
            match gates.with_named(name, on) {
                Ok(changed) => gates = changed,
                Err(unknown) if on => return Err(unknown),
                Err(_) => ignored.push(name),
            }
        }
        Ok((gates, ignored))
    }
}

/// A name that is not one of the known ones. It lists them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {kind} {name:?}; the known ones are {known}")]
pub struct UnknownName {
    kind: &'static str,
    name: String,
    known: String,
}

/// The variant of an enum that is spelt `name`. `kind` says in an error what was asked for.
pub(crate) fn variant_named<T: VariantArray + ToString + Copy>(
    kind: &'static str,
    name: &str,
) -> Result<T, UnknownName> {
    let known = || T::VARIANTS.iter().map(T::to_string).collect::<Vec<_>>().join(", ");
    let found = T::VARIANTS.iter().find(|variant| variant.to_string() == name);
    found.copied().ok_or_else(|| UnknownName { kind, name: name.to_owned(), known: known() })
}
