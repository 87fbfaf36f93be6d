//! A JobSet's children, as the reconciler creates them.

mod child;
mod claim;
pub(crate) mod companion;
pub(crate) mod gang;
pub(crate) mod identity;
pub(crate) mod job;
pub(crate) mod origin;
pub(crate) mod resume;
pub(crate) mod service;
pub(crate) mod shape;
mod stamp;
#[cfg(test)]
mod tests;

use jobset_api::JobSet;
use serde_json::Value;

pub use self::gang::overview::GangSummary;
use crate::settings::Settings;

/// One Job of the ReplicatedJob at position `stage`, for the attempt in the JobSet's status.
pub fn job(jobset: &JobSet, stage: usize, index: i32, settings: &Settings) -> Option<Value> {
    let spec = jobset.spec.replicated_jobs.get(stage)?;
    let (stage_options, _) = settings.config.defaults.options_of_stage(spec);
    let (options, _) = settings.config.defaults.options_of(jobset);
    let shape = shape::of_stage(&spec.template.to_json(), stage_options);
    let layout = gang::layout::of(jobset, &options, settings).unwrap_or_default();
    Some(job::Maker { jobset, settings, stage, shape: &shape, layout: layout.as_ref() }.job(index))
}

/// The Service, the claims and the groups, then the Jobs of every stage, whether or not it is released yet.
pub fn children<'a>(jobset: &'a JobSet, settings: &'a Settings) -> impl Iterator<Item = Value> + 'a {
    let shape = shape::of(jobset, settings);
    let mut wanted = shape.companions.clone();
    if let Some(gangs) = &shape.gangs {
        let at_full_size = gang::overview::at_full_size(jobset, &shape);
        wanted.extend(gangs.workload.iter().cloned());
        wanted.extend(at_full_size.iter().filter_map(|each| gang::any::group(jobset, gangs, each)));
    }
    let companions = wanted.into_iter().filter_map(|wanted| companion::whole(jobset, &wanted));
    let stages = jobset.spec.replicated_jobs.iter().enumerate();
    let places = stages.flat_map(|(stage, each)| (0..each.replicas).map(move |index| (stage, index)));
    companions.chain(
        places.filter_map(move |(stage, index)| Some(job::Maker::of(jobset, &shape, stage, settings)?.job(index))),
    )
}

/// Its gangs, each as it is when its stages are released. Empty for a JobSet that asks for none.
pub fn gangs(jobset: &JobSet, settings: &Settings) -> Vec<GangSummary> {
    gang::overview::summaries(jobset, &shape::of(jobset, settings))
}
