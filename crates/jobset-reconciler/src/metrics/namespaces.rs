//! The figures of each team, by namespace.
//!
//! All of a namespace's series exist, at 0, from its first JobSet on, so that a rate sees their first rise.
//! They go a while after its last JobSet has.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jobset_api::{CauseKind, Reason};
use jobset_planner::model::key::Key;
use k8s_openapi::jiff::Timestamp;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{CounterVec, GaugeVec, Opts};
use strum::VariantArray;

use crate::metrics::states::{Activity, JobSetState, RISKS};

const KEPT_WHILE_EMPTY: Duration = Duration::from_hours(1);
const SLOW_RECOVERY: Duration = Duration::from_mins(10);
const REQUEST_FAILURES: [Reason; 3] = [Reason::QuotaExceeded, Reason::RequestRefused, Reason::RequestFailing];

#[derive(Clone)]
pub(crate) struct Namespaces {
    descriptions: Families,
    figures: Arc<Mutex<HashMap<String, Figures>>>,
}

/// One namespace's.
struct Figures {
    jobsets: i32,
    changed_at: Instant,
    /// These two are by activity. The seconds are counted up to `changed_at`.
    accelerators: [f64; Activity::VARIANTS.len()],
    accelerator_seconds: [f64; Activity::VARIANTS.len()],
    restarts: [f64; CauseKind::VARIANTS.len()],
    failed_requests: [f64; REQUEST_FAILURES.len()],
    at_risk: [f64; RISKS.len()],
    recoveries: f64,
    slow_recoveries: f64,
    /// Since when each JobSet that should be working has not been.
    down_since: HashMap<Key, Timestamp>,
}

#[derive(Clone)]
struct Families {
    accelerator_seconds: CounterVec,
    restarts: CounterVec,
    failed_requests: CounterVec,
    recoveries: CounterVec,
    at_risk: GaugeVec,
    downtime: GaugeVec,
}

impl Families {
    fn new() -> prometheus::Result<Self> {
        let opts = |name: &str, help: &str| Opts::new(format!("jobset_namespace_{name}"), help);
        let counter = |name, help, label| CounterVec::new(opts(name, help), &["namespace", label]);
        Ok(Self {
            accelerator_seconds: counter(
                "accelerator_seconds_total",
                "Accelerators that JobSets ask for, times seconds.",
                "state",
            )?,
            restarts: counter("restarts_total", "Restarts of JobSets, of single Jobs and of processes.", "cause")?,
            failed_requests: counter("failed_requests_total", "Requests about its JobSets that failed.", "reason")?,
            recoveries: counter(
                "recoveries_total",
                "Restarts that have ended, by whether they took over ten minutes.",
                "speed",
            )?,
            at_risk: GaugeVec::new(
                opts("jobsets_at_risk", "JobSets that may soon fail or stand idle."),
                &["namespace", "risk"],
            )?,
            downtime: GaugeVec::new(
                opts("longest_downtime_seconds", "The longest that a JobSet has now been starting or recovering."),
                &["namespace"],
            )?,
        })
    }

    fn all(&self) -> [&dyn Collector; 6] {
        [
            &self.accelerator_seconds,
            &self.restarts,
            &self.failed_requests,
            &self.recoveries,
            &self.at_risk,
            &self.downtime,
        ]
    }

    fn add(&self, namespace: &str, figures: &Figures) {
        let count =
            |family: &CounterVec, label: &str, value: f64| family.with_label_values(&[namespace, label]).inc_by(value);
        for (activity, seconds) in Activity::VARIANTS.iter().zip(figures.seconds_until_now()) {
            count(&self.accelerator_seconds, &activity.to_string(), seconds);
        }
        for (cause, restarts) in CauseKind::VARIANTS.iter().zip(figures.restarts) {
            count(&self.restarts, &cause.to_string(), restarts);
        }
        for (reason, requests) in REQUEST_FAILURES.iter().zip(figures.failed_requests) {
            count(&self.failed_requests, &reason.to_string(), requests);
        }
        count(&self.recoveries, "normal", figures.recoveries - figures.slow_recoveries);
        count(&self.recoveries, "slow", figures.slow_recoveries);
        for ((risk, _), jobsets) in RISKS.iter().zip(figures.at_risk) {
            self.at_risk.with_label_values(&[namespace, risk]).set(jobsets);
        }
        let downtime =
            figures.down_since.values().min().map(|since| Timestamp::now().duration_since(*since).as_secs_f64());
        self.downtime.with_label_values(&[namespace]).set(downtime.unwrap_or(0.0).max(0.0));
    }
}

