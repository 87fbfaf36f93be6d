//! Defaulting on update: giving back what the stored object has, and never adding to it.
//!
//! Applying a file again replaces whole lists with the file's text, which lacks the defaults that
//! creation added.

use jobset_syntax::json::items;
use serde_json::Value;

use crate::defaults::{self, Default, list_at};
use crate::{Verdict, meaning, schema};

pub(super) fn on_update(object: &mut Value, old: &Value, verdict: &mut Verdict) {
    let old = &old["spec"];
    let Some(spec) = object.get_mut("spec").filter(|spec| *spec != old) else { return };
    for default in defaults::of_spec() {
        restore(spec, old, default);
    }
    for (index, rule) in list_at(spec, "/failurePolicy/rules").iter_mut().enumerate() {
        restore(rule, &old["failurePolicy"]["rules"][index], defaults::of_rule(index));
    }
    for (index, policy) in list_at(spec, "/volumeClaimPolicies").iter_mut().enumerate() {
        restore(policy, &old["volumeClaimPolicies"][index], defaults::of_claim_policy());
    }
    defaults::spell_quantities(spec);

    let suspended = spec["suspend"] == true || old["suspend"] == true;
    let (stages, old_stages) = (list_at(spec, "/replicatedJobs"), items(&old["replicatedJobs"]));
    for (stage, old) in stages.iter_mut().zip(old_stages) {
        for default in defaults::of_replicated_job() {
            restore(stage, old, default);
        }
        keep_spelling(stage, old, schema::replicated_job());
    }
    if suspended {
        restore_zero_replicas(stages, old_stages, verdict);
    }
    for (key, value) in spec.as_object_mut().into_iter().flatten().filter(|(key, _)| *key != "suspend") {
        keep_spelling(value, &old[key], schema::field(schema::spec(), key));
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

/// A queue written in Go drops `replicas: 0` as it edits the templates, and the schema then makes it 1.
fn restore_zero_replicas(stages: &mut [Value], old_stages: &[Value], verdict: &mut Verdict) {
    let schema = schema::field(schema::replicated_job(), "template");
    let edited =
        |(new, old): (&Value, &Value)| meaning::of(&new["template"], schema) != meaning::of(&old["template"], schema);
    if !stages.iter().zip(old_stages).any(edited) {
        return;
    }
    for (index, (stage, old)) in stages.iter_mut().zip(old_stages).enumerate() {
        if old["replicas"] == 0 && stage["replicas"] == 1 {
            stage["replicas"] = 0.into();
            verdict.warn(format!("spec.replicatedJobs[{index}].replicas"), "stays 0, because it is immutable");
        }
    }
}
