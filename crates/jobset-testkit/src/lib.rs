//! A real Kubernetes control plane on loopback, with a simulated node, for tests and demos.
//!
//! etcd, the API server, the Job controller, the garbage collector and the scheduler are the real
//! programs. No container runs: the node only reports what [`simulate`]'s annotations ask for.
//!
//! ```no_run
//! # async fn example() -> anyhow::Result<()> {
//! use jobset_testkit::{Cluster, ControllerSetup, fixtures};
//!
//! let cluster = Cluster::start().await?;
//! let _controller = ControllerSetup::ours()?.start(&cluster).await?;
//! let space = cluster.namespace("demo").await?;
//! space.create(&fixtures::jobset("train", [fixtures::stage("workers", 2)])).await?;
//! space.await_status("train", "/phase", "Completed").await?;
//! # Ok(()) }
//! ```

mod agent;
mod api;
mod audit;
mod cluster;
mod controller;
pub mod fixtures;
pub mod generated;
pub mod layers;
mod node;
mod processes;
mod relay;
pub mod tools;

pub use agent::{AgentConnection, Dialer, agent_token, token_for, with_expiry};
pub use api::{Api, Space, eventually, eventually_within, status_of};
pub use audit::Record;
pub use cluster::{Cluster, ClusterSetup};
pub use controller::{Controller, ControllerSetup};
pub use node::simulate;
pub use processes::{Process, free_port};
pub use relay::Relay;
