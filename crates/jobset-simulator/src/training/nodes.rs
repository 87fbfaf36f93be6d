//! The nodes, each with one accelerator, and the scheduler.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use jobset_planner::model::key::Key;
use jobset_planner::model::nodes::Unhealthy;
use jobset_reconciler::internals::Update;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::cluster::model::Model;

/// Pods that need no accelerator all fit here.
pub(super) const SHARED_NODE: &str = "shared";

#[derive(Default)]
pub(super) struct Nodes {
    usable: Vec<Arc<str>>,
    made: usize,
}

impl Nodes {
    pub(super) fn add(&mut self) {
        self.made += 1;
        self.usable.push(format!("node-{}", self.made).into());
    }

    /// An autoscaler brings another.
    pub(super) fn replace(&mut self, node: &str) {
        self.usable.retain(|each| **each != *node);
        self.add();
    }

    /// The scheduler knows nothing of a mark, so the node stays in use. Another is added for those who avoid it.
    pub(super) fn mark(&mut self, node: &str, model: &Model) {
        self.add();
        // The marks are an hour apart, so that the health agent is believed.
        let since = Timestamp::UNIX_EPOCH - Duration::from_hours(model.store.next_version());
        let mark = Unhealthy { signal: "it is spoilt".to_owned(), since: Some(since), is_doubted: false };
        model.store.marked.borrow_mut().insert(node.to_owned(), mark.clone());
        model.store.log(Key::new("", node), Some(mark), false, |change| Update::Nodes("".into(), change));
    }

    pub(super) fn find_room(
        &self,
        job_spec: &Value,
        is_taken: impl Fn(&str) -> bool,
        rng: &mut Rng,
    ) -> Option<Arc<str>> {
        let mut free: Vec<&Arc<str>> = self.usable.iter().filter(|node| !is_taken(node)).collect();
        let affinity = &job_spec["template"]["spec"]["affinity"]["nodeAffinity"];
        let names = |kind: &str, node: &str| {
            let terms = &affinity[format!("{kind}DuringSchedulingIgnoredDuringExecution")];
            !terms.is_null() && terms.to_string().contains(&format!("\"{node}\""))
        };
        free.retain(|node| !names("required", node));
        rng.shuffle(&mut free);
        free.into_iter().min_by_key(|node| names("preferred", node)).cloned()
    }
}
