//! The cluster's nodes: which there are, and which are unhealthy or unreachable.

use std::collections::BTreeMap;
use std::sync::Arc;

use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::key::fingerprint;
use jobset_planner::model::nodes::{BadNodes, NodeHealth, Unhealthy, Unreachable};
use k8s_openapi::jiff::Timestamp;

use crate::watched::Change;

/// If more than a fifth of the nodes, and more than two, are marked within this time, the health agent is suspected.
const MASS_MARKING_SECONDS: i64 = 600;
/// Kubernetes removes the pods of a deleted node well within this time.
const DELETED_NODE_SECONDS: i64 = 300;

#[derive(Default)]
pub(crate) struct Nodes {
    /// What plans read. It is replaced only when something in it changes.
    pub(crate) bad: Arc<BadNodes>,
}

impl Nodes {
    /// Says whether the bad nodes have changed.
    pub(crate) fn apply(&mut self, change: Change<NodeHealth>, now: Timestamp) -> bool {
        match change {
            Change::Listed(all, _) => self.replace(all, now),
            Change::Applied(seen) if self.is_as_known(&seen) => {
                if !self.bad.exists(seen.key.name()) {
                    self.edit(|nodes| nodes.set(seen.key.name(), seen.object));
                }
                return false;
            }
            Change::Applied(seen) => {
                let health = with_history(seen.object, self.bad.unhealthy.get(seen.key.name()), now);
                self.edit(|nodes| nodes.set(seen.key.name(), health));
            }
            Change::Deleted(seen) => self.remove(seen.key.name(), now),
            Change::Failing(_) => return false,
        }
        self.edit(|nodes| doubt_mass_markings(&mut nodes.unhealthy, nodes.names.len()));
        true
    }

    fn is_as_known(&self, Seen { key, object, .. }: &Seen<NodeHealth>) -> bool {
        let known_signal = self.bad.unhealthy.get(key.name()).map(|node| &node.signal);
        object.unhealthy.as_ref().map(|node| &node.signal) == known_signal
            && object.unreachable.as_ref() == self.bad.unreachable.get(key.name())
    }

    fn replace(&mut self, all: Vec<Seen<NodeHealth>>, now: Timestamp) {
        let nodes = Arc::make_mut(&mut self.bad);
        let known = std::mem::take(&mut nodes.unhealthy);
        nodes.unreachable.clear();
        nodes.names = Arc::default();
        for Seen { key, object, .. } in all {
            nodes.set(key.name(), with_history(object, known.get(key.name()), now));
        }
    }

    /// No kubelet will report on the pods that it had.
    fn remove(&mut self, name: &str, now: Timestamp) {
        let BadNodes { unhealthy, unreachable, names, .. } = Arc::make_mut(&mut self.bad);
        Arc::make_mut(names).remove(&fingerprint(name));
        unhealthy.remove(name);
        let since = unreachable.get(name).map_or(now, |node| node.since);
        unreachable.retain(|name, node| {
            names.contains(&fingerprint(&**name)) || now.as_second() - node.since.as_second() < DELETED_NODE_SECONDS
        });
        unreachable.insert(name.into(), Unreachable { since, is_evicting: true });
    }

    pub(crate) fn edit(&mut self, edit: impl FnOnce(&mut BadNodes)) {
        edit(Arc::make_mut(&mut self.bad));
    }
}

/// A node that stays unhealthy keeps the time of its first mark, and any doubt of it.
fn with_history(mut health: NodeHealth, before: Option<&Unhealthy>, now: Timestamp) -> NodeHealth {
    if let Some(node) = &mut health.unhealthy {
        node.since = before.and_then(|before| before.since).or(node.since).or(Some(now));
        node.is_doubted = before.is_some_and(|before| before.is_doubted) && !node.is_a_notice;
    }
    health
}

/// A doubt lasts for as long as the mark does, or the last nodes to recover would all be acted on.
fn doubt_mass_markings(unhealthy: &mut BTreeMap<Arc<str>, Unhealthy>, node_count: usize) {
    let too_many = (node_count / 5).max(2) + 1;
    let mut nodes: Vec<&mut Unhealthy> = unhealthy.values_mut().filter(|node| !node.is_a_notice).collect();
    nodes.sort_by_key(|node| node.since);
    let second = |node: &Unhealthy| node.since.map_or(0, Timestamp::as_second);
    let mut doubted_until = 0;
    for first in 0..nodes.len().saturating_sub(too_many - 1) {
        let end = first + too_many;
        if second(nodes[end - 1]) - second(nodes[first]) <= MASS_MARKING_SECONDS {
            nodes[first.max(doubted_until)..end].iter_mut().for_each(|node| node.is_doubted = true);
            doubted_until = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use jobset_planner::model::key::Key;

    use super::*;

    fn node(number: usize, unhealthy: Option<Unhealthy>) -> Seen<NodeHealth> {
        Seen { key: Key::new("", &number.to_string()), version: 1, object: NodeHealth { unhealthy, unreachable: None } }
    }

    #[test]
    fn a_wave_of_notices_is_believed_and_a_deleted_node_is_unreachable() {
        let mut nodes = Nodes::default();
        let all = (0..9).map(|number| node(number, Some(Unhealthy { is_a_notice: true, ..Unhealthy::default() })));
        nodes.apply(Change::Listed(all.collect(), 1), Timestamp::UNIX_EPOCH);
        assert_eq!(nodes.bad.believed().count(), 9);

        nodes.apply(Change::Deleted(node(0, None)), Timestamp::UNIX_EPOCH);
        assert!(nodes.bad.unreachable.contains_key("0") && !nodes.bad.exists("0") && nodes.bad.exists("1"));
        nodes.apply(Change::Deleted(node(1, None)), Timestamp::from_second(DELETED_NODE_SECONDS).unwrap());
        assert_eq!(nodes.bad.unreachable.len(), 1);
    }

    #[test]
    fn many_nodes_that_are_marked_together_are_doubted_until_they_recover() {
        let seen = |number: usize, is_marked: bool| node(number, is_marked.then(Unhealthy::default));
        // The size of the cluster, the seconds between markings, how many are marked, and how many are believed.
        for (size, gap, marked, believed) in [(3, 0, 2, 2), (3, 0, 3, 0), (20, 1, 4, 4), (20, 1, 5, 0), (20, 151, 9, 9)]
        {
            let mut nodes = Nodes::default();
            nodes
                .apply(Change::Listed((0..size).map(|number| seen(number, false)).collect(), 1), Timestamp::UNIX_EPOCH);
            for (number, second) in (0..marked).zip((0..).map(|step| step * gap)) {
                assert!(nodes.apply(Change::Applied(seen(number, true)), Timestamp::from_second(second).unwrap()));
            }
            assert_eq!(nodes.bad.believed().count(), believed, "{marked} of {size}");
            assert!(!nodes.apply(Change::Applied(seen(1, true)), Timestamp::MAX), "a heartbeat changes nothing");
            nodes.apply(Change::Applied(seen(0, false)), Timestamp::MAX);
            assert_eq!(nodes.bad.believed().count(), believed.saturating_sub(1));
        }
    }
}
