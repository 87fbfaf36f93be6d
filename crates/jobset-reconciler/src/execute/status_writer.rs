//! Storing one JobSet's status, and reading the JobSet again whenever the cached one is in doubt.

use std::time::Duration;

use jobset_api::{JobSetStatus, Reason};
use serde_json::json;

use crate::execute::announcer::Decision;
use crate::observe::cache::Cache;
use crate::transport::reply::{Meaning, Reply, RequestError};
use crate::transport::request::{Request, Resource, keep_managed_fields};
use crate::transport::retry::backoff;
use jobset_planner::decode::jobset::StoredJobSet;
use jobset_planner::model::key::Key;
use jobset_planner::model::observed::Obstacle;

/// A passing error is reported once it has come this often.
const FAILURES_WORTH_SHOWING: u32 = 3;

#[derive(Default)]
pub(crate) struct StatusWriter {
    freshness: Freshness,
    /// The status to write next.
    pub(crate) pending: Option<Box<Decision>>,
    /// A write that did not succeed, until a read shows what became of it.
    unsettled: Option<Box<Unsettled>>,
    written_at: Option<Duration>,
    failures: u32,
    paused_until: Duration,
    /// The CRD has gained fields that only the cache has values for.
    pub(crate) is_behind: bool,
}

/// Whether the cached JobSet may be planned from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Freshness {
    #[default]
    Fresh,
    /// A status write is in flight. Queued actions go on, and `doubted` means a read comes next.
    Writing { doubted: bool },
    /// It must be read again, at this time, before anything more is done.
    Doubtful(Duration),
    /// That read is in flight, and `doubted` means it may already be too old.
    Reading { doubted: bool },
}

struct Unsettled {
    decision: Box<Decision>,
    version: u64,
    reply: Reply,
}

/// A request in flight, with the version that was cached when it was sent.
#[derive(Debug)]
pub(crate) enum Sent {
    Write(Box<Decision>, u64),
    Read(u64),
}

/// What a reply comes to.
#[derive(Default)]
pub(crate) struct Settled {
    pub(crate) stored: Option<Box<Decision>>,
    /// The status cannot say this itself, so it must be an event.
    pub(crate) trouble: Option<Obstacle>,
}

impl StatusWriter {
    pub(crate) fn is_fresh(&self) -> bool {
        self.freshness == Freshness::Fresh
    }

    pub(crate) fn is_failing(&self) -> bool {
        self.failures > 0
    }

    pub(crate) fn allows_actions(&self) -> bool {
        matches!(self.freshness, Freshness::Fresh | Freshness::Writing { doubted: false })
    }

    /// When a read is due, if one is.
    pub(crate) fn read_at(&self) -> Option<Duration> {
        if let Freshness::Doubtful(at) = self.freshness { Some(at) } else { None }
    }

    pub(crate) fn doubt(&mut self) {
        match &mut self.freshness {
            Freshness::Fresh => self.freshness = Freshness::Doubtful(Duration::ZERO),
            Freshness::Writing { doubted } | Freshness::Reading { doubted } => *doubted = true,
            Freshness::Doubtful(_) => {}
        }
    }

    /// Whether a change to the cached status, just now, would undo a write of ours.
    pub(crate) fn would_be_undone(&self, now: Duration) -> bool {
        self.is_fresh() && self.written_at.is_some() && self.paused_until <= now
    }

    pub(crate) fn pause_until(&mut self, time: Duration) {
        self.paused_until = time;
    }

    /// When a status may be written that can wait `coalesce` after the last.
    pub(crate) fn due_at(&self, coalesce: Duration) -> Duration {
        self.written_at.map_or(Duration::ZERO, |written| written + coalesce).max(self.paused_until)
    }

    pub(crate) fn read(&mut self, key: &Key, version: u64, now: Duration) -> Option<(Sent, Request)> {
        if self.read_at()? > now {
            return None;
        }
        self.freshness = Freshness::Reading { doubted: false };
        Some((Sent::Read(version), Resource::JobSets.named(key.namespace(), key.name()).get().for_object()))
    }

