//! Removing one pod: first its status says why, then it is deleted.

use std::time::Duration;

use serde_json::{Value, json};

use crate::execute::operation::contract::{Context, Operation, Outcome, Started};
use crate::observe::entries::Cached;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::{Request, Resource, Target};
use jobset_planner::model::key::Key;
use jobset_planner::model::plan::Child;
use jobset_planner::model::pod::{Deletion, Moment, ObservedPod};

#[derive(Debug)]
struct RemovePod {
    pod: Child,
    is_forced: bool,
    is_marked: bool,
}

/// A follower that is outside its leader's domain.
pub(super) fn evict(key: &Key, cached: &Cached, pod: &Child) -> Started {
    find(cached, pod).filter(|pod| pod.deletion.is_none())?;
    let condition = disruption("ExclusivePlacementViolation", "the pod is outside its leader's topology domain");
    let request = mark(key, pod, &json!({"conditions": [condition]}));
    Some((Box::new(RemovePod { pod: pod.clone(), is_forced: false, is_marked: false }), request))
}

/// A pod that has outstayed its grace period. Its Job counts it only once it has ended.
pub(super) fn force(key: &Key, cached: &Cached, pod: &Child) -> Started {
    let operation = RemovePod { pod: pod.clone(), is_forced: true, is_marked: find(cached, pod)?.has_ended() };
    let request = if operation.is_marked {
        operation.deletion(key)
    } else {
        let condition = disruption("ForceDeleted", "the pod was still there long after its grace period");
        mark(key, pod, &json!({"phase": "Failed", "conditions": [condition]}))
    };
    Some((Box::new(operation), request))
}

fn find<'a>(cached: &'a Cached, pod: &Child) -> Option<&'a ObservedPod> {
    cached.observed.pods.get(&pod.name).map(AsRef::as_ref).filter(|cached| cached.uid == pod.uid)
}

/// So that a pod failure policy can tell this from the pod's own fault.
fn disruption(reason: &str, message: &str) -> Value {
    json!({"type": "DisruptionTarget", "status": "True", "reason": reason, "message": message})
}

fn target(key: &Key, pod: &Child) -> Target {
    Resource::Pods.named(key.namespace(), &pod.name)
}

fn mark(key: &Key, pod: &Child, status: &Value) -> Request {
    target(key, pod).status().strategic_merge(&pod.uid, json!({"status": status}))
}

impl RemovePod {
    fn deletion(&self, key: &Key) -> Request {
        if self.is_forced {
            target(key, &self.pod).delete_without_grace(&self.pod.uid)
        } else {
            target(key, &self.pod).delete(&json!({"uid": self.pod.uid}), "Background")
        }
    }

    fn note_removal(&self, context: &mut Context<'_>) {
        let cached = context.observed().and_then(|observed| observed.pods.get_mut(&self.pod.name));
        if let Some(pod) = cached.filter(|cached| cached.uid == self.pod.uid) {
            let at = pod.deletion.map_or(Moment::at(None), |earlier| earlier.at);
            pod.deletion = Some(Deletion { at, due: None, is_forced: self.is_forced });
        }
    }
}

impl Operation for RemovePod {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        let meaning = reply.meaning();
        // Upstream's role cannot write a pod's status, and an eviction matters more than its label.
        let can_do_without = meaning == Meaning::NotPermitted && !self.is_forced;
        if !self.is_marked && (meaning == Meaning::Done || can_do_without) {
            self.is_marked = true;
            return Outcome::Next(self.deletion(context.key), Duration::ZERO);
        }
        if !matches!(meaning, Meaning::Done | Meaning::Gone) {
            return Outcome::Failed(reply.error());
        }
        if self.is_forced && self.is_marked {
            tracing::warn!(jobset = %context.key, pod = &*self.pod.name, "deleted a stuck pod by force");
            context.metrics.forced_deletions.inc();
        }
        self.note_removal(context);
        Outcome::Done
    }
}
