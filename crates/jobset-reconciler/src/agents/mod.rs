//! The controller's end of the agents' connections.
//!
//! The route runs wherever its owner serves it, and the reconciler on its own task. They meet at the registry.

mod conversation;
pub(crate) mod registry;
mod route;

use std::sync::Arc;

use axum::Router;
use jobset_planner::AgentSettings;
use kube::Client;

use self::registry::AgentRegistry;

/// What supervised runs need: the agent's image, and a route for the agents to connect to.
///
/// Give it to [`ReconcilerBuilder::agents`](crate::ReconcilerBuilder::agents), and serve its [`routes`](Self::routes)
/// over HTTPS, usually beside the admission routes. Clones share everything, and it can outlive a reconciler.
#[derive(Clone)]
pub struct Agents {
    pub(crate) settings: Arc<AgentSettings>,
    pub(crate) registry: Arc<AgentRegistry>,
}

impl Agents {
    /// `image` has the static agent at `/jobset-agent`. `url` is how pods reach the server, as in
    /// `https://my-operator.my-namespace.svc`.
    pub fn new(image: impl Into<String>, url: impl Into<String>) -> Self {
        Self { settings: Arc::new(AgentSettings::new(image, url)), registry: Arc::default() }
    }

    /// Says which PEM certificates vouch for the server. Call it again whenever they change.
    ///
    /// No supervised Job is made before the first call.
    pub fn set_authority(&self, pem: &str) {
        self.registry.set_authority(pem);
    }

    /// The route `/agents`. The server must allow HTTP/1.1 upgrades, and `client` must be allowed to create
    /// TokenReviews. While no reconciler runs in this process it answers 503, and agents try another replica.
    pub fn routes(&self, client: Client) -> Router {
        route::router(Arc::clone(&self.registry), client)
    }
}
