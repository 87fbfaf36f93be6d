//! A Job.

use jobset_api::{JobSet, keys};
use jobset_syntax::json::{append, object_at};
use jobset_syntax::pod::mounts;
use serde_json::{Value, json};

use crate::render::identity::Identity;
use crate::render::{child, claim, origin};
use crate::settings::Settings;

/// How many of the JobSet's restarts had been charged, where that is not all of them. With the
/// restart attempt, it lets a status that was lost be rebuilt.
const CHARGED_RESTARTS: &str = "jobset-rs/charged-restarts";

/// One Job of the ReplicatedJob at position `stage`, for the attempt in the JobSet's status.
pub fn job(jobset: &JobSet, stage: usize, index: i32, settings: &Settings) -> Option<Value> {
    let replicated_job = jobset.spec.replicated_jobs.get(stage)?;
    let template = replicated_job.template.to_json();
    let identity = Identity::of(jobset, stage, index, &template, settings);
    let from_template = origin::record(&template["spec"]["template"]);

    let mut job = child::from_template(jobset, "batch/v1", "Job", &jobset.job_name(&replicated_job.name, index), template);
    child::set_owner(&mut job, jobset);
    identity.mark(&mut job);
    let annotations = object_at(&mut job, &["metadata", "annotations"]);
    annotations.insert(origin::ANNOTATION.to_owned(), from_template.into());
    if let Some(status) = &jobset.status
        && status.restarts_count_towards_max != status.restarts
    {
        annotations.insert(CHARGED_RESTARTS.to_owned(), status.restarts_count_towards_max.to_string().into());
    }
    object_at(&mut job, &["spec"]).insert("suspend".to_owned(), jobset.spec.is_suspended().into());
    object_at(&mut job, &["spec", "template", "spec"]);

    let pod = &mut job["spec"]["template"];
    identity.mark(pod);
    if has_service(jobset) {
        pod["spec"]["subdomain"] = jobset.subdomain().into();
    }
    if !identity.node_selector.is_empty() {
        object_at(pod, &["spec", "nodeSelector"]).extend(identity.node_selector);
        let toleration = json!({"key": keys::NO_SCHEDULE_TAINT, "operator": "Exists", "effect": "NoSchedule"});
        append(object_at(pod, &["spec"]), "tolerations", toleration);
    }
    add_claims(pod, jobset);
    avoid_failed_nodes(pod, jobset);
    Some(job)
}

/// Only when asked for: the webhook's default does the asking.
pub(super) fn has_service(jobset: &JobSet) -> bool {
    jobset.spec.network.as_ref().is_some_and(|network| network.enable_dns_hostnames == Some(true))
}

fn add_claims(pod: &mut Value, jobset: &JobSet) {
    for volume in claim::volumes(jobset) {
        if mounts(&pod["spec"], &volume) {
            let volume = json!({"name": volume, "persistentVolumeClaim": {"claimName": jobset.claim_name(&volume)}});
            append(object_at(pod, &["spec"]), "volumes", volume);
        }
    }
}

/// Only a preference, so that it can never strand a run. A requirement on a field takes one value.
fn avoid_failed_nodes(pod: &mut Value, jobset: &JobSet) {
    let Some(recovery) = jobset.status.as_ref().and_then(|status| status.recovery.as_ref()) else { return };
    let avoided = recovery.failed_nodes.iter().filter(|node| node.avoided);
    let requirements: Vec<Value> =
        avoided.map(|node| json!({"key": "metadata.name", "operator": "NotIn", "values": [node.name]})).collect();
    if !requirements.is_empty() {
        let term = json!({"weight": 100, "preference": {"matchFields": requirements}});
        let affinity = object_at(pod, &["spec", "affinity", "nodeAffinity"]);
        append(affinity, "preferredDuringSchedulingIgnoredDuringExecution", term);
    }
}
