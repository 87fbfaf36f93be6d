//! Whether a new JobSet may use a claim that is already there.

use jobset_syntax::json::text;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::{Api, Client};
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
    let named = jobset_api::JobSet::builder(text(&jobset["metadata"]["name"])).build();
    for claim in claims(&jobset["spec"]) {
        let name = named.claim_name(claim.name);
        if !syntax::is_subdomain(&name) {
            continue;
        }
        match api.get_opt(&name).await {
            Ok(None) => {}
            Ok(Some(existing)) => check_reuse(&jobset["spec"], &claim, &name, json!(existing.spec), verdict),
            Err(error) => {
                return verdict.refuse(
                    claim.path,
                    format!("cannot find out whether the claim {name} exists: {}", in_words(&error)),
                );
            }
        }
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
