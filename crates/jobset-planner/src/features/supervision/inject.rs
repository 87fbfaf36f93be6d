//! What supervision adds to a Job.

use jobset_agent_core::protocol::{AUDIENCE, Membership};
use jobset_agent_core::setup::{AUTHORITY_FILE, CREDENTIALS, HOME, PROGRAM, SETUP_VARIABLE, Setup, Start, TOKEN_FILE};
use jobset_api::keys;
use jobset_api::supervision::{self, CREDENTIALS_VOLUME, HOME_VOLUME, INIT_CONTAINER};
use jobset_syntax::devices;
use jobset_syntax::json::{self, append, items, object_at};
use serde_json::{Value, json};

use crate::child::identity::generation_of;
use crate::child::job::JobRenderer;
use crate::features::supervision::secrets::{copy_secret_variables, secret_paths};
use crate::model::supervised::{SURVIVABLE_CODES, Supervised};
use crate::settings::AgentSettings;

const SUPERVISED: &str = "jobset-rs/supervised";

/// Under `OnFailure` no exit can fail the Job, so an agent that no controller answers starts the worker itself.
pub(super) fn unattended_start(renderer: &JobRenderer<'_>, stage: &Supervised, index: i32) -> Option<Start> {
    let spec = renderer.jobset.spec.replicated_jobs.get(renderer.stage).filter(|_| !stage.has_our_rule())?;
    let name = renderer.jobset.job_name(&spec.name, index);
    let launch = stage.launch(index.try_into().ok()?, &name, stage.membership(Membership::UNKNOWN));
    Some((generation_of(renderer.jobset, spec, index).round(), launch))
}

pub(super) fn into_job(job: &mut Value, stage: &Supervised, unattended_start: Option<Start>, agents: &AgentSettings) {
    let Some(worker) = supervision::worker_of(&job["spec"]["template"]) else { return };
    object_at(job, &["metadata", "annotations"]).insert(SUPERVISED.to_owned(), "true".into());
    let spec = object_at(job, &["spec"]);
    // A lost pod is the controller's to judge. The limit is left only for pods that never get as far as the agent.
    let pods = spec.get("parallelism").and_then(Value::as_i64).unwrap_or(1);
    let own_limit = spec.get("backoffLimit").and_then(Value::as_i64).unwrap_or(0);
    spec.insert(
        "backoffLimit".to_owned(),
        pods.saturating_mul(3).saturating_add(6).max(own_limit).min(i32::MAX.into()).into(),
    );
    spec.insert("podReplacementPolicy".to_owned(), "Failed".into());
    if stage.has_our_rule() {
        let codes = json!({"containerName": stage.worker, "operator": "NotIn", "values": SURVIVABLE_CODES});
        append(
            object_at(&mut job["spec"], &["podFailurePolicy"]),
            "rules",
            json!({"action": "FailJob", "onExitCodes": codes}),
        );
    }

    let pod = &mut job["spec"]["template"];
    object_at(pod, &["metadata", "annotations"]).insert(keys::AGENT_AUTHORITY.to_owned(), json!(agents.authority));
    let spec = &mut pod["spec"];
    // A projected token needs the name, and a cluster without the ServiceAccount admission plugin does not fill it in.
    if ["serviceAccountName", "serviceAccount"].iter().all(|field| json::text(&spec[field]).is_empty()) {
        spec["serviceAccountName"] = "default".into();
    }
    let installer = installer(&spec["containers"][worker], &agents.image);
    spec["initContainers"] = [&[installer], items(&spec["initContainers"])].concat().into();
    let setup = Setup {
        gpus: devices::gpus(&spec["containers"][worker]),
        secret_paths: secret_paths(spec, worker),
        ignored_codes: stage.ignored_codes(),
        unattended_start,
    };
    copy_secret_variables(&mut spec["containers"][worker]);
    wrap(&mut spec["containers"][worker], &agents.url, stage.grace.as_secs(), &setup);
    append(object_at(spec, &[]), "volumes", json!({"name": HOME_VOLUME, "emptyDir": {}}));
    append(object_at(spec, &[]), "volumes", credentials());
}

/// It comes first, before any sidecar has started.
fn installer(worker: &Value, image: &str) -> Value {
    // Whatever makes the worker admissible under a Pod Security level does the same for this container.
    let mut security =
        json::only(&worker["securityContext"], &["runAsUser", "runAsGroup", "runAsNonRoot", "seccompProfile"]);
    security.insert("allowPrivilegeEscalation".to_owned(), false.into());
    security.insert("readOnlyRootFilesystem".to_owned(), true.into());
    security.insert("capabilities".to_owned(), json!({"drop": ["ALL"]}));
    json!({
        "name": INIT_CONTAINER,
        "image": image,
        "command": ["/jobset-agent", "install", PROGRAM],
        "resources": supervision::resources_of_installer(worker),
        "securityContext": security,
        "volumeMounts": [{"name": HOME_VOLUME, "mountPath": HOME}],
    })
}

fn wrap(worker: &mut Value, url: &str, grace_seconds: u64, setup: &Setup) {
    let agent =
        [PROGRAM.to_owned(), "supervise".to_owned(), url.to_owned(), grace_seconds.to_string(), "--".to_owned()];
    worker["command"] = [&agent.map(Value::from)[..], items(&worker["command"])].concat().into();
    let worker = object_at(worker, &[]);
    append(worker, "env", json!({"name": SETUP_VARIABLE, "value": json!(setup).to_string()}));
    append(worker, "volumeMounts", json!({"name": HOME_VOLUME, "mountPath": HOME}));
    append(worker, "volumeMounts", json!({"name": CREDENTIALS_VOLUME, "mountPath": CREDENTIALS, "readOnly": true}));
}

/// The certificates come through an annotation, which can be renewed while the pod runs.
fn credentials() -> Value {
    let authority = json!({"path": AUTHORITY_FILE, "fieldRef": {"fieldPath": format!("metadata.annotations['{}']", keys::AGENT_AUTHORITY)}});
    let token = json!({"audience": AUDIENCE, "expirationSeconds": 3600, "path": TOKEN_FILE});
    json!({"name": CREDENTIALS_VOLUME, "projected": {"sources": [{"serviceAccountToken": token}, {"downwardAPI": {"items": [authority]}}]}})
}
