//! The accelerators that each JobSet's pods hold, as extended resources or through ResourceClaims.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use jobset_api::keys;
use jobset_syntax::devices::is_accelerator;
use jobset_syntax::json::{items, text};
use jobset_syntax::pod;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::{Resource, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cluster::{Cluster, refusal_code};
use crate::output;

const PLACED: &str = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";
const NANOS: i128 = 1_000_000_000;
/// Newest first. They agree on where a claim's devices are.
const CLAIM_VERSIONS: [&str; 4] = ["v1", "v1beta2", "v1beta1", "v1alpha3"];
/// Stands for the devices of a claim that cannot be read.
const UNREAD_CLAIM: &str = "resourceclaims";

/// A JobSet's namespace, name and UID. The UID is empty for pods that are older than its label.
pub(super) type Owner = (String, String, String);

#[derive(Default)]
pub(super) struct Holdings {
    /// By extended resource or DRA driver.
    pub(super) accelerators: BTreeMap<String, i64>,
    /// How many of those are in pods that are not ready.
    pub(super) unready: i64,
    pub(super) has_unready_pod: bool,
    /// The ResourceClaims, and whether a ready pod uses each. Several pods can share one.
    claims: HashMap<String, bool>,
}

impl Holdings {
    pub(super) fn total(&self) -> i64 {
        self.accelerators.values().sum()
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.unready += other.unready;
        self.has_unready_pod |= other.has_unready_pod;
        for (kind, count) in other.accelerators {
            *self.accelerators.entry(kind).or_default() += count;
        }
    }

    fn add(&mut self, kind: &str, count: i32, is_ready: bool) {
        if count > 0 && is_accelerator(kind) {
            *self.accelerators.entry(kind.to_owned()).or_default() += i64::from(count);
            self.unready += if is_ready { 0 } else { i64::from(count) };
        }
    }
}

/// What a pod holds, and whose it is. There are many, so nothing else is decoded.
#[derive(Deserialize)]
struct Holder {
    metadata: Metadata,
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
struct Metadata {
    namespace: String,
    labels: Labels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Labels {
    #[serde(rename = "jobset.sigs.k8s.io/jobset-name")]
    name: String,
    #[serde(rename = "jobset.sigs.k8s.io/jobset-uid")]
    uid: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    init_containers: Vec<Container>,
    containers: Vec<Container>,
    #[serde(skip_serializing)]
    resource_claims: Vec<ClaimReference>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    resources: Value,
    restart_policy: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Vec<Condition>,
    /// The claims that were made from templates.
    resource_claim_statuses: Vec<ClaimReference>,
}

#[derive(Deserialize)]
struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaimReference {
    resource_claim_name: Option<String>,
}

pub(super) async fn by_jobset(scope: &Cluster) -> Result<HashMap<Owner, Holdings>> {
    let mut all: HashMap<Owner, Holdings> = HashMap::new();
    let add = |Holder { metadata, spec, status }| {
        let held = all.entry((metadata.namespace, metadata.labels.name, metadata.labels.uid)).or_default();
        let is_ready = status.conditions.iter().any(|each| each.kind == "Ready" && each.status == "True");
        held.has_unready_pod |= !is_ready;
        for (resource, amount) in pod::requests(&json!(spec)).iter().filter(|(name, _)| pod::is_extended(name)) {
            held.add(resource, i32::try_from(amount.nanos() / NANOS).unwrap_or(i32::MAX), is_ready);
        }
        let references = spec.resource_claims.into_iter().chain(status.resource_claim_statuses);
        for claim in references.filter_map(|reference| reference.resource_claim_name) {
            *held.claims.entry(claim).or_default() |= is_ready;
        }
        Ok(())
    };
    scope.each::<Pod, Holder>(ListParams::default().labels(keys::JOBSET_NAME).fields(PLACED), add).await?;
    if all.values().any(|held| !held.claims.is_empty()) {
        add_claimed_devices(scope, &mut all).await;
    }
    Ok(all)
}

async fn add_claimed_devices(scope: &Cluster, all: &mut HashMap<Owner, Holdings>) {
    let drivers = drivers_by_claim(scope).await.unwrap_or_else(|error| {
        output::warn(&format!("each ResourceClaim is counted as one device: {}", output::describe(&error)));
        HashMap::new()
    });
    let unread = vec![UNREAD_CLAIM.to_owned()];
    for ((namespace, ..), held) in all {
        for (claim, is_ready) in std::mem::take(&mut held.claims) {
            for driver in drivers.get(&(namespace.clone(), claim)).unwrap_or(&unread) {
                held.add(driver, 1, is_ready);
            }
        }
    }
}

/// The driver of each allocated device, by the claim's namespace and name.
async fn drivers_by_claim(scope: &Cluster) -> Result<HashMap<(String, String), Vec<String>>> {
    let mut drivers = HashMap::new();
    for version in CLAIM_VERSIONS {
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("resource.k8s.io", version, "ResourceClaim"));
        let requests = kube::core::Request::new(DynamicObject::url_path(&kind, scope.one_namespace()));
        let add = |claim: DynamicObject| {
            let devices = items(&claim.data["status"]["allocation"]["devices"]["results"]).iter();
            // Admin access watches a device that someone else holds.
            let held = devices.filter(|device| device["adminAccess"] != true);
            let key = (claim.namespace().unwrap_or_default(), claim.name_any());
            drivers.insert(key, held.map(|device| text(&device["driver"]).to_owned()).collect());
            Ok(())
        };
        match scope.each_at(&requests, ListParams::default(), add).await {
            Err(error) if refusal_code(&error) == Some(404) => {}
            outcome => return outcome.map(|()| drivers),
        }
    }
    anyhow::bail!("the cluster serves no known version of resource.k8s.io")
}
