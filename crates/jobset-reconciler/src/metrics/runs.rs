//! The series that each unfinished JobSet has of its own, so that an alert can name it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jobset_api::{CauseKind, JobSetStatus, Phase, SecondsSpent, TrainingProgress};
use jobset_planner::model::key::Key;
use k8s_openapi::jiff::Timestamp;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{GaugeVec, Opts};

use crate::metrics::states::{Activity, JobSetState, RISKS};

pub(crate) const USUAL_LIMIT: usize = 1000;
/// A stall counts as a risk for this long.
const RECENT_SECONDS: i64 = 1800;

/// The name of each series after `jobset_run_`, its label beside those of the JobSet, and its help.
const SERIES: [(&str, Option<&str>, &str); 9] = [
    ("restarts", None, "How often the JobSet has restarted."),
    ("goodput_ratio", None, "The share of its time out of the queue in which it could work."),
    ("downtime_seconds", None, "For how long it has been starting or recovering."),
    ("at_risk", Some("risk"), "1 for each thing that threatens it."),
    ("step", None, "Its latest step."),
    ("total_steps", None, "Its last step."),
    ("last_progress_timestamp_seconds", None, "When it last made progress."),
    ("unsaved_seconds", None, "How much work a stop would lose."),
    ("metric", Some("metric"), "Each figure that its output gives, such as the loss."),
];

#[derive(Clone)]
pub(crate) struct Runs(Arc<Mutex<State>>, Arc<[Desc]>);

struct State {
    limit: usize,
    runs: BTreeMap<Key, Run>,
}

struct Run {
    state: JobSetState,
    restarts: i32,
    /// When a hang last ended an attempt.
    stalled_at: Option<Timestamp>,
    spent: SecondsSpent,
    progress: Option<Box<TrainingProgress>>,
}

fn empty_series() -> prometheus::Result<Vec<GaugeVec>> {
    let gauge = |(name, label, help): (&str, Option<&str>, &str)| {
        let labels: Vec<&str> = ["namespace", "jobset_name"].into_iter().chain(label).collect();
        GaugeVec::new(Opts::new(format!("jobset_run_{name}"), help), &labels)
    };
    SERIES.into_iter().map(gauge).collect()
}

impl Runs {
    pub(super) fn new() -> prometheus::Result<Self> {
        let descriptions = empty_series()?.iter().flat_map(Collector::desc).cloned().collect();
        Ok(Self(Arc::new(Mutex::new(State { limit: USUAL_LIMIT, runs: BTreeMap::new() })), descriptions))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn set_limit(&self, jobsets: usize) {
        self.state().limit = jobsets;
    }

    /// A JobSet that has never left its queue has nothing to show, and takes no other's place.
    pub(crate) fn change(&self, key: &Key, now: Option<(JobSetState, &JobSetStatus)>) {
        let State { limit, runs } = &mut *self.state();
        let Some((state, status)) =
            now.filter(|(state, status)| state.activity.is_some() && !status.attempts.is_empty())
        else {
            return drop(runs.remove(key));
        };
        if runs.len() < *limit || runs.contains_key(key) {
            let spent = status.seconds_spent.unwrap_or_default();
            let stall = status.attempts.iter().rfind(|attempt| attempt.cause.kind == Some(CauseKind::Stalled));
            let stalled_at = stall.and_then(|attempt| Some(attempt.end_time.as_ref()?.0));
            runs.insert(
                key.clone(),
                Run { state, stalled_at, restarts: status.restarts, spent, progress: status.progress.clone() },
            );
        }
    }
}

impl Run {
    /// For each of [`SERIES`], the value of its own label and its value.
    #[expect(clippy::cast_precision_loss, reason = "a sample is a float")]
    fn samples(&self, now: Timestamp) -> [Vec<(Option<&str>, f64)>; 9] {
        let one = |value: Option<i64>| Vec::from_iter(value.map(|value| (None, value as f64)));
        let uncounted = self.state.since.map_or(0, |since| (now.as_second() - since.as_second()).max(0));
        let mut spent = self.spent;
        let is_down = matches!(self.state.activity, Some(Activity::Starting | Activity::Recovering));
        if is_down {
            spent.recovering = spent.recovering.saturating_add(uncounted);
        } else if self.state.activity == Some(Activity::Working) {
            spent.running = spent.running.saturating_add(uncounted);
        }
        let risks = RISKS.into_iter().filter(|(_, holds)| holds(&self.state)).map(|(risk, _)| risk);
        let has_stalled = self.stalled_at.is_some_and(|at| now.as_second() - at.as_second() < RECENT_SECONDS);
        let progress = self.progress.as_deref();
        let metrics = progress.iter().flat_map(|progress| &progress.metrics);
        [
            one(Some(self.restarts.into())),
            Vec::from_iter(spent.goodput().map(|goodput| (None, goodput))),
            one(Some(if is_down { uncounted } else { 0 })),
            risks.chain(has_stalled.then_some("stalled")).map(|risk| (Some(risk), 1.0)).collect(),
            one(progress.and_then(|it| it.step)),
            one(progress.and_then(|it| it.total)),
            one(progress.and_then(|it| Some(it.last_progress_time.as_ref()?.0.as_second()))),
            one(progress.filter(|_| self.state.phase == Phase::Running).and_then(TrainingProgress::seconds_at_risk)),
            metrics
                .filter_map(|(name, value)| Some((Some(name.as_str()), value.trim_end_matches(',').parse().ok()?)))
                .collect(),
        ]
    }
}

impl Collector for Runs {
    fn desc(&self) -> Vec<&Desc> {
        self.1.iter().collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let (all, now) = (empty_series().unwrap_or_default(), Timestamp::now());
        for (key, run) in &self.state().runs {
            for (series, samples) in all.iter().zip(run.samples(now)) {
                for (label, value) in samples {
                    let labels: Vec<&str> = [key.namespace(), key.name()].into_iter().chain(label).collect();
                    series.with_label_values(&labels).set(value);
                }
            }
        }
        all.iter().flat_map(Collector::collect).collect()
    }
}
