//! `jobset-rs/min-replicas`: a stage that runs, and carries on after a failure, with only some of its Jobs.

use crate::feature::{PlannerFeature, Source};
use crate::model::resolved::ResolvedSpec;

pub(crate) struct Quorum;

impl PlannerFeature for Quorum {
    fn resolve(&self, _: &Source<'_>, resolved: &mut ResolvedSpec) {
        for stage in &mut resolved.stages {
            stage.jobs_needed = stage.options.min_replicas;
        }
    }
}
