//! A JobSet's children, as the reconciler creates them.

mod identity;
pub(crate) mod origin;

use jobset_api::support::{append, mounts, object_at};
use jobset_api::{ClaimTemplate, JobSet, RetentionPolicyType, VolumeClaimPolicy, keys};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) use self::identity::{Identity, attempt_of, uses_exclusive_placement};
use crate::Settings;
use crate::observe::Companion;

/// The Service, the claims and the Jobs of every stage, whether or not it is released yet.
pub fn children<'a>(jobset: &'a JobSet, settings: &'a Settings) -> impl Iterator<Item = Value> + 'a {
    let stages = jobset.spec.replicated_jobs.iter().enumerate();
    let jobs = stages
        .flat_map(move |(stage, each)| (0..each.replicas).filter_map(move |index| job(jobset, stage, index, settings)));
    companions(jobset).filter_map(|(kind, name)| companion(jobset, kind, &name)).chain(jobs)
}

/// One Job of the ReplicatedJob at position `stage`, for the attempt in the JobSet's status.
pub fn job(jobset: &JobSet, stage: usize, index: i32, settings: &Settings) -> Option<Value> {
    let replicated_job = jobset.spec.replicated_jobs.get(stage)?;
    let mut template = replicated_job.template.to_json();
    let identity = Identity::of(jobset, stage, index, &template, settings);
    let from_template = origin::record(&template["spec"]["template"]);

    let name = jobset.job_name(&replicated_job.name, index);
    let mut job = child(jobset, ("batch/v1", "Job"), &name, &mut template, true);
    object_at(&mut job, &["metadata", "annotations"]).insert(origin::ANNOTATION.to_owned(), from_template.into());
    identity.mark(&mut job);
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
    for (_, _, volume) in claim_templates(jobset) {
        if mounts(&pod["spec"], &volume) {
            let volume = json!({"name": volume, "persistentVolumeClaim": {"claimName": jobset.claim_name(&volume)}});
            append(object_at(pod, &["spec"]), "volumes", volume);
        }
    }
    Some(job)
}

/// The names of the Service and the claims.
pub(crate) fn companions(jobset: &JobSet) -> impl Iterator<Item = (Companion, String)> {
    let service = has_service(jobset).then(|| (Companion::Service, jobset.subdomain().to_owned()));
    service.into_iter().chain(claim_templates(jobset).map(|(_, _, name)| (Companion::Claim, jobset.claim_name(&name))))
}

pub(crate) fn companion(jobset: &JobSet, kind: Companion, name: &str) -> Option<Value> {
    let mut object = match kind {
        Companion::Service => {
            let publish = jobset.spec.network.as_ref()?.publish_not_ready_addresses.unwrap_or(true);
            let spec = json!({"clusterIP": "None", "selector": {keys::JOBSET_NAME: jobset.name()}, "publishNotReadyAddresses": publish});
            return Some(child(jobset, ("v1", "Service"), name, &mut json!({"spec": spec}), true));
        }
        Companion::Claim => {
            let (policy, template, _) = claim_templates(jobset).find(|(.., each)| jobset.claim_name(each) == name)?;
            let owned =
                policy.retention_policy.as_ref().is_some_and(|each| each.when_deleted == RetentionPolicyType::Delete);
            child(jobset, ("v1", "PersistentVolumeClaim"), name, &mut template.to_json(), owned)
        }
    };
    object_at(&mut object, &["metadata", "labels"]).insert(keys::JOBSET_NAME.to_owned(), jobset.name().into());
    Some(object)
}

/// Only when asked for: the webhook's default does the asking.
fn has_service(jobset: &JobSet) -> bool {
    jobset.spec.network.as_ref().is_some_and(|network| network.enable_dns_hostnames == Some(true))
}

fn claim_templates(jobset: &JobSet) -> impl Iterator<Item = (&VolumeClaimPolicy, &ClaimTemplate, String)> {
    #[derive(Deserialize)]
    struct Named {
        metadata: Name,
    }
    #[derive(Deserialize)]
    struct Name {
        name: String,
    }
    jobset.spec.volume_claim_policies.iter().flat_map(|policy| {
        policy
            .templates
            .iter()
            .filter_map(move |template| Some((policy, template, template.read::<Named>().ok()?.metadata.name)))
    })
}

/// An object with the labels, annotations and spec taken out of `template`.
fn child(jobset: &JobSet, (api_version, kind): (&str, &str), name: &str, template: &mut Value, owned: bool) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    if let Some(namespace) = &jobset.metadata.namespace {
        object["metadata"]["namespace"] = namespace.as_str().into();
    }
    if let Some(uid) = jobset.metadata.uid.as_ref().filter(|_| owned) {
        object["metadata"]["ownerReferences"] = json!([{
            "apiVersion": <JobSet as k8s_openapi::Resource>::API_VERSION,
            "kind": "JobSet",
            "name": jobset.name(),
            "uid": uid,
            "controller": true,
            "blockOwnerDeletion": true,
        }]);
    }
    for marks in ["labels", "annotations"] {
        if let Some(taken) = object_at(template, &["metadata"]).remove(marks) {
            object["metadata"][marks] = taken;
        }
    }
    object["spec"] = template["spec"].take();
    object
}
