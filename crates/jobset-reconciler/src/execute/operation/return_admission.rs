//! Giving Kueue its admission back, by deleting the Workload.
//!
//! Kueue holds a deleted Workload until it has suspended the JobSet and restored its templates. It then
//! makes a new one, for the whole size.

use std::time::Duration;

use jobset_api::queue;
use jobset_planner::model::key::Key;
use jobset_syntax::json::{items, text};
use jobset_syntax::queue::KUEUE_VERSIONS;
use serde_json::{Value, json};

use crate::execute::operation::contract::{Context, Operation, Outcome, Started};
use crate::observe::entries::Cached;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::{Request, Resource};
use crate::transport::retry::backoff;

/// After this many lists that still show the Workload, the wait is reported.
const MAX_LISTS: u32 = 10;
const SECOND_LOOK_AFTER: Duration = Duration::from_secs(2);

#[derive(Debug)]
struct ReturnAdmission {
    attempt: i32,
    selector: String,
    /// A position in `KUEUE_VERSIONS`.
    version: usize,
    /// The UID of the Workload that has been deleted.
    deleted: Option<String>,
    is_deleting: bool,
    has_found_nothing_reclaimed: bool,
    lists: u32,
}

pub(super) fn start(key: &Key, cached: &Cached) -> Started {
    let jobset = cached.jobset.as_deref()?;
    let attempt = jobset.status.as_ref()?.restarts;
    if cached.observed.admission_returned_in == Some(attempt) {
        return None;
    }
    let selector = queue::workload_selector(jobset);
    let operation = ReturnAdmission {
        attempt,
        selector,
        version: 0,
        deleted: None,
        is_deleting: false,
        has_found_nothing_reclaimed: false,
        lists: 0,
    };
    let request = operation.list(key);
    Some((Box::new(operation), request))
}

impl ReturnAdmission {
    fn resource(&self) -> Resource {
        Resource::KueueWorkloads(KUEUE_VERSIONS[self.version])
    }

    fn list(&self, key: &Key) -> Request {
        self.resource().selected(key.namespace(), &self.selector).get().for_object()
    }

    fn on_list(&mut self, list: &Value, context: &mut Context<'_>) -> Outcome {
        let uid_of = |workload: &Value| text(&workload["metadata"]["uid"]).to_owned();
        let workloads = items(&list["items"]);
        if let Some(deleted) = &self.deleted {
            self.lists += 1;
            if workloads.iter().all(|workload| uid_of(workload) != *deleted) {
                return self.finish(context);
            } else if self.lists >= MAX_LISTS {
                return Outcome::refused("Kueue has not let go of it; is Kueue running?");
            }
            return Outcome::Next(self.list(context.key), backoff(self.lists));
        }
        // A Workload that holds no quota takes the lower count as it is, and keeps its place in the queue.
        let jobset = context.cache.get(context.key).and_then(|cached| cached.jobset.as_deref());
        let mut own = workloads.iter().filter(|workload| jobset.is_some_and(|it| queue::is_own_workload(it, workload)));
        let Some(admitted) = own.find(|workload| workload["status"]["admission"].is_object()) else {
            return self.finish(context);
        };
        // Kueue reclaims nothing if its gate `ReclaimablePods` is off. It may also just be about to, so we look twice.
        if items(&admitted["status"]["reclaimablePods"]).is_empty() {
            let has_looked_before = std::mem::replace(&mut self.has_found_nothing_reclaimed, true);
            return if has_looked_before {
                self.finish(context)
            } else {
                Outcome::Next(self.list(context.key), SECOND_LOOK_AFTER)
            };
        }
        self.deleted = Some(uid_of(admitted));
        self.is_deleting = true;
        let target = self.resource().named(context.key.namespace(), text(&admitted["metadata"]["name"]));
        Outcome::Next(target.delete(&json!({"uid": self.deleted}), "Background"), Duration::ZERO)
    }

    fn finish(&self, context: &mut Context<'_>) -> Outcome {
        if let Some(observed) = context.observed() {
            observed.admission_returned_in = Some(self.attempt);
        }
        // Kueue has suspended the JobSet, and our watch may be behind.
        context.cache.doubt(context.key);
        Outcome::Done
    }
}

impl Operation for ReturnAdmission {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        if self.is_deleting {
            self.is_deleting = false;
            if !matches!(reply.meaning(), Meaning::Done | Meaning::Gone | Meaning::Unknown) {
                return Outcome::Failed(reply.error());
            }
            return Outcome::Next(self.list(context.key), Duration::ZERO);
        }
        if let Some(list) = reply.json().and_then(|json| serde_json::from_str(json).ok()) {
            return self.on_list(&list, context);
        }
        if reply.code != 404 {
            return Outcome::Failed(reply.error());
        }
        self.version += 1;
        if self.version < KUEUE_VERSIONS.len() {
            Outcome::Next(self.list(context.key), Duration::ZERO)
        } else {
            // The cluster has no Kueue, so the label holds no quota.
            self.finish(context)
        }
    }
}
