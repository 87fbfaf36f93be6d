//! Every decision of the JobSet controller, and every child that it makes, as pure functions.
//!
//! The crate has no client, no runtime and no clock. `jobset-reconciler` runs it against a cluster.

// The hidden modules are shared with `jobset-reconciler`, and can change in any release.
#[doc(hidden)]
pub mod child;
#[doc(hidden)]
pub mod decode;
#[doc(hidden)]
pub mod model;
mod plan;
pub mod render;
mod settings;

pub use {jobset_api, k8s_openapi, serde_json};

pub use self::model::companion::{Companion, Wanted};
pub use self::model::job::ObservedJob;
pub use self::model::observed::Observed;
pub use self::model::plan::{Action, Child, Event, Plan};
pub use self::plan::hold::dependencies::dependency_reached_status;
pub use self::plan::plan;
pub use self::settings::Settings;
