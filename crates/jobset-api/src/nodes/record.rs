//! The controller's record of which nodes have caused failures, and the suspects that follow from it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::rules::{HealthRule, HealthRules};

const FAILURES_KEY: &str = "failures.json";
const KEEPER_KEY: &str = "controller.json";
const REMEMBERED_FOR_SECONDS: i64 = 24 * 3600;
/// This keeps the ConfigMap well below its limit of 1 MiB.
const MAX_FAILURES: usize = 1000;
/// A node on which this many teams have failed is a suspect.
const TEAMS_TO_SUSPECT: usize = 3;
/// A JobSet that has failed on this many nodes would fail anywhere, and counts against none.
const NODES_TO_EXCUSE: usize = 3;

/// The latest failure of one JobSet that began on one node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeFailure {
    /// The node's name.
    pub node: String,
    /// The JobSet, as `namespace/name`.
    pub jobset: String,
    /// The JobSet's UID.
    pub uid: String,
    /// When the failure was stored.
    pub time: Time,
}

impl NodeFailure {
    /// A failure at `time`.
    pub fn new(node: &str, jobset: &str, uid: &str, time: Timestamp) -> Self {
        let time = Time(Timestamp::from_second(time.as_second()).unwrap_or(time));
        Self { node: node.to_owned(), jobset: jobset.to_owned(), uid: uid.to_owned(), time }
    }

    fn namespace(&self) -> &str {
        self.jobset.split('/').next().unwrap_or_default()
    }
}

/// How the controller that keeps a record judges nodes, so that the plugin can judge them in the same way.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RecordKeeper {
    /// It serves too few namespaces to tell teams apart by them, and tells them apart by the names of their JobSets.
    counts_jobsets: bool,
    /// Unset if it has the default ones.
    health_rules: Option<Vec<String>>,
}

impl RecordKeeper {
    /// `namespaces` is how many it serves, unless it serves all.
    pub fn new(namespaces: Option<usize>, rules: Option<&HealthRules>) -> Self {
        let own_rules = rules.filter(|rules| **rules != HealthRules::default());
        Self {
            counts_jobsets: namespaces.is_some_and(|count| count < TEAMS_TO_SUSPECT),
            health_rules: own_rules.map(|rules| rules.iter().map(ToString::to_string).collect()),
        }
    }

    /// The rules by which it finds a node unhealthy.
    pub fn health_rules(&self) -> Vec<HealthRule> {
        match &self.health_rules {
            Some(rules) => rules.iter().filter_map(|rule| rule.parse().ok()).collect(),
            None => HealthRules::default().iter().cloned().collect(),
        }
    }
}

/// A node on which several teams' JobSets have failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suspect<'a> {
    /// The node's name.
    pub node: &'a str,
    /// The evidence, oldest first.
    pub failures: Vec<&'a NodeFailure>,
}

/// A day's failures. They are stored as a JSON list under `failures.json` in a ConfigMap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeRecord {
    /// Oldest first.
    failures: Vec<NodeFailure>,
    /// It is stored under `controller.json`.
    pub keeper: RecordKeeper,
}

impl NodeRecord {
    /// The ConfigMap's name. It is in the controller's namespace.
    pub const NAME: &str = "jobset-node-failures";

    /// A ConfigMap that cannot be read is an empty record.
    pub fn read(stored: &ConfigMap) -> Self {
        let text = |key| stored.data.as_ref().and_then(|data| data.get(key)).map_or("", String::as_str);
        Self {
            failures: serde_json::from_str(text(FAILURES_KEY)).unwrap_or_default(),
            keeper: serde_json::from_str(text(KEEPER_KEY)).unwrap_or_default(),
        }
    }

    /// Puts the record into a ConfigMap.
    pub fn write(&self, stored: &mut ConfigMap) {
        stored.metadata.name = Some(Self::NAME.to_owned());
        let data = stored.data.get_or_insert_default();
        data.insert(FAILURES_KEY.to_owned(), serde_json::json!(self.failures).to_string());
        data.insert(KEEPER_KEY.to_owned(), serde_json::json!(self.keeper).to_string());
    }

    /// Adds a failure, and drops those that are too old or too many.
    pub fn add(&mut self, failure: NodeFailure) {
        let now = failure.time.0;
        self.failures.retain(|known| is_fresh(known, now));
        self.retract(&failure);
        // A JobSet that is excused needs no more entries, which would push others' out.
        if self.failures.iter().filter(|known| known.uid == failure.uid).count() < NODES_TO_EXCUSE {
            self.failures.push(failure);
        }
        if self.failures.len() > MAX_FAILURES {
            self.drop_oldest_of_the_busiest_namespace();
        }
    }

    /// One team's sweep must not push the others' evidence out.
    fn drop_oldest_of_the_busiest_namespace(&mut self) {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for failure in &self.failures {
            *counts.entry(failure.namespace()).or_default() += 1;
        }
        let most = counts.values().max();
        let oldest = self.failures.iter().position(|failure| counts.get(failure.namespace()) == most);
        self.failures.remove(oldest.unwrap_or(0));
    }

