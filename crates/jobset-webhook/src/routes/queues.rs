//! Updates that lose something because a queue and a file do not know of each other's fields.

use jobset_api::FeatureGates;
use jobset_syntax::json::{fields, items, object_at, text};
use jobset_syntax::queue::SCHEDULING_FIELDS;
use serde_json::Value;

use crate::defaults::list_at;
use crate::editable::{Editable, POD};
use crate::verdict::Verdict;
use crate::{meaning, schema};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub(super) fn restore(spec: &mut Value, old: &Value, gates: FeatureGates, verdict: &mut Verdict) {
    let old_stages = items(&old["spec"]["replicatedJobs"]);
    let was_suspended = old["spec"]["suspend"] == true;
    let is_suspended = spec["suspend"] == true;
    let flips = was_suspended != is_suspended;
    if flips && spec["scheduling"].is_null() && old["spec"]["scheduling"].is_object() {
        object_at(spec, &[]).insert("scheduling".to_owned(), old["spec"]["scheduling"].clone());
        verdict.warn("spec.scheduling", "was left out of this update, and stays, because it is immutable");
    }
    let stages = list_at(spec, "/replicatedJobs");
    if was_suspended || is_suspended {
        restore_zero_replicas(stages, old_stages, flips, verdict);
    }
    if flips {
        for (index, (stage, old)) in stages.iter_mut().zip(old_stages).enumerate() {
            let fixed = Editable::of(old, true, gates).fixed_part(old);
            let path = format!("spec.replicatedJobs[{index}].template");
            let schema = schema::field(schema::replicated_job(), "template");
            if let Some(template) = stage.get_mut("template") {
                restore_omitted(template, &fixed["template"], schema, &path, verdict);
            }
        }
    } else if !is_suspended && may_have_been_admitted(old) {
        let applied: Value =
            serde_json::from_str(text(&old["metadata"]["annotations"][LAST_APPLIED])).unwrap_or_default();
        for (index, (stage, old)) in stages.iter_mut().zip(old_stages).enumerate() {
            restore_admission(stage, old, &applied["spec"]["replicatedJobs"][index]);
        }
    }
}

/// Admission is an update that sets `suspend` to false.
fn may_have_been_admitted(jobset: &Value) -> bool {
    jobset["spec"]["suspend"] == false && jobset["metadata"]["generation"].as_i64() > Some(1)
}

/// A queue written in Go drops `replicas: 0` as it writes the templates back, and the schema then makes it 1.
fn restore_zero_replicas(stages: &mut [Value], old_stages: &[Value], flips: bool, verdict: &mut Verdict) {
    let schema = schema::field(schema::replicated_job(), "template");
    let is_edited =
        |(new, old): (&Value, &Value)| meaning::of(&new["template"], schema) != meaning::of(&old["template"], schema);
    if !flips && !stages.iter().zip(old_stages).any(is_edited) {
        return;
    }
    for (index, (stage, old)) in stages.iter_mut().zip(old_stages).enumerate() {
        if old["replicas"] == 0 && stage["replicas"] == 1 {
            stage["replicas"] = 0.into();
            verdict.warn(
                format!("spec.replicatedJobs[{index}].replicas"),
                "stays 0, because a queue drops a zero as it writes; to scale it, change nothing else",
            );
        }
    }
}

/// A queue writes back only the fields that its types have. It does know a map's keys and a list's items.
fn restore_omitted(value: &mut Value, fixed: &Value, schema: &Value, path: &str, verdict: &mut Verdict) {
    match value {
        Value::Array(list) if list.len() == items(fixed).len() => {
            for (index, (item, old)) in list.iter_mut().zip(items(fixed)).enumerate() {
                restore_omitted(item, old, &schema["items"], &format!("{path}[{index}]"), verdict);
            }
        }
        Value::Object(given) if !schema::is_map(schema) => {
            for (key, old) in fields(fixed) {
                let schema = schema::field(schema, key);
                let path = format!("{path}.{key}");
                if let Some(child) = given.get_mut(key) {
                    restore_omitted(child, old, schema, &path, verdict);
                } else if meaning::of_field(key, old, schema).is_some() {
                    given.insert(key.clone(), old.clone());
                    verdict.warn(path, "was left out of this update, and stays, because it is immutable");
                }
            }
        }
        _ => {}
    }
}

/// The user's file lacks what the queue added. What the last applied file had, and this one lacks, is an edit.
fn restore_admission(stage: &mut Value, old: &Value, applied: &Value) {
    for (part, key) in SCHEDULING_FIELDS {
        let pointer = format!("{POD}/{part}/{key}");
        let given = stage.pointer(&pointer).unwrap_or(&Value::Null);
        let [stored, applied] = [old, applied].map(|each| each.pointer(&pointer).unwrap_or(&Value::Null));
        if given != stored && is_within(given, stored) && is_within(applied, given) {
            object_at(stage, &["template", "spec", "template", part]).insert(key.to_owned(), stored.clone());
        }
    }
}

/// Whether every entry of a map or a list is in another too.
fn is_within(part: &Value, whole: &Value) -> bool {
    fields(part).all(|(key, value)| whole[key] == *value) && items(part).iter().all(|item| items(whole).contains(item))
}
