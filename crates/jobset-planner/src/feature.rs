//! What a feature can do. Each has a file of its own, and implements only the methods that it needs.

use jobset_api::JobSet;
use serde_json::Value;

use crate::child::job::JobRenderer;
use crate::facts::all::Facts;
use crate::model::incident::Incident;
use crate::model::resolved::ResolvedSpec;
use crate::settings::Settings;
use crate::status::draft::Draft;
use crate::steps::Steps;

/// A JobSet as its user wrote it.
pub(crate) struct Source<'a> {
    pub(crate) jobset: &'a JobSet,
    /// Each stage's Job template, in order.
    pub(crate) templates: &'a [Value],
    pub(crate) settings: &'a Settings,
}

/// The methods are in the order in which a plan calls them. Only `plan` is called for a JobSet that has ended.
#[expect(unused_variables, reason = "the defaults do nothing, and the names explain the arguments")]
pub(crate) trait PlannerFeature: Sync {
    /// Turns its options into plain facts about the spec, once for each change to the JobSet.
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {}

    /// Gives a change of state, which is stored before anything is done about it. The first one wins.
    fn decide(&self, facts: &Facts<'_>, steps: &mut Steps) -> Option<Draft> {
        None
    }

    /// Says what has gone wrong. The first feature that finds anything is the one that is answered.
    fn detect(&self, facts: &Facts<'_>, steps: &mut Steps) -> Vec<Incident> {
        Vec::new()
    }

    /// Says what must wait, and what to send.
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {}

    /// Brings its own fields of the status up to date.
    fn record(&self, facts: &Facts<'_>, steps: &Steps, draft: &mut Draft) {}

    /// Adds to a Job that is about to be created.
    fn add_to_job(&self, renderer: &JobRenderer<'_>, index: i32, job: &mut Value) {}
}
