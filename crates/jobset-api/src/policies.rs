//! The policies in a JobSet's spec.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rules;
use crate::{ClaimTemplate, UnknownName};

/// When a JobSet is complete.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SuccessPolicy {
    /// How many of the targeted Jobs must succeed.
    pub operator: Operator,
    /// The ReplicatedJobs that count. Empty means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub target_replicated_jobs: Vec<String>,
}

/// How many of the targeted Jobs must succeed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Operator {
    /// Every one.
    #[default]
    All,
    /// At least one.
    Any,
}

/// What a failed Job leads to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "WrittenFailurePolicy", into = "WrittenFailurePolicy")]
#[non_exhaustive]
pub struct FailurePolicy {
    /// How many counted restarts are allowed, of the JobSet and of single Jobs together.
    pub max_restarts: i32,
    /// How the Jobs are restarted.
    pub restart_strategy: RestartStrategy,
    /// Tried in order; the first that matches a failed Job decides.
    pub rules: Vec<FailurePolicyRule>,
    /// `maxRestarts: 0` was written out, so it outranks a profile's budget.
    pub(crate) writes_zero_restarts: bool,
}

impl FailurePolicy {
    pub(crate) fn writes_max_restarts(&self) -> bool {
        self.max_restarts != 0 || self.writes_zero_restarts
    }
}

/// A [`FailurePolicy`] as it is stored.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "What a failed Job leads to.")]
struct WrittenFailurePolicy {
    /// How many counted restarts are allowed, of the JobSet and of single Jobs together. Under
    /// `InPlaceRestart` it also bounds each container's restarts.
    #[serde(skip_serializing_if = "Option::is_none")]
    max_restarts: Option<i32>,
    /// How the Jobs are restarted.
    #[serde(default)]
    restart_strategy: RestartStrategy,
    /// Tried in order; the first that matches a failed Job decides. With no match, the action is
    /// `RestartJobSet`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rules: Vec<FailurePolicyRule>,
}

impl From<WrittenFailurePolicy> for FailurePolicy {
    fn from(WrittenFailurePolicy { max_restarts, restart_strategy, rules }: WrittenFailurePolicy) -> Self {
        let writes_zero_restarts = max_restarts == Some(0);
        Self { max_restarts: max_restarts.unwrap_or(0), restart_strategy, rules, writes_zero_restarts }
    }
}

impl From<FailurePolicy> for WrittenFailurePolicy {
    fn from(policy: FailurePolicy) -> Self {
        let max_restarts = policy.writes_max_restarts().then_some(policy.max_restarts);
        Self { max_restarts, restart_strategy: policy.restart_strategy, rules: policy.rules }
    }
}

/// How Jobs are restarted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum RestartStrategy {
    /// Each Job is made again as soon as its old self is gone.
    #[default]
    Recreate,
    /// No Job is made until all old Jobs and their pods are gone.
    BlockingRecreate,
    /// Agents restart the containers and the pods stay. A failed Job falls back to `Recreate`.
    InPlaceRestart,
}

/// An action for some failures. A failure must meet every requirement that is not empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("required" = ["action", "name"]))]
#[non_exhaustive]
pub struct FailurePolicyRule {
    /// Unique among the rules: a letter, then letters, digits and `_,:`. Defaults to
    /// `failurePolicyRule<index>`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// What the failure of a matching Job leads to.
    pub action: FailurePolicyAction,
    /// The Job's failure reason must be one of these, such as `PodFailurePolicy`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on_job_failure_reasons: Vec<String>,
    /// The Job's failure message must contain a match for one of these regexes, in Go's syntax.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on_job_failure_message_patterns: Vec<String>,
    /// The Job must belong to one of these ReplicatedJobs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub target_replicated_jobs: Vec<String>,
}

/// What to do about a failed Job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[non_exhaustive]
pub enum FailurePolicyAction {
    /// Fail the JobSet.
    FailJobSet,
    /// Restart every Job, or fail the JobSet once `maxRestarts` is used up.
    RestartJobSet,
    /// Restart every Job, without counting it.
    RestartJobSetAndIgnoreMaxRestarts,
    /// Restart that Job alone, or fail the JobSet once `maxRestarts` is used up.
    RestartJob,
    /// Restart that Job alone, without counting it.
    RestartJobAndIgnoreMaxRestarts,
}

impl FailurePolicyAction {
    /// Whether this is a restart that counts against `maxRestarts`.
    pub fn is_charged(self) -> bool {
        matches!(self, Self::RestartJobSet | Self::RestartJob)
    }

    /// Whether this restarts the failed Job and leaves the others running.
    pub fn restarts_one_job(self) -> bool {
        matches!(self, Self::RestartJob | Self::RestartJobAndIgnoreMaxRestarts)
    }
}

/// The order in which ReplicatedJobs start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StartupPolicy {
    /// Whether the ReplicatedJobs start together, or one after another.
    pub startup_policy_order: StartupPolicyOrder,
}

/// Whether the ReplicatedJobs start together, or one after another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum StartupPolicyOrder {
    /// Only `dependsOn` holds a ReplicatedJob back.
    #[default]
    AnyOrder,
    /// Each starts when those before it are ready. It cannot be combined with `dependsOn`.
    InOrder,
}

/// Claims that the Jobs share, and what becomes of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [rules::CLAIMS_NAME_NO_NAMESPACE]))]
#[non_exhaustive]
pub struct VolumeClaimPolicy {
    /// Each becomes a claim called `<template name>-<jobset>`. Some container must mount it, and no
    /// pod may declare a volume of the same name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50))]
    pub templates: Vec<ClaimTemplate>,
    /// Whether the claims outlive the JobSet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention_policy: Option<VolumeRetentionPolicy>,
}

/// Whether claims outlive their JobSet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct VolumeRetentionPolicy {
    /// What deleting the JobSet does to the claims.
    #[serde(default)]
    pub when_deleted: RetentionPolicyType,
}

/// What deleting a JobSet does to its claims.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum RetentionPolicyType {
    /// They go with it.
    #[default]
    Delete,
    /// They stay, and a later JobSet of the same name uses them.
    Retain,
}

/// What a suspension does to the Jobs: the value of [`keys::SUSPEND_POLICY`](crate::keys::SUSPEND_POLICY).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[non_exhaustive]
pub enum SuspendPolicy {
    /// The Jobs are suspended.
    #[default]
    KeepJobs,
    /// Unfinished Jobs are deleted, and made afresh on resume.
    DeleteJobs,
}

impl std::str::FromStr for SuspendPolicy {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        crate::features::variant_named("suspend policy", name)
    }
}
