//! Claims are named for their JobSet, so a new name would get new, empty ones.

use jobset_api::{ClaimTemplate, JobSet, RetentionPolicyType};
use jobset_syntax::json::{append, object_at, text};
use jobset_syntax::pod::mounts;
use serde_json::json;

use super::{edit_pods, warn};

pub(super) fn mount_retained(new: &mut JobSet, old: &JobSet) {
    let is_retained = |policy: &mut jobset_api::VolumeClaimPolicy| {
        policy.retention_policy.as_ref().is_some_and(|each| each.when_deleted == RetentionPolicyType::Retain)
    };
    let retained: Vec<_> = new.spec.volume_claim_policies.extract_if(.., is_retained).collect();
    for volume in retained.iter().flat_map(|policy| &policy.templates).map(name_of) {
        edit_pods(new, |_, pod| {
            if mounts(&pod["spec"], &volume) {
                let claim = json!({"name": volume, "persistentVolumeClaim": {"claimName": old.claim_name(&volume)}});
                append(object_at(pod, &["spec"]), "volumes", claim);
            }
        });
    }

    let pods: Vec<_> = new
        .spec
        .replicated_jobs
        .iter()
        .map(|stage| stage.template.to_json()["spec"]["template"]["spec"].take())
        .collect();
    for policy in &mut new.spec.volume_claim_policies {
        policy.templates.retain(|template| pods.iter().any(|pod| mounts(pod, &name_of(template))));
    }
    new.spec.volume_claim_policies.retain(|policy| !policy.templates.is_empty());
    for template in new.spec.volume_claim_policies.iter().flat_map(|policy| &policy.templates) {
        warn(&format!("the volume {} was not retained, so the new run gets an empty one", name_of(template)));
    }
}

fn name_of(template: &ClaimTemplate) -> String {
    text(&template.to_json()["metadata"]["name"]).to_owned()
}
