//! The permissions that a reconciler needs.

use k8s_openapi::api::rbac::v1::PolicyRule;

use crate::nodes::NodeRecord;
use crate::options::GangScheduler;

/// The rules for a Role in each watched namespace, or for one ClusterRole.
pub fn namespaced_rules() -> Vec<PolicyRule> {
    vec![
        rule("jobset.x-k8s.io", &["jobsets"], &["get", "list", "watch", "delete"]),
        rule("jobset.x-k8s.io", &["jobsets/status"], &["patch"]),
        // Some clusters ask this of whoever sets `blockOwnerDeletion`.
        rule("jobset.x-k8s.io", &["jobsets/finalizers"], &["update"]),
        rule("batch", &["jobs"], &["get", "list", "watch", "create", "patch", "delete"]),
        rule("batch", &["jobs/status"], &["patch"]),
        rule("", &["services", "persistentvolumeclaims"], &["list", "watch", "create"]),
        rule("", &["services"], &["patch"]),
        rule("", &["pods"], &["list", "watch", "patch", "delete", "deletecollection"]),
        rule("", &["pods/status"], &["patch"]),
        // Only for a restart that runs succeeded Jobs again under Kueue.
        rule("kueue.x-k8s.io", &["workloads"], &["list", "delete"]),
        // Only for `jobset-rs/checkpoint-wait`.
        rule("policy", &["poddisruptionbudgets"], &["list", "watch", "create", "delete"]),
        rule("events.k8s.io", &["events"], &["create", "patch"]),
    ]
}

/// What to add to [`namespaced_rules`] for JobSets that use this gang scheduler. `Native` covers `spec.scheduling`.
pub fn gang_rules(scheduler: GangScheduler) -> Vec<PolicyRule> {
    let verbs = ["list", "watch", "create", "patch", "delete"];
    match scheduler {
        GangScheduler::Volcano => vec![rule("scheduling.volcano.sh", &["podgroups"], &verbs)],
        GangScheduler::Coscheduling => vec![rule("scheduling.x-k8s.io", &["podgroups"], &verbs)],
        GangScheduler::KAI => vec![rule("scheduling.run.ai", &["podgroups"], &verbs)],
        _ => vec![rule("scheduling.k8s.io", &["podgroups", "workloads"], &verbs)],
    }
}

/// The rules that only a ClusterRole can give. They are for exclusive placement and for unhealthy nodes.
pub fn cluster_rules() -> Vec<PolicyRule> {
    vec![rule("", &["nodes"], &["get", "list", "watch"])]
}

/// The rules for a Role in the client's default namespace, where the record of failures by node is kept.
pub fn home_rules() -> Vec<PolicyRule> {
    let resource_names = Some(vec![NodeRecord::NAME.to_owned()]);
    vec![
        rule("", &["configmaps"], &["create"]),
        PolicyRule { resource_names, ..rule("", &["configmaps"], &["get", "update"]) },
    ]
}

fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> PolicyRule {
    let owned = |names: &[&str]| names.iter().map(ToString::to_string).collect();
    PolicyRule {
        api_groups: Some(owned(&[group])),
        resources: Some(owned(resources)),
        verbs: owned(verbs),
        ..PolicyRule::default()
    }
}
