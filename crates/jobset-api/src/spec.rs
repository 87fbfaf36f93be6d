//! What a JobSet runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rules;
use crate::scheduling::Scheduling;
use crate::wire::is_zero;
use crate::{
    FailurePolicy, JobTemplate, ReplicatedJobStatus, RestartStrategy, StartupPolicy, StartupPolicyOrder, SuccessPolicy,
    VolumeClaimPolicy,
};

/// The Jobs to run, and the policies that tie them together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [rules::ONE_WAY_TO_ORDER, rules::ONE_GROUP_HAS_NO_ORDER]))]
#[non_exhaustive]
pub struct JobSetSpec {
    /// The groups of identical Jobs. Their names and order are fixed at creation. A queue can change the scheduling
    /// fields of a suspended JobSet, `jobset-rs/on-edit` lets the templates change, and `jobset-rs/on-scale` the replicas.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub replicated_jobs: Vec<ReplicatedJob>,

    /// How pods find each other.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-validations" = [rules::IMMUTABLE]))]
    pub network: Option<Network>,

    /// Which Jobs must succeed for the JobSet to complete. By default, all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-validations" = [rules::IMMUTABLE]))]
    pub success_policy: Option<SuccessPolicy>,

    /// What a failed Job leads to. With no policy, it fails the JobSet, unless `jobset-rs/max-restarts` or a profile gives it a restart budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-validations" = [rules::IMMUTABLE]))]
    pub failure_policy: Option<FailurePolicy>,

    /// Whether ReplicatedJobs start one after another. Prefer `dependsOn`, which says more.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-validations" = [rules::IMMUTABLE]))]
    pub startup_policy: Option<StartupPolicy>,

    /// Set to true to stop all pods, and back to false to start them again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<bool>,

    /// One pod whose DNS name every Job and pod gets as the label and annotation
    /// `jobset.sigs.k8s.io/coordinator`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coordinator: Option<Coordinator>,

    /// The controller that runs this JobSet, as a path such as `example.com/trainer`, of at most 63
    /// characters. Unset, or `jobset.sigs.k8s.io/jobset-controller`, means the cluster's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed_by: Option<String>,

    /// Deletes the JobSet and its children this many seconds after it ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub ttl_seconds_after_finished: Option<i32>,

    /// Fails the JobSet this many seconds after `status.startTime`. A resume or a full restart
    /// starts the clock again.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub active_deadline_seconds: Option<i64>,

    /// Volumes that the Jobs share. A container mounts one by its template's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50), extend("x-kubernetes-validations" = [rules::IMMUTABLE]))]
    pub volume_claim_policies: Vec<VolumeClaimPolicy>,
    /// Gangs on Kubernetes 1.37, behind the feature gate `JobSetWorkloadAwareSchedulingAPI`. It can change
    /// only while the JobSet is suspended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduling: Option<Box<Scheduling>>,
}

impl JobSetSpec {
    /// Whether `suspend` is true.
    pub fn is_suspended(&self) -> bool {
        self.suspend == Some(true)
    }

    /// Whether the startup policy is `InOrder`.
    pub fn starts_in_order(&self) -> bool {
        self.startup_policy.as_ref().is_some_and(|policy| policy.startup_policy_order == StartupPolicyOrder::InOrder)
    }

    /// The failure policy's restart strategy, or the default.
    pub fn restart_strategy(&self) -> RestartStrategy {
        self.failure_policy.as_ref().map(|policy| policy.restart_strategy).unwrap_or_default()
    }

