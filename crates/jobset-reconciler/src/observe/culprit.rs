//! Finding, among a failed Job's pods, the one with which the failure began.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::Deserialize;

use jobset_planner::decode::metadata::Metadata;
use jobset_planner::model::plan::Inquest;
use jobset_planner::model::pod::Culprit;

#[derive(Deserialize)]
struct List<'a> {
    #[serde(borrow)]
    items: Vec<Pod<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pod<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    node_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    conditions: Vec<Condition>,
    init_container_statuses: Vec<Container>,
    container_statuses: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    #[serde(rename = "type")]
    type_: String,
    status: String,
    last_transition_time: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    state: State,
    last_state: State,
}

#[derive(Default, Deserialize)]
struct State {
    terminated: Option<Exit>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Exit {
    exit_code: i32,
    finished_at: Option<Time>,
}

/// The strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// It failed or was disrupted before anyone deleted it.
    FailedByItself,
    /// Someone deleted it before the Job failed.
    DeletedFirst,
    /// It is on a node, and is not ready.
    Unready,
}

/// `list` is the JSON of a list of pods.
pub(crate) fn find(list: &str, inquest: &Inquest) -> Option<Culprit> {
    let List { items } = serde_json::from_str(list).ok()?;
    let suspects = items.iter().filter_map(|pod| Some((pod.evidence(inquest)?, pod)));
    let (_, pod) = suspects.min_by_key(|(evidence, _)| *evidence)?;
    Some(Culprit {
        pod: pod.metadata.name.to_string(),
        node: pod.spec.node_name.clone(),
        exit_code: pod.first_bad_exit().map(|exit| exit.exit_code),
    })
}

/// An unknown time comes last.
fn second(time: Option<&Time>) -> i64 {
    time.map_or(i64::MAX, |time| time.0.as_second())
}

impl Pod<'_> {
    /// What points to this pod, and the second of it.
    fn evidence(&self, inquest: &Inquest) -> Option<(Evidence, i64)> {
        let deleted_at = self.deleted_at();
        let exited_at = self.first_bad_exit().map(|exit| second(exit.finished_at.as_ref()));
        // The Job controller deletes a crash-looping pod within the second of its last exit.
        let has_looped = self.containers().any(|each| each.last_state.terminated.is_some());
        let failed_at = inquest.failed_at.map_or(i64::MAX, k8s_openapi::jiff::Timestamp::as_second);

        if let Some(exited_at) = exited_at
            && deleted_at.is_none_or(|deleted_at| exited_at < deleted_at || (has_looped && exited_at == deleted_at))
        {
            Some((Evidence::FailedByItself, exited_at))
        } else if let Some(disruption) = self.condition("DisruptionTarget") {
            let at = second(disruption.last_transition_time.as_ref());
            Some((Evidence::FailedByItself, at.min(deleted_at.unwrap_or(at))))
        } else if self.status.phase == "Failed" && deleted_at.is_none() {
            Some((Evidence::FailedByItself, i64::MAX))
        } else if let Some(deleted_at) = deleted_at.filter(|deleted_at| *deleted_at < failed_at) {
            Some((Evidence::DeletedFirst, deleted_at))
        } else if inquest.timed_out && self.is_unready_on_a_node() {
            Some((Evidence::Unready, 0))
        } else {
            None
        }
    }

    fn is_unready_on_a_node(&self) -> bool {
        self.spec.node_name.is_some() && self.status.phase != "Succeeded" && self.condition("Ready").is_none()
    }

    fn deleted_at(&self) -> Option<i64> {
        let due = self.metadata.deletion_timestamp.as_ref()?;
        Some(due.0.as_second().saturating_sub(self.metadata.deletion_grace_period_seconds.unwrap_or(0)))
    }

    fn condition(&self, type_: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|each| each.type_ == type_ && each.status == "True")
    }

    /// The init containers come last: a sidecar is stopped in the same second as the worker fails.
    fn containers(&self) -> impl Iterator<Item = &Container> {
        self.status.container_statuses.iter().chain(&self.status.init_container_statuses)
    }

    fn first_bad_exit(&self) -> Option<&Exit> {
        let exits = self.containers().flat_map(|each| [&each.last_state.terminated, &each.state.terminated]).flatten();
        exits.filter(|exit| exit.exit_code != 0).min_by_key(|exit| second(exit.finished_at.as_ref()))
    }
}

#[cfg(test)]
mod tests {
    use jobset_testkit::fixtures::Edit;
    use k8s_openapi::jiff::Timestamp;
    use serde_json::{Value, json};

    use super::*;

    fn pod(description: &str) -> Value {
        let (name, traits) = description.split_once(':').unwrap();
        let mut pod =
            json!({"metadata": {"name": name}, "spec": {"nodeName": "n"}, "status": {"containerStatuses": [{}]}});
        for (what, second) in traits.split(',').filter_map(|each| each.split_once('@')) {
            let at = |offset| Timestamp::from_second(second.parse::<i64>().unwrap() + offset).unwrap().to_string();
            let exit = json!({"exitCode": 9, "finishedAt": at(0)});
            pod = match what {
                "exit" => pod.with("/status/containerStatuses/0/state/terminated", exit),
                "looped" => pod.with("/status/containerStatuses/0/lastState/terminated", exit),
                "deleted" => {
                    pod.with("/metadata/deletionTimestamp", at(30)).with("/metadata/deletionGracePeriodSeconds", 30)
                }
                type_ => pod.with("/status/conditions", json!([{"type": type_, "status": "True"}])),
            };
        }
        pod
    }

    #[test]
    fn the_first_pod_to_fail_is_blamed_and_not_one_that_was_stopped_for_it() {
        // The Job failed at second 10.
        let table = [
            ("a:exit@9 b:exit@8", false, Some("b")),
            ("a:deleted@10,exit@10 b:exit@10", false, Some("b")),
            ("a:deleted@10,exit@10 b:deleted@10,looped@10", false, Some("b")),
            ("a:deleted@10 b:deleted@10,DisruptionTarget@0", false, Some("b")),
            ("a:deleted@10,exit@11 b:deleted@9,exit@12", false, Some("b")),
            ("a:deleted@10,exit@11 b:deleted@10", false, None),
            ("a:Ready@0 b:", false, None),
            ("a:Ready@0 b:", true, Some("b")),
        ];
        for (pods, timed_out, expected) in table {
            let list = json!({"items": pods.split(' ').map(pod).collect::<Value>()}).to_string();
            let inquest = Inquest { job_uid: "job".into(), failed_at: Timestamp::from_second(10).ok(), timed_out };
            assert_eq!(find(&list, &inquest).map(|culprit| culprit.pod).as_deref(), expected, "{pods}");
        }
    }
}
