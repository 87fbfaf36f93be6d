//! The nodes, each with one accelerator, and the scheduler.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use jobset_planner::model::nodes::{Unhealthy, Unreachable};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::cluster::model::Model;

/// Pods that need no accelerator all fit here.
pub(super) const SHARED_NODE: &str = "shared";

/// How long after a node falls silent its agents' connections end, it is unreachable, its pods are evicted, and
/// someone deletes it if it is dead.
pub(super) const SILENCE: [Duration; 4] =
    [Duration::from_secs(20), Duration::from_secs(50), Duration::from_secs(350), Duration::from_mins(8)];

#[derive(Default)]
pub(super) struct Nodes {
    usable: Vec<Arc<str>>,
    made: usize,
    outages: Vec<(Arc<str>, Outage)>,
}

/// A time in which nothing is heard of a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Outage {
    pub(super) since: Duration,
    /// It is `Duration::MAX` for a node that is dead.
    pub(super) until: Duration,
    /// Its processes run on. Otherwise it has lost power.
    pub(super) is_a_cut: bool,
}

impl Outage {
    /// Which of the times in [`SILENCE`] have passed.
    pub(super) fn stages_at(self, now: Duration) -> [bool; 4] {
        SILENCE.map(|delay| now >= self.since + delay)
    }
}

impl Nodes {
    pub(super) fn add(&mut self, model: &Model) {
        self.made += 1;
        let name = format!("node-{}", self.made);
        model.store.edit_node(&name, |_| {});
        self.usable.push(name.into());
    }

    /// An autoscaler brings another node in its place.
    pub(super) fn silence(&mut self, node: &Arc<str>, outage: Outage, model: &Model) {
        self.usable.retain(|each| each != node);
        self.outages.push((Arc::clone(node), outage));
        self.add(model);
    }

    pub(super) fn tick(&mut self, model: &Model, now: Duration) {
        for (node, outage) in &self.outages {
            let [_, is_unreachable, ..] = outage.stages_at(now);
            let unreachable =
                Unreachable { since: Timestamp::UNIX_EPOCH + outage.since + SILENCE[1], is_evicting: true };
            let unreachable = (is_unreachable && now < outage.until).then_some(unreachable);
            model.store.edit_node(node, |node| node.unreachable = unreachable);
        }
        self.outages.retain(|(_, outage)| now < outage.until);
    }

    /// The scheduler knows nothing of a mark, so the node stays in use. Another is added for those who avoid it.
    pub(super) fn mark(&mut self, node: &str, model: &Model) {
        self.add(model);
        // The marks are an hour apart, so that the health agent is believed.
        let since = Timestamp::UNIX_EPOCH - Duration::from_hours(model.store.next_version());
        let mark = Unhealthy { signal: "it is spoilt".to_owned(), since: Some(since), ..Unhealthy::default() };
        model.store.edit_node(node, |node| node.unhealthy = Some(mark));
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
