//! The controller's record of which nodes have caused failures, and the suspects that follow from it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

const DATA_KEY: &str = "failures.json";
const REMEMBERED_FOR_SECONDS: i64 = 24 * 3600;
/// This keeps the ConfigMap well below its limit of 1 MiB.
const MAX_FAILURES: usize = 1000;
/// A node on which this many JobSets have failed is a suspect.
const JOBSETS_TO_SUSPECT: usize = 3;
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
}

/// A node on which several JobSets have failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suspect<'a> {
    /// The node's name.
    pub node: &'a str,
    /// The evidence, oldest first.
    pub failures: Vec<&'a NodeFailure>,
}

/// A day's failures, oldest first. It is stored as a JSON list under `failures.json` in a ConfigMap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeRecord(Vec<NodeFailure>);

impl NodeRecord {
    /// The ConfigMap's name. It is in the controller's namespace.
    pub const NAME: &str = "jobset-node-failures";

    /// A ConfigMap that cannot be read is an empty record.
    pub fn read(stored: &ConfigMap) -> Self {
        let text = stored.data.as_ref().and_then(|data| data.get(DATA_KEY));
        Self(text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default())
    }

    /// Puts the record into a ConfigMap.
    pub fn write(&self, stored: &mut ConfigMap) {
        stored.metadata.name = Some(Self::NAME.to_owned());
        stored.data.get_or_insert_default().insert(DATA_KEY.to_owned(), serde_json::json!(self.0).to_string());
    }

    /// Adds a failure, and drops those that are too old or too many.
    pub fn add(&mut self, failure: NodeFailure) {
        let now = failure.time.0;
        self.0.retain(|known| is_fresh(known, now) && (known.node != failure.node || known.uid != failure.uid));
        // A JobSet that is excused needs no more entries, which would push others' out.
        if self.0.iter().filter(|known| known.uid == failure.uid).count() < NODES_TO_EXCUSE {
            self.0.push(failure);
        }
        self.0.drain(..self.0.len().saturating_sub(MAX_FAILURES));
    }

    /// Forgets a node's failures. Says whether it had any.
    pub fn clear(&mut self, node: &str) -> bool {
        self.0.extract_if(.., |failure| failure.node == node).count() > 0
    }

    /// The suspects in a cluster of `node_count` nodes, worst first. They are at most a tenth of the nodes, or one.
    pub fn suspects(&self, node_count: usize, now: Timestamp) -> Vec<Suspect<'_>> {
        let fresh = || self.0.iter().filter(|failure| is_fresh(failure, now));
        let mut nodes_by_jobset: HashMap<&str, usize> = HashMap::new();
        for failure in fresh() {
            *nodes_by_jobset.entry(&failure.uid).or_default() += 1;
        }
        let mut by_node: BTreeMap<&str, Vec<&NodeFailure>> = BTreeMap::new();
        for failure in fresh().filter(|failure| nodes_by_jobset[failure.uid.as_str()] < NODES_TO_EXCUSE) {
            by_node.entry(&failure.node).or_default().push(failure);
        }
        by_node.retain(|_, failures| failures.len() >= JOBSETS_TO_SUSPECT);
        let mut suspects: Vec<Suspect<'_>> =
            by_node.into_iter().map(|(node, failures)| Suspect { node, failures }).collect();
        suspects
            .sort_by_key(|suspect| Reverse((suspect.failures.len(), suspect.failures.last().map(|last| last.time.0))));
        suspects.truncate((node_count / 10).max(1));
        suspects
    }
}

fn is_fresh(failure: &NodeFailure, now: Timestamp) -> bool {
    now.as_second() - failure.time.0.as_second() < REMEMBERED_FOR_SECONDS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_is_a_suspect_once_three_jobsets_that_fail_nowhere_else_have_failed_on_it() {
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
    fn the_record_is_bounded() {
        let mut record = NodeRecord::default();
        for number in 0..MAX_FAILURES + 10 {
            record.add(NodeFailure::new("node", "a/b", &number.to_string(), Timestamp::UNIX_EPOCH));
        }
        assert_eq!(record.0.len(), MAX_FAILURES);
    }
}
