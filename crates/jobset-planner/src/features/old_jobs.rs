//! The Jobs that a restart, an end or a suspension leaves behind. They must go before others come.

use jobset_api::{Reason, RestartStrategy};

use crate::facts::all::Facts;
use crate::facts::stage::Slot;
use crate::feature::Feature;
use crate::model::job::{JobState, ObservedJob};
use crate::model::plan::{Action, Child};
use crate::steps::{Blocks, Steps, Wait};

/// The API server deletes the pods of one request in turn, and searches the namespace for each request.
const JOBS_PER_SWEEP: usize = 16;

pub(crate) struct OldJobs;

impl Feature for OldJobs {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        delete(facts, steps);
        wait_for_them(facts, steps);
    }
}

fn delete(facts: &Facts<'_>, steps: &mut Steps) {
    let doomed = doomed(facts);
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
        doomed.extend(&facts.jobs.unfinished);
    } else if facts.is_stopping {
        // One that has met its criteria would otherwise run again.
        doomed.extend(facts.jobs.unfinished.iter().filter(|job| job.state != JobState::Succeeding));
    }
    doomed
}

fn wait_for_them(facts: &Facts<'_>, steps: &mut Steps) {
    let is_leaving = |slot| match slot {
        Slot::Outdated => true,
        Slot::Unfinished(job) => job.deleting || facts.is_stopping,
        _ => false,
    };
    let lingers = !facts.jobs.outdated.is_empty() || facts.jobs.outdated_coming;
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
