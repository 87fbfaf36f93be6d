//! A Job that has failed.

use jobset_api::CauseKind;

use crate::facts::all::Facts;
use crate::feature::Feature;
use crate::model::incident::{Incident, IncidentKind};
use crate::steps::Steps;

pub(crate) struct JobFailed;

impl Feature for JobFailed {
    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        let incidents = facts.jobs.failed.iter().map(|failed| Incident {
            at: failed.failure.at,
            kind: IncidentKind::Failure { pods_have_stopped: failed.failure.is_final || failed.job.gone },
            place: Some(failed.place),
            reason: failed.failure.reason.clone(),
            message: failed.failure.message.clone(),
            cause: CauseKind::Error,
        });
        incidents.collect()
    }
}
