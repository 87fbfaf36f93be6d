//! The cluster's nodes: how many there are, and which are unhealthy.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::key::fingerprint;
use jobset_planner::model::nodes::{BadNodes, Unhealthy};
use k8s_openapi::jiff::Timestamp;

use crate::watched::Change;

/// If more than a fifth of the nodes, and more than two, are marked within this time, the health agent is suspected.
const MASS_MARKING_SECONDS: i64 = 600;

#[derive(Default)]
pub(crate) struct Nodes {
    /// What plans read. It is replaced only when something in it changes.
    pub(crate) bad: Arc<BadNodes>,
    /// A fingerprint of each node's name.
    all: HashSet<u64>,
}

impl Nodes {
    /// Says whether the unhealthy nodes have changed.
    pub(crate) fn apply(&mut self, change: Change<Option<Unhealthy>>, now: Timestamp) -> bool {
        let (news, is_whole) = match change {
            Change::Listed(all, _) => (all, true),
            Change::Applied(seen) => (vec![seen], false),
            Change::Deleted(seen) => {
                self.all.remove(&fingerprint(seen.key.name()));
                let was_unhealthy = self.bad.unhealthy.contains_key(seen.key.name());
                if was_unhealthy {
                    Arc::make_mut(&mut self.bad).unhealthy.remove(seen.key.name());
                }
                return was_unhealthy;
            }
            Change::Failing(_) => return false,
        };
        if is_whole {
            self.all.clear();
        }
        self.all.extend(news.iter().map(|seen| fingerprint(seen.key.name())));
        let known = &self.bad.unhealthy;
        let is_as_known = |seen: &Seen<Option<Unhealthy>>| {
            seen.object.as_ref().map(|node| &node.signal) == known.get(seen.key.name()).map(|node| &node.signal)
        };
        if !is_whole && news.iter().all(is_as_known) {
            return false;
        }

        let mut unhealthy = if is_whole { BTreeMap::new() } else { known.clone() };
        for Seen { key, object, .. } in news {
            unhealthy.remove(key.name());
            let Some(mut node) = object else { continue };
            let before = known.get(key.name());
            node.since = before.and_then(|before| before.since).or(node.since).or(Some(now));
            node.is_doubted = before.is_some_and(|before| before.is_doubted);
            unhealthy.insert(key.name().into(), node);
        }
        doubt_mass_markings(&mut unhealthy, self.all.len());
        Arc::make_mut(&mut self.bad).unhealthy = unhealthy;
        true
    }

    pub(crate) fn edit(&mut self, edit: impl FnOnce(&mut BadNodes)) {
        edit(Arc::make_mut(&mut self.bad));
    }
}

/// A doubt lasts for as long as the mark does, or the last nodes to recover would all be acted on.
fn doubt_mass_markings(unhealthy: &mut BTreeMap<Arc<str>, Unhealthy>, node_count: usize) {
    let too_many = (node_count / 5).max(2) + 1;
    let mut nodes: Vec<&mut Unhealthy> = unhealthy.values_mut().collect();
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

    #[test]
    fn many_nodes_that_are_marked_together_are_doubted_until_they_recover() {
        let seen = |number: usize, is_marked: bool| {
            let object = is_marked.then(|| Unhealthy { signal: "marked".to_owned(), since: None, is_doubted: false });
            Seen { key: Key::new("", &number.to_string()), version: 1, object }
        };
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
