//! What may change in `replicatedJobs` and `managedBy`. CEL guards the other fixed fields.

use jobset_syntax::pod::{CONTAINER_LISTS};
use jobset_syntax::json::{items};
use jobset_api::{Feature, condition};
use serde_json::Value;

use super::{Stage, Subject};
use crate::{Verdict, defaults, meaning, schema};

const IMMUTABLE: &str = "field is immutable";
const POD: &str = "/template/spec/template";

/// What a queue sets when it admits a JobSet, and takes away when it evicts one.
const SCHEDULING: [(&str, &str); 5] = [
    ("metadata", "labels"),
    ("metadata", "annotations"),
    ("spec", "nodeSelector"),
    ("spec", "tolerations"),
    ("spec", "schedulingGates"),
];

pub(super) fn check(subject: &Subject<'_>, old: &Value, verdict: &mut Verdict) {
    if subject.spec["managedBy"] != old["spec"]["managedBy"] {
        verdict.refuse("spec.managedBy", IMMUTABLE);
    }
    let (stages, old_stages) = (items(&subject.spec["replicatedJobs"]), items(&old["spec"]["replicatedJobs"]));
    if !stages.iter().map(|each| &each["name"]).eq(old_stages.iter().map(|each| &each["name"])) {
        return verdict
            .refuse("spec.replicatedJobs", format!("{IMMUTABLE}: entries cannot be added, removed, renamed or moved"));
    }
    let suspended = subject.jobset.spec.is_suspended() || old["spec"]["suspend"] == true;
    let ended = items(&old["status"]["conditions"]).iter().any(|each| {
        each["status"] == "True" && (each["type"] == condition::COMPLETED || each["type"] == condition::FAILED)
    });

    for ((stage, new), old) in subject.stages().zip(stages).zip(old_stages).filter(|((_, new), old)| new != old) {
        let elastic = subject.gates.enabled(Feature::ElasticJobSet) && stage.is_indexed();
        if elastic {
            check_scale(&stage, &old["template"]["spec"], ended, verdict);
        }
        let resizable = suspended && subject.gates.enabled(Feature::MutablePodResourcesForSuspendedJobSets);
        let [old, new] = [old, new].map(|each| fixed_part(each.clone(), suspended, resizable, elastic));
        for field in meaning::differences(&old, &new, schema::replicated_job(), &stage.path) {
            verdict.refuse(field, IMMUTABLE);
        }
    }
}

/// The meaning of a ReplicatedJob, less what may change now.
fn fixed_part(mut stage: Value, suspended: bool, resizable: bool, elastic: bool) -> Value {
    let remove = |value: &mut Value, pointer: &str, key: &str| {
        value.pointer_mut(pointer).and_then(Value::as_object_mut).and_then(|fields| fields.remove(key));
    };
    remove(&mut stage, "", "dependsOn");
    for (part, key) in SCHEDULING.into_iter().filter(|_| suspended) {
        remove(&mut stage, &format!("{POD}/{part}"), key);
    }
    for list in CONTAINER_LISTS.into_iter().filter(|_| resizable) {
        for container in defaults::list_at(&mut stage, &format!("{POD}/spec/{list}")) {
            remove(container, "/resources", "requests");
            remove(container, "/resources", "limits");
        }
    }
    for key in ["parallelism", "completions"].into_iter().filter(|_| elastic) {
        remove(&mut stage, "/template/spec", key);
    }
    meaning::of(&stage, schema::replicated_job())
}

fn check_scale(Stage { path, job_spec, .. }: &Stage<'_>, old: &Value, ended: bool, verdict: &mut Verdict) {
    let changed: Vec<&str> =
        ["parallelism", "completions"].into_iter().filter(|key| job_spec[key] != old[key]).collect();
    for key in &changed {
        if ended {
            verdict.refuse(format!("{path}.template.spec.{key}"), "cannot change once the JobSet has ended");
        } else if job_spec[key].as_i64().is_some_and(|count| count < 1) {
            verdict.refuse(format!("{path}.template.spec.{key}"), format!("{key} must be >= 1"));
        }
    }
    if let [Some(parallelism), Some(completions)] = ["parallelism", "completions"].map(|key| job_spec[key].as_i64())
        && !changed.is_empty()
        && parallelism != completions
    {
        let message = "completions must be equal to parallelism for Elastic Indexed Jobs";
        verdict.refuse(format!("{path}.template.spec.completions"), message);
    }
}
