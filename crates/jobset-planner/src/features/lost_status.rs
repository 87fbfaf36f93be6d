//! A JobSet that was restored without its status, or with a part of it. Its Jobs say what has happened.

use jobset_api::FailurePolicyAction;

use crate::facts::all::Facts;
use crate::feature::PlannerFeature;
use crate::recovery::{apply, history};
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

pub(crate) struct LostStatus;

impl PlannerFeature for LostStatus {
    /// Otherwise a failed Job would never become outdated, and its one failure would be charged again and again.
    fn decide(&self, facts: &Facts<'_>, _: &mut Steps) -> Option<Draft> {
        if facts.jobs.ahead.is_empty() {
            return None;
        }
        let mut draft = history::draft(facts);
        recount(&mut draft, facts);
        Some(draft)
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        // A count of successes that fits no Job could later be taken to account for a Job that never ran.
        if facts.jobs.lost_successes {
            steps.wait(Wait::silent(Blocks::Creations));
        }
    }
}

/// A Job does not say whether its own restarts were charged, so they are as the rules mostly have it.
fn recount(draft: &mut Draft, facts: &Facts<'_>) {
    let rules = facts.spec.failure_policy.iter().flat_map(|policy| &policy.rules);
    let mut alone = rules.map(|rule| rule.action).filter(|action| action.restarts_one_job());
    let charges_single_jobs = alone.all(FailurePolicyAction::is_charged);
    let status = &mut draft.status;
    for (job, (stage, index)) in &facts.jobs.ahead {
        if job.generation.of_jobset > status.restarts {
            if let Some(recovery) = &mut status.recovery {
                recovery.attempt_of_jobs = None;
            }
            status.restarts = job.generation.of_jobset;
            status.restarts_count_towards_max = job.charged_restarts.max(status.restarts_count_towards_max);
        }
        let size = facts.stages[*stage].slots.len();
        let counts = &mut status.replicated_jobs_status[*stage];
        if Some(&job.generation.of_job) > counts.job_restarts.get(*index).or(Some(&0)) {
            counts.worker_restarts.get_mut(*index).into_iter().for_each(|count| *count = 0);
            *apply::counter(&mut counts.job_restarts, *index, size) = job.generation.of_job;
            if charges_single_jobs {
                *apply::counter(&mut counts.job_restarts_count_towards_max, *index, size) = job.generation.of_job;
            }
        }
    }
    if status.restarts > facts.status.restarts {
        // What was counted belongs to an earlier attempt.
        status.attempts.clear();
        for counts in &mut status.replicated_jobs_status {
            counts.succeeded = 0;
            counts.succeeded_indexes = None;
        }
    }
}
