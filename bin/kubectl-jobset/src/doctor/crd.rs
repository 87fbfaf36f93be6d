//! Whether the installed CRD is ours, and current.

use anyhow::Result;
use jobset_api::JobSet;
use jobset_syntax::json::{fields, items, text};
use k8s_openapi::Resource;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Api;
use serde_json::{Value, json};

use super::finding::{Finding, some_of};
use crate::cluster::Cluster;

const APPLY: &str = "kubectl apply --server-side --force-conflicts -f crds/";

pub(super) async fn check(cluster: &Cluster) -> Result<Vec<Finding>> {
    let ours = jobset_api::crd();
    let all = Api::<CustomResourceDefinition>::all(cluster.client.clone());
    let Some(installed) = all.get_opt(text(&ours["metadata"]["name"])).await? else {
        return Ok(vec![Finding::fault("the JobSet CRD is not installed", APPLY)]);
    };
    let installed = json!(installed);
    let mut findings = Vec::new();
    if installed["spec"]["conversion"]["strategy"] == "Webhook" {
        let remedy = "see that no JobSet is stored in another version, and then remove spec.conversion from the CRD";
        findings.push(Finding::fault("the CRD uses a conversion webhook, which jobset-rs does not serve", remedy));
    }
    for version in items(&installed["status"]["storedVersions"]).iter().filter(|version| **version != JobSet::VERSION) {
        let remedy = format!(
            "with upstream still running, make {} the storage version, write each JobSet again, and take {version} out of the CRD's status.storedVersions",
            JobSet::VERSION
        );
        findings
            .push(Finding::fault(format!("JobSets may be stored as {version}, which jobset-rs cannot read"), remedy));
    }
    let schema = schema_of(&installed);
    let mut missing = Vec::new();
    find_missing(schema_of(&ours), schema, "", &mut missing);
    findings.push(if missing.is_empty() {
        Finding::ok("the CRD is that of jobset-rs, and is current")
    } else if schema["properties"]["status"]["properties"]["attempts"].is_null() {
        Finding::fault("the CRD is upstream's, so no phase, message or history is stored", APPLY)
    } else {
        Finding::fault(format!("the CRD is of an older jobset-rs, and lacks {}", some_of(&missing)), APPLY)
    });
    Ok(findings)
}

fn schema_of(crd: &Value) -> &Value {
    let version = items(&crd["spec"]["versions"]).iter().find(|version| version["name"] == JobSet::VERSION);
    version.map_or(&Value::Null, |version| &version["schema"]["openAPIV3Schema"])
}

fn find_missing(ours: &Value, installed: &Value, path: &str, missing: &mut Vec<String>) {
    if ours["items"].is_object() {
        return find_missing(&ours["items"], &installed["items"], path, missing);
    }
    for (name, field) in fields(&ours["properties"]) {
        let path = format!("{path}.{name}");
        match &installed["properties"][name] {
            Value::Null => missing.push(path),
            installed => find_missing(field, installed, &path, missing),
        }
    }
}
