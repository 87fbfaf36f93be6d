//! What is known of the cluster's bad nodes. All JobSets share it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use crate::model::key::fingerprint;
use crate::model::pod::ObservedPod;

/// The cluster's bad nodes. The default knows of none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BadNodes {
    pub unhealthy: BTreeMap<Arc<str>, Unhealthy>,
    /// It includes the nodes that have just been deleted, because their pods outlast them for a while.
    pub unreachable: BTreeMap<Arc<str>, Unreachable>,
    /// A fingerprint of the name of every node, good or bad.
    pub names: Arc<HashSet<u64>>,
    /// The nodes on which several JobSets have failed, worst first.
    pub suspects: Vec<String>,
    /// The first list of nodes is still on its way, so the fields above say nothing yet.
    pub are_unlisted: bool,
    /// The record of failures has yet to be read, so `suspects` says nothing yet.
    pub suspects_are_unread: bool,
    /// Why the nodes cannot be watched.
    pub trouble: Option<String>,
}

/// What is kept of one node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeHealth {
    pub unhealthy: Option<Unhealthy>,
    pub unreachable: Option<Unreachable>,
}

/// A node that a health agent has marked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unhealthy {
    /// The mark, in words.
    pub signal: String,
    /// When it was set, if the node says.
    pub since: Option<Timestamp>,
    /// The mark says that the node is about to go.
    pub is_a_notice: bool,
    /// So many nodes were marked with it that the health agent is the likelier fault.
    pub is_doubted: bool,
}

/// A node whose kubelet has stopped answering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unreachable {
    /// When Kubernetes noticed that.
    pub since: Timestamp,
    /// Kubernetes means to evict its pods. It holds back when most nodes fall silent together.
    pub is_evicting: bool,
}

impl BadNodes {
    /// The unhealthy nodes that are believed to be so.
    pub fn believed(&self) -> impl Iterator<Item = (&Arc<str>, &Unhealthy)> {
        self.unhealthy.iter().filter(|(_, node)| !node.is_doubted)
    }

    pub fn exists(&self, name: &str) -> bool {
        self.names.contains(&fingerprint(name))
    }

    /// The pod's node, if that is unreachable and the pod has not ended.
    pub fn unreachable_under(&self, pod: &ObservedPod) -> Option<Unreachable> {
        self.unreachable.get(pod.node.as_ref().filter(|_| !pod.has_ended())?).copied()
    }

    /// Adds a node, or replaces the one of the same name.
    pub fn set(&mut self, name: &str, health: NodeHealth) {
        if !self.exists(name) {
            Arc::make_mut(&mut self.names).insert(fingerprint(name));
        }
        self.unhealthy.remove(name);
        self.unhealthy.extend(health.unhealthy.map(|node| (name.into(), node)));
        self.unreachable.remove(name);
        self.unreachable.extend(health.unreachable.map(|node| (name.into(), node)));
    }
}
