//! Jobs whose pods have yet to be ready.

use jobset_api::Reason;

use crate::facts::all::Facts;
use crate::feature::PlannerFeature;
use crate::steps::{Steps, Wait};

pub(crate) struct Unready;

impl PlannerFeature for Unready {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let Some(names) = facts.unready_jobs() else { return };
        // A plan that does not follow the pods would say this late, and at the cost of a write.
        let lacks_room = steps.follows_pods && facts.observed.pods.values().any(|pod| pod.complaint.is_some());
        let why = if lacks_room { "; waiting for room, because the scheduler has no node for some pods" } else { "" };
        steps.wait(Wait::saying(Reason::JobsNotReady, format!("not ready: {names}{why}")));
    }
}
