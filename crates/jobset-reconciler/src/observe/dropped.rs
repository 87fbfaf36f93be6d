//! The status fields that the installed CRD lacks, learnt one by one from what the API server stores.
//!
//! The cache keeps such fields in memory, so they last as long as the controller runs.

use std::collections::BTreeSet;

use jobset_api::JobSetStatus;
use jobset_syntax::json::{fields, items};
use serde::Deserialize;
use serde_json::{Value, json};

/// Every JobSet CRD has these. Restarts and ends are stored in them, so memory must not stand in.
const ALWAYS_KEPT: [&str; 13] = [
    "conditions",
    "restarts",
    "restartsCountTowardsMax",
    "terminalState",
    "replicatedJobsStatus",
    "replicatedJobsStatus.name",
    "replicatedJobsStatus.ready",
    "replicatedJobsStatus.succeeded",
    "replicatedJobsStatus.failed",
    "replicatedJobsStatus.active",
    "replicatedJobsStatus.suspended",
    "replicatedJobsStatus.jobRestarts",
    "replicatedJobsStatus.jobRestartsCountTowardsMax",
];
/// What is inside these is the same under every CRD that has them.
const WHOLE: [&str; 4] = ["conditions", "progress.metrics", "stacks", "recovery.defaultOptions"];

/// Each field is a path such as `attempts.firstStep`, in which a list stands for all its items.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Dropped(BTreeSet<String>);

impl Dropped {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.0.contains(path)
    }

    /// Whether it has a field that `other` lacks.
    pub(crate) fn exceeds(&self, other: &Self) -> bool {
        !self.0.is_subset(&other.0)
    }

    /// Notes which of the fields that were sent came back.
    pub(crate) fn learn(&mut self, sent: &JobSetStatus, stored: &JobSetStatus) {
        if !self.is_empty() || sent != stored {
            self.compare("", &json!(sent), &json!(stored));
        }
    }

    /// The same for a write whose reply was lost. Only a CRD that is known to drop fields is suspected of dropping more.
    pub(crate) fn learn_if_stored(&mut self, sent: &JobSetStatus, stored: &JobSetStatus) {
        let mut learnt = self.clone();
        learnt.learn(sent, stored);
        if !self.is_empty() && learnt.kept(sent) == *stored {
            *self = learnt;
        }
    }

    fn compare(&mut self, parent: &str, sent: &Value, stored: &Value) {
        for (sent, stored) in items(sent).iter().zip(items(stored)) {
            self.compare(parent, sent, stored);
        }
        for (field, sent) in fields(sent) {
            let path = if parent.is_empty() { field.clone() } else { format!("{parent}.{field}") };
            match stored.get(field) {
                Some(stored) => {
                    self.0.remove(&path);
                    if !WHOLE.contains(&path.as_str()) {
                        self.compare(&path, sent, stored);
                    }
                }
                None if ALWAYS_KEPT.contains(&path.as_str()) => {}
                None => drop(self.0.insert(path)),
            }
        }
    }

    /// What the API server makes of a status.
    pub(crate) fn kept(&self, status: &JobSetStatus) -> JobSetStatus {
        self.combine(status, &Value::Null)
    }

    /// Gives a stored status the dropped fields of one in memory, unless that is of another attempt.
    pub(crate) fn restore(&self, stored: &mut JobSetStatus, remembered: &JobSetStatus) {
        if !self.is_empty() && stored.restarts == remembered.restarts {
            *stored = self.combine(stored, &json!(remembered));
        }
    }

    /// `status`, with the dropped fields as `source` has them.
    fn combine(&self, status: &JobSetStatus, source: &Value) -> JobSetStatus {
        if self.is_empty() {
            return status.clone();
        }
        let mut combined = json!(status);
        for path in &self.0 {
            copy(path, source, &mut combined);
        }
        JobSetStatus::deserialize(combined).unwrap_or_else(|_| status.clone())
    }
}

impl std::fmt::Display for Dropped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.iter().map(String::as_str).collect::<Vec<_>>().join(", "))
    }
}

fn copy(path: &str, source: &Value, target: &mut Value) {
    match (target, path.split_once('.')) {
        (Value::Array(all), _) => {
            all.iter_mut().enumerate().for_each(|(position, each)| copy(path, &source[position], each));
        }
        (Value::Object(target), Some((field, rest))) => {
            target.get_mut(field).into_iter().for_each(|each| copy(rest, &source[field], each));
        }
        (Value::Object(target), None) => match source.get(path) {
            Some(value) => drop(target.insert(path.to_owned(), value.clone())),
            None => drop(target.remove(path)),
        },
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_that_an_older_crd_drops_at_any_depth_is_kept_in_memory() {
        let status = |value: Value| JobSetStatus::deserialize(value).unwrap();
        let sent = status(
            json!({"message": "m", "recovery": {"maxRestarts": 1, "bestStep": 7}, "attempts": [{"number": 0, "lastStep": 7}]}),
        );
        let mut stored = status(json!({"recovery": {"maxRestarts": 1}, "attempts": [{"number": 0}]}));
        let mut dropped = Dropped::default();
        dropped.learn(&sent, &stored);
        assert_eq!(
            (dropped.to_string().as_str(), &dropped.kept(&sent)),
            ("attempts.lastStep, message, recovery.bestStep", &stored)
        );
        dropped.restore(&mut stored, &sent);
        dropped.learn(&sent, &stored);
        assert_eq!((stored, dropped.is_empty()), (sent, true));
    }
}
