//! Every series, and registering them.

use jobset_api::{Cause, Reason};
use jobset_planner::model::key::Key;
use jobset_syntax::JOB_FAILURE_REASONS;
use prometheus::core::Collector;
use prometheus::{Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry};

use crate::metrics::ends::Ends;
use crate::metrics::namespaces::Namespaces;
use crate::metrics::runs::Runs;
use crate::metrics::states::States;

/// The reasons for a restart that no Job's failure gives.
const OWN_REASONS: [&str; 6] = ["Requested", "Scaled", "Edited", "Disrupted", "NodeUnhealthy", "InPlaceRestart"];

pub struct Metrics {
    pub(crate) plans: IntCounter,
    pub(crate) plan_seconds: Histogram,
    pub(crate) handoff_seconds: Histogram,
    pub(crate) restart_seconds: Histogram,
    pub(crate) recovery_seconds: Histogram,
    pub(crate) incident_to_step_seconds: Histogram,
    pub(crate) forced_deletions: IntCounter,
    pub(crate) states: States,
    pub(crate) ends: Ends,
    pub(crate) runs: Runs,
    pub(crate) namespaces: Namespaces,
    pub(crate) unhealthy_nodes: IntGauge,
    suspect_nodes: IntGaugeVec,
    restarts: IntCounterVec,
    failed_passes: IntCounter,
    errors: IntCounter,
}

fn registered<C: Collector + Clone + 'static>(registry: &Registry, collector: C) -> prometheus::Result<C> {
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

impl Metrics {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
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
        let to_step =
            Opts::new("jobset_incident_to_step_seconds", "From an incident to a supervised run's next progress.");
        let restarts =
            Opts::new("jobset_restarts_total", "Restarts of whole JobSets, of single Jobs and of processes.");
        let suspect = Opts::new("jobset_suspect_node", "1 for each node on which several JobSets have failed.");
        Ok(Self {
            plans: passes.with_label_values(&["success"]),
            failed_passes: passes.with_label_values(&["error"]),
            errors: counter(as_upstream("errors_total", "Requests that failed."))?,
            forced_deletions: counter(Opts::new("jobset_forced_pod_deletions_total", "Stuck pods deleted by force."))?,
            plan_seconds: histogram(as_upstream("time_seconds", "Time to make one plan."), 0.000_1)?,
            handoff_seconds: histogram(handoff, 0.004)?,
            restart_seconds: histogram(restart, 0.1)?,
            recovery_seconds: histogram(recovery, 1.0)?,
            incident_to_step_seconds: histogram(to_step, 1.0)?,
            restarts: registered(registry, IntCounterVec::new(restarts, &["scope", "reason"])?)?,
            namespaces: registered(registry, Namespaces::new()?)?,
            unhealthy_nodes: registered(
                registry,
                IntGauge::new("jobset_unhealthy_nodes", "Nodes that a health agent has marked.")?,
            )?,
            suspect_nodes: registered(registry, IntGaugeVec::new(suspect, &["node"])?)?,
            states: registered(registry, States::new()?)?,
            runs: registered(registry, Runs::new()?)?,
            ends: registered(registry, Ends::new()?)?,
        })
    }

    pub(crate) fn count_error(&self, key: &Key, reason: Reason) {
        self.errors.inc();
        self.failed_passes.inc();
        self.namespaces.count_failed_request(key, reason);
    }

    /// `scope` is what restarts.
    pub(crate) fn count_restart(&self, key: &Key, scope: &str, cause: &Cause) {
        // A Job's reason can be any text, so others are counted together.
        let is_known = |reason: &&str| JOB_FAILURE_REASONS.contains(reason) || OWN_REASONS.contains(reason);
        let reason = cause.reason.as_deref().filter(is_known);
        self.restarts.with_label_values(&[scope, reason.unwrap_or("Other")]).inc();
        self.namespaces.count_restart(key, cause.kind.unwrap_or_default());
    }

    pub(crate) fn set_suspects(&self, nodes: &[String]) {
        self.suspect_nodes.reset();
        for node in nodes {
            self.suspect_nodes.with_label_values(&[node]).set(1);
        }
    }
}
