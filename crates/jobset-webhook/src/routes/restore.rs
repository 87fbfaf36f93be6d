//! Defaulting on update: giving back what the stored object has, and adding only to what may be written anew.
//!
//! Applying a file again replaces whole lists with the file's text, which lacks the defaults that
//! creation added.

use jobset_api::{Config, JobSet};
use jobset_syntax::json::items;
use serde_json::{Value, json};

use super::queues;
use crate::defaults::{self, Default, list_at};
use crate::verdict::Verdict;
use crate::{editable, meaning, schema};

pub(super) fn on_update(object: &mut Value, stored: &Value, config: &Config, verdict: &mut Verdict) {
    let old = &stored["spec"];
    let has_free_templates = has_free_templates(object, old, config);
    let Some(spec) = object.get_mut("spec") else { return };
    if spec == old {
        return;
    }
    mend_emptied_fields(spec);
    restore_defaults(spec, old);
    defaults::spell_quantities(spec);
    queues::restore(spec, stored, config.gates, verdict);
    if spec["scheduling"] != old["scheduling"] {
        defaults::of_scheduling(spec);
    }
    for (stage, old) in list_at(spec, "/replicatedJobs").iter_mut().zip(items(&old["replicatedJobs"])) {
        if has_free_templates && stage["template"] != old["template"] {
            for default in defaults::of_replicated_job() {
                defaults::fill(stage, default);
            }
        }
    }
    for (stage, old) in list_at(spec, "/replicatedJobs").iter_mut().zip(items(&old["replicatedJobs"])) {
        keep_spelling(stage, old, schema::replicated_job());
    }
    for (key, value) in spec.as_object_mut().into_iter().flatten() {
        if key != "suspend" {
            keep_spelling(value, &old[key], schema::field(schema::spec(), key));
        }
    }
}

/// A server-side apply that takes the last entry out of an object leaves null there, which the schema then refuses.
/// Trainer's does so to a pod's `metadata`, when Kueue takes its labels back. A null in a request is pruned sooner.
fn mend_emptied_fields(spec: &mut Value) {
    schema::walk_mut(spec, schema::spec(), &mut |value, schema| match schema["type"].as_str() {
        Some("object") if value.is_null() => *value = json!({}),
        Some("array") if value.is_null() => *value = json!([]),
        _ => {}
    });
}

fn has_free_templates(object: &Value, old_spec: &Value, config: &Config) -> bool {
    let mut jobset = JobSet::default();
    jobset.metadata.annotations = serde_json::from_value(object["metadata"]["annotations"].clone()).unwrap_or_default();
    let (options, _) = config.defaults.options_of(&jobset);
    editable::has_free_templates(&options, object["spec"]["suspend"] == true || old_spec["suspend"] == true)
}

fn restore_defaults(spec: &mut Value, old: &Value) {
    for default in defaults::of_spec() {
        restore(spec, old, default);
    }
    for (index, rule) in list_at(spec, "/failurePolicy/rules").iter_mut().enumerate() {
        // A policy that this update adds has nothing stored, and its rules need names as on creation.
        if old["failurePolicy"].is_null() {
            defaults::fill(rule, defaults::of_rule(index));
        } else {
            restore(rule, &old["failurePolicy"]["rules"][index], defaults::of_rule(index));
        }
    }
    for (index, policy) in list_at(spec, "/volumeClaimPolicies").iter_mut().enumerate() {
        restore(policy, &old["volumeClaimPolicies"][index], defaults::of_claim_policy());
    }
    for (stage, old) in list_at(spec, "/replicatedJobs").iter_mut().zip(items(&old["replicatedJobs"])) {
        for default in defaults::of_replicated_job() {
            restore(stage, old, default);
        }
    }
}

fn restore(value: &mut Value, old: &Value, default: Default) {
    if *default.0.iter().fold(old, |old, key| &old[key]) == default.1 {
        defaults::fill(value, default);
    }
}

/// Another spelling would raise `generation`, and fail the CRD's own rules, which compare text.
fn keep_spelling(value: &mut Value, old: &Value, schema: &Value) {
    if value != old && !old.is_null() && meaning::of(value, schema) == meaning::of(old, schema) {
        value.clone_from(old);
    }
}
