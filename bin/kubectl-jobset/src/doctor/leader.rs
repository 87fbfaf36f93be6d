//! Whether exactly one controller leads.

use anyhow::Result;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ListParams;

use super::finding::Finding;
use super::installation::Controller;
use crate::cluster::Cluster;

const USUAL_LEASE: &str = "6d4f6a47.jobset.x-k8s.io";
/// This machine's clock may be ahead of the leader's.
const SKEW_SECONDS: i64 = 15;

pub(super) async fn check(home: &Cluster, controllers: &[Controller]) -> Result<Vec<Finding>> {
    let configured = controllers.iter().filter_map(|it| it.configuration["leaderElection"]["resourceName"].as_str());
    let names: std::collections::BTreeSet<&str> = configured.chain([USUAL_LEASE]).collect();
    let mut leases = Vec::new();
    for name in names {
        leases.extend(home.list(ListParams::default().fields(&format!("metadata.name={name}")), Some::<Lease>).await?);
    }
    let mut leaders: Vec<String> = leases.iter().filter_map(holder_of).collect();
    let unelected = controllers.iter().filter(|controller| !controller.elects_a_leader());
    leaders.extend(unelected.map(|controller| format!("{}, which elects none", controller.name)));
    let are_apart = controllers.len() >= leaders.len() && controllers.iter().all(|it| !it.namespaces().is_empty());
    Ok(vec![match &leaders[..] {
        [] if leases.is_empty() && controllers.is_empty() => {
            Finding::note("there is no Lease, so nothing shows whether a controller runs")
        }
        [] => Finding::fault(
            "no controller holds the Lease, so no JobSet starts, restarts or ends",
            "look at the controller's pods and their logs; they need to get and update the Lease",
        ),
        [only] => Finding::ok(format!("the leader is {only}")),
        several if are_apart => Finding::ok(format!("each leads for its own namespaces: {}", several.join("; "))),
        several => Finding::fault(
            format!("{} controllers lead at once, and undo each other's work: {}", several.len(), several.join("; ")),
            "uninstall all but one",
        ),
    }])
}

fn holder_of(lease: &Lease) -> Option<String> {
    let spec = lease.spec.as_ref()?;
    let lasts_until = spec.renew_time.as_ref()?.0.as_second() + i64::from(spec.lease_duration_seconds?) + SKEW_SECONDS;
    let holder =
        spec.holder_identity.as_ref().filter(|it| !it.is_empty() && Timestamp::now().as_second() <= lasts_until)?;
    Some(format!("{holder}, in {}", lease.namespace()?))
}
