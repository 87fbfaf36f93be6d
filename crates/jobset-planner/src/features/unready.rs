//! Jobs whose pods have yet to be ready.

use jobset_api::Reason;

use crate::facts::all::Facts;
use crate::feature::PlannerFeature;
use crate::steps::{Steps, Wait};

pub(crate) struct Unready;

impl PlannerFeature for Unready {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if let Some(names) = facts.unready_jobs() {
            steps.wait(Wait::saying(Reason::JobsNotReady, format!("not ready: {names}")));
        }
    }
}
