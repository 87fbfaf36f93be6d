//! The executor's state for one JobSet, and the order of its requests.

use std::sync::Arc;
use std::time::Duration;

use jobset_api::{JobSetStatus, Phase};
use serde_json::json;

use super::events::Series;
use super::lanes::Lanes;
use super::request::{Request, Resource};
use super::steps::{self, Step};
use crate::Event;
use crate::observe::{Cached, Key};

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about one JobSet")]
pub(super) struct Work {
    pub(super) uid: Arc<str>,
    pub(super) lanes: Lanes,
    pub(super) freshness: Freshness,
    pub(super) series: Vec<Series>,

    pub(super) plan_at: Option<Duration>,
    /// The earliest that a change to its children may cause a plan.
    pub(super) rested_at: Duration,
    /// When the oldest change that no plan has seen arrived.
    pub(super) changed_at: Option<Duration>,
    pub(super) in_line: bool,

    /// The status to write next.
    pub(super) decision: Option<Box<Decision>>,
    /// A status that may have been stored although no reply said so.
    pub(super) unconfirmed: Option<Box<Decision>>,
    pub(super) status_written_at: Option<Duration>,
    pub(super) status_failures: u32,
    pub(super) status_paused_until: Duration,
    /// An action has gone out since the plan, so it is the status's turn.
    pub(super) has_acted: bool,

    /// At the last plan, writes were queued or had yet to show in the cache.
    pub(super) was_busy: bool,
    pub(super) watches_pods: bool,
    pub(super) measures: Measures,
}

/// What the metrics need to remember.
#[derive(Default)]
pub(super) struct Measures {
    pub(super) phase: Option<Phase>,
    pub(super) end_mark: Option<u64>,
    pub(super) released_at: Option<(usize, Duration)>,
    pub(super) restarted_at: Option<Duration>,
}

/// Whether the cached JobSet may be planned from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Freshness {
    #[default]
    Fresh,
    /// A status write is in flight. Queued actions go on, and `doubted` means a read comes next.
    Writing { doubted: bool },
    /// It must be read again before anything more is done.
    Doubtful,
    /// That read is in flight, and `doubted` means it may already be too old.
    Reading { doubted: bool },
    /// It has been deleted, and its watch has yet to say so.
    Gone,
}

impl Freshness {
    pub(super) fn doubt(&mut self) {
        match self {
            Self::Fresh => *self = Self::Doubtful,
            Self::Writing { doubted } | Self::Reading { doubted } => *doubted = true,
            Self::Doubtful | Self::Gone => {}
        }
    }

    /// The request in flight has shown the JobSet as it is.
    pub(super) fn confirm(&mut self) {
        let doubted = matches!(self, Self::Writing { doubted: true } | Self::Reading { doubted: true });
        *self = if doubted { Self::Doubtful } else { Self::Fresh };
    }
}

#[derive(Debug)]
pub(super) struct Decision {
    pub(super) status: JobSetStatus,
    pub(super) events: Vec<Event>,
    /// The JobSet had not ended before it, and had restarted this often.
    pub(super) was_live: bool,
    pub(super) restarts_before: i32,
}

/// Why a request about a JobSet was sent.
#[derive(Debug)]
pub(super) enum Errand {
    Step(Step),
    Status(Box<Decision>),
    /// With the number of tries so far.
    Read(u32),
}

pub(super) fn read_jobset(key: &Key) -> Request {
    Resource::JobSets.named(key.namespace(), key.name()).get().for_object()
}

impl Work {
    /// Forgets the last plan, which no longer holds.
    pub(super) fn drop_plan(&mut self) {
        self.lanes.clear();
        self.decision = None;
    }

    pub(super) fn next(
        &mut self,
        key: &Key,
        cached: &mut Cached,
        now: Duration,
        share: usize,
    ) -> Option<(Errand, Request)> {
        match self.freshness {
            Freshness::Doubtful => {
                self.freshness = Freshness::Reading { doubted: false };
                return Some((Errand::Read(0), read_jobset(key)));
            }
            Freshness::Fresh | Freshness::Writing { doubted: false } => {}
            _ => return None,
        }
        // One action goes first: a hand-off is a single creation, and a pod is waiting on it.
        let is_status_turn = std::mem::replace(&mut self.has_acted, true);
        is_status_turn.then(|| self.write_status(key, cached)).flatten().or_else(|| {
            let step = self.lanes.next(now, share, |action| steps::start(action, key, cached, now));
            step.map(|(step, request)| (Errand::Step(step), request)).or_else(|| self.write_status(key, cached))
        })
    }

    fn write_status(&mut self, key: &Key, cached: &Cached) -> Option<(Errand, Request)> {
        // No Job may appear after the end has been announced, and mere progress yields to a hand-off.
        let is_handing_off = self.measures.released_at.is_some();
        let yields =
            |decision: &Decision| decision.status.end().is_some() || (is_handing_off && decision.events.is_empty());
        let decision = self.decision.take_if(|decision| !(yields(decision) && self.lanes.is_creating()))?;
        self.freshness = Freshness::Writing { doubted: false };
        let patch = json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": cached.version.to_string()},
            {"op": "add", "path": "/status", "value": decision.status},
        ]);
        let request = Resource::JobSets.named(key.namespace(), key.name()).status().json_patch(&patch).for_object();
        Some((Errand::Status(decision), request))
    }
}
