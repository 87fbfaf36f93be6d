//! Exclusive placement: a Job's leader claims a topology domain, and its followers join it there.

use jobset_api::keys;
use jobset_syntax::json::{append, object_at, text};
use jobset_syntax::pod::COMPLETION_INDEX;
use serde_json::{Value, json};

use super::leaders::Leaders;
use crate::Verdict;

/// Whether the pod is a JobSet's, and is not placed by the node-selector strategy.
fn is_placed_here(pod: &Value) -> bool {
    let annotations = &pod["metadata"]["annotations"];
    !annotations[keys::JOBSET_NAME].is_null() && annotations[keys::NODE_SELECTOR_STRATEGY].is_null()
}

fn topology_key(pod: &Value) -> Option<String> {
    let key = pod["metadata"]["annotations"][keys::EXCLUSIVE_TOPOLOGY].as_str()?;
    if is_placed_here(pod) { Some(key.to_owned()) } else { None }
}

fn is_leader(pod: &Value) -> bool {
    pod["metadata"]["annotations"][COMPLETION_INDEX] == "0"
}

pub(super) async fn mutate(pod: &mut Value, namespace: &str, leaders: &Leaders, verdict: &mut Verdict) {
    if is_placed_here(pod)
        && let Some(priority) = pod["spec"]["priority"].as_i64()
    {
        // A label's value cannot begin with a minus sign.
        let label = priority.to_string().replace('-', "n");
        object_at(pod, &["metadata", "labels"]).insert(keys::PRIORITY.to_owned(), label.into());
    }
    match topology_key(pod) {
        None => {}
        Some(key) if is_leader(pod) => claim_a_domain(pod, &key),
        Some(key) => match leaders.domain_for(pod, namespace, &key).await {
            Ok(domain) => {
                object_at(pod, &["spec", "nodeSelector"]).insert(key, domain.into());
            }
            Err(problem) => verdict.refuse(format!("spec.nodeSelector[{key}]"), problem),
        },
    }
}

pub(super) async fn validate(pod: &Value, namespace: &str, leaders: &Leaders, verdict: &mut Verdict) {
    let Some(key) = topology_key(pod) else { return };
    if is_leader(pod) {
        return;
    }
    let field = format!("spec.nodeSelector[{key}]");
    match leaders.domain_for(pod, namespace, &key).await {
        Ok(domain) if pod["spec"]["nodeSelector"][&key] == domain => {}
        Ok(domain) => verdict.refuse(field, format!("must be {domain:?}, where the leader pod is")),
        Err(problem) => verdict.refuse(field, problem),
    }
}

/// The leader goes where its own Job is, and where no other Job of its priority is.
fn claim_a_domain(pod: &mut Value, topology_key: &str) {
    let label = |key: &str, operator: &str| json!({"key": key, "operator": operator, "values": [text(&pod["metadata"]["labels"][key])]});
    let own_job = json!([label(keys::JOB_KEY, "In")]);
    let rivals = json!([{"key": keys::JOB_KEY, "operator": "Exists"}, label(keys::JOB_KEY, "NotIn"), label(keys::PRIORITY, "In")]);
    for (kind, expressions) in [("podAffinity", own_job), ("podAntiAffinity", rivals)] {
        let term = json!({"labelSelector": {"matchExpressions": expressions}, "namespaceSelector": {}, "topologyKey": topology_key});
        append(object_at(pod, &["spec", "affinity", kind]), "requiredDuringSchedulingIgnoredDuringExecution", term);
    }
}
