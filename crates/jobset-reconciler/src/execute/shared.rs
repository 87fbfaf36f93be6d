//! What every runner works with.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jobset_agent_core::protocol::Order;
use k8s_openapi::jiff::Timestamp;

use crate::execute::events::Events;
use crate::execute::matcher::Matcher;
use crate::execute::permissions::Permissions;
use crate::execute::watches::Watches;
use crate::metrics::all::Metrics;
use crate::observe::cache::Cache;
use crate::watched::NodeBlame;
use jobset_planner::model::key::Key;

#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub wall: Timestamp,
    /// Since the engine started.
    pub monotonic: Duration,
}

pub(crate) struct Shared {
    pub(crate) cache: Cache,
    pub(crate) events: Events,
    pub(crate) watches: Watches,
    pub(crate) permissions: Permissions,
    pub(crate) matcher: Matcher,
    pub(crate) metrics: Metrics,
    /// Whether the controller may read the cluster's nodes.
    pub(crate) may_watch_nodes: bool,
    /// The failures that began on a node, until the driver takes them for the record.
    pub(crate) node_failures: Vec<NodeBlame>,
    /// The latest orders for agents, until the driver takes them.
    pub(crate) orders: Vec<(Key, BTreeMap<Arc<str>, Order>)>,
    /// The JobSets that are under way and have a stage that waits for another.
    pub(crate) awaiting_handoff: HashSet<Key>,
}
