//! Passing a change of parallelism and completions on to the Jobs.

use jobset_api::{Feature, ReplicatedJob};
use serde::Deserialize;

use super::tally::{Brief, Slot};
use super::{Action, Draft};

pub(super) fn scale(draft: &mut Draft<'_>) {
    if !draft.observed.settings.gates.enabled(Feature::ElasticJobSet) {
        return;
    }
    let sizes: Vec<Option<i32>> = draft.jobset.spec.replicated_jobs.iter().map(uniform_size).collect();
    let actions = draft.tally.places().filter_map(|(stage, _, slot)| {
        let (Slot::Unfinished(Brief { whole: job, .. }), Some(pods)) = (slot, sizes[stage]) else { return None };
        let differs = (job.parallelism, job.completions) != (Some(pods), Some(pods));
        (differs && !job.deleting).then(|| Action::ScaleJob { job: job.into(), pods })
    });
    draft.plan.actions.extend(actions);
}

/// The template's parallelism, if its completions are the same. Only such a Job can be resized.
pub(super) fn uniform_size(stage: &ReplicatedJob) -> Option<i32> {
    #[derive(Deserialize)]
    struct Template {
        spec: Spec,
    }
    #[derive(Deserialize)]
    struct Spec {
        parallelism: i32,
        completions: i32,
    }
    let Template { spec } = stage.template.read().ok()?;
    (spec.parallelism == spec.completions).then_some(spec.parallelism)
}
