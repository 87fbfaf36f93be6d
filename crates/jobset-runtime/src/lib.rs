//! What an operator's process needs around its reconcilers: a client, leader election,
//! certificates, an HTTPS server and a guarded metrics endpoint.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use jobset_runtime::{LeaderElection, client, shutdown_signal};
//!
//! let client = client(kube::Config::infer().await?, "my-operator/1.0", None)?;
//! let mut election = LeaderElection::new(client, "my-namespace", "my-operator");
//! election.acquire().await;
//! tokio::select! {
//!     biased;
//!     () = election.hold() => eprintln!("the Lease is lost"),
//!     () = shutdown_signal() => {}
//!     // Your reconcilers go here, and stop as soon as either of the above ends.
//! }
//! election.release().await;
//! # Ok(()) }
//! ```

mod certificates;
mod client;
mod leader;
mod metrics;
mod server;
mod tls;

pub use certificates::ManagedCertificates;
pub use client::{RequestMetrics, client};
pub use leader::{InvalidTiming, LeaderElection};
pub use metrics::metrics_routes;
pub use server::serve;
pub use tls::{Certificate, Tls, TlsError};
/// The versions of these crates that this one's signatures use.
pub use {axum, k8s_openapi, kube, prometheus, tokio};

/// Completes on SIGTERM or SIGINT. It listens from the call, not from the first poll.
pub fn shutdown_signal() -> impl Future<Output = ()> {
    use tokio::signal::unix::{SignalKind, signal};
    let waits = [SignalKind::terminate(), SignalKind::interrupt()].map(signal).map(|listener| {
        Box::pin(async {
            match listener {
                Ok(mut listener) => drop(listener.recv().await),
                // The signal then keeps its default, which also ends the process.
                Err(_) => std::future::pending().await,
            }
        })
    });
    async { drop(futures::future::select_all(waits).await) }
}
