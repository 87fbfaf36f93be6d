//! What keeps a JobSet from running as it is written, and only someone else can mend.

use jobset_api::{MAX_JOBS, Reason};

use crate::facts::all::Facts;
use crate::facts::stage::Slot;
use crate::feature::PlannerFeature;
use crate::steps::{Blocks, Prominence, Steps, Wait};

pub(crate) struct Obstacles;

impl PlannerFeature for Obstacles {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if facts.has_ended {
            return steps.wait(Wait::silent(Blocks::Everything));
        }
        // What the executor has met blocks nothing, because trying again is the only way to learn that it has gone.
        if let Some(obstacle) = &facts.observed.obstacle {
            steps.wait(Wait::saying(obstacle.reason, &obstacle.note));
        }
        let fault = |reason, note: &str| Wait::saying(reason, note).shown_as(Prominence::Fault);
        let total = facts.spec.total_jobs();
        if total > MAX_JOBS {
            let note = format!("it has {total} Jobs and the limit is {MAX_JOBS}, so none is created");
            steps.wait(fault(Reason::InvalidSpec, &note).blocking(Blocks::Everything));
        }
        if total == 0 && !facts.spec.is_suspended() {
            steps.wait(fault(Reason::NothingToRun, "there is nothing to run: no ReplicatedJob has a replica"));
        }
        if let Some(names) = facts.job_names(|_, slot| slot == Slot::Taken) {
            steps.wait(fault(Reason::NameTaken, &format!("another owner has a Job of the same name as {names}")));
        }
    }
}
