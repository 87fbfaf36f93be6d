//! This project's own annotations.

use jobset_api::{SuspendPolicy, keys};
use serde_json::Value;

use crate::Verdict;

/// Only what this request sets is judged, so a stored value never blocks another change.
pub(super) fn check(object: &Value, old: Option<&Value>, verdict: &mut Verdict) {
    let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    let is_new = |key: &str, value: &Value| old.is_none_or(|old| old["metadata"]["annotations"][key] != *value);
    for (key, value) in annotations.filter(|(key, value)| key.starts_with("jobset-rs/") && is_new(key, value)) {
        let path = format!("metadata.annotations[{key}]");
        match key.as_str() {
            keys::TERMINATE => {}
            keys::SUSPEND_POLICY => {
                if let Err(unknown) = jobset_syntax::json::text(value).parse::<SuspendPolicy>() {
                    verdict.refuse(path, unknown.to_string());
                }
            }
            _ => verdict.warn(
                path,
                format!("has no effect; the known keys are {} and {}", keys::SUSPEND_POLICY, keys::TERMINATE),
            ),
        }
    }
}
