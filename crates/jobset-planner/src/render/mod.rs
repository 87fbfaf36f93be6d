//! A JobSet's children, as the reconciler creates them.

#[cfg(test)]
mod tests;

use jobset_api::JobSet;
use serde_json::Value;

pub use crate::child::gang::overview::GangSummary;
use crate::child::{companion, gang, job, resolve};
use crate::settings::Settings;

/// One Job of the ReplicatedJob at position `stage`, for the attempt in the JobSet's status.
pub fn job(jobset: &JobSet, stage: usize, index: i32, settings: &Settings) -> Option<Value> {
    let spec = jobset.spec.replicated_jobs.get(stage)?;
    let (stage_options, _) = settings.config.defaults.options_of_stage(spec);
    let (options, _) = settings.config.defaults.options_of(jobset);
    let resolved = resolve::of_stage(&spec.template.to_json(), stage_options);
    let layout = gang::layout::of(jobset, &options, settings).unwrap_or_default();
    Some(job::JobRenderer { jobset, settings, stage, resolved: &resolved, layout: layout.as_ref() }.job(index))
}

/// The Service, the claims and the groups, then the Jobs of every stage, whether or not it is released yet.
pub fn children<'a>(jobset: &'a JobSet, settings: &'a Settings) -> impl Iterator<Item = Value> + 'a {
    let resolved = resolve::of(jobset, settings);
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
            Some(job::JobRenderer::of(jobset, &resolved, stage, settings)?.job(index))
        }),
    )
}

/// Its gangs, each as it is when its stages are released. Empty for a JobSet that asks for none.
pub fn gangs(jobset: &JobSet, settings: &Settings) -> Vec<GangSummary> {
    gang::overview::summaries(jobset, &resolve::of(jobset, settings))
}
