//! Finding out a node's topology domain.

use std::sync::Arc;

use serde_json::Value;

use crate::execute::operation::contract::{Context, Operation, Outcome, Started};
use crate::observe::entries::Cached;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::Resource;
use jobset_planner::model::pod::Domain;

#[derive(Debug)]
struct ReadNode {
    node: Arc<str>,
    label: Arc<str>,
    as_of: u64,
}

pub(super) fn start(cached: &Cached, node: &Arc<str>, label: &Arc<str>) -> Started {
    let placements = cached.observed.pods.values().filter_map(|pod| pod.placement.as_ref());
    let as_of = placements.map(|placement| placement.since).max()?;
    let operation = ReadNode { node: Arc::clone(node), label: Arc::clone(label), as_of };
    Some((Box::new(operation), Resource::Nodes.named("", node).get()))
}

impl Operation for ReadNode {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        if !matches!(reply.meaning(), Meaning::Done | Meaning::Gone) {
            return Outcome::Failed(reply.error());
        }
        let node: Value = reply.json().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let value = node["metadata"]["labels"][&*self.label].as_str().map(str::to_owned);
        if let Some(observed) = context.observed() {
            observed
                .domains
                .insert((Arc::clone(&self.node), Arc::clone(&self.label)), Domain { value, as_of: self.as_of });
        }
        Outcome::Done
    }
}
