//! `status.progress`.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How far a supervised run has got. It is written at an attempt's first step, and then at most every 30 seconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TrainingProgress {
    /// The latest step, if the run tells its steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<i64>,
    /// The last step, if the run tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<i64>,
    /// Up to eight of the run's own figures, as it wrote them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, String>,
    /// When the run last made progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_progress_time: Option<Time>,
    /// When it will reach `total`, at the pace of this attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_end_time: Option<Time>,
    /// When this was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update_time: Option<Time>,
}
