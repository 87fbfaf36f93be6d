//! The JobSet reconciler, to run inside your own operator.
//!
//! You own the runtime, the client, the signals, the logging (`tracing`) and the metrics registry.
//! The crate keeps no global state and spawns no task. It re-exports the crates whose types it takes.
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

mod driver;
mod execute;
#[cfg(test)]
mod layers;
mod metrics;
mod observe;
mod rbac;
mod reconciler;
mod settings;
#[cfg(test)]
mod simulator;
mod transport;

pub use jobset_planner::{
    Action, Child, Companion, Event, Observed, ObservedJob, Plan, Settings, Wanted, dependency_reached_status, plan,
    render,
};
pub use {jobset_api, k8s_openapi, kube, prometheus, serde_json};

pub use self::driver::Readiness;
pub use self::rbac::{cluster_rules, gang_rules, namespaced_rules};
pub use self::reconciler::{BuildError, Reconciler, ReconcilerBuilder};
pub use self::settings::WriteBudget;
