//! The JobSet API, `jobset.x-k8s.io/v1alpha2`.
//!
//! [`JobSet`] works with `kube::Api`, yet this crate needs no client or async runtime. The `client`
//! feature adds the `wait` module. As with any `k8s-openapi` library, your program picks the
//! Kubernetes version, such as `k8s-openapi/v1_36`.
//!
//! ```
//! use jobset_api::{DependsOnStatus, JobSet, JobTemplate, Phase, Progress, ReplicatedJob};
//!
//! let job = JobTemplate::from_json(&serde_json::json!({"spec": {"template": {"spec": {
//!     "containers": [{"name": "main", "image": "busybox:1.37"}],
//! }}}}));
//! let jobset = JobSet::builder("train")
//!     .replicated_job(ReplicatedJob::new("download", job.clone()))
//!     .replicated_job(
//!         ReplicatedJob::new("workers", job)
//!             .with_replicas(4)
//!             .depending_on("download", DependsOnStatus::DependencyComplete),
//!     )
//!     .max_restarts(3)
//!     .build();
//!
//! let progress = Progress::of(&jobset);
//! assert_eq!(progress.phase, Phase::Pending);
//! assert_eq!(progress.steps[1].waiting_for[0].name, "download");
//! ```

mod builder;
mod config;
mod crd;
mod features;
#[doc(hidden)]
pub mod gangs;
mod history;
mod jobset;
pub mod keys;
pub mod nodes;
pub mod options;
mod phases;
mod policies;
mod progress;
#[doc(hidden)]
pub mod queue;
#[doc(hidden)]
pub mod rbac;
mod reason;
mod rules;
pub mod scheduling;
mod settled;
mod spec;
mod status;
#[doc(hidden)]
pub mod supervision;
mod template;
mod training;
#[cfg(feature = "client")]
pub mod wait;
mod wire;

pub use builder::JobSetBuilder;
pub use config::Config;
pub use crd::crd;
pub use features::{Feature, FeatureGates, UnknownName};
pub use history::{Attempt, Cause, CauseKind, Change, FailedNode, KeptPod, Recovery, Replacement, SecondsSpent};
pub use jobset::JobSet;
pub use k8s_openapi;
#[cfg(feature = "client")]
pub use kube;
pub use policies::{
    FailurePolicy, FailurePolicyAction, FailurePolicyRule, Operator, RestartStrategy, RetentionPolicyType,
    StartupPolicy, StartupPolicyOrder, SuccessPolicy, SuspendPolicy, VolumeClaimPolicy, VolumeRetentionPolicy,
};
pub use progress::{PodHealth, Progress, Step};
pub use reason::Reason;
pub use spec::{Coordinator, DependsOn, DependsOnStatus, JobSetSpec, Network, ReplicatedJob};
pub use status::{JobSetStatus, Phase, ReplicatedJobPhase, ReplicatedJobStatus, TerminalState, condition};
pub use template::{ClaimTemplate, JobTemplate, Template};
pub use training::{RankGroup, TrainingProgress};
pub use {schemars, serde_json};

/// The most Jobs that one JobSet may have.
pub const MAX_JOBS: i64 = 100_000;
/// The status can count the restarts of this many single Jobs in each ReplicatedJob.
pub const MAX_JOB_COUNTERS: usize = 1024;
