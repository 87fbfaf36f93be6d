//! One JobSet's events, logs and metrics. They follow the stored status or a reply, never an intention.

use std::time::Duration;

use jobset_api::nodes::NodeFailure;
use jobset_api::{JobSet, JobSetStatus, Phase, Reason, condition};
use k8s_openapi::jiff::Timestamp;

use crate::execute::events::Series;
use crate::execute::shared::{Now, Shared};
use crate::metrics::all::Metrics;
use crate::metrics::states::JobSetState;
use crate::watched::NodeBlame;
use jobset_planner::model::key::{Key, fingerprint};
use jobset_planner::model::observed::Obstacle;
use jobset_planner::model::plan::{Answer, Event, Warning};

/// A status to store, and what to announce once it is.
#[derive(Debug)]
pub(crate) struct Decision {
    pub(crate) status: JobSetStatus,
    pub(crate) events: Vec<Event>,
    answers: Vec<Answer>,
    /// The nodes that it no longer blames for a failure.
    cleared_nodes: Vec<String>,
    /// These two are of the status that it replaces.
    was_live: bool,
    restarts_before: i32,
    /// How long that had been `Restarting`, if it was.
    recovering_for: Option<Duration>,
}

impl Decision {
    pub(crate) fn new(
        jobset: &JobSet,
        status: JobSetStatus,
        events: Vec<Event>,
        answers: Vec<Answer>,
        now: Now,
    ) -> Self {
        let before = jobset.status.as_ref();
        let restarting = before.filter(|before| before.phase == Some(Phase::Restarting));
        let since = restarting.and_then(|before| before.phase_transition_time.as_ref());
        Self {
            cleared_nodes: before.map(|before| cleared_nodes(before, &status)).unwrap_or_default(),
            status,
            events,
            answers,
            was_live: jobset.terminal_state().is_none(),
            restarts_before: before.map_or(0, |before| before.restarts),
            recovering_for: since.and_then(|since| now.wall.duration_since(since.0).try_into().ok()),
        }
    }

    /// It announces nothing, and says only that Jobs are on their way.
    pub(crate) fn is_progress(&self) -> bool {
        self.events.is_empty()
            && matches!(self.status.reason, Some(Reason::JobsNotReady | Reason::WaitingForDependency))
    }
}

/// The nodes whose only failure in this JobSet has been put down to something else.
fn cleared_nodes(before: &JobSetStatus, after: &JobSetStatus) -> Vec<String> {
    let [before, after] = [before, after].map(|status| status.recovery.as_ref().map_or(&[][..], |it| &it.failed_nodes));
    // A list that is full also drops nodes, and does not shrink.
    let gone = before.iter().filter(|node| after.len() < before.len() && after.iter().all(|it| it.name != node.name));
    gone.map(|node| node.name.clone()).collect()
}

#[derive(Default)]
pub(crate) struct Announcer {
    /// What the gauges count it as.
    state: Option<JobSetState>,
    /// Set once its end is counted.
    end_mark: Option<u64>,
    restarted_at: Option<Duration>,
    /// When the first incident happened from which the run has yet to come back.
    incident_at: Option<Timestamp>,
    /// The failures that go on, each by its event's reason and its cause.
    series: Vec<(&'static str, Reason, Series)>,
    /// Fingerprints of the warnings that have been recorded and still hold.
    warned: Vec<u64>,
}

impl Announcer {
    pub(crate) fn count_state(&mut self, key: &Key, state: Option<JobSetState>, metrics: &Metrics) {
        metrics.namespaces.change(key, self.state, state);
        metrics.states.change(self.state, state);
        self.state = state;
    }

    /// The JobSet is gone.
    pub(crate) fn retire(&mut self, key: &Key, metrics: &Metrics) {
        self.count_state(key, None, metrics);
        metrics.runs.change(key, None);
        if let Some(mark) = self.end_mark {
            metrics.ends.forget(key, mark);
        }
    }

