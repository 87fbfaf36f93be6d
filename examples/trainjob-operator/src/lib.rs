//! An operator that turns a `TrainJob` into a JobSet, and runs that JobSet in its own process.
//!
//! It uses only the public API of the jobset crates.
//!
//! ```no_run
//! # async fn example(client: kube::Client) -> anyhow::Result<()> {
//! use trainjob_operator::{JobSetMirror, Operator};
//!
//! let operator = Operator::builder(client).status_plugin(JobSetMirror).build()?;
//! operator.run(jobset_runtime::shutdown_signal()).await;
//! # Ok(()) }
//! ```

mod api;
mod jobset;
mod operator;
mod runtimes;
mod status;

pub use api::{
    ClusterTrainingRuntime, JobStatus, RuntimeKind, RuntimeRef, RuntimeSpec, TrainJob, TrainJobSpec, TrainJobStatus,
    TrainingRuntime, crds,
};
pub use operator::{Operator, OperatorBuilder, SetupError};
pub use runtimes::{Runtime, RuntimeError, Runtimes};
pub use status::{JobSetMirror, StatusPlugin};

/// The `managedBy` of this operator's JobSets, which keeps the cluster's own controller off them.
pub const MANAGER: &str = "trainer.example.com/operator";
