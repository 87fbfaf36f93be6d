//! A Job gets its template's `ttlSecondsAfterFinished` only once its result is stored. Otherwise it could
//! finish and vanish while no controller is watching, and would run again.

use std::collections::HashSet;

use jobset_syntax::json::object_at;
use serde_json::Value;

use crate::child::job::JobRenderer;
use crate::facts::all::Facts;
use crate::facts::indexes;
use crate::feature::PlannerFeature;
use crate::model::incident::JobId;
use crate::model::plan::Action;
use crate::steps::Steps;

pub(crate) struct JobTtl;

impl PlannerFeature for JobTtl {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if facts.resolved.stages.iter().all(|stage| stage.job_ttl.is_none()) {
            return;
        }
        let stored = stored_successes(facts);
        let succeeded = facts.jobs.succeeded.iter().filter(|(id, _)| facts.has_ended || stored.contains(id));
        // A failure that does not end the JobSet has its Job deleted anyway.
        let failed = facts.jobs.failed.iter().filter(|_| facts.has_ended).map(|failed| (failed.id, failed.job));
        for ((stage, _), job) in succeeded.copied().chain(failed) {
            if let Some(seconds) = facts.stages[stage].resolved.job_ttl
                && !job.has_ttl
                && !job.deleting
                && !job.gone
            {
                steps.actions.push(Action::SetJobTtl { job: job.into(), seconds });
            }
        }
    }

    fn add_to_job(&self, _: &JobRenderer<'_>, _: i32, job: &mut Value) {
        object_at(job, &["spec"]).remove("ttlSecondsAfterFinished");
    }
}

/// The successes that a new controller would learn from the status alone.
fn stored_successes(facts: &Facts<'_>) -> HashSet<JobId> {
    let mut places = HashSet::new();
    for (counts, stage) in facts.status.replicated_jobs_status.iter().zip(&facts.stages) {
        let at = |index| (stage.position, index);
        if counts.succeeded >= stage.spec.replicas {
            places.extend((0..stage.size).map(at));
        } else if !facts.observed.settings.drops_succeeded_indexes {
            places.extend(indexes::parse(counts.succeeded_indexes.as_deref().unwrap_or_default(), stage.size).map(at));
        }
    }
    places
}
