//! `spec.scheduling`: the Workload and PodGroups of Kubernetes 1.37 to make.
//!
//! The types are this crate's own, so that they exist whichever `k8s-openapi` version a program picks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rules;

/// The most groups that one Workload holds.
pub const MAX_GROUPS: usize = 8;

/// One group for the whole JobSet, or with `replicatedJobs` one for each entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [rules::ENTRIES_OR_ONE_GROUP]))]
#[non_exhaustive]
pub struct Scheduling {
    /// Whether the pods are placed together. Defaults to `gang`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduling_policy: Option<Policy<DerivedGang>>,
    /// Where the pods may be placed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduling_constraints: Option<Constraints>,
    /// Whether the pods are preempted one by one, or together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disruption_mode: Option<DisruptionMode>,
    /// The groups. Each ReplicatedJob must be in exactly one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50))]
    pub replicated_jobs: Vec<Entry>,
}

/// One group of ReplicatedJobs, or with `job` one group for each Job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [rules::JOB_OR_ONE_GROUP, rules::JOB_HAS_ONE_TARGET]))]
#[non_exhaustive]
pub struct Entry {
    /// The ReplicatedJobs in the group.
    #[schemars(length(min = 1, max = 50), inner(length(max = 256)), extend("x-kubernetes-list-type" = "set"))]
    pub target_replicated_jobs: Vec<String>,
    /// Whether the pods are placed together. Defaults to `gang`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduling_policy: Option<Policy<DerivedGang>>,
    /// Where the pods may be placed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduling_constraints: Option<Constraints>,
    /// Whether the pods are preempted one by one, or together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disruption_mode: Option<DisruptionMode>,
    /// Makes a group for each Job of the one target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<JobGroup>,
}

/// The group that each Job gets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobGroup {
    /// Whether the pods are placed together. Defaults to `gang`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduling_policy: Option<Policy<JobGang>>,
    /// Where the pods may be placed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduling_constraints: Option<Constraints>,
    /// Whether the pods are preempted one by one, or together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disruption_mode: Option<DisruptionMode>,
    /// Claims that the group's pods share. Each pod must declare the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 4))]
    pub resource_claims: Vec<ResourceClaim>,
}

/// Exactly one of two ways to place a group's pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [rules::BASIC_OR_GANG]))]
#[non_exhaustive]
pub struct Policy<Gang> {
    /// The pods are placed one by one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basic: Option<Chosen>,
    /// All of the pods are placed, or none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gang: Option<Gang>,
}

/// A gang whose size is the sum of `parallelism` times `replicas`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [rules::NO_MIN_GROUP_COUNT]))]
#[non_exhaustive]
pub struct DerivedGang {
    /// A number of groups to place together. It is not supported, and is always refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_group_count: Option<i32>,
}

/// The gang of one Job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobGang {
    /// How many pods must be placed together. Defaults to `parallelism`, which is also the most.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub min_count: Option<i32>,
}

/// A choice that takes no settings: `{}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Chosen {}

/// Where a group's pods may be placed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Constraints {
    /// The domain that holds all of the group's pods.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1))]
    pub topology: Vec<Topology>,
}

/// A kind of topology domain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Topology {
    /// The node label whose values are the domains.
    pub key: String,
}

/// Exactly one of two ways to preempt a group's pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [rules::SINGLE_OR_ALL]))]
#[non_exhaustive]
pub struct DisruptionMode {
    /// The pods are preempted one by one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub single: Option<Chosen>,
    /// The pods are preempted together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub all: Option<Chosen>,
}

/// A claim that a group's pods share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ResourceClaim {
    /// What the pods call the claim.
    pub name: String,
    /// An existing ResourceClaim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_claim_name: Option<String>,
    /// A ResourceClaimTemplate, from which one claim is made for the group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_claim_template_name: Option<String>,
}