    /// What holds each ReplicatedJob back, given whether the one of a name has reached a status.
    ///
    /// `InOrder` is a dependency on the first ReplicatedJob that is not ready, except while suspended:
    /// then all Jobs are made, and the order applies to resuming them.
    pub fn awaited(&self, has_reached: impl Fn(&str, DependsOnStatus) -> bool) -> Vec<Vec<DependsOn>> {
        let in_order = self.starts_in_order() && !self.is_suspended();
        let mut starting: Option<DependsOn> = None;
        let mut all = Vec::with_capacity(self.replicated_jobs.len());
        for stage in &self.replicated_jobs {
            let unmet = stage.depends_on.iter().filter(|dependency| !has_reached(&dependency.name, dependency.status));
            all.push(unmet.chain(&starting).cloned().collect());
            if in_order && starting.is_none() && !has_reached(&stage.name, DependsOnStatus::DependencyReady) {
                starting = Some(DependsOn::new(&stage.name, DependsOnStatus::DependencyReady));
            }
        }
        all
    }

    /// The sum of all `replicas`.
    pub fn total_jobs(&self) -> i64 {
        self.replicated_jobs.iter().map(|each| i64::from(each.replicas.max(0))).sum()
    }
}

/// A number of identical Jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReplicatedJob {
    /// Unique in the JobSet. Its Jobs are called `<jobset>-<name>-<index>`.
    pub name: String,

    /// ReplicatedJobs in one group number their Jobs together, in the label
    /// `jobset.sigs.k8s.io/job-group-index`.
    #[serde(default = "default_group")]
    pub group_name: String,

    /// The Job to make. `completionMode` defaults to `Indexed`, and `restartPolicy` to `OnFailure`.
    pub template: JobTemplate,

    /// How many Jobs to make. It can change only under the annotation `jobset-rs/on-scale`.
    #[serde(default = "one")]
    #[schemars(range(min = 0))]
    pub replicas: i32,

    /// Earlier ReplicatedJobs to wait for. No Job is made until every one has reached its status.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5), extend(
        "x-kubernetes-list-type" = "map",
        "x-kubernetes-list-map-keys" = ["name"],
        "x-kubernetes-validations" = [rules::IMMUTABLE],
    ))]
    pub depends_on: Vec<DependsOn>,
}

pub(crate) fn default_group() -> String {
    "default".to_owned()
}

fn one() -> i32 {
    1
}

/// One thing that a ReplicatedJob waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DependsOn {
    /// A ReplicatedJob that comes earlier in the list.
    pub name: String,
    /// How far the earlier ReplicatedJob must have got.
    pub status: DependsOnStatus,
}

/// How far a dependency must have got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum DependsOnStatus {
    /// Each of its Jobs is ready or has finished.
    #[serde(rename = "Ready")]
    DependencyReady,
    /// Each of its Jobs has succeeded.
    #[serde(rename = "Complete")]
    DependencyComplete,
}

impl DependsOnStatus {
    /// Whether a dependency with this many `replicas` and these `counts` has got this far.
    pub fn is_reached(self, replicas: i32, counts: &ReplicatedJobStatus) -> bool {
        match self {
            Self::DependencyComplete => counts.succeeded >= replicas,
            Self::DependencyReady => {
                counts.ready.saturating_add(counts.succeeded).saturating_add(counts.failed) >= replicas
            }
        }
    }
}

impl std::fmt::Display for DependsOnStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::DependencyReady => "Ready",
            Self::DependencyComplete => "Complete",
        })
    }
}

impl std::fmt::Display for DependsOn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} to be {}", self.name, self.status)
    }
}

/// The DNS names of a JobSet's pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Network {
    /// Makes a headless Service, so that each pod answers at
    /// `<jobset>-<replicatedJob>-<jobIndex>-<podIndex>.<subdomain>`. Defaults to true.
    #[serde(rename = "enableDNSHostnames", skip_serializing_if = "Option::is_none")]
    pub enable_dns_hostnames: Option<bool>,
    /// The Service's name. Defaults to the JobSet's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subdomain: Option<String>,
    /// Lets a pod's name resolve before the pod is ready. Defaults to true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publish_not_ready_addresses: Option<bool>,
}

/// The pod that the others connect to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Coordinator {
    /// The coordinator's ReplicatedJob, which must be `Indexed` and set `completions`.
    pub replicated_job: String,
    /// The index of the coordinator's Job, from 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub job_index: i32,
    /// The coordinator's completion index, from 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub pod_index: i32,
}
