//! What all namespaces of the model cluster share: a clock, a version, and the logs that watches read.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::key::Key;
use jobset_planner::model::nodes::NodeHealth;
use jobset_reconciler::internals::Change;
use jobset_reconciler::internals::Update;
use jobset_reconciler::internals::Watch;

#[derive(Default)]
pub(crate) struct Store {
    pub(crate) now: Cell<Timestamp>,
    pub(crate) version: Cell<u64>,
    nodes: RefCell<BTreeMap<String, NodeHealth>>,
    pub(crate) logs: RefCell<BTreeMap<Watch, Vec<Update>>>,
}

impl Store {
    pub(crate) fn next_version(&self) -> u64 {
        self.version.set(self.version.get() + 1);
        self.version.get()
    }

    /// Logs a change at the current version.
    pub(crate) fn log<T>(&self, key: Key, object: T, is_deletion: bool, wrap: impl FnOnce(Change<T>) -> Update) {
        let seen = Seen { key, version: self.version.get(), object };
        let update = wrap(if is_deletion { Change::Deleted(seen) } else { Change::Applied(seen) });
        let (_, watch, _) = update.source();
        self.logs.borrow_mut().entry(watch).or_default().push(update);
    }

    /// Adds a node, or changes it.
    pub(crate) fn edit_node(&self, name: &str, edit: impl FnOnce(&mut NodeHealth)) {
        let before = self.nodes.borrow().get(name).cloned();
        let mut node = before.clone().unwrap_or_default();
        edit(&mut node);
        if before.as_ref() != Some(&node) {
            self.nodes.borrow_mut().insert(name.to_owned(), node.clone());
            self.next_version();
            self.log(Key::new("", name), node, false, |change| Update::Nodes("".into(), change));
        }
    }

    pub(crate) fn list_nodes(&self) -> Vec<Seen<NodeHealth>> {
        let nodes = self.nodes.borrow();
        nodes.iter().map(|(name, node)| Seen { key: Key::new("", name), version: 0, object: node.clone() }).collect()
    }

    pub(crate) fn length_of(&self, watch: Watch) -> usize {
        self.logs.borrow().get(&watch).map_or(0, Vec::len)
    }
}
