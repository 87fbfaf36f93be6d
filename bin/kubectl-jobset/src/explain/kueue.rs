//! What Kueue says of a JobSet's Workload.

use anyhow::Result;
use jobset_api::{JobSet, Progress, ReplicatedJobPhase, queue};
use jobset_syntax::json::{items, text};
use jobset_syntax::queue::KUEUE_VERSIONS;
use kube::api::ListParams;
use kube::core::Request;
use serde_json::Value;

use super::cause::{Finding, Kind};
use crate::cluster::{Cluster, refusal_code};
use crate::owner;

const NOT_READY_IN_TIME: &str = "PodsReadyTimeout";
const WAIT_FOR_PODS_READY: &str = "Kueue's waitForPodsReady needs every Job ready or succeeded, also those of a stage \
    that waits and those that a quorum can do without; raise its timeout, and set its recoveryTimeout to 0s";

/// It makes no request for a JobSet that cannot be in a queue.
pub(super) async fn causes(cluster: &Cluster, jobset: &JobSet, progress: &Progress) -> Result<Vec<Finding>> {
    // An owner's queue leaves no mark on the JobSet until it has admitted it.
    let may_wait_through_its_owner = jobset.spec.is_suspended() && owner::of(jobset).is_some();
    if !queue::is_queued(jobset) && !may_wait_through_its_owner {
        return Ok(Vec::new());
    }
    let params = ListParams::default().labels(&queue::workload_selector(jobset));
    let mut causes = Vec::new();
    for version in KUEUE_VERSIONS {
        let requests =
            Request::new(format!("/apis/kueue.x-k8s.io/{version}/namespaces/{}/workloads", cluster.namespace));
        let add = |workload: Value| {
            causes.extend(of_workload(&workload, progress));
            Ok(())
        };
        match cluster.each_at(&requests, params.clone(), add).await {
            Err(error) if refusal_code(&error) == Some(404) => {}
            outcome => return outcome.map(|()| causes),
        }
    }
    Ok(causes)
}

fn of_workload(workload: &Value, progress: &Progress) -> Vec<Finding> {
    let status = &workload["status"];
    let condition = |type_: &str, holds: &str| {
        items(&status["conditions"]).iter().find(|each| each["type"] == type_ && each["status"] == holds)
    };
    let mut found = Vec::new();
    if workload["spec"]["active"] == false {
        found.push((Kind::Queue, "is deactivated; set its spec.active to true to queue it again".to_owned()));
    }
    if let Some(eviction) = condition("Evicted", "True") {
        found.push((
            Kind::Queue,
            format!("was evicted ({}): {}", text(&eviction["reason"]), text(&eviction["message"])),
        ));
    }
    if let Some(pending) = condition("QuotaReserved", "False") {
        found.push((Kind::Queue, format!("has no quota: {}", text(&pending["message"]))));
    }
    if condition("QuotaReserved", "True").is_some() {
        for check in items(&status["admissionChecks"]).iter().filter(|check| check["state"] != "Ready") {
            let [name, state, message] = ["name", "state", "message"].map(|field| text(&check[field]));
            found.push((Kind::Queue, format!("waits for the admission check {name}, which is {state}: {message}")));
        }
    }

    let mut evictions = items(&status["schedulingStats"]["evictions"]).iter().chain(condition("Evicted", "True"));
    let is_healthy_with_jobs_missing = progress.steps.iter().any(|step| {
        let lacks_jobs = step.ready.saturating_add(step.succeeded) < step.replicas;
        lacks_jobs && matches!(step.phase, ReplicatedJobPhase::Waiting | ReplicatedJobPhase::Running)
    });
    let is_on_the_clock = condition("Admitted", "True").is_some() && condition("PodsReady", "False").is_some();
    if evictions.any(|eviction| eviction["reason"] == NOT_READY_IN_TIME) {
        found.push((Kind::Timeout, format!("has been evicted for not being ready in time. {WAIT_FOR_PODS_READY}")));
    } else if is_on_the_clock && is_healthy_with_jobs_missing {
        found.push((Kind::Timeout, format!("will be evicted if it is not ready in time. {WAIT_FOR_PODS_READY}")));
    }
    let name = text(&workload["metadata"]["name"]);
    found.into_iter().map(|(kind, detail)| Finding::new(kind, "workload", name, detail)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_workload_says_why_it_waits_or_was_evicted() {
        let stage = |name| json!({"name": name, "template": {}, "dependsOn": if name == "b" { json!([{"name": "a", "status": "Complete"}]) } else { json!([]) }});
        let jobset = serde_json::from_value(json!({"spec": {"replicatedJobs": [stage("a"), stage("b")]}})).unwrap();
        let condition = |type_, status, reason| json!({"type": type_, "status": status, "reason": reason, "message": "so says Kueue"});
        let table = [
            (json!({"conditions": [condition("QuotaReserved", "False", "Pending")]}), "has no quota: so says Kueue"),
            (json!({"conditions": [condition("Evicted", "True", NOT_READY_IN_TIME)]}), "waitForPodsReady"),
            (json!({"schedulingStats": {"evictions": [{"reason": NOT_READY_IN_TIME}]}}), "has been evicted"),
            (
                json!({"conditions": [condition("Admitted", "True", ""), condition("PodsReady", "False", "")]}),
                "will be evicted",
            ),
            (
                json!({"conditions": [condition("QuotaReserved", "True", "")], "admissionChecks": [{"name": "nodes", "state": "Pending"}]}),
                "check nodes",
            ),
        ];
        for (status, words) in table {
            let said = super::super::cause::text(&of_workload(&json!({"status": status}), &Progress::of(&jobset)));
            assert!(said.contains(words), "{said}");
        }
    }
}
