//! `status.progress` and `status.stacks`.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::is_false;

/// How far a supervised run has got. It is written at an attempt's first step and at a checkpoint, and otherwise at most every 30 seconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TrainingProgress {
    /// The latest step, if the run tells its steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<i64>,
    /// The epoch of `step`, if the run's steps begin again in each epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<i64>,
    /// The last step of the run or of its epoch, if the run tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<i64>,
    /// Up to eight of the run's own figures, as it wrote them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, String>,
    /// When the run last made progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_progress_time: Option<Time>,
    /// When the run will reach `total`, at the pace of this attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_end_time: Option<Time>,
    /// The step of the latest checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_step: Option<i64>,
    /// The epoch of `savedStep`, if the run's steps begin again in each epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_epoch: Option<i64>,
    /// When the latest checkpoint was complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_time: Option<Time>,
    /// Since when the run's work would be lost at a stop. Unset for a run whose checkpoints cannot be seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsaved_since: Option<Time>,
    /// Since when one of the run's metrics has been NaN or infinite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_a_number_since: Option<Time>,
    /// The name of the metric that is NaN or infinite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_a_number_metric: Option<String>,
    /// When the progress was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update_time: Option<Time>,
}

impl TrainingProgress {
    /// How many seconds of work a stop would lose, as of the latest progress.
    pub fn seconds_at_risk(&self) -> Option<i64> {
        let [from, to] = [&self.unsaved_since, &self.last_progress_time].map(|time| Some(time.as_ref()?.0.as_second()));
        Some((to? - from?).max(0))
    }
}

/// The ranks of a silent run that are at the same place in their Python code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RankGroup {
    /// How many ranks are in the group.
    pub count: i64,
    /// The ranks' numbers, such as `0-516,518-1023`. A long list is cut short.
    pub ranks: String,
    /// The ranks' innermost function, with the innermost file and line of the run's own code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// The rank's pod, if the group has only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
    /// The rank's node, if the group has only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The group is one rank, and the others wait for it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub stands_out: bool,
}

impl RankGroup {
    /// Such as "1,023 ranks wait in `all_reduce` (train.py:88); rank 517, in pod P on node N, is in `load` (data.py:12)".
    pub fn in_words(groups: &[Self]) -> String {
        let has_odd_rank = groups.iter().any(|group| group.stands_out);
        groups.iter().map(|group| group.clause(has_odd_rank)).collect::<Vec<_>>().join("; ")
    }

    fn clause(&self, has_odd_rank: bool) -> String {
        let Self { count, ranks, .. } = self;
        let place = self.place.as_deref().unwrap_or(if *count == 1 { "a place of its own" } else { "one place" });
        let node = self.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
        let in_thousands =
            if *count < 1000 { count.to_string() } else { format!("{},{:03}", count / 1000, count % 1000) };
        match &self.pod {
            Some(pod) => format!("rank {ranks}, in pod {pod}{node}, is in {place}"),
            None if has_odd_rank => format!("{in_thousands} ranks wait in {place}"),
            None => format!("{in_thousands} ranks ({ranks}) are in {place}"),
        }
    }
}
