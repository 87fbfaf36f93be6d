//! A JobSet's children, as the reconciler creates them.

#[cfg(test)]
mod tests;

use jobset_api::JobSet;
use serde_json::Value;

pub use crate::child::gang::overview::GangSummary;
use crate::child::job::JobRenderer;
use crate::child::{self, companion, gang};
use crate::feature::Source;
use crate::features::FEATURES;
use crate::model::resolved::ResolvedSpec;
use crate::settings::Settings;

/// Works out what follows from a JobSet's spec and annotations alone.
#[doc(hidden)]
pub fn resolve(jobset: &JobSet, settings: &Settings) -> ResolvedSpec {
    let templates: Vec<Value> = jobset.spec.replicated_jobs.iter().map(|stage| stage.template.to_json()).collect();
    let mut resolved = child::resolve::of(jobset, &templates, settings);
    for feature in FEATURES {
        feature.resolve(&Source { jobset, templates: &templates, settings }, &mut resolved);
    }
    resolved
}

/// One Job of the ReplicatedJob at position `stage`, for the attempt in the JobSet's status.
pub fn job(jobset: &JobSet, stage: usize, index: i32, settings: &Settings) -> Option<Value> {
    Some(job_of(&JobRenderer::of(jobset, &resolve(jobset, settings), stage, settings)?, index))
}

/// As [`job`], for a caller that has resolved the spec already.
#[doc(hidden)]
pub fn job_of(renderer: &JobRenderer<'_>, index: i32) -> Value {
    let mut job = renderer.job(index);
    for feature in FEATURES {
        feature.add_to_job(renderer, index, &mut job);
    }
    job
}

/// The Service, the claims and the groups, then the Jobs of every stage, whether or not it is released yet.
pub fn children<'a>(jobset: &'a JobSet, settings: &'a Settings) -> impl Iterator<Item = Value> + 'a {
    let resolved = resolve(jobset, settings);
    let mut wanted = resolved.companions.clone();
    if let Some(gangs) = &resolved.gangs {
        let at_full_size = gang::overview::at_full_size(jobset, &resolved);
        wanted.extend(gangs.workload.iter().cloned());
        wanted.extend(at_full_size.iter().filter_map(|each| gang::any::group(jobset, gangs, each)));
    }
    let companions = wanted.into_iter().filter_map(|wanted| companion::whole(jobset, &wanted));
    let stages = jobset.spec.replicated_jobs.iter().enumerate();
    let places = stages.flat_map(|(stage, each)| (0..each.replicas).map(move |index| (stage, index)));
    companions.chain(
        places.filter_map(move |(stage, index)| {
            Some(job_of(&JobRenderer::of(jobset, &resolved, stage, settings)?, index))
        }),
    )
}

/// Its gangs, each as it is when its stages are released. Empty for a JobSet that asks for none.
pub fn gangs(jobset: &JobSet, settings: &Settings) -> Vec<GangSummary> {
    gang::overview::summaries(jobset, &resolve(jobset, settings))
}
