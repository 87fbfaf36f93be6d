//! What is known of the cluster's bad nodes. All JobSets share it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jobset_api::nodes::{HealthRules, NodeMark};
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;

/// The cluster's bad nodes. The default knows of none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BadNodes {
    pub unhealthy: BTreeMap<Arc<str>, Unhealthy>,
    /// The nodes on which several JobSets have failed, worst first.
    pub suspects: Vec<String>,
    /// The first list of nodes is still on its way, so `unhealthy` says nothing yet.
    pub are_unlisted: bool,
    /// The record of failures has yet to be read, so `suspects` says nothing yet.
    pub suspects_are_unread: bool,
    /// Why the nodes cannot be watched.
    pub trouble: Option<String>,
}

/// A node that a health agent has marked.
#[derive(Clone, Debug, PartialEq)]
pub struct Unhealthy {
    /// The mark, in words.
    pub signal: String,
    /// When it was set, if the node says.
    pub since: Option<Timestamp>,
    /// So many nodes were marked with it that the health agent is the likelier fault.
    pub is_doubted: bool,
}

impl BadNodes {
    /// The unhealthy nodes that are believed to be so.
    pub fn believed(&self) -> impl Iterator<Item = (&Arc<str>, &Unhealthy)> {
        self.unhealthy.iter().filter(|(_, node)| !node.is_doubted)
    }
}

impl Unhealthy {
    /// Why a node is unhealthy, if it is.
    pub fn of(node: &Node, rules: &HealthRules) -> Option<Self> {
        let conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten()).map(|each| {
            (rules.signal(NodeMark::Condition, &each.type_, &each.status), each.last_transition_time.clone())
        });
        let labels =
            node.metadata.labels.iter().flatten().map(|(key, value)| (rules.signal(NodeMark::Label, key, value), None));
        let taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
        let taints = taints
            .map(|each| (rules.signal(NodeMark::Taint, &each.key, each.value.as_deref().unwrap_or_default()), None));
        conditions.chain(labels).chain(taints).find_map(Self::by_signal)
    }

    pub(crate) fn by_signal((signal, since): (Option<String>, Option<Time>)) -> Option<Self> {
        Some(Self { signal: signal?, since: since.map(|time| time.0), is_doubted: false })
    }
}
