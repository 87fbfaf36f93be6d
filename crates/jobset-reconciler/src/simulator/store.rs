//! What all namespaces of the model cluster share: a clock, a version, and the logs that watches read.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use crate::watched::Change;
use crate::watched::Update;
use crate::watched::Watch;
use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::key::Key;
use jobset_planner::model::nodes::Unhealthy;

#[derive(Default)]
pub(super) struct Store {
    pub(super) now: Cell<Timestamp>,
    pub(super) version: Cell<u64>,
    /// The unhealthy nodes.
    pub(super) marked: RefCell<BTreeMap<String, Unhealthy>>,
    pub(super) logs: RefCell<BTreeMap<Watch, Vec<Update>>>,
}

impl Store {
    pub(super) fn next_version(&self) -> u64 {
        self.version.set(self.version.get() + 1);
        self.version.get()
    }

    /// Logs a change at the current version.
    pub(super) fn log<T>(&self, key: Key, object: T, is_deletion: bool, wrap: impl FnOnce(Change<T>) -> Update) {
        let seen = Seen { key, version: self.version.get(), object };
        let update = wrap(if is_deletion { Change::Deleted(seen) } else { Change::Applied(seen) });
        let (_, watch, _) = update.source();
        self.logs.borrow_mut().entry(watch).or_default().push(update);
    }

    pub(super) fn list_nodes(&self) -> Vec<Seen<Option<Unhealthy>>> {
        let marked = self.marked.borrow();
        marked
            .iter()
            .map(|(name, node)| Seen { key: Key::new("", name), version: 0, object: Some(node.clone()) })
            .collect()
    }

    pub(super) fn length_of(&self, watch: Watch) -> usize {
        self.logs.borrow().get(&watch).map_or(0, Vec::len)
    }
}
