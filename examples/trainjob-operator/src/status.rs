//! A TrainJob's status, from its JobSet's.

use jobset_api::{JobSet, TerminalState};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use crate::{JobStatus, TrainJobStatus};

/// Computes the whole status. An operator has exactly one, since two would undo each other's writes.
pub trait StatusPlugin: Send + Sync + 'static {
    /// For error messages.
    fn name(&self) -> &'static str;

    /// The status of the TrainJob that owns this JobSet.
    fn status(&self, jobset: &JobSet) -> TrainJobStatus;
}

/// Mirrors the JobSet's counters and its end.
pub struct JobSetMirror;

impl StatusPlugin for JobSetMirror {
    fn name(&self) -> &'static str {
        "JobSetMirror"
    }

    fn status(&self, jobset: &JobSet) -> TrainJobStatus {
        let Some(status) = &jobset.status else { return TrainJobStatus::default() };
        let mirrored = status.replicated_jobs_status.iter().map(|each| JobStatus {
            name: each.name.clone(),
            ready: each.ready,
            succeeded: each.succeeded,
            failed: each.failed,
            active: each.active,
            suspended: each.suspended,
        });
        let mut jobs_status: Vec<JobStatus> = mirrored.collect();
        jobs_status.sort_by(|a, b| a.name.cmp(&b.name));
        let end = status.end().map(|(state, condition)| {
            let type_ = if state == TerminalState::Completed { "Complete" } else { "Failed" };
            Condition { type_: type_.to_owned(), ..condition.clone() }
        });
        TrainJobStatus { conditions: end.into_iter().collect(), jobs_status }
    }
}
