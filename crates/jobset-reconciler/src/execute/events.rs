//! Kubernetes events. They are sent beside the work, and never hold it up.

use std::collections::VecDeque;

use jobset_api::support::one_line;
use jobset_api::{JobSet, keys};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::request::{Reply, Request, Resource};
use crate::Event;
use crate::observe::Key;

const MAX_IN_FLIGHT: usize = 8;
/// While the API server takes none, the oldest are dropped.
const MAX_QUEUED: usize = 4096;
const MAX_TRIES: u8 = 3;

#[derive(Default)]
pub(super) struct Events {
    queue: VecDeque<Queued>,
    in_flight: usize,
    made: u32,
}

#[derive(Debug)]
pub(super) struct Queued {
    pub(super) request: Request,
    tries: u8,
}

/// A repeating warning, kept as one event with a rising count.
pub(super) struct Series {
    object: Value,
    count: i32,
}

impl Events {
    pub(super) fn record(&mut self, key: &Key, jobset: &JobSet, event: &Event, now: Timestamp) {
        let object = self.object(key, jobset, event, now);
        self.push(Resource::Events.create(key.namespace(), &object));
    }

    pub(super) fn repeat(&mut self, all: &mut Vec<Series>, key: &Key, jobset: &JobSet, event: &Event, now: Timestamp) {
        let position = all.iter().position(|series| series.object["reason"] == *event.reason).unwrap_or_else(|| {
            all.push(Series { object: self.object(key, jobset, event, now), count: 0 });
            all.len() - 1
        });
        let Series { object, count } = &mut all[position];
        *count = count.saturating_add(1);
        if *count > 1 {
            object["series"] = json!({"count": count, "lastObservedTime": MicroTime(now)});
        }
        // Applied, because the event may have expired or never have arrived.
        let name = jobset_api::support::text(&object["metadata"]["name"]);
        self.push(Resource::Events.named(key.namespace(), name).apply(object));
    }

    fn object(&mut self, key: &Key, jobset: &JobSet, event: &Event, now: Timestamp) -> Value {
        self.made = self.made.wrapping_add(1);
        let prefix = key.name()[..key.name().floor_char_boundary(200)].trim_end_matches(['-', '.']);
        json!({
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            "metadata": {"name": format!("{prefix}.{:x}{:04x}", now.as_microsecond(), self.made & 0xffff)},
            "eventTime": MicroTime(now),
            "type": if event.is_warning { "Warning" } else { "Normal" },
            "reason": event.reason[..event.reason.floor_char_boundary(128)],
            "note": one_line(&event.note, 1024),
            "action": "Reconciling",
            "reportingController": "jobset",
            "reportingInstance": jobset.spec.managed_by.as_deref().unwrap_or(keys::CONTROLLER_NAME),
            "regarding": {
                "apiVersion": <JobSet as k8s_openapi::Resource>::API_VERSION,
                "kind": "JobSet",
                "namespace": key.namespace(),
                "name": key.name(),
                "uid": jobset.metadata.uid,
            },
        })
    }

    fn push(&mut self, request: Request) {
        if self.queue.len() >= MAX_QUEUED {
            self.queue.pop_front();
        }
        self.queue.push_back(Queued { request, tries: 0 });
    }

    pub(super) fn has_next(&self) -> bool {
        self.in_flight < MAX_IN_FLIGHT && !self.queue.is_empty()
    }

    pub(super) fn next(&mut self) -> Option<Queued> {
        let next = self.has_next().then(|| self.queue.pop_front())??;
        self.in_flight += 1;
        Some(next)
    }

    pub(super) fn on_reply(&mut self, mut sent: Queued, reply: &Reply) {
        self.in_flight -= 1;
        sent.tries += 1;
        if reply.is_success() || reply.code == 409 {
        } else if reply.is_refusal() || sent.tries >= MAX_TRIES {
            tracing::warn!(path = sent.request.path, error = reply.message(), "cannot record an event");
        } else {
            self.queue.push_back(sent);
        }
    }
}
