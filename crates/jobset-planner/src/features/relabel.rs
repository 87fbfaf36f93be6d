//! The labels of the Jobs that a restart has kept. Upstream, or a controller under an older CRD, would delete a Job
//! whose labels are behind the status.
//!
//! A supervised Job is changed only once its workers run again, so that it delays no restart.

use crate::facts::all::Facts;
use crate::facts::workers::JobWorkers;
use crate::feature::PlannerFeature;
use crate::model::counts::Generation;
use crate::model::plan::Action;
use crate::steps::Steps;

pub(crate) struct Relabel;

impl PlannerFeature for Relabel {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let may_have_kept_jobs =
            !facts.workers.jobs.is_empty() || facts.status.attempt_of_jobs() < facts.status.restarts;
        if facts.has_ended || !may_have_kept_jobs {
            return;
        }
        for (id @ (stage, index), job) in facts.current_jobs().chain(facts.jobs.succeeded.iter().copied()) {
            let counts = &facts.stages[stage].counts;
            let latest = Generation::latest(facts.status, counts, index);
            let is_kept_success = job.generation.is_behind(Generation::oldest_current(facts.status, counts, index));
            if !job.generation.is_behind(latest) || is_kept_success || job.deleting || job.gone {
                continue;
            }
            if facts.workers.of_job(id).is_none_or(is_past_its_restart) {
                steps.actions.push(Action::RelabelJob {
                    job: job.into(),
                    generation: latest,
                    charged_restarts: facts.status.restarts_count_towards_max,
                });
            }
        }
    }
}

fn is_past_its_restart(job: &JobWorkers<'_>) -> bool {
    // A quorum can run for weeks without this Job.
    let waits_for_room = !job.stage.shares_a_world
        && job.missing_pods() == 0
        && job.present.iter().all(|worker| worker.pod.node.is_none());
    job.has_succeeded || job.started_with().is_some() || waits_for_room
}
