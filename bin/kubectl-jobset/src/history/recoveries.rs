//! Where the time of each recovery went, and whether the workers saved before they stopped.

use jobset_api::{Attempt, Cause};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::Serialize;

use crate::output::span;

/// In seconds, from the end of one attempt until the next has caught up with it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Recovery {
    stopping: i64,
    waiting_for_pods: i64,
    starting: i64,
    repeating_steps: Option<i64>,
}

impl Recovery {
    pub(super) fn between(ended: &Attempt, next: &Attempt) -> Option<Self> {
        let second = |time: &Option<Time>| time.as_ref().map(|time| time.0.as_second());
        let began = second(&ended.end_time)?;
        let ready = second(&next.ready_time)?.max(began);
        let launched = second(&next.launch_time).unwrap_or(ready).clamp(began, ready);
        let stopped = second(&ended.stopped_time).max(second(&next.old_pods_gone_time));
        let stopped = stopped.unwrap_or(began).clamp(began, launched);
        Some(Self {
            stopping: stopped - began,
            waiting_for_pods: launched - stopped,
            starting: ready - launched,
            repeating_steps: ended.seconds_lost_to(next),
        })
    }

    pub(super) fn in_words(&self) -> String {
        let [stopping, waiting, starting] = [self.stopping, self.waiting_for_pods, self.starting].map(span);
        let repeating = self.repeating_steps.map(|seconds| format!(", repeating steps {}", span(seconds)));
        format!("stopping {stopping}, waiting for pods {waiting}, starting {starting}{}", repeating.unwrap_or_default())
    }
}

pub(super) fn stop_in_words(cause: &Cause) -> Option<&'static str> {
    Some(match (cause.workers_killed?, cause.saved_at_stop) {
        (false, true) => "saved",
        (true, true) => "saved, then killed",
        (false, false) => "exited",
        (true, false) => "killed",
    })
}
