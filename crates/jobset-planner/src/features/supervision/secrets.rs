//! Telling the agent which of its worker's values are secret, so that it can mask them.

use jobset_agent_core::setup::{CREDENTIALS, SECRET_PREFIX, TOKEN_FILE};
use jobset_syntax::json::{append, items, object_at, text};
use serde_json::{Value, json};

/// Where the API server mounts a pod's ServiceAccount token, after the pod has left our hands.
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const SECRETS_STORE_DRIVER: &str = "secrets-store.csi.k8s.io";

/// The worker's mounts that hold a Secret or a token.
pub(super) fn secret_paths(pod_spec: &Value, worker: usize) -> Vec<String> {
    let is_secret = |source: &Value| source["secret"].is_object() || source["serviceAccountToken"].is_object();
    let holds_a_secret = |volume: &&Value| {
        is_secret(volume)
            || items(&volume["projected"]["sources"]).iter().any(is_secret)
            || volume["csi"]["driver"] == SECRETS_STORE_DRIVER
    };
    let names: Vec<&Value> = items(&pod_spec["volumes"]).iter().filter(holds_a_secret).map(|it| &it["name"]).collect();
    let mounts = items(&pod_spec["containers"][worker]["volumeMounts"]).iter();
    let paths =
        mounts.filter(|mount| names.contains(&&mount["name"])).map(|mount| text(&mount["mountPath"]).to_owned());
    paths.chain([SERVICE_ACCOUNT.to_owned(), format!("{CREDENTIALS}/{TOKEN_FILE}")]).collect()
}

/// Gives the container each value from a Secret a second time, under a name that the agent knows.
pub(super) fn copy_secret_variables(worker: &mut Value) {
    let named = items(&worker["env"]).iter().map(|variable| &variable["valueFrom"]);
    let named = named.filter(|source| source["secretKeyRef"].is_object()).enumerate();
    let named: Vec<Value> = named
        .map(|(number, source)| json!({"name": format!("{SECRET_PREFIX}{number}"), "valueFrom": source}))
        .collect();

    let whole = items(&worker["envFrom"]).iter().map(|source| &source["secretRef"]);
    let whole = whole.filter(|secret| secret.is_object()).enumerate();
    let whole: Vec<Value> = whole
        .map(|(number, secret)| json!({"prefix": format!("{SECRET_PREFIX}{number}_"), "secretRef": secret}))
        .collect();

    for (field, copies) in [("env", named), ("envFrom", whole)] {
        for copy in copies {
            append(object_at(worker, &[]), field, copy);
        }
    }
}
