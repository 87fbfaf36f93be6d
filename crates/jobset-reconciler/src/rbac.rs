//! The permissions that a reconciler needs.

use jobset_api::options::GangScheduler;
use k8s_openapi::api::rbac::v1::PolicyRule;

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
        rule("", &["pods"], &["list", "watch", "delete", "deletecollection"]),
        rule("", &["pods/status"], &["patch"]),
        // Only for a restart that runs succeeded Jobs again under Kueue.
        rule("kueue.x-k8s.io", &["workloads"], &["list", "delete"]),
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

/// The rules that only a ClusterRole can give. Nothing but exclusive placement uses them.
pub fn cluster_rules() -> Vec<PolicyRule> {
    vec![rule("", &["nodes"], &["get"])]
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
