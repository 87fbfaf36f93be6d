//! A Job whose workers wait to start, and that has lost what they need for that.

use jobset_api::CauseKind;

use crate::facts::all::Facts;
use crate::facts::workers::{JobWorkers, WorkerState};
use crate::feature::PlannerFeature;
use crate::model::incident::{Incident, IncidentKind, Site};
use crate::recovery::detect::disruption;
use crate::recovery::shortcut;
use crate::steps::Steps;

pub(crate) struct CannotStart;

impl PlannerFeature for CannotStart {
    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        if !facts.workers_should_run() {
            return Vec::new();
        }
        let waiting = facts.workers.jobs.iter().filter(|job| job.started_with().is_none() && !job.is_done());
        let starts_again =
            |job: &&JobWorkers<'_>| job.has_old_labels() || job.job.is_some_and(|job| job.failed_pods > 0);
        let mut together = waiting.clone().filter(|job| job.stage.shares_a_world && !job.round_began.alone);
        if let Some(job) = together.find(starts_again).filter(|job| has_a_peer_that_left(facts, job)) {
            return vec![incident(job.site_of_its_world(), "a Job has finished, and its peers must start again")];
        }
        waiting.filter_map(|job| Some(incident(Site::Job(job.id), reason_for_a_new_job(job)?))).collect()
    }
}

fn reason_for_a_new_job(job: &JobWorkers<'_>) -> Option<&'static str> {
    if job.has_a_finished_pod() && has_an_agent_that_waits(job) {
        return Some("one of its pods has finished, and the others must start again");
    }
    // A Job that is new would be made again and again, if a kubelet kept refusing its pods.
    let is_slow = job.has_old_labels() && shortcut::is_slow_to_get_pods(job);
    is_slow.then_some("it has lost more pods, and a new Job gets them sooner")
}

fn has_an_agent_that_waits(job: &JobWorkers<'_>) -> bool {
    job.present.iter().any(|worker| worker.state == WorkerState::Starting && worker.is_connected())
}

fn has_a_peer_that_left(facts: &Facts<'_>, job: &JobWorkers<'_>) -> bool {
    let world = facts.workers.world_of(job);
    let has_left = |peer: &JobWorkers<'_>| peer.is_done() && !facts.stages[peer.id.0].resolved.keeps_successes;
    !world.has_started && has_an_agent_that_waits(job) && facts.workers.jobs_of(world).any(has_left)
}

fn incident(site: Site, message: &str) -> Incident {
    Incident {
        kind: IncidentKind::Replacement,
        site,
        reason: disruption::REASON.to_owned(),
        ..Incident::request(CauseKind::Evicted, message.to_owned())
    }
}
