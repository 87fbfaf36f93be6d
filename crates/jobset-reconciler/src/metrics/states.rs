//! How many JobSets are in each state, and for how long they have been.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use jobset_api::{JobSet, Phase, Reason, ReplicatedJobPhase};
use jobset_planner::model::resolved::ResolvedSpec;
use k8s_openapi::jiff::Timestamp;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{CounterVec, IntGauge, IntGaugeVec, Opts};

/// This many restarts in a row are a loop.
const LOOP_LENGTH: i32 = 3;

/// A label's value, and whether it holds of a JobSet.
type Risk = (&'static str, fn(&JobSetState) -> bool);
pub(super) const RISKS: [Risk; 6] = [
    ("restart_loop", |state| state.is_looping),
    ("low_on_restarts", |state| state.is_low_on_restarts),
    ("agents_missing", |state| state.reason == Some(Reason::AgentsMissing)),
    ("no_progress", |state| state.reason == Some(Reason::NoProgress)),
    ("not_a_number", |state| state.reason == Some(Reason::NotANumber)),
    ("did_not_resume", |state| state.reason == Some(Reason::DidNotResume)),
];

/// What the gauges count one JobSet as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct JobSetState {
    pub(super) phase: Phase,
    pub(super) reason: Option<Reason>,
    pub(super) is_looping: bool,
    pub(super) is_low_on_restarts: bool,
    /// Unset once it has ended.
    pub(super) activity: Option<Activity>,
    /// When its status last counted its time.
    pub(super) since: Option<Timestamp>,
    /// What its released, unfinished Jobs ask for.
    pub(super) accelerators: i64,
}

/// Where a JobSet's time goes.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Activity {
    Working,
    Starting,
    Recovering,
    Queued,
}

impl JobSetState {
    pub(crate) fn of(jobset: &JobSet, resolved: &ResolvedSpec) -> Self {
        let status = jobset.status.as_ref();
        let phase = status.and_then(|status| status.phase).unwrap_or_else(|| jobset.phase());
        let is_active = !phase.is_terminal() && phase != Phase::Suspended;
        let recovery = status.and_then(|status| status.recovery.as_deref());
        let charged = status.map_or(0, jobset_api::JobSetStatus::charged_restarts);
        let max = recovery.and_then(|recovery| recovery.max_restarts).map_or(0, i64::from);
        let activity = match phase {
            Phase::Suspended => Some(Activity::Queued),
            Phase::Pending => Some(Activity::Starting),
            Phase::Running if recovery.is_none_or(|recovery| !recovery.interrupted) => Some(Activity::Working),
            Phase::Running | Phase::Restarting => Some(Activity::Recovering),
            _ => None,
        };
        Self {
            activity,
            since: status.and_then(jobset_api::JobSetStatus::counted_until),
            accelerators: accelerators(jobset, resolved),
            phase,
            reason: status.and_then(|status| status.reason),
            is_looping: is_active
                && phase != Phase::Running
                && recovery.is_some_and(|each| each.restarts_in_a_row >= LOOP_LENGTH),
            // Four fifths are spent, or all but one.
            is_low_on_restarts: is_active && charged > 0 && (5 * charged >= 4 * max || max - charged <= 1),
        }
    }
}

fn accelerators(jobset: &JobSet, resolved: &ResolvedSpec) -> i64 {
    let all_counts = jobset.status.iter().flat_map(|status| &status.replicated_jobs_status);
    let stages = all_counts.zip(&jobset.spec.replicated_jobs).zip(&resolved.stages);
    let released = stages.filter(|((counts, _), _)| counts.phase != Some(ReplicatedJobPhase::Waiting));
    let asked = released.map(|((counts, spec), stage)| {
        stage.accelerators.saturating_mul((spec.replicas.saturating_sub(counts.succeeded)).into())
    });
    // One absurd template must not spoil a namespace's sum.
    asked.fold(0, i64::saturating_add).clamp(0, i32::MAX.into())
}

#[derive(Clone)]
pub(crate) struct States {
    by_phase: IntGaugeVec,
    by_reason: IntGaugeVec,
    looping: IntGauge,
    low_on_restarts: IntGauge,
    phase_seconds: CounterVec,
    /// For each unfinished phase: how many JobSets are in it, and up to when their time has been counted.
    clocks: Arc<Mutex<HashMap<Phase, (i32, Instant)>>>,
}

impl States {
    pub(super) fn new() -> prometheus::Result<Self> {
        let by_reason = Opts::new("jobset_jobsets_by_reason", "JobSets that this controller runs, by status.reason.");
        let seconds =
            Opts::new("jobset_phase_seconds_total", "Seconds that unfinished JobSets have spent in each phase.");
        Ok(Self {
            by_phase: IntGaugeVec::new(Opts::new("jobset_jobsets", "JobSets that this controller runs."), &["phase"])?,
            by_reason: IntGaugeVec::new(by_reason, &["phase", "reason"])?,
            looping: IntGauge::new(
                "jobset_jobsets_restart_looping",
                "JobSets that are down after three restarts in a row.",
            )?,
            low_on_restarts: IntGauge::new(
                "jobset_jobsets_low_on_restarts",
                "JobSets whose restart budget is nearly spent.",
            )?,
            phase_seconds: CounterVec::new(seconds, &["phase"])?,
            clocks: Arc::default(),
        })
    }

    pub(crate) fn change(&self, from: Option<JobSetState>, to: Option<JobSetState>) {
        if from == to {
            return;
        }
        if let Some(from) = from {
            self.add(from, -1);
        }
        if let Some(to) = to {
            self.add(to, 1);
        }
    }

    fn add(&self, state: JobSetState, change: i32) {
        let phase = state.phase.to_string();
        self.by_phase.with_label_values(&[&phase]).add(change.into());
        if let Some(reason) = state.reason {
            self.by_reason.with_label_values(&[&phase, &reason.to_string()]).add(change.into());
        }
        self.looping.add((change * i32::from(state.is_looping)).into());
        self.low_on_restarts.add((change * i32::from(state.is_low_on_restarts)).into());
        if !state.phase.is_terminal() {
            let mut clocks = self.clocks.lock().unwrap_or_else(PoisonError::into_inner);
            let clock = clocks.entry(state.phase).or_insert_with(|| (0, Instant::now()));
            self.count_time(state.phase, clock);
            clock.0 += change;
        }
    }

    fn count_time(&self, phase: Phase, (jobsets, counted_to): &mut (i32, Instant)) {
        let now = Instant::now();
        let seconds = f64::from(*jobsets) * now.duration_since(*counted_to).as_secs_f64();
        self.phase_seconds.with_label_values(&[phase.to_string()]).inc_by(seconds);
        *counted_to = now;
    }

    fn parts(&self) -> [&dyn Collector; 5] {
        [&self.by_phase, &self.by_reason, &self.looping, &self.low_on_restarts, &self.phase_seconds]
    }
}

impl Collector for States {
    fn desc(&self) -> Vec<&Desc> {
        self.parts().into_iter().flat_map(Collector::desc).collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        for (phase, clock) in self.clocks.lock().unwrap_or_else(PoisonError::into_inner).iter_mut() {
            self.count_time(*phase, clock);
        }
        self.parts().into_iter().flat_map(Collector::collect).collect()
    }
}
