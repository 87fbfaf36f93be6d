//! The status lists the controller's defaults that are in force, because nothing else shows them to a JobSet's owner.

use jobset_api::options::Origin;

use crate::facts::all::Facts;
use crate::feature::{PlannerFeature, Source};
use crate::model::resolved::ResolvedSpec;
use crate::status::draft::Draft;
use crate::steps::Steps;

pub(crate) struct Defaults;

impl PlannerFeature for Defaults {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        let in_force = source.settings.config.defaults.in_force(source.jobset);
        let of_controller = in_force.filter(|(.., origin)| *origin == Origin::Controller);
        resolved.default_options = of_controller.map(|(key, value, _)| (key.to_owned(), value.to_owned())).collect();
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        draft.recovery().default_options.clone_from(&facts.resolved.default_options);
    }
}
