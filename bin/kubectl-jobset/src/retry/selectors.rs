//! Selectors that choose pods or nodes by a label whose value holds the JobSet's name.

use anyhow::{Result, ensure};
use jobset_api::{JobSet, JobTemplate, keys};
use serde_json::Value;

use super::warn;

const JOB_NAME_LABELS: [&str; 2] = ["batch.kubernetes.io/job-name", "job-name"];
/// Their values for the new run cannot be written down before it exists.
const OPAQUE_LABELS: [&str; 4] = [keys::JOBSET_UID, keys::JOB_KEY, jobset_syntax::pod::JOB_UID, "controller-uid"];

/// `is_chosen_name` says that the user gave the new name, and so may have prepared nodes for it.
pub(super) fn follow_the_name(new: &mut JobSet, old: &JobSet, is_chosen_name: bool) -> Result<()> {
    let name = new.name().to_owned();
    let coordinators = old.coordinator_endpoint().zip(new.coordinator_endpoint());
    let is_own_job = |job: &str| {
        old.spec.replicated_jobs.iter().any(|stage| job.starts_with(&format!("{}-{}-", old.name(), stage.name)))
    };
    let renamed = |key: &str, value: &str| match key {
        keys::JOBSET_NAME if value == old.name() => Some(name.clone()),
        keys::COORDINATOR => coordinators.clone().filter(|(old, _)| old == value).map(|(_, new)| new),
        _ if JOB_NAME_LABELS.contains(&key) && is_own_job(value) => Some(value.replacen(old.name(), &name, 1)),
        _ => None,
    };
    let mut needs_labelled_nodes = old.annotation(keys::NODE_SELECTOR_STRATEGY).is_some();
    for stage in &mut new.spec.replicated_jobs {
        let mut template = stage.template.to_json();
        needs_labelled_nodes |= template["metadata"]["annotations"][keys::NODE_SELECTOR_STRATEGY].is_string();
        for (key, value) in selected(&mut template) {
            ensure!(
                !OPAQUE_LABELS.contains(&key.as_str()),
                "{} selects pods by {key}, which differs for each run",
                stage.name
            );
            if let Some(new_value) = renamed(&key, value) {
                *value = new_value;
            }
        }
        stage.template = JobTemplate::from_json(&template);
    }
    if needs_labelled_nodes {
        let need = format!("its pods run only on nodes whose label {} names their Job", keys::NAMESPACED_JOB);
        ensure!(is_chosen_name, "{need}; label nodes for a new name, and give that with --name");
        warn(&need);
    }
    Ok(())
}

/// The key and value of each requirement, in every label selector of a template.
pub(super) fn selected(template: &mut Value) -> Vec<(String, &mut String)> {
    let mut pairs = Vec::new();
    let mut pending = vec![template];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(list) => pending.extend(list),
            Value::Object(fields) => {
                for (field, child) in fields {
                    match (field.as_str(), child) {
                        ("matchLabels", Value::Object(labels)) => {
                            pairs.extend(labels.iter_mut().map(|(key, value)| (key.clone(), value)));
                        }
                        ("matchExpressions", Value::Array(expressions)) => {
                            pairs.extend(expressions.iter_mut().flat_map(values_of));
                        }
                        (_, other) => pending.push(other),
                    }
                }
            }
            _ => {}
        }
    }
    pairs
        .into_iter()
        .filter_map(|(key, value)| if let Value::String(text) = value { Some((key, text)) } else { None })
        .collect()
}

fn values_of(expression: &mut Value) -> impl Iterator<Item = (String, &mut Value)> {
    let key = jobset_syntax::json::text(&expression["key"]).to_owned();
    let values = expression.get_mut("values").and_then(Value::as_array_mut).into_iter().flatten();
    values.map(move |value| (key.clone(), value))
}
