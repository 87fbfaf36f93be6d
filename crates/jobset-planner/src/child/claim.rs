//! The shared PersistentVolumeClaims.

use jobset_api::{ClaimTemplate, JobSet, RetentionPolicyType, VolumeClaimPolicy};
use serde::Deserialize;
use serde_json::Value;

use crate::child::object;

/// The names by which containers mount the claims.
pub(super) fn volumes(jobset: &JobSet) -> impl Iterator<Item = String> {
    templates(jobset).map(|(.., volume)| volume)
}

pub(super) fn render(jobset: &JobSet, name: &str) -> Option<Value> {
    let (policy, template, _) = templates(jobset).find(|(.., volume)| jobset.claim_name(volume) == name)?;
    let mut claim = object::from_template(jobset, "v1", "PersistentVolumeClaim", name, template.to_json());
    object::set_name_label(&mut claim, jobset);
    if policy.retention_policy.as_ref().is_none_or(|retention| retention.when_deleted == RetentionPolicyType::Delete) {
        object::set_owner(&mut claim, jobset);
    }
    Some(claim)
}

fn templates(jobset: &JobSet) -> impl Iterator<Item = (&VolumeClaimPolicy, &ClaimTemplate, String)> {
    jobset.spec.volume_claim_policies.iter().flat_map(|policy| {
        policy.templates.iter().filter_map(move |template| Some((policy, template, name_of(template)?)))
    })
}

fn name_of(template: &ClaimTemplate) -> Option<String> {
    #[derive(Deserialize)]
    struct Named {
        metadata: Name,
    }
    #[derive(Deserialize)]
    struct Name {
        name: String,
    }
    Some(template.read::<Named>().ok()?.metadata.name)
}
