//! A JobSet's children, as the reconciler creates them.

mod child;
mod claim;
pub(crate) mod companion;
pub(crate) mod identity;
pub(crate) mod job;
pub(crate) mod origin;
pub(crate) mod resume;
pub(crate) mod service;
pub(crate) mod shape;
#[cfg(test)]
mod tests;

use jobset_api::JobSet;
use serde_json::Value;

pub use self::job::job;
use crate::settings::Settings;

/// The companions, then the Jobs of every stage, whether or not it is released yet.
pub fn children<'a>(jobset: &'a JobSet, settings: &'a Settings) -> impl Iterator<Item = Value> + 'a {
    let wanted = shape::of(jobset, settings).companions;
    let companions = wanted.into_iter().filter_map(|wanted| companion::whole(jobset, &wanted.companion));
    let stages = jobset.spec.replicated_jobs.iter().enumerate();
    let jobs = stages
        .flat_map(move |(stage, each)| (0..each.replicas).filter_map(move |index| job(jobset, stage, index, settings)));
    companions.chain(jobs)
}