    pub(crate) fn write(&mut self, key: &Key, version: u64) -> Option<(Sent, Request)> {
        if !self.is_fresh() {
            return None;
        }
        let decision = self.pending.take()?;
        self.freshness = Freshness::Writing { doubted: false };
        let patch = json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": version.to_string()},
            keep_managed_fields(),
            {"op": "add", "path": "/status", "value": decision.status},
        ]);
        let request = Resource::JobSets.named(key.namespace(), key.name()).status().json_patch(&patch).for_object();
        Some((Sent::Write(decision, version), request))
    }

    pub(crate) fn on_reply(
        &mut self,
        key: &Key,
        sent: Sent,
        reply: &Reply,
        cache: &mut Cache,
        now: Duration,
    ) -> Settled {
        match sent {
            Sent::Write(decision, version) => self.on_write(key, decision, version, reply, cache, now),
            Sent::Read(version) => self.on_read(key, version, reply, cache, now),
        }
    }

    /// The cache has taken in a reply. Call this once its news has been handed out.
    pub(crate) fn confirm(&mut self) {
        match self.freshness {
            Freshness::Writing { doubted } | Freshness::Reading { doubted } if doubted => {
                self.freshness = Freshness::Doubtful(Duration::ZERO);
            }
            Freshness::Writing { .. } | Freshness::Reading { .. } => self.freshness = Freshness::Fresh,
            Freshness::Fresh | Freshness::Doubtful(_) => {}
        }
    }

    fn on_write(
        &mut self,
        key: &Key,
        decision: Box<Decision>,
        version: u64,
        reply: &Reply,
        cache: &mut Cache,
        now: Duration,
    ) -> Settled {
        self.written_at = Some(now);
        let Some(seen) = reply.object::<StoredJobSet>() else {
            if matches!(reply.meaning(), Meaning::Conflict | Meaning::Gone | Meaning::Unknown | Meaning::Done) {
                self.freshness = Freshness::Doubtful(now);
                self.unsettled = Some(Box::new(Unsettled { decision, version, reply: reply.clone() }));
                return Settled::default();
            }
            return self.fail(key, "store the status", &reply.error(), now);
        };
        let stored = seen.object.as_ref().ok().and_then(|jobset| jobset.status.clone()).unwrap_or_default();
        cache.dropped.learn(&decision.status, &stored);
        cache.store_jobset(seen);
        if !took_effect(key, &decision.status, &stored, cache) {
            let altered = RequestError::refused("a webhook or the CRD changes it");
            return self.fail(key, "store the status", &altered, now);
        }
        self.failures = 0;
        self.is_behind = false;
        Settled { stored: Some(decision), trouble: None }
    }

    fn on_read(&mut self, key: &Key, version: u64, reply: &Reply, cache: &mut Cache, now: Duration) -> Settled {
        let Some(seen) = reply.object::<StoredJobSet>() else {
            // If it is gone, its watch will say so. Until then it is not taken for granted.
            let settled = if reply.meaning() == Meaning::Gone {
                self.pause(reply.pause(), now)
            } else {
                self.fail(key, "read the JobSet", &reply.error(), now)
            };
            self.freshness = Freshness::Doubtful(self.paused_until);
            return settled;
        };
        cache.is_from_the_future |= seen.version < version;
        let is_unchanged = self.unsettled.as_ref().is_some_and(|unsettled| unsettled.version == seen.version);
        let stored = seen.object.as_ref().ok().and_then(|jobset| jobset.status.clone()).unwrap_or_default();
        cache.store_jobset(seen);
        let Some(unsettled) = self.unsettled.take() else {
            self.failures = 0;
            return Settled::default();
        };
        if is_unchanged {
            // Nobody else wrote, so the reply was about something else, and will come again.
            return self.fail(key, "store the status", &unsettled.reply.error(), now);
        }
        if unsettled.reply.meaning() != Meaning::Unknown {
            return Settled::default();
        }
        cache.dropped.learn_if_stored(&unsettled.decision.status, &stored);
        if took_effect(key, &unsettled.decision.status, &stored, cache) {
            self.failures = 0;
            return Settled { stored: Some(unsettled.decision), trouble: None };
        }
        Settled::default()
    }

    fn pause(&mut self, at_least: Duration, now: Duration) -> Settled {
        self.failures = self.failures.saturating_add(1);
        self.paused_until = now + backoff(self.failures).max(at_least);
        Settled::default()
    }

    fn fail(&mut self, key: &Key, what: &str, error: &RequestError, now: Duration) -> Settled {
        let mut settled = self.pause(error.pause, now);
        tracing::warn!(jobset = %key, error = error.message, "cannot {what}");
        if error.reason != Reason::RequestFailing || self.failures >= FAILURES_WORTH_SHOWING {
            settled.trouble = Some(error.obstacle(what));
        }
        settled
    }
}

/// Whether all that the CRD can hold of `sent` was stored. If so, the cache takes over the rest.
fn took_effect(key: &Key, sent: &JobSetStatus, stored: &JobSetStatus, cache: &mut Cache) -> bool {
    if cache.dropped.is_empty() {
        return sent == stored;
    }
    if cache.dropped.kept(sent) != *stored {
        return false;
    }
    let cached = cache.entries.get(key).and_then(|cached| cached.jobset.as_mut()?.status.as_mut());
    if let Some(cached) = cached {
        cache.dropped.restore(cached, sent);
    }
    true
}
