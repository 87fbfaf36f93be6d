//! Whether a new JobSet may use a claim that is already there.

use jobset_api::{JobSet, keys};
use jobset_syntax::json::text;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use super::review::in_words;
use crate::checks::claims::{Claim, claims};
use crate::{Verdict, meaning, schema};
use jobset_syntax::names as syntax;

/// What the API server, its admission plugins or a binding fill in when a template leaves it out.
const FILLED_IN: [&str; 5] =
    ["storageClassName", "volumeName", "volumeAttributesClassName", "dataSource", "dataSourceRef"];

pub(super) async fn check(client: &Client, namespace: &str, jobset: &Value, verdict: &mut Verdict) {
    let api: Api<PersistentVolumeClaim> = Api::namespaced(client.clone(), namespace);
    let named = JobSet::builder(text(&jobset["metadata"]["name"])).build();
    for claim in claims(&jobset["spec"]) {
        let name = named.claim_name(claim.name);
        if !syntax::is_subdomain(&name) {
            continue;
        }
        match api.get_opt(&name).await {
            Ok(None) => {}
            Ok(Some(existing)) => match holder(client, namespace, named.name(), &existing).await {
                Holder::Nobody => check_reuse(&jobset["spec"], &claim, &name, json!(existing.spec), verdict),
                Holder::SameJobSet => {}
                Holder::Deletion => {
                    verdict.refuse(
                        claim.path,
                        format!("the claim {name} is still being deleted; try again once it is gone"),
                    );
                }
                Holder::OtherJobSet(other) => verdict.refuse(
                    format!("{}.metadata.name", claim.path),
                    format!("gives the claim {name}, which was made for the JobSet {other}; choose another name"),
                ),
            },
            Err(error) => {
                return verdict.refuse(
                    claim.path,
                    format!("cannot find out whether the claim {name} exists: {}", in_words(&error)),
                );
            }
        }
    }
}

/// Who has a say over a claim that exists.
enum Holder {
    Nobody,
    /// The JobSet exists already, so this is an update, or a creation that the API server will refuse for that.
    SameJobSet,
    Deletion,
    OtherJobSet(String),
}

async fn holder(client: &Client, namespace: &str, jobset: &str, claim: &PersistentVolumeClaim) -> Holder {
    if claim.metadata.deletion_timestamp.is_some() {
        return Holder::Deletion;
    }
    let owner = claim.owner_references().iter().find(|owner| owner.kind == "JobSet");
    let made_for = owner.map(|owner| &owner.name).or(claim.labels().get(keys::JOBSET_NAME));
    // The claim `data-a-b` is both `data` of the JobSet `a-b`, and `data-a` of the JobSet `b`.
    if let Some(other) = made_for.filter(|name| *name != jobset && claim.name_any().ends_with(&format!("-{name}"))) {
        return Holder::OtherJobSet(other.clone());
    }
    let Some(owner) = owner else { return Holder::Nobody };
    match Api::<JobSet>::namespaced(client.clone(), namespace).get_metadata_opt(&owner.name).await {
        Ok(Some(found)) if found.uid().as_ref() == Some(&owner.uid) && found.metadata.deletion_timestamp.is_none() => {
            if owner.name == jobset {
                Holder::SameJobSet
            } else {
                Holder::OtherJobSet(owner.name.clone())
            }
        }
        // The garbage collector has yet to reach the claim.
        Ok(_) => Holder::Deletion,
        Err(_) => Holder::Nobody,
    }
}

fn check_reuse(spec: &Value, claim: &Claim<'_>, name: &str, mut existing: Value, verdict: &mut Verdict) {
    if spec["volumeClaimPolicies"][claim.policy_index]["retentionPolicy"]["whenDeleted"] != "Retain" {
        let path = format!("spec.volumeClaimPolicies[{}].retentionPolicy.whenDeleted", claim.policy_index);
        verdict.refuse(path, format!("must be Retain, because the claim {name} already exists"));
    }
    let wanted = claim.template["spec"].clone();
    if let Some(fields) = existing.as_object_mut() {
        fields.retain(|key, _| !FILLED_IN.contains(&key.as_str()) || !wanted[key].is_null());
    }
    let policy = &schema::field(schema::spec(), "volumeClaimPolicies")["items"];
    let schema = schema::field(&schema::field(policy, "templates")["items"], "spec");
    let [existing, wanted] = [existing, wanted].map(|mut spec| {
        crate::defaults::fill(&mut spec, (&["volumeMode"], "Filesystem".into()));
        crate::defaults::list_at(&mut spec, "/accessModes").sort_by(|a, b| text(a).cmp(text(b)));
        meaning::of(&spec, schema)
    });
    for field in meaning::differences(&existing, &wanted, schema, &format!("{}.spec", claim.path)) {
        verdict.refuse(field, format!("differs from the existing claim {name}"));
    }
}