    pub(crate) fn stored(&mut self, key: &Key, decision: &Decision, shared: &mut Shared, now: Now) {
        let Some(jobset) = shared.cache.get(key).and_then(|cached| cached.jobset.as_deref()) else { return };
        for event in &decision.events {
            tracing::info!(jobset = %key, reason = event.reason, "{}", event.note);
            shared.events.record(key, jobset, event, now.wall);
        }
        if let Some((state, end)) = decision.status.end()
            && decision.was_live
        {
            self.end_mark = Some(shared.metrics.ends.count(key, state, &end.reason));
        }
        let uid = jobset.metadata.uid.as_deref().unwrap_or_default();
        let failure_on = |node: &str| NodeFailure::new(node, &key.to_string(), uid, now.wall);
        for Answer { restarts, cause, .. } in &decision.answers {
            if let Some(scope) = restarts {
                shared.metrics.count_restart(key, scope, cause);
            }
            shared.node_failures.extend(cause.blamed_node().map(failure_on).map(NodeBlame::Laid));
        }
        shared.node_failures.extend(decision.cleared_nodes.iter().map(|node| NodeBlame::Retracted(failure_on(node))));
        self.measure_time_to_step(decision, &shared.metrics, now.wall);
        self.measure_restarts(key, decision, &shared.metrics, now.monotonic);
    }

    fn measure_time_to_step(&mut self, decision: &Decision, metrics: &Metrics, now: Timestamp) {
        let status = &decision.status;
        match status.phase {
            Some(Phase::Restarting) => {
                self.incident_at = self.incident_at.or(decision.answers.first().map(|answer| answer.at.unwrap_or(now)));
            }
            phase => {
                let since =
                    self.incident_at.take().filter(|_| phase == Some(Phase::Running) && status.progress.is_some());
                if let Some(since) = since {
                    metrics.incident_to_step_seconds.observe(now.duration_since(since).as_secs_f64().max(0.0));
                }
            }
        }
    }

    fn measure_restarts(&mut self, key: &Key, decision: &Decision, metrics: &Metrics, now: Duration) {
        let status = &decision.status;
        let is_back = matches!(status.phase, Some(Phase::Running | Phase::Completed));
        if status.restarts > decision.restarts_before {
            self.restarted_at.get_or_insert(now);
        } else if status.true_condition(condition::RESTARTING).is_none() {
            let since = self.restarted_at.take();
            if is_back && let Some(since) = since {
                metrics.restart_seconds.observe(now.saturating_sub(since).as_secs_f64());
            }
        }
        if let Some(span) = decision.recovering_for
            && (is_back || status.phase == Some(Phase::Pending))
        {
            metrics.recovery_seconds.observe(span.as_secs_f64());
            metrics.namespaces.count_recovery(key, span);
        }
    }

    /// Records a failure as one Warning event, whose count rises while the failure goes on.
    pub(crate) fn failing(
        &mut self,
        key: &Key,
        reason: &'static str,
        obstacle: &Obstacle,
        shared: &mut Shared,
        now: Now,
    ) {
        let Some(jobset) = shared.cache.get(key).and_then(|cached| cached.jobset.as_deref()) else { return };
        let known = self.series.iter().position(|(each, cause, _)| *each == reason && *cause == obstacle.reason);
        let position = known.unwrap_or(self.series.len());
        if known.is_none() {
            let series = shared.events.begin_series(key, jobset, &Event::warning(reason, &obstacle.note), now.wall);
            self.series.push((reason, obstacle.reason, series));
        }
        shared.events.repeat(key, &mut self.series[position].2, now.wall);
    }

    /// Nothing is failing any more.
    pub(crate) fn end_series(&mut self) {
        self.series = Vec::new();
    }

    /// Records each of a plan's warnings once, for as long as it holds.
    pub(crate) fn warn(&mut self, key: &Key, warnings: &[Warning], shared: &mut Shared, now: Now) {
        let has_message = !shared.cache.dropped.has("message");
        let Some(jobset) = shared.cache.get(key).and_then(|cached| cached.jobset.as_deref()) else { return };
        let before = std::mem::take(&mut self.warned);
        for Warning { event, .. } in warnings.iter().filter(|warning| !(warning.repeats_message && has_message)) {
            let id = fingerprint(&event.note);
            if !before.contains(&id) {
                tracing::warn!(jobset = %key, reason = event.reason, "{}", event.note);
                shared.events.record(key, jobset, event, now.wall);
            }
            self.warned.push(id);
        }
    }
}
