//! The status fields that the installed CRD lacks, learnt one by one from what the API server stores.
//!
//! The cache keeps such fields in memory, so they last as long as the controller runs.

use std::collections::BTreeSet;

use jobset_api::JobSetStatus;
use jobset_syntax::json::{fields, items};
use serde::Deserialize;
use serde_json::{Value, json};

const STAGES: &str = "replicatedJobsStatus";

/// Every JobSet CRD has these. Restarts and ends are stored in them, so memory must not stand in.
const ALWAYS_KEPT: [&str; 5] = ["conditions", STAGES, "restarts", "restartsCountTowardsMax", "terminalState"];
const ALWAYS_KEPT_OF_STAGE: [&str; 8] =
    ["name", "ready", "succeeded", "failed", "active", "suspended", "jobRestarts", "jobRestartsCountTowardsMax"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Dropped {
    of_status: BTreeSet<String>,
    of_stage: BTreeSet<String>,
}

impl Dropped {
    pub(crate) fn is_empty(&self) -> bool {
        self.of_status.is_empty() && self.of_stage.is_empty()
    }

    pub(crate) fn has(&self, field: &str) -> bool {
        self.of_status.contains(field) || self.of_stage.contains(field)
    }

    /// Whether it has a field that `other` lacks.
    pub(crate) fn exceeds(&self, other: &Self) -> bool {
        !self.of_status.is_subset(&other.of_status) || !self.of_stage.is_subset(&other.of_stage)
    }

    /// Notes which of the fields that were sent came back.
    pub(crate) fn learn(&mut self, sent: &JobSetStatus, stored: &JobSetStatus) {
        if self.is_empty() && sent == stored {
            return;
        }
        let sent = json!(sent);
        let stored = json!(stored);
        compare(&mut self.of_status, &sent, &stored, &ALWAYS_KEPT);
        for (sent, stored) in items(&sent[STAGES]).iter().zip(items(&stored[STAGES])) {
            compare(&mut self.of_stage, sent, stored, &ALWAYS_KEPT_OF_STAGE);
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
        copy(&self.of_status, source, &mut combined);
        let stages = combined.get_mut(STAGES).and_then(Value::as_array_mut);
        for (position, stage) in stages.into_iter().flatten().enumerate() {
            copy(&self.of_stage, &source[STAGES][position], stage);
        }
        JobSetStatus::deserialize(combined).unwrap_or_else(|_| status.clone())
    }
}

impl std::fmt::Display for Dropped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let of_stage = self.of_stage.iter().map(|field| format!("{STAGES}[].{field}"));
        let all: Vec<String> = self.of_status.iter().cloned().chain(of_stage).collect();
        f.write_str(&all.join(", "))
    }
}

fn compare(dropped: &mut BTreeSet<String>, sent: &Value, stored: &Value, always_kept: &[&str]) {
    for (field, _) in fields(sent).filter(|(field, _)| !always_kept.contains(&field.as_str())) {
        if stored.get(field).is_some() {
            dropped.remove(field);
        } else {
            dropped.insert(field.clone());
        }
    }
}

fn copy(names: &BTreeSet<String>, source: &Value, target: &mut Value) {
    let Some(target) = target.as_object_mut() else { return };
    for name in names {
        match source.get(name) {
            Some(value) => target.insert(name.clone(), value.clone()),
            None => target.remove(name),
        };
    }
}
