//! Creating and resuming the Jobs that no wait blocks.

use crate::facts::all::Facts;
use crate::facts::stage::Slot;
use crate::feature::PlannerFeature;
use crate::model::job::JobState;
use crate::model::plan::Action;
use crate::steps::Steps;

pub(crate) struct Start;

impl PlannerFeature for Start {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        for stage in &facts.stages {
            let may_create = steps.allow_creating(stage);
            let may_resume = steps.allow_resuming(stage) && !facts.spec.is_suspended();
            for (index, slot) in stage.places().take(stage.size) {
                match slot {
                    Slot::Missing
                        if may_create && !steps.block_job((stage.position, usize::try_from(index).unwrap_or(0))) =>
                    {
                        steps.actions.push(Action::CreateJob { stage: stage.position, index });
                    }
                    Slot::Unfinished(job)
                        if may_resume && job.suspended && !job.deleting && job.whole.state == JobState::Unfinished =>
                    {
                        steps.actions.push(Action::ResumeJob { job: job.whole.into(), stage: stage.position, index });
                    }
                    _ => {}
                }
            }
        }
    }
}
