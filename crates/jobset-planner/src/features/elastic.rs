//! Passing a change of parallelism and completions on to the Jobs.

use crate::facts::all::Facts;
use crate::facts::stage::Slot;
use crate::feature::PlannerFeature;
use crate::model::plan::Action;
use crate::steps::Steps;

pub(crate) struct Elastic;

impl PlannerFeature for Elastic {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if !facts.has_gate(jobset_api::Feature::ElasticJobSet) || steps.block_everything() {
            return;
        }
        for stage in &facts.stages {
            let Some(pods) = stage.resolved.uniform_size() else { continue };
            for slot in &stage.slots {
                let Slot::Unfinished(job) = slot else { continue };
                let differs = job.whole.parallelism != Some(pods) || job.whole.completions != Some(pods);
                if differs && !job.deleting {
                    steps.actions.push(Action::ScaleJob { job: job.whole.into(), pods });
                }
            }
        }
    }
}
