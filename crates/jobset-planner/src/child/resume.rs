//! Bringing a suspended Job up to date with its template.
//!
//! A resume replaces the scheduling fields that came from the template, and keeps what others have
//! added. A Job without a record of its scheduling_hash only gains fields.

use jobset_api::{Feature, keys, supervision};
use jobset_syntax::json::{items, text};
use serde_json::{Map, Value, json};

use crate::child::gang;
use crate::child::identity::Identity;
use crate::child::job::JobRenderer;
use crate::child::scheduling_fields::{ANNOTATION, LISTS, MAPS, amounts, as_stored, containers, record};

/// On a Job that was resumed while it still counted ready pods. They are trusted again once the Job
/// controller has given it a new start time.
const STALE_READY: &str = "jobset-rs/stale-ready";

/// The JSON patch that resumes a Job.
#[derive(Debug, Default)]
pub struct Resume {
    pub operations: Vec<Value>,
    pub changes_resources: bool,
}

impl Resume {
    pub fn of(stored: &Value, renderer: &JobRenderer<'_>, index: i32) -> Self {
        let JobRenderer { jobset, stage, settings, .. } = *renderer;
        let mut job = stored.clone();
        gang::any::unmark(&mut job);
        renderer.mark_group(&mut job, index);
        let template = jobset.spec.replicated_jobs[stage].template.to_json();
        let identity = Identity::of(jobset, stage, index, &template, settings);
        let current = &job["spec"]["template"];
        let wanted = &template["spec"]["template"];
        let before: Value = serde_json::from_str(text(&job["metadata"]["annotations"][ANNOTATION])).unwrap_or_default();
        let after = record(wanted);
        let execution =
            identity.annotations.get(keys::EXECUTION_ATTEMPT).map(|n| (keys::EXECUTION_ATTEMPT.to_owned(), n.clone()));

        let mut resume = Self::default();
        for ((part, field), ours) in
            MAPS.into_iter().zip([&identity.labels, &identity.annotations, &identity.node_selector])
        {
            let mut map = merged_map(&current[part][field], &before[field], &wanted[part][field], ours);
            if field == "annotations" {
                map.extend(execution.clone());
            }
            resume.set_in_template(&format!("{part}/{field}"), &stored["spec"]["template"][part][field], &map.into());
        }
        for field in LISTS {
            let list = merged_list(&current["spec"][field], &before[field], &wanted["spec"][field]);
            resume.set_in_template(&format!("spec/{field}"), &current["spec"][field], &list.into());
        }
        let same_resources =
            serde_json::from_str(&after).is_ok_and(|after: Value| after["resources"] == before["resources"]);
        if settings.config.gates.enabled(Feature::MutablePodResourcesForSuspendedJobSets) && !same_resources {
            resume.resize(current, wanted);
        }

        let mut annotations = job["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        annotations.extend(execution.into_iter().chain([(ANNOTATION.to_owned(), after.into())]));
        annotations.remove(STALE_READY);
        resume.set("/metadata/annotations", &annotations.into());
        resume.set("/spec/suspend", &false.into());
        // Whole fields are replaced, so nobody may have changed the Job since it was read.
        resume.set("/metadata/resourceVersion", &job["metadata"]["resourceVersion"]);
        resume
    }

    pub fn distrust_ready_pods(&mut self) {
        self.set(&format!("/metadata/annotations/{}", STALE_READY.replace('/', "~1")), &"true".into());
    }

    fn resize(&mut self, current: &Value, wanted: &Value) {
        let worker = &wanted["spec"]["containers"][supervision::worker_of(wanted).unwrap_or(0)];
        let installer =
            json!({"name": supervision::INIT_CONTAINER, "resources": supervision::resources_of_installer(worker)});
        for (path, container) in containers(current) {
            let mut models = containers(wanted).map(|(_, model)| model).chain([&installer]);
            let Some(model) = models.find(|model| model["name"] == container["name"]) else {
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
