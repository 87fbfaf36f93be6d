//! Every decision of the JobSet controller, and every child that it makes, as pure functions.
//!
//! The crate has no client, no runtime and no clock. `jobset-reconciler` runs it against a cluster.

// The hidden modules are shared with `jobset-reconciler`, and can change in any release.
#[doc(hidden)]
pub mod child;
#[doc(hidden)]
pub mod decode;
mod facts;
mod feature;
mod features;
#[doc(hidden)]
pub mod model;
mod plan;
mod recovery;
pub mod render;
mod settings;
mod status;
mod steps;
#[cfg(test)]
mod tests;

pub use {jobset_api, k8s_openapi, serde_json};

pub use self::facts::stage::dependency_reached_status;
pub use self::model::companion::{Companion, NamedCompanion, Wanted};
pub use self::model::job::ObservedJob;
pub use self::model::observed::Observed;
pub use self::model::plan::{Action, Answer, Child, Event, Plan};
pub use self::model::pod::ObservedPod;
pub use self::plan::plan;
pub use self::settings::{AgentSettings, Settings};
