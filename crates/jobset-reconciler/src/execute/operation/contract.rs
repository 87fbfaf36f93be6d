//! What every operation takes and gives.

use std::time::Duration;

use crate::metrics::all::Metrics;
use crate::observe::cache::Cache;
use crate::transport::reply::{Reply, RequestError};
use crate::transport::request::Request;
use jobset_planner::model::job::ObservedJob;
use jobset_planner::model::key::Key;
use jobset_planner::model::observed::Observed;
use jobset_planner::model::plan::Child;

/// An action under way.
pub(crate) trait Operation: std::fmt::Debug + Send + Sync {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome;
}

/// An operation and its first request. Starting gives none where the cache has moved on and shows no need.
pub(super) type Started = Option<(Box<dyn Operation>, Request)>;

pub(crate) struct Context<'a> {
    pub(crate) key: &'a Key,
    pub(crate) cache: &'a mut Cache,
    pub(crate) metrics: &'a Metrics,
}

pub(crate) enum Outcome {
    /// Another request, after a delay.
    Next(Request, Duration),
    /// The Job cache shows the result once it has this version.
    Written(u64),
    /// The result is already recorded in the cache.
    Done,
    /// The object has changed under us, and its watch will say how.
    Superseded,
    Failed(RequestError),
    /// The same, and its name must then be left alone for this long.
    FailedUnsurely(RequestError, Duration),
}

impl Outcome {
    /// A failure that no reply puts into words.
    pub(super) fn refused(why: impl Into<String>) -> Self {
        Self::Failed(RequestError::refused(why))
    }
}

impl Context<'_> {
    pub(super) fn observed(&mut self) -> Option<&mut Observed> {
        self.cache.get(self.key).map(|cached| &mut cached.observed)
    }
}

/// The cached Job, unless it has been replaced or is being deleted.
pub(super) fn live_job<'a>(observed: &'a mut Observed, child: &Child) -> Option<&'a mut ObservedJob> {
    let job = observed.jobs.get_mut(&child.name)?;
    if job.uid == child.uid && !job.deleting && !job.gone { Some(job) } else { None }
}
