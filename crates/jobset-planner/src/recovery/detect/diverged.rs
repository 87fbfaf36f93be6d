//! `jobset-rs/nan-timeout`: a metric that stays NaN or infinite.

use std::time::Duration;

use jobset_api::CauseKind;
use jobset_syntax::DIVERGED_REASON;
use jobset_syntax::go::duration_text;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::workers::{JobWorkers, World};
use crate::feature::PlannerFeature;
use crate::model::incident::{Blame, Cure, Incident, IncidentKind};
use crate::recovery::progress;
use crate::steps::Steps;

pub(crate) struct Diverged;

impl PlannerFeature for Diverged {
    fn detect(&self, facts: &Facts<'_>, steps: &mut Steps) -> Vec<Incident> {
        let Some(timeout) = facts.resolved.options.nan_timeout.filter(|_| facts.workers_should_run()) else {
            return Vec::new();
        };
        if facts.workers.have_started() {
            // A metric calls for no plan.
            steps.wake_by(clocks::after(facts.now, (timeout / 4).max(facts.resolved.report_interval)));
        }
        let of_world = |world: &World<'_>| facts.workers.jobs_of(world).find_map(|job| incident(facts, job, timeout));
        facts.workers.worlds.iter().filter_map(of_world).collect()
    }
}

/// It must have been printed so again after the timeout. One that is printed seldom may be a number by now.
fn incident(facts: &Facts<'_>, job: &JobWorkers<'_>, timeout: Duration) -> Option<Incident> {
    let working = job.present.iter().filter(|worker| worker.is_working());
    let mut all = working.filter_map(|worker| worker.agent.zip(worker.work?.progress.as_ref()?.not_a_number.as_ref()));
    let (agent, bad) = all.find(|(_, bad)| Duration::from_millis(bad.since.saturating_sub(bad.seen)) >= timeout)?;
    let metric = progress::public_name(facts, &bad.metric).unwrap_or("a metric");
    let message = format!("{metric} was NaN or infinite for {}", duration_text(timeout));
    Some(Incident {
        at: Some(agent.time_of(bad.since)),
        kind: IncidentKind::Failure { pods_have_stopped: true },
        site: job.site_of_its_world(),
        cure: Cure::NewProcesses,
        reason: DIVERGED_REASON.to_owned(),
        cause: CauseKind::Diverged,
        blame: Some(Box::new(Blame { message: message.clone(), ..Blame::default() })),
        message,
        ..Incident::default()
    })
}