impl Figures {
    fn new() -> Self {
        Self {
            jobsets: 0,
            changed_at: Instant::now(),
            accelerators: Default::default(),
            accelerator_seconds: Default::default(),
            restarts: Default::default(),
            failed_requests: Default::default(),
            at_risk: Default::default(),
            recoveries: 0.0,
            slow_recoveries: 0.0,
            down_since: HashMap::new(),
        }
    }

    fn seconds_until_now(&self) -> [f64; Activity::VARIANTS.len()] {
        let elapsed = self.changed_at.elapsed().as_secs_f64();
        std::array::from_fn(|activity| self.accelerator_seconds[activity] + self.accelerators[activity] * elapsed)
    }

    fn add(&mut self, state: &JobSetState, change: i32) {
        self.jobsets += change;
        if let Some(activity) = state.activity {
            self.accelerators[activity as usize] +=
                f64::from(change) * f64::from(i32::try_from(state.accelerators).unwrap_or(0));
        }
        for ((_, holds), jobsets) in RISKS.iter().zip(&mut self.at_risk) {
            *jobsets += f64::from(change * i32::from(holds(state)));
        }
    }
}

impl Namespaces {
    pub(super) fn new() -> prometheus::Result<Self> {
        Ok(Self { descriptions: Families::new()?, figures: Arc::default() })
    }

    fn figures(&self) -> MutexGuard<'_, HashMap<String, Figures>> {
        self.figures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn edit(&self, key: &Key, edit: impl FnOnce(&mut Figures)) {
        let mut all = self.figures();
        if !all.contains_key(key.namespace()) {
            // This bounds the memory of a controller that nobody scrapes.
            all.retain(|_, figures| is_wanted(figures));
        }
        edit(all.entry(key.namespace().to_owned()).or_insert_with(Figures::new));
    }

    pub(crate) fn change(&self, key: &Key, from: Option<JobSetState>, to: Option<JobSetState>) {
        if from == to {
            return;
        }
        self.edit(key, |figures| {
            figures.accelerator_seconds = figures.seconds_until_now();
            figures.changed_at = Instant::now();
            for (state, change) in [(from, -1), (to, 1)] {
                state.inspect(|state| figures.add(state, change));
            }
            // It stays down through every change of its phase and its reason, until it works or is queued.
            match to.filter(|to| matches!(to.activity, Some(Activity::Starting | Activity::Recovering))) {
                Some(to) => drop(
                    figures.down_since.entry(key.clone()).or_insert_with(|| to.since.unwrap_or_else(Timestamp::now)),
                ),
                None => drop(figures.down_since.remove(key)),
            }
        });
    }

    pub(super) fn count_restart(&self, key: &Key, cause: CauseKind) {
        self.edit(key, |figures| figures.restarts[cause as usize] += 1.0);
    }

    pub(super) fn count_failed_request(&self, key: &Key, reason: Reason) {
        let position = REQUEST_FAILURES.iter().position(|each| *each == reason).unwrap_or(REQUEST_FAILURES.len() - 1);
        self.edit(key, |figures| figures.failed_requests[position] += 1.0);
    }

    pub(crate) fn count_recovery(&self, key: &Key, took: Duration) {
        self.edit(key, |figures| {
            figures.recoveries += 1.0;
            figures.slow_recoveries += f64::from(u8::from(took > SLOW_RECOVERY));
        });
    }
}

fn is_wanted(figures: &Figures) -> bool {
    figures.jobsets > 0 || figures.changed_at.elapsed() < KEPT_WHILE_EMPTY
}

impl Collector for Namespaces {
    fn desc(&self) -> Vec<&Desc> {
        self.descriptions.all().into_iter().flat_map(Collector::desc).collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let Ok(families) = Families::new() else { return Vec::new() };
        for (namespace, figures) in self.figures().iter().filter(|(_, figures)| is_wanted(figures)) {
            families.add(namespace, figures);
        }
        families.all().into_iter().flat_map(Collector::collect).collect()
    }
}
