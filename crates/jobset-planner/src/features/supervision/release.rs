//! When a worker that has exited with 0 may leave its pod.
//!
//! Trainers also exit with 0 when a peer is drained, so it waits for a while in case its world restarts. It never
//! keeps anything else waiting.

use std::time::Duration;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::workers::{JobWorkers, Worker};
use crate::recovery::budget;
use crate::recovery::detect::disruption;
use crate::steps::Steps;

/// After this, its accelerators are worth more than the seconds that a restart in place would save.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub(super) struct Release<'f, 'a> {
    facts: &'f Facts<'a>,
    has_succeeded: bool,
    is_urgent: bool,
}

impl<'f, 'a> Release<'f, 'a> {
    pub(super) fn new(facts: &'f Facts<'a>, has_succeeded: bool) -> Self {
        let has_budget = budget::max_restarts(facts).is_some_and(|max| facts.status.charged_restarts() < max.into());
        let can_restart = has_budget || disruption::is_on(facts);
        let a_pod_waits_for_room = facts.observed.pods.values().any(|pod| pod.complaint.is_some());
        Self { facts, has_succeeded, is_urgent: !can_restart || a_pod_waits_for_room }
    }

    pub(super) fn allows(&self, job: &JobWorkers<'_>, worker: &Worker<'_>, steps: &mut Steps) -> bool {
        let facts = self.facts;
        if !worker.is_done() || facts.spec.is_suspended() || facts.workers.hears_agents_until.is_some() {
            return false;
        }
        let world = facts.workers.world_of(job);
        if self.has_succeeded || world.is_done {
            return true;
        }
        if world.is_about_to_restart() {
            return false;
        }
        let a_stage_waits = facts.stages.iter().any(|stage| !stage.awaited.is_empty());
        let end_of_wait = worker.exited_at().map(|exited| clocks::after(exited, LONGEST_WAIT));
        self.is_urgent || a_stage_waits || end_of_wait.is_none_or(|end| steps.has_reached(end, facts.now))
    }
}