    /// Forgets that this JobSet has failed on this node.
    pub fn retract(&mut self, failure: &NodeFailure) {
        self.failures.retain(|known| known.node != failure.node || known.uid != failure.uid);
    }

    /// Forgets a node's failures. Says whether it had any.
    pub fn clear(&mut self, node: &str) -> bool {
        self.failures.extract_if(.., |failure| failure.node == node).count() > 0
    }

    /// The suspects in a cluster of `node_count` nodes, worst first. They are at most a tenth of the nodes, or one.
    pub fn suspects(&self, node_count: usize, now: Timestamp) -> Vec<Suspect<'_>> {
        let fresh = || self.failures.iter().filter(|failure| is_fresh(failure, now));
        let mut nodes_by_jobset: HashMap<&str, usize> = HashMap::new();
        for failure in fresh() {
            *nodes_by_jobset.entry(&failure.uid).or_default() += 1;
        }
        let mut by_node: BTreeMap<&str, Vec<&NodeFailure>> = BTreeMap::new();
        for failure in fresh().filter(|failure| nodes_by_jobset[failure.uid.as_str()] < NODES_TO_EXCUSE) {
            by_node.entry(&failure.node).or_default().push(failure);
        }
        by_node.retain(|_, failures| self.teams_in(failures) >= TEAMS_TO_SUSPECT);
        let mut suspects: Vec<Suspect<'_>> =
            by_node.into_iter().map(|(node, failures)| Suspect { node, failures }).collect();
        suspects.sort_by_cached_key(|suspect| Reverse(self.teams_in(&suspect.failures)));
        suspects.truncate((node_count / 10).max(1));
        suspects
    }

    fn teams_in(&self, failures: &[&NodeFailure]) -> usize {
        let teams = failures.iter().map(|it| if self.keeper.counts_jobsets { &it.jobset } else { it.namespace() });
        teams.collect::<HashSet<&str>>().len()
    }
}

fn is_fresh(failure: &NodeFailure, now: Timestamp) -> bool {
    now.as_second() - failure.time.0.as_second() < REMEMBERED_FOR_SECONDS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_is_a_suspect_once_three_teams_that_fail_nowhere_else_have_failed_on_it() {
        // Each failure is a JobSet's letter and a node's digit.
        let table = [
            ("a1 b1 c1", 10, 0, "1"),
            ("a1 a1 a1 b1", 10, 0, ""),
            ("a1 b1 c1 c2", 10, 0, "1"),
            ("a1 b1 c1 c2 c3", 10, 0, ""),
            ("a1 b1 c1", 10, REMEMBERED_FOR_SECONDS, ""),
            ("a1 b1 c1 d2 e2 f2 g2", 19, 0, "2"),
            ("a1 b1 c1 d2 e2 f2 g2", 20, 0, "2 1"),
        ];
        for (failures, node_count, later, expected) in table {
            let mut record = NodeRecord::default();
            for (jobset, node) in failures.split(' ').map(|failure| failure.split_at(1)) {
                record.add(NodeFailure::new(node, jobset, jobset, Timestamp::UNIX_EPOCH));
            }
            let mut stored = ConfigMap::default();
            record.write(&mut stored);
            let record = NodeRecord::read(&stored);
            let suspects = record.suspects(node_count, Timestamp::from_second(later).unwrap());
            assert_eq!(suspects.iter().map(|each| each.node).collect::<Vec<_>>().join(" "), expected, "{failures}");
        }
    }

    #[test]
    fn one_namespace_is_one_team_unless_the_controller_serves_few() {
        let table = [
            (None, "a/x a/y a/z b/x", 0),
            (None, "a/x b/x c/x", 1),
            (Some(3), "a/x a/y a/z", 0),
            (Some(2), "a/x a/y a/z", 1),
            (Some(1), "a/x a/x a/x", 0),
        ];
        for (namespaces, jobsets, expected) in table {
            let mut record = NodeRecord { keeper: RecordKeeper::new(namespaces, None), ..NodeRecord::default() };
            for (uid, jobset) in jobsets.split(' ').enumerate() {
                record.add(NodeFailure::new("node", jobset, &uid.to_string(), Timestamp::UNIX_EPOCH));
            }
            assert_eq!(record.suspects(10, Timestamp::UNIX_EPOCH).len(), expected, "{jobsets} of {namespaces:?}");
        }
    }

    #[test]
    fn the_record_is_bounded_and_one_namespace_cannot_push_a_suspect_out() {
        let mut record = NodeRecord::default();
        for jobset in ["a/x", "b/x", "c/x"] {
            record.add(NodeFailure::new("lemon", jobset, jobset, Timestamp::UNIX_EPOCH));
        }
        for number in 0..MAX_FAILURES + 10 {
            record.add(NodeFailure::new("node", "d/x", &number.to_string(), Timestamp::UNIX_EPOCH));
        }
        assert_eq!(
            (record.failures.len(), record.suspects(10, Timestamp::UNIX_EPOCH)[0].node),
            (MAX_FAILURES, "lemon")
        );
    }
}
