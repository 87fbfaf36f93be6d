//! Every series, and registering them.

use jobset_api::Cause;
use jobset_syntax::JOB_FAILURE_REASONS;
use prometheus::core::Collector;
use prometheus::{Histogram, HistogramOpts, IntCounter, IntCounterVec, Opts, Registry};

use crate::metrics::ends::Ends;
use crate::metrics::standing::Standings;

/// The reasons for a restart that no Job's failure gives.
const DELIBERATE_REASONS: [&str; 2] = ["Requested", "Scaled"];

pub(crate) struct Metrics {
    pub(crate) plans: IntCounter,
    pub(crate) plan_seconds: Histogram,
    pub(crate) handoff_seconds: Histogram,
    pub(crate) restart_seconds: Histogram,
    pub(crate) recovery_seconds: Histogram,
    pub(crate) forced_deletions: IntCounter,
    pub(crate) standings: Standings,
    pub(crate) ends: Ends,
    restarts: IntCounterVec,
    failed_passes: IntCounter,
    errors: IntCounter,
}

fn registered<C: Collector + Clone + 'static>(registry: &Registry, collector: C) -> prometheus::Result<C> {
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

impl Metrics {
    pub(crate) fn new(registry: &Registry) -> prometheus::Result<Self> {
        let as_upstream = |name: &str, help: &str| {
            Opts::new(format!("controller_runtime_reconcile_{name}"), help).const_label("controller", "jobset")
        };
        let histogram = |opts: Opts, smallest: f64| {
            let buckets = prometheus::exponential_buckets(smallest, 2.5, 12)?;
            registered(registry, Histogram::with_opts(HistogramOpts::from(opts).buckets(buckets))?)
        };
        let counter = |opts: Opts| registered(registry, IntCounter::with_opts(opts)?);

        let passes = IntCounterVec::new(as_upstream("total", "Plans made, and requests that failed."), &["result"])?;
        let passes = registered(registry, passes)?;
        let handoff =
            Opts::new("jobset_dependency_handoff_seconds", "From seeing a dependency met to the first Job's creation.");
        let restart = Opts::new("jobset_restart_duration_seconds", "From a restart until all Jobs are ready again.");
        let recovery = Opts::new("jobset_recovery_duration_seconds", "How long the phase was Restarting.");
        let restarts = Opts::new("jobset_restarts_total", "Restarts of whole JobSets and of single Jobs.");
        Ok(Self {
            plans: passes.with_label_values(&["success"]),
            failed_passes: passes.with_label_values(&["error"]),
            errors: counter(as_upstream("errors_total", "Requests that failed."))?,
            forced_deletions: counter(Opts::new("jobset_forced_pod_deletions_total", "Stuck pods deleted by force."))?,
            plan_seconds: histogram(as_upstream("time_seconds", "Time to make one plan."), 0.000_1)?,
            handoff_seconds: histogram(handoff, 0.004)?,
            restart_seconds: histogram(restart, 0.1)?,
            recovery_seconds: histogram(recovery, 1.0)?,
            restarts: registered(registry, IntCounterVec::new(restarts, &["scope", "reason"])?)?,
            standings: registered(registry, Standings::new()?)?,
            ends: registered(registry, Ends::new()?)?,
        })
    }

    pub(crate) fn count_error(&self) {
        self.errors.inc();
        self.failed_passes.inc();
    }

    /// `scope` is `JobSet` or `Job`.
    pub(crate) fn count_restarts(&self, scope: &str, cause: &Cause, count: u64) {
        // A Job's reason can be any text, so others are counted together.
        let is_known = |reason: &&str| JOB_FAILURE_REASONS.contains(reason) || DELIBERATE_REASONS.contains(reason);
        let reason = cause.reason.as_deref().filter(is_known);
        self.restarts.with_label_values(&[scope, reason.unwrap_or("Other")]).inc_by(count);
    }
}
