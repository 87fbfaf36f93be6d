//! The JobSet reconciler, to run inside your own operator.
//!
//! You own the runtime, the client, the signals, the logging (`tracing`) and the metrics registry.
//! The crate keeps no global state and spawns no task, apart from one for each connected agent. It
//! re-exports the crates whose types it takes.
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

mod agents;
mod driver;
#[allow(missing_docs, reason = "only `internals` shows it")]
mod execute;
#[allow(missing_docs, reason = "only `internals` shows it")]
mod metrics;
mod observe;
mod reconciler;
mod settings;
mod suspects;
#[allow(missing_docs, reason = "only `internals` shows it")]
mod transport;
#[allow(missing_docs, reason = "only `internals` shows it")]
mod watched;

pub use jobset_planner::{
    Action, AgentSettings, Answer, Child, Companion, Event, NamedCompanion, Observed, ObservedJob, ObservedPod, Plan,
    Settings, Wanted, dependency_reached_status, plan, render,
};
pub use {axum, jobset_api, k8s_openapi, kube, prometheus, serde_json};

pub use self::agents::Agents;
pub use self::driver::Readiness;
pub use self::reconciler::{BuildError, Reconciler, ReconcilerBuilder};
pub use self::settings::WriteBudget;
#[doc(inline)]
pub use jobset_api::rbac::{cluster_rules, gang_rules, home_rules, namespaced_rules};

/// What `jobset-simulator` drives. It can change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::execute::engine::Engine;
    pub use crate::execute::shared::Now;
    pub use crate::metrics::all::Metrics;
    pub use crate::transport::reply::{Meaning, Reply};
    pub use crate::transport::request::{Request, Resource};
    pub use crate::transport::send::send;
    pub use crate::watched::{Change, Heard, Update, Watch};
}

#[cfg(test)]
mod tests {
    use jobset_testkit::layers::Modules;

    #[test]
    fn imports_follow_the_layers_and_no_option_is_read() {
        let modules = Modules::of(env!("CARGO_MANIFEST_DIR")).unwrap();
        let layers: [&[&str]; 7] = [
            &["settings", "metrics"],
            &["watched"],
            &["transport"],
            &["observe", "suspects", "agents"],
            &["execute"],
            &["driver"],
            &["reconciler"],
        ];
        assert_eq!(modules.faults(&layers), [""; 0]);
        for (module, code) in &modules.0 {
            assert!(!code.contains(".options") && !code.contains("jobset-rs/"), "{module} names an option");
        }
    }
}
