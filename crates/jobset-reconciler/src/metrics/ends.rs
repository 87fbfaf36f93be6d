//! Upstream's counters of ends, which have a series for each JobSet.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jobset_api::TerminalState;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{IntCounterVec, Opts};

use jobset_planner::model::key::Key;

/// How many series of deleted JobSets may wait for a scrape that may never come.
const MAX_UNSCRAPED: usize = 1000;

#[derive(Clone)]
pub(crate) struct Ends {
    completed: IntCounterVec,
    failed: IntCounterVec,
    past_deadline: IntCounterVec,
    scrapes: Arc<Mutex<Scrapes>>,
}

#[derive(Default)]
struct Scrapes {
    count: u64,
    /// Deleted JobSets whose series go after the next scrape.
    awaiting: VecDeque<Key>,
}

impl Ends {
    pub(super) fn new() -> prometheus::Result<Self> {
        let series = |name: &str, help: &str| IntCounterVec::new(Opts::new(name, help), &["jobset_name", "namespace"]);
        Ok(Self {
            completed: series("jobset_completed_total", "JobSets that completed.")?,
            failed: series("jobset_failed_total", "JobSets that failed.")?,
            past_deadline: series("jobset_active_deadline_exceeded_total", "JobSets that failed by their deadline.")?,
            scrapes: Arc::default(),
        })
    }

    /// Counts a JobSet's end, and returns the mark to give to [`Self::forget`].
    pub(crate) fn count(&self, key: &Key, state: TerminalState, reason: &str) -> u64 {
        let labels = [key.name(), key.namespace()];
        let mut scrapes = self.scrapes();
        scrapes.awaiting.retain(|deleted| deleted != key);
        let series = if state == TerminalState::Completed { &self.completed } else { &self.failed };
        series.with_label_values(&labels).inc();
        if reason == "DeadlineExceeded" {
            self.past_deadline.with_label_values(&labels).inc();
        }
        scrapes.count
    }

    /// Drops a deleted JobSet's series, though not before one scrape has seen it.
    pub(crate) fn forget(&self, key: &Key, mark: u64) {
        let mut scrapes = self.scrapes();
        if scrapes.count > mark {
            return self.remove(key);
        }
        scrapes.awaiting.push_back(key.clone());
        let excess = scrapes.awaiting.len().saturating_sub(MAX_UNSCRAPED);
        for oldest in scrapes.awaiting.drain(..excess) {
            self.remove(&oldest);
        }
    }

    fn scrapes(&self) -> MutexGuard<'_, Scrapes> {
        self.scrapes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn all(&self) -> [&IntCounterVec; 3] {
        [&self.completed, &self.failed, &self.past_deadline]
    }

    fn remove(&self, key: &Key) {
        for series in self.all() {
            // It is not in all of them.
            let _ = series.remove_label_values(&[key.name(), key.namespace()]);
        }
    }
}

impl Collector for Ends {
    fn desc(&self) -> Vec<&Desc> {
        self.all().into_iter().flat_map(Collector::desc).collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let mut scrapes = self.scrapes();
        let families = self.all().into_iter().flat_map(Collector::collect).collect();
        scrapes.count += 1;
        for key in scrapes.awaiting.drain(..) {
            self.remove(&key);
        }
        families
    }
}
