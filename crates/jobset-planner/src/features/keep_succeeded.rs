//! `jobset-rs/on-restart`: whether a stage's succeeded Jobs run again after a restart.

use jobset_api::options::OnRestart;

use crate::feature::{PlannerFeature, Source};
use crate::model::resolved::ResolvedSpec;

pub(crate) struct KeepSucceeded;

impl PlannerFeature for KeepSucceeded {
    fn resolve(&self, _: &Source<'_>, resolved: &mut ResolvedSpec) {
        for stage in &mut resolved.stages {
            stage.keeps_successes = stage.options.on_restart == Some(OnRestart::KeepSucceeded);
        }
    }
}
