//! What the status's restart counters mean to a Job and to its workers.
//!
//! Every restart raises `restarts`, or one Job's entry in `jobRestarts`. Together they are the [`Round`] in which that
//! Job's workers should run. A restart that keeps the Job leaves its labels behind for a while, so the status also
//! says how far behind they may be: `recovery.attemptOfJobs`, and the Job's entry in `workerRestarts`.

use jobset_agent_core::protocol::Round;
use jobset_api::{JobSetStatus, ReplicatedJobStatus};

/// The restart counters in a Job's labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Generation {
    pub of_jobset: i32,
    pub of_job: i32,
}

impl Generation {
    /// What a Job that is made now carries.
    pub(crate) fn latest(status: &JobSetStatus, stage: &ReplicatedJobStatus, index: usize) -> Self {
        Self { of_jobset: status.restarts, of_job: stage.job_restarts.get(index).copied().unwrap_or(0) }
    }

    /// A Job that is behind this must be made again.
    pub(crate) fn oldest_current(status: &JobSetStatus, stage: &ReplicatedJobStatus, index: usize) -> Self {
        Self { of_jobset: status.attempt_of_jobs(), of_job: stage.attempt_of_job(index) }
    }

    pub fn is_behind(self, other: Self) -> bool {
        self.of_jobset < other.of_jobset || self.of_job < other.of_job
    }

    /// The first round of a Job that carries it.
    pub(crate) fn round(self) -> Round {
        Round { attempt: self.of_jobset, of_job: self.of_job }
    }
}
