//! The JobSet reconciler, to run inside your own operator.
//!
//! You own the runtime, the client, the signals, the logging (`tracing`) and the metrics registry.
//! The crate keeps no global state and spawns no task.
//!
//! ```no_run
//! # async fn example(shutdown: impl Future<Output = ()>) -> Result<(), Box<dyn std::error::Error>> {
//! let registry = prometheus::Registry::new();
//! let jobsets = jobset_reconciler::Reconciler::builder(kube::Client::try_default().await?)
//!     .namespaces(["ml"])
//!     .managed_by("example.com/trainer")
//!     .metrics(&registry)
//!     .build()?;
//! jobsets.run(shutdown).await;
//! # Ok(()) }
//! ```
//!
//! Every decision is made by [`plan`], a pure function that you can call too:
//!
//! ```text
//! watches -> slim caches -> Observed -> plan() -> Plan -> executor -> API server
//!                 ^                                          |
//!                 +------ expectations, and each reply ------+
//! ```

mod execute;
mod metrics;
mod observe;
mod plan;
mod rbac;
mod reconciler;
pub mod render;
mod settings;
#[cfg(test)]
mod simulator;

#[doc(inline)]
pub use jobset_api::support::phases::dependency_reached_status;
pub use observe::{Observed, ObservedJob};
pub use plan::{Action, Child, Event, Plan, plan};
pub use rbac::{cluster_rules, namespaced_rules};
pub use reconciler::{BuildError, Readiness, Reconciler, ReconcilerBuilder, WriteBudget};
pub use settings::Settings;
