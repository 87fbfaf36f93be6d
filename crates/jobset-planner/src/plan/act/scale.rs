//! Passing a change of parallelism and completions on to the Jobs.

use jobset_api::Feature;

use crate::model::plan::Action;
use crate::plan::act::effects::Effects;
use crate::plan::facts::all::Facts;
use crate::plan::facts::stage::Slot;
use crate::plan::hold::holds::Holds;

pub(crate) fn act(facts: &Facts<'_>, holds: &Holds) -> Effects {
    let mut effects = Effects::default();
    if !facts.has_feature(Feature::ElasticJobSet) || holds.block_everything() {
        return effects;
    }
    for stage in &facts.stages {
        let Some(pods) = stage.resolved.uniform_size() else { continue };
        for slot in &stage.slots {
            let Slot::Unfinished(job) = slot else { continue };
            let differs = job.whole.parallelism != Some(pods) || job.whole.completions != Some(pods);
            if differs && !job.deleting {
                effects.actions.push(Action::ScaleJob { job: job.whole.into(), pods });
            }
        }
    }
    effects
}
