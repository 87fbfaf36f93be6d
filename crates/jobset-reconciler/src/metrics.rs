//! The reconciler's Prometheus series.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jobset_api::{Phase, TerminalState};
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGaugeVec, Opts, Registry};

use crate::observe::Key;

/// How many series of deleted JobSets may wait for a scrape that may never come.
const MAX_UNSCRAPED: usize = 1000;

pub(crate) struct Metrics {
    pub(crate) plans: IntCounter,
    pub(crate) plan_seconds: Histogram,
    pub(crate) handoff_seconds: Histogram,
    pub(crate) restart_seconds: Histogram,
    failed_passes: IntCounter,
    errors: IntCounter,
    by_phase: IntGaugeVec,
    ends: Ends,
}

impl Metrics {
    pub(crate) fn new(registry: &Registry) -> prometheus::Result<Self> {
        fn registered<C: Collector + Clone + 'static>(registry: &Registry, collector: C) -> prometheus::Result<C> {
            registry.register(Box::new(collector.clone())).map(|()| collector)
        }
        let as_upstream = |name: &str, help: &str| {
            Opts::new(format!("controller_runtime_reconcile_{name}"), help).const_label("controller", "jobset")
        };
        let histogram = |opts: Opts, smallest: f64| {
            let buckets = prometheus::exponential_buckets(smallest, 2.5, 12)?;
            registered(registry, Histogram::with_opts(HistogramOpts::from(opts).buckets(buckets))?)
        };
        let per_jobset =
            |name: &str, help: &str| IntCounterVec::new(Opts::new(name, help), &["jobset_name", "namespace"]);

        let passes = IntCounterVec::new(as_upstream("total", "Plans made, and requests that failed."), &["result"])?;
        let passes = registered(registry, passes)?;
        let by_phase = IntGaugeVec::new(Opts::new("jobset_jobsets", "JobSets that this controller runs."), &["phase"])?;
        let ends = Ends {
            completed: per_jobset("jobset_completed_total", "JobSets that completed.")?,
            failed: per_jobset("jobset_failed_total", "JobSets that failed.")?,
            scrapes: Arc::default(),
        };
        let handoff =
            Opts::new("jobset_dependency_handoff_seconds", "From seeing a dependency met to the first Job's creation.");
        let restart = Opts::new("jobset_restart_duration_seconds", "From a restart until all Jobs are ready again.");
        Ok(Self {
            plans: passes.with_label_values(&["success"]),
            failed_passes: passes.with_label_values(&["error"]),
            errors: registered(registry, IntCounter::with_opts(as_upstream("errors_total", "Requests that failed."))?)?,
            plan_seconds: histogram(as_upstream("time_seconds", "Time to make one plan."), 0.000_1)?,
            handoff_seconds: histogram(handoff, 0.004)?,
            restart_seconds: histogram(restart, 0.1)?,
            by_phase: registered(registry, by_phase)?,
            ends: registered(registry, ends)?,
        })
    }

    pub(crate) fn count_error(&self) {
        self.errors.inc();
        self.failed_passes.inc();
    }

    pub(crate) fn move_phase(&self, from: Option<Phase>, to: Option<Phase>) {
        for (phase, change) in [(from, -1), (to, 1)].into_iter().filter(|_| from != to) {
            if let Some(phase) = phase {
                self.by_phase.with_label_values(&[phase.to_string()]).add(change);
            }
        }
    }

    /// Counts a JobSet's end, and returns the mark to give to [`Self::forget`].
    pub(crate) fn count_end(&self, key: &Key, state: TerminalState) -> u64 {
        let series = if state == TerminalState::Completed { &self.ends.completed } else { &self.ends.failed };
        let mut scrapes = self.ends.scrapes();
        scrapes.awaiting.retain(|deleted| deleted != key);
        series.with_label_values(&[key.name(), key.namespace()]).inc();
        scrapes.count
    }

    /// Drops a deleted JobSet's series, though not before one scrape has seen it.
    pub(crate) fn forget(&self, key: &Key, mark: u64) {
        let mut scrapes = self.ends.scrapes();
        if scrapes.count > mark {
            return self.ends.remove(key);
        }
        scrapes.awaiting.push_back(key.clone());
        if scrapes.awaiting.len() > MAX_UNSCRAPED
            && let Some(oldest) = scrapes.awaiting.pop_front()
        {
            self.ends.remove(&oldest);
        }
    }
}

/// Upstream's two counters, which have a series for each JobSet.
#[derive(Clone)]
struct Ends {
    completed: IntCounterVec,
    failed: IntCounterVec,
    scrapes: Arc<Mutex<Scrapes>>,
}

#[derive(Default)]
struct Scrapes {
    count: u64,
    /// Deleted JobSets whose series go after the next scrape.
    awaiting: VecDeque<Key>,
}

impl Ends {
    fn scrapes(&self) -> MutexGuard<'_, Scrapes> {
        self.scrapes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remove(&self, key: &Key) {
        for series in [&self.completed, &self.failed] {
            // It is in one of the two.
            let _ = series.remove_label_values(&[key.name(), key.namespace()]);
        }
    }
}

impl Collector for Ends {
    fn desc(&self) -> Vec<&Desc> {
        [self.completed.desc(), self.failed.desc()].concat()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let mut scrapes = self.scrapes();
        let families = [self.completed.collect(), self.failed.collect()].concat();
        scrapes.count += 1;
        scrapes.awaiting.drain(..).for_each(|key| self.remove(&key));
        families
    }
}
