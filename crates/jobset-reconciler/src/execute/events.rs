//! Kubernetes events. They are sent beside the work, never hold it up, and outlast their JobSet.

use std::collections::{HashMap, VecDeque};

use jobset_api::{JobSet, keys};
use jobset_syntax::one_line;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::{Request, Resource};
use jobset_planner::model::key::Key;
use jobset_planner::model::plan::Event;

/// While the API server takes none of a namespace's events, the oldest are dropped.
const MAX_QUEUED: usize = 2048;
const MAX_TRIES: u8 = 4;

#[derive(Default)]
pub(crate) struct Events {
    /// By [`queue_of`].
    queues: HashMap<Key, VecDeque<Queued>>,
    /// The queues that have gained an event since the engine last looked.
    pub(crate) grown: Vec<Key>,
    made: u32,
}

#[derive(Debug)]
pub(crate) struct Queued {
    pub(crate) request: Request,
    tries: u8,
}

/// A repeating warning, kept as one event with a rising count.
pub(crate) struct Series {
    object: Value,
    count: i32,
}

/// A namespace's events wait in the line as if they were one JobSet, with no name.
fn queue_of(key: &Key) -> Key {
    Key::new(key.namespace(), "")
}

impl Events {
    pub(crate) fn record(&mut self, key: &Key, jobset: &JobSet, event: &Event, now: Timestamp) {
        let object = self.object(key, jobset, event, now);
        self.push(queue_of(key), Queued { request: Resource::Events.create(key.namespace(), &object), tries: 0 });
    }

    pub(crate) fn begin_series(&mut self, key: &Key, jobset: &JobSet, event: &Event, now: Timestamp) -> Series {
        Series { object: self.object(key, jobset, event, now), count: 0 }
    }

    pub(crate) fn repeat(&mut self, key: &Key, series: &mut Series, now: Timestamp) {
        series.count = series.count.saturating_add(1);
        if series.count > 1 {
            series.object["series"] = json!({"count": series.count, "lastObservedTime": MicroTime(now)});
        }
        // Applied, because the event may have expired or never have arrived.
        let name = jobset_syntax::json::text(&series.object["metadata"]["name"]);
        let request = Resource::Events.named(key.namespace(), name).apply(&series.object);
        self.push(queue_of(key), Queued { request, tries: 0 });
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

    fn push(&mut self, queue: Key, event: Queued) {
        self.grown.push(queue.clone());
        let events = self.queues.entry(queue).or_default();
        if events.len() >= MAX_QUEUED {
            events.pop_front();
        }
        events.push_back(event);
    }

    pub(crate) fn next(&mut self, queue: &Key) -> Option<Queued> {
        let events = self.queues.get_mut(queue)?;
        let next = events.pop_front();
        if events.is_empty() {
            self.queues.remove(queue);
        }
        next
    }

    /// Says whether the event is queued again.
    pub(crate) fn on_reply(&mut self, queue: Key, mut sent: Queued, reply: &Reply) -> bool {
        sent.tries += 1;
        match reply.meaning() {
            Meaning::Done | Meaning::AlreadyExists => false,
            Meaning::Conflict | Meaning::Overloaded | Meaning::Throttled | Meaning::Unknown
                if sent.tries < MAX_TRIES =>
            {
                self.push(queue, sent);
                true
            }
            _ => {
                tracing::warn!(path = sent.request.path, error = reply.message(), "cannot record an event");
                false
            }
        }
    }
}
