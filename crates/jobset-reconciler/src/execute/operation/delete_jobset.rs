//! Deleting a JobSet whose TTL has passed.

use serde_json::json;

use crate::execute::operation::contract::{Context, Operation, Outcome, Started};
use crate::observe::entries::Cached;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::Resource;
use jobset_planner::model::key::Key;

#[derive(Debug)]
struct DeleteJobSet;

pub(super) fn start(key: &Key, cached: &Cached) -> Started {
    // With the version, in case the TTL has just been raised.
    let preconditions =
        json!({"uid": cached.jobset.as_ref()?.metadata.uid, "resourceVersion": cached.version.to_string()});
    let request = Resource::JobSets.named(key.namespace(), key.name()).delete(&preconditions, "Foreground");
    Some((Box::new(DeleteJobSet), request))
}

impl Operation for DeleteJobSet {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        match reply.meaning() {
            Meaning::Done => {
                tracing::info!(jobset = %context.key, "deleted, because its TTL has passed");
                Outcome::Superseded
            }
            Meaning::Gone => Outcome::Superseded,
            _ => Outcome::Failed(reply.error()),
        }
    }
}
