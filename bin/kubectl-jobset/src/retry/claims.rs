//! Claims are named for their JobSet, so a new name would get new, empty ones.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use jobset_api::{ClaimTemplate, JobSet, RetentionPolicyType};
use jobset_syntax::json::{append, items, object_at, text};
use jobset_syntax::pod::mounts;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::{Value, json};

use super::{edit_pods, pods, warn};
use crate::cluster::{Cluster, unless_forbidden};

/// The names under which containers mount claims that are made from templates.
pub(super) type Volumes = BTreeSet<String>;

pub(super) fn volumes(jobset: &JobSet) -> Volumes {
    jobset.spec.volume_claim_policies.iter().flat_map(|policy| &policy.templates).map(name_of).collect()
}

/// The volumes whose claims outlive the old JobSet and are still there.
pub(super) async fn retained(old: &JobSet, cluster: &Cluster) -> Result<Volumes> {
    let mut retained = Volumes::new();
    for policy in &old.spec.volume_claim_policies {
        if policy.retention_policy.as_ref().is_none_or(|each| each.when_deleted != RetentionPolicyType::Retain) {
            continue;
        }
        for volume in policy.templates.iter().map(name_of) {
            if is_usable(&old.claim_name(&volume), cluster).await? {
                retained.insert(volume);
            }
        }
    }
    Ok(retained)
}

/// Someone who may not read claims has to take it on trust.
async fn is_usable(claim: &str, cluster: &Cluster) -> Result<bool> {
    let found = cluster.api::<PersistentVolumeClaim>().get_metadata_opt(claim).await;
    let found = unless_forbidden(found.map_err(Into::into))?;
    Ok(found.is_none_or(|claim| claim.is_some_and(|claim| claim.metadata.deletion_timestamp.is_none())))
}

/// Mounts the retained claims by name, and keeps the templates of the others that are still used.
pub(super) async fn carry_over(new: &mut JobSet, old: &JobSet, retained: &Volumes, cluster: &Cluster) -> Result<()> {
    let mut fresh = &volumes(old) - retained;
    fresh.retain(|volume| pods(new).any(|(_, pod)| mounts(&pod["spec"], volume)));
    for policy in &mut new.spec.volume_claim_policies {
        policy.templates.retain(|template| fresh.contains(&name_of(template)));
    }
    new.spec.volume_claim_policies.retain(|policy| !policy.templates.is_empty());

    let renamed: Vec<_> = fresh.iter().map(|volume| (old.claim_name(volume), new.claim_name(volume))).collect();
    edit_pods(new, |_, pod| {
        let declared = pod["spec"].get_mut("volumes").and_then(Value::as_array_mut).into_iter().flatten();
        for name in declared.filter_map(|volume| volume.pointer_mut("/persistentVolumeClaim/claimName")) {
            if let Some((_, new_name)) = renamed.iter().find(|(old_name, _)| name == old_name) {
                *name = new_name.as_str().into();
            }
        }
        for volume in retained {
            if mounts(&pod["spec"], volume) {
                let claim = json!({"name": volume, "persistentVolumeClaim": {"claimName": old.claim_name(volume)}});
                append(object_at(pod, &["spec"]), "volumes", claim);
            }
        }
    });
    let named: BTreeSet<String> = pods(new).flat_map(|(_, pod)| claims_named_in(&pod)).collect();
    for claim in named.iter().filter(|claim| renamed.iter().all(|(_, new_name)| new_name != *claim)) {
        ensure!(is_usable(claim, cluster).await?, "its pods need the claim {claim}, which is gone or is being deleted");
    }
    for volume in fresh {
        warn(&format!("the volume {volume} was not retained, so the new run gets an empty one"));
    }
    Ok(())
}

/// Whether a pod template mounts one of the JobSet's volumes, by the volume's name or by its claim's.
pub(super) fn uses(pod: &Value, volume: &str, jobset: &JobSet) -> bool {
    mounts(&pod["spec"], volume) || claims_named_in(pod).contains(&jobset.claim_name(volume))
}

fn claims_named_in(pod: &Value) -> Vec<String> {
    let names = items(&pod["spec"]["volumes"]).iter().map(|volume| text(&volume["persistentVolumeClaim"]["claimName"]));
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

fn name_of(template: &ClaimTemplate) -> String {
    text(&template.to_json()["metadata"]["name"]).to_owned()
}
