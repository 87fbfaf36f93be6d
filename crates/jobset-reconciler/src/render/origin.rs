//! Bringing a suspended Job up to date with its template.
//!
//! Each Job records, in an annotation, which scheduling fields came from the template. A resume
//! replaces those and keeps what others have added. A Job without the record only gains fields.
//!
//! The record is a stored format: a JSON object with the keys of `labels`, `annotations` and
//! `nodeSelector`, the items of `tolerations` and `schedulingGates`, and digests under `values` and
//! `resources`. Empty lists are left out.

use std::hash::{DefaultHasher, Hash, Hasher};

use jobset_api::support::quantity::Quantity;
use jobset_api::support::{CONTAINER_LISTS, items, text};
use jobset_api::{Feature, JobSet, keys};
use serde_json::{Map, Value, json};

use super::Identity;
use crate::Settings;

pub(crate) const ANNOTATION: &str = "jobset-rs/from-template";

const MAPS: [(&str, &str); 3] = [("metadata", "labels"), ("metadata", "annotations"), ("spec", "nodeSelector")];
const LISTS: [&str; 2] = ["tolerations", "schedulingGates"];

/// The annotation for a Job made from this pod template.
pub(crate) fn record(pod: &Value) -> String {
    let maps = MAPS.map(|(part, field)| pod[part][field].as_object().filter(|map| !map.is_empty()));
    let resources: Vec<Value> = containers(pod).map(|(_, container)| amounts(&container["resources"])).collect();
    let mut record = json!({"values": digest(&json!(maps)), "resources": digest(&resources.into())});
    for ((_, field), map) in MAPS.iter().zip(maps) {
        if let Some(map) = map {
            record[field] = map.keys().cloned().collect();
        }
    }
    for field in LISTS.into_iter().filter(|field| !items(&pod["spec"][field]).is_empty()) {
        record[field] = items(&pod["spec"][field]).iter().map(as_stored).collect();
    }
    record.to_string()
}

/// What the cache keeps of the annotation.
pub(crate) fn fingerprint(record: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    record.hash(&mut hasher);
    hasher.finish()
}

/// The JSON patch that resumes a Job.
#[derive(Debug, Default)]
pub(crate) struct Resume {
    pub(crate) operations: Vec<Value>,

    pub(crate) changes_resources: bool,
}

impl Resume {
    /// `stage` must be a position in `replicatedJobs`.
    pub(crate) fn of(job: &Value, jobset: &JobSet, stage: usize, index: i32, settings: &Settings) -> Self {
        let template = jobset.spec.replicated_jobs[stage].template.to_json();
        let identity = Identity::of(jobset, stage, index, &template, settings);
        let (current, wanted) = (&job["spec"]["template"], &template["spec"]["template"]);
        let before: Value = serde_json::from_str(text(&job["metadata"]["annotations"][ANNOTATION])).unwrap_or_default();
        let after = record(wanted);
        let execution =
            identity.annotations.get(keys::EXECUTION_ATTEMPT).map(|n| (keys::EXECUTION_ATTEMPT.to_owned(), n.clone()));

        let mut resume = Self::default();
        for ((part, field), ours) in
            MAPS.into_iter().zip([&identity.labels, &identity.annotations, &identity.node_selector])
        {
            let mut map = merged_map(&current[part][field], &before[field], &wanted[part][field], ours);
            map.extend(execution.clone().filter(|_| field == "annotations"));
            resume.set_in_template(&format!("{part}/{field}"), &current[part][field], &map.into());
        }
        for field in LISTS {
            let list = merged_list(&current["spec"][field], &before[field], &wanted["spec"][field]);
            resume.set_in_template(&format!("spec/{field}"), &current["spec"][field], &list.into());
        }
        let same_resources =
            serde_json::from_str(&after).is_ok_and(|after: Value| after["resources"] == before["resources"]);
        if settings.gates.enabled(Feature::MutablePodResourcesForSuspendedJobSets) && !same_resources {
            resume.resize(current, wanted);
        }

        let mut annotations = job["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        annotations.extend(execution.into_iter().chain([(ANNOTATION.to_owned(), after.into())]));
        resume.set("/metadata/annotations", &annotations.into());
        resume.set("/spec/suspend", &false.into());
        // Whole fields are replaced, so nobody may have changed the Job since it was read.
        resume.set("/metadata/resourceVersion", &job["metadata"]["resourceVersion"]);
        resume
    }

    fn resize(&mut self, current: &Value, wanted: &Value) {
        for (path, container) in containers(current) {
            let Some((_, model)) = containers(wanted).find(|(_, model)| model["name"] == container["name"]) else {
                continue;
            };
            if amounts(&container["resources"]) != amounts(&model["resources"]) {
                self.changes_resources = true;
                let resources = model["resources"].as_object().cloned().unwrap_or_default();
                self.set_in_template(&format!("spec/{path}/resources"), &container["resources"], &resources.into());
            }
        }
    }

    fn set_in_template(&mut self, path: &str, current: &Value, wanted: &Value) {
        let stays_unset = current.is_null() && (*wanted == json!({}) || *wanted == json!([]));
        if current != wanted && !stays_unset {
            self.set(&format!("/spec/template/{path}"), wanted);
        }
    }

    fn set(&mut self, path: &str, value: &Value) {
        self.operations.push(json!({"op": "add", "path": path, "value": value}));
    }
}

/// Keys in `ours` are the controller's, and no template overrides them.
fn merged_map(current: &Value, old_keys: &Value, wanted: &Value, ours: &Map<String, Value>) -> Map<String, Value> {
    let mut map = current.as_object().cloned().unwrap_or_default();
    for key in items(old_keys).iter().map(text).filter(|key| !ours.contains_key(*key)) {
        map.remove(key);
    }
    let wanted = wanted.as_object().into_iter().flatten().filter(|(key, _)| !ours.contains_key(*key));
    map.extend(wanted.map(|(key, value)| (key.clone(), value.clone())));
    map
}

fn merged_list(current: &Value, old: &Value, wanted: &Value) -> Vec<Value> {
    let mut list = items(current).to_vec();
    let wanted: Vec<Value> = items(wanted).iter().map(as_stored).collect();
    for stale in items(old).iter().filter(|item| !wanted.contains(item)) {
        if let Some(position) = list.iter().position(|item| item == stale) {
            list.remove(position);
        }
    }
    for item in wanted {
        if !list.contains(&item) {
            list.push(item);
        }
    }
    list
}

/// The API server drops a toleration's empty fields.
fn as_stored(item: &Value) -> Value {
    let fields = item.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null() && *value != "");
    fields.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Each container, with its path under the pod spec.
fn containers(pod: &Value) -> impl Iterator<Item = (String, &Value)> {
    let list = move |list: &'static str| {
        items(&pod["spec"][list])
            .iter()
            .enumerate()
            .map(move |(index, container)| (format!("{list}/{index}"), container))
    };
    CONTAINER_LISTS.into_iter().flat_map(list)
}

/// Requests and limits, however they are spelt.
fn amounts(resources: &Value) -> Value {
    let amounts = |kind: &str| -> Value {
        let amount = |value| Quantity::from_json(value).map(|quantity| quantity.nanos().to_string());
        resources[kind].as_object().into_iter().flatten().map(|(name, value)| (name.clone(), amount(value))).collect()
    };
    json!([amounts("requests"), amounts("limits")])
}

fn digest(value: &Value) -> String {
    let mut digest = sha1_smol::Sha1::from(value.to_string()).digest().to_string();
    digest.truncate(12);
    digest
}
