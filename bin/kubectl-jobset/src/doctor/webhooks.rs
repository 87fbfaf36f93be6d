//! Whether the webhooks answer. Each is asked about a JobSet that is never stored.

use anyhow::Result;
use jobset_api::{JobSet, keys};
use kube::api::PostParams;

use super::finding::Finding;
use super::probe;
use crate::cluster::Cluster;

const REINSTALL: &str = "install or upgrade the controller again, which registers them";

pub(super) async fn check(cluster: &Cluster) -> Result<Vec<Finding>> {
    let try_to_create = async |annotations| {
        let jobset: JobSet = serde_json::from_value(probe::jobset("image", annotations))?;
        anyhow::Ok(
            cluster.api::<JobSet>().create(&PostParams { dry_run: true, ..PostParams::default() }, &jobset).await,
        )
    };
    let defaulted = match try_to_create(&[]).await? {
        Err(kube::Error::Api(status)) if status.message.contains("failed calling webhook") => {
            let remedy = "see that a replica is ready, that the Service selects it, and that the API server may reach its port 9443";
            return Ok(vec![Finding::fault(
                format!("no JobSet can be created or changed: {}", status.message),
                remedy,
            )]);
        }
        answer => answer?,
    };
    let refusal = try_to_create(&[(keys::MAX_RESTARTS, "many")]).await?.err();
    let is_ours = matches!(refusal, Some(kube::Error::Api(status)) if status.message.contains(keys::MAX_RESTARTS));
    Ok(vec![match (defaulted.spec.success_policy.is_some(), is_ours) {
        (true, true) => Finding::ok("both webhooks answer, and are those of jobset-rs"),
        (false, _) => {
            Finding::fault(format!("no webhook gives a JobSet in {} its defaults", cluster.place()), REINSTALL)
        }
        (true, false) => Finding::fault(
            "a wrong option is accepted, so the validating webhook is missing or is upstream's",
            REINSTALL,
        ),
    }])
}
