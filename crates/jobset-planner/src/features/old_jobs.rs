//! The Jobs that a restart, an end or a suspension leaves behind. They must go before others come.

use jobset_api::{Reason, RestartStrategy};

use crate::facts::all::Facts;
use crate::facts::stage::Slot;
use crate::feature::PlannerFeature;
use crate::model::job::{JobState, ObservedJob};
use crate::model::plan::{Action, Child};
use crate::model::pod::ObservedPod;
use crate::steps::{Blocks, Steps, Wait};

/// The API server deletes the pods of one request in turn, and searches the namespace for each request.
const JOBS_PER_SWEEP: usize = 16;

pub(crate) struct OldJobs;

impl PlannerFeature for OldJobs {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        delete(facts, steps);
        wait_for_them(facts, steps);
    }
}

fn delete(facts: &Facts<'_>, steps: &mut Steps) {
    // A suspension stops the other pods of a Job, and leaves the one that failed.
    let kept = job_with_the_cause(facts).filter(|job| job.may_make_pods());
    steps.actions.extend(kept.map(|job| Action::SuspendJob(job.into())));

    let mut doomed = doomed(facts);
    doomed.retain(|job| !steps.spared_jobs.contains(&job.uid));
    let undeleted = doomed.iter().filter(|job| !job.deleting);
    steps.actions.extend(undeleted.map(|job| Action::DeleteJob(Child::from(*job))));

    // The garbage collector deletes 20 pods a second, and until then they compute for nothing. A Job
    // that is not being deleted would replace them.
    let running = doomed.iter().filter(|job| job.deleting && job.active && !job.pods_stopped);
    let running: Vec<Child> = running.map(|job| Child::from(*job)).collect();
    let more_will_come = doomed.iter().any(|job| !job.deleting && job.active);
    for batch in running.chunks(JOBS_PER_SWEEP) {
        if batch.len() == JOBS_PER_SWEEP || !more_will_come {
            steps.actions.push(Action::StopPods(batch.to_vec()));
        }
    }
}

fn doomed<'a>(facts: &Facts<'a>) -> Vec<&'a ObservedJob> {
    let mut doomed = facts.jobs.outdated.clone();
    if facts.has_ended {
        let kept = job_with_the_cause(facts);
        doomed.extend(facts.jobs.unfinished.iter().filter(|job| kept.is_none_or(|kept| kept.uid != job.uid)));
    } else if facts.is_deleting_all() {
        // One that has met its criteria would otherwise run again.
        doomed.extend(facts.jobs.unfinished.iter().filter(|job| job.state != JobState::Succeeding));
    }
    doomed
}

/// A JobSet that has failed keeps the pod that caused it, for its logs.
fn job_with_the_cause<'a>(facts: &Facts<'a>) -> Option<&'a ObservedJob> {
    let cause = &facts.status.attempts.last().filter(|_| facts.has_ended)?.cause;
    let name = cause.pod.as_deref()?;
    let job = facts.observed.jobs.get(cause.job.as_deref()?)?;
    let is_there = |pod: &ObservedPod| pod.job_uid == job.uid && pod.has_ended() && pod.deletion.is_none();
    // A new controller must not delete the Job before it has seen the pods.
    let is_kept = facts.observed.pods_are_unlisted || facts.observed.pods.get(name).is_some_and(|pod| is_there(pod));
    (is_kept && *job.owner_uid == *facts.uid()).then_some(job)
}

fn wait_for_them(facts: &Facts<'_>, steps: &mut Steps) {
    let is_leaving = |slot| match slot {
        Slot::Outdated => true,
        Slot::Unfinished(job) => job.deleting || facts.is_deleting_all(),
        _ => false,
    };
    // A Job that is replaced on its own holds up only its successor, which needs its name.
    let of_earlier_run = facts.jobs.outdated.iter().any(|job| facts.is_of_an_earlier_run(job));
    let lingers = of_earlier_run || facts.jobs.earlier_run_coming;
    // No two live Jobs may have the same global index.
    let is_blocking =
        facts.jobs.holds_an_index || (lingers && facts.spec.restart_strategy() == RestartStrategy::BlockingRecreate);
    let mut names = facts.job_names(|_, slot| is_leaving(slot));
    if names.is_none() && is_blocking {
        names = facts.jobs.outdated.first().map(|job| job.name.to_string());
    }
    let says = names.map(|names| {
        (Reason::OldJobsTerminating, format!("waiting for old Jobs and their pods to be deleted: {names}"))
    });
    steps.wait(Wait { says, ..Wait::silent(if is_blocking { Blocks::Creations } else { Blocks::Nothing }) });
}
