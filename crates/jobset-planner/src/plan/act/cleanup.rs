//! Deleting the Jobs that a restart, an end or a suspension under `DeleteJobs` leaves behind, and their pods.

use crate::model::job::{JobState, ObservedJob};
use crate::model::plan::{Action, Child};
use crate::plan::act::effects::Effects;
use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::Holds;

/// The API server deletes the pods of one request in turn, and searches the namespace for each request.
const JOBS_PER_SWEEP: usize = 16;

pub(crate) fn act(facts: &Facts<'_>, _: &Holds) -> Effects {
    let doomed = doomed(facts);
    let undeleted = doomed.iter().filter(|job| !job.deleting);
    let mut effects: Effects = undeleted.map(|job| Action::DeleteJob(Child::from(*job))).collect();

    // The garbage collector deletes 20 pods a second, and until then they compute for nothing. A Job
    // that is not being deleted would replace them.
    let running = doomed.iter().filter(|job| job.deleting && job.active && !job.pods_stopped);
    let running: Vec<Child> = running.map(|job| Child::from(*job)).collect();
    let more_will_come = doomed.iter().any(|job| !job.deleting && job.active);
    for batch in running.chunks(JOBS_PER_SWEEP) {
        if batch.len() == JOBS_PER_SWEEP || !more_will_come {
            effects.actions.push(Action::StopPods(batch.to_vec()));
        }
    }
    effects
}

fn doomed<'a>(facts: &Facts<'a>) -> Vec<&'a ObservedJob> {
    let mut doomed = facts.jobs.outdated.clone();
    if facts.has_ended {
        doomed.extend(&facts.jobs.unfinished);
    } else if facts.is_clearing {
        // One that has met its criteria would otherwise run again.
        doomed.extend(facts.jobs.unfinished.iter().filter(|job| job.state != JobState::Succeeding));
    }
    doomed
}
