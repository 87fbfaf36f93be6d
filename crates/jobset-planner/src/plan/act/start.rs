//! Creating and resuming the Jobs that no hold blocks.

use crate::model::job::JobState;
use crate::model::plan::Action;
use crate::plan::act::effects::Effects;
use crate::plan::facts::all::Facts;
use crate::plan::facts::stage::{Slot, Stage};
use crate::plan::hold::holds::Holds;

pub(crate) fn act(facts: &Facts<'_>, holds: &Holds) -> Effects {
    let mut effects = Effects::default();
    let may_replace = holds.allow_replacing();
    for stage in &facts.stages {
        let may_create = holds.allow_creating(stage);
        let may_resume = holds.allow_resuming(stage) && !facts.spec.is_suspended();
        for (index, slot) in stage.places().take(stage.size) {
            match slot {
                Slot::Missing if may_create && (may_replace || !has_restarted_alone(stage, index)) => {
                    effects.actions.push(Action::CreateJob { stage: stage.position, index });
                }
                Slot::Unfinished(job)
                    if may_resume && job.suspended && !job.deleting && job.whole.state == JobState::Unfinished =>
                {
                    effects.actions.push(Action::ResumeJob { job: job.whole.into(), stage: stage.position, index });
                }
                _ => {}
            }
        }
    }
    effects
}

fn has_restarted_alone(stage: &Stage<'_>, index: i32) -> bool {
    let restarts = usize::try_from(index).ok().and_then(|index| stage.counts.job_restarts.get(index));
    restarts.is_some_and(|restarts| *restarts > 0)
}
