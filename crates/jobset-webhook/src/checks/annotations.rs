//! The keys and values of this project's own annotations.

use jobset_api::options::{DECLARED, Declaration, PREFIX, Place};
use jobset_syntax::json::{fields, items, text};
use serde_json::Value;

use crate::verdict::Verdict;

/// Only what this request sets is judged, so a stored value never blocks another change.
pub(super) fn check(object: &Value, old: Option<&Value>, verdict: &mut Verdict) {
    let old = old.unwrap_or(&Value::Null);
    check_at(Some(Place::JobSet), object, old, "", verdict);
    for (index, stage) in items(&object["spec"]["replicatedJobs"]).iter().enumerate() {
        let template = &stage["template"];
        let old_template = &old["spec"]["replicatedJobs"][index]["template"];
        let path = format!("spec.replicatedJobs[{index}].template.");
        check_at(Some(Place::Stage), template, old_template, &path, verdict);
        let pod_path = format!("{path}spec.template.");
        check_at(None, &template["spec"]["template"], &old_template["spec"]["template"], &pod_path, verdict);
    }
}

/// Whether the JobSet's own options are not the same in both.
pub(super) fn differ(object: &Value, old: &Value) -> bool {
    !ours(object).eq(ours(old))
}

fn ours(owner: &Value) -> impl Iterator<Item = (&String, &Value)> {
    fields(&owner["metadata"]["annotations"]).filter(|(key, _)| key.starts_with(PREFIX))
}

/// `place` is `None` for a pod template, where no option belongs.
fn check_at(place: Option<Place>, owner: &Value, old: &Value, owner_path: &str, verdict: &mut Verdict) {
    warn_of_near_misses(owner, old, owner_path, verdict);
    for (key, value) in ours(owner) {
        if old["metadata"]["annotations"][key] == *value {
            continue;
        }
        let path = format!("{owner_path}metadata.annotations[{key}]");
        let mut same_key = DECLARED.iter().filter(|option| option.key == key);
        if let Some(option) = same_key.clone().find(|option| Some(option.place()) == place) {
            if let Err(invalid) = option.check(text(value)) {
                verdict.refuse(path, invalid.problem);
            }
        } else if let Some(elsewhere) = same_key.next() {
            verdict.warn(path, format!("has no effect here; it belongs in {}", home(elsewhere.place())));
        } else if place.is_some() {
            verdict.warn(path, format!("has no effect; the options here are {}", keys_at(place).join(", ")));
        }
    }
}

/// An option under another prefix, or among the labels, would be ignored in silence.
fn warn_of_near_misses(owner: &Value, old: &Value, owner_path: &str, verdict: &mut Verdict) {
    for kind in ["annotations", "labels"] {
        let new_keys = fields(&owner["metadata"][kind]).filter(|(key, _)| old["metadata"][kind][key].is_null());
        for (key, option) in new_keys.filter_map(|(key, _)| Some((key, option_meant_by(key)?))) {
            if kind == "labels" || !key.starts_with(PREFIX) {
                let message = format!("has no effect; write {} in {}", option.key, home(option.place()));
                verdict.warn(format!("{owner_path}metadata.{kind}[{key}]"), message);
            }
        }
    }
}

fn option_meant_by(key: &str) -> Option<&'static Declaration> {
    let key = key.to_lowercase().replace('_', "-");
    let is_near = |prefix: &str| prefix.contains("jobset") || strsim::damerau_levenshtein(prefix, PREFIX) <= 2;
    DECLARED.iter().find(|option| {
        let name = option.key.trim_start_matches(PREFIX);
        let Some(prefix) = key.strip_suffix(name) else { return false };
        // With no prefix, a single word such as `profile` may well be someone else's.
        if prefix.is_empty() {
            name.contains('-') || name == "supervise"
        } else {
            prefix.ends_with(['/', '.']) && is_near(prefix)
        }
    })
}

fn home(place: Place) -> &'static str {
    match place {
        Place::Stage => "spec.replicatedJobs[].template.metadata.annotations",
        _ => "the JobSet's metadata.annotations",
    }
}

fn keys_at(place: Option<Place>) -> Vec<&'static str> {
    DECLARED.iter().filter(|option| Some(option.place()) == place).map(|option| option.key).collect()
}
