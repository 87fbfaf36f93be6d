//! Changes to one pod that are made once: keeping it past its Job, renewing what its agent trusts, and deleting it.

use std::time::Duration;

use jobset_api::{JobSet, keys};
use jobset_planner::model::key::Key;
use jobset_planner::model::plan::{Action, Child};
use k8s_openapi::Resource as _;
use serde_json::json;

use crate::execute::operation::contract::{Context, Operation, Outcome, Started};
use crate::observe::entries::Cached;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::{Request, Resource};

/// The pod's Job is not deleted until this request has ended.
const KEEP_TIMEOUT: Duration = Duration::from_secs(2);
/// More than the status lists.
const REMEMBERED: usize = 64;

#[derive(Debug)]
struct Settle(Action);

pub(super) fn keep(key: &Key, cached: &Cached, action: &Action, pod: &Child, attempt: i32) -> Started {
    let uid = cached.jobset.as_ref()?.metadata.uid.as_deref()?;
    // The Job controller takes its finalizer only off a pod that has no other controller, so this owner is none.
    let owner = json!({"apiVersion": JobSet::API_VERSION, "kind": JobSet::KIND, "name": key.name(), "uid": uid});
    // With none of its labels left, no Service, scheduler or queue takes it for one of the run's pods.
    let labels = json!({keys::KEPT_FOR: uid, keys::KEPT_FROM_ATTEMPT: attempt.to_string()});
    let mut patch = vec![
        json!({"op": "add", "path": "/metadata/uid", "value": &*pod.uid}),
        json!({"op": "add", "path": "/metadata/ownerReferences", "value": [owner]}),
        json!({"op": "add", "path": "/metadata/labels", "value": labels}),
    ];
    // A supervised pod outlives its worker. A deadline is the one way to stop a pod and keep its log.
    if cached.observed.pods.get(&pod.name).is_some_and(|cached| !cached.has_ended()) {
        patch.push(json!({"op": "add", "path": "/spec/activeDeadlineSeconds", "value": 1}));
    }
    let request = Resource::Pods.named(key.namespace(), &pod.name).json_patch(&patch.into());
    start(cached, action, Request { timeout: KEEP_TIMEOUT, ..request })
}

pub(super) fn renew_authority(key: &Key, cached: &Cached, action: &Action, pod: &Child) -> Started {
    let authority = &cached.observed.settings.agents.as_ref()?.authority;
    let patch = json!({"metadata": {"annotations": {keys::AGENT_AUTHORITY: authority}}});
    start(cached, action, Resource::Pods.named(key.namespace(), &pod.name).strategic_merge(&pod.uid, patch))
}

pub(super) fn discard(key: &Key, cached: &Cached, action: &Action, pod: &Child) -> Started {
    start(
        cached,
        action,
        Resource::Pods.named(key.namespace(), &pod.name).delete(&json!({"uid": pod.uid}), "Background"),
    )
}

fn start(cached: &Cached, action: &Action, request: Request) -> Started {
    if cached.observed.settled_pods.contains(action) { None } else { Some((Box::new(Settle(action.clone())), request)) }
}

impl Operation for Settle {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        let has_worked = matches!(reply.meaning(), Meaning::Done | Meaning::Gone);
        if !has_worked && !matches!(self.0, Action::KeepPod { .. }) {
            return Outcome::Failed(reply.error());
        }
        if !has_worked {
            // A log is not worth delaying a restart for.
            tracing::warn!(jobset = %context.key, error = reply.message(), "cannot keep a failed pod");
        }
        if let Some(observed) = context.observed() {
            observed.settled_pods.push(self.0.clone());
            observed.settled_pods.drain(..observed.settled_pods.len().saturating_sub(REMEMBERED));
        }
        Outcome::Done
    }
}
