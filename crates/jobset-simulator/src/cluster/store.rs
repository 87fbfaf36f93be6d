//! What all namespaces of the model cluster share: a clock, a version, and the logs that watches read.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::key::Key;
use jobset_planner::model::nodes::Unhealthy;
use jobset_reconciler::internals::Change;
use jobset_reconciler::internals::Update;
use jobset_reconciler::internals::Watch;

#[derive(Default)]
pub(crate) struct Store {
    pub(crate) now: Cell<Timestamp>,
    pub(crate) version: Cell<u64>,
    /// The unhealthy nodes.
    pub(crate) marked: RefCell<BTreeMap<String, Unhealthy>>,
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

    pub(crate) fn list_nodes(&self) -> Vec<Seen<Option<Unhealthy>>> {
        let marked = self.marked.borrow();
        marked
            .iter()
            .map(|(name, node)| Seen { key: Key::new("", name), version: 0, object: Some(node.clone()) })
            .collect()
    }

    pub(crate) fn length_of(&self, watch: Watch) -> usize {
        self.logs.borrow().get(&watch).map_or(0, Vec::len)
    }
}
