//! `status.reason`.

use serde::{Deserialize, Serialize};

/// What `status.message` is about, for programs to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[non_exhaustive]
pub enum Reason {
    /// Every unfinished Job is ready.
    JobsReady,
    /// Some released Jobs lack ready pods.
    JobsNotReady,
    /// A ReplicatedJob is held by `dependsOn` or `InOrder`.
    WaitingForDependency,
    /// A scheduler has yet to place a gang.
    WaitingForGang,
    /// Kueue must take its admission back and queue the JobSet again, because succeeded Jobs are to run again.
    WaitingForQueue,
    /// `spec.suspend` is true.
    Suspended,
    /// New Jobs wait for the restart back-off.
    BackingOff,
    /// Jobs that must go, or their pods, are still there.
    OldJobsTerminating,
    /// A Job has failed, and the JobSet will once its pods have stopped.
    JobFailing,
    /// Not every pod has reached the same in-place attempt.
    InPlaceBarrier,
    /// A supervised run's workers are stopping or starting, or have yet to make progress.
    StartingWorkers,
    /// Some supervised pods run, and their agents are not connected.
    AgentsMissing,
    /// A supervised run has made no progress for a while.
    NoProgress,
    /// No line of a supervised run has ever matched its progress pattern.
    PatternUnmatched,
    /// A metric of a supervised run is NaN or infinite.
    NotANumber,
    /// A supervised run's workers have exited with 0 after a traceback, or far short of their last step.
    EndedEarly,
    /// A supervised run has begun well before the step of its latest checkpoint.
    DidNotResume,
    /// An edit, a change of `replicas` or a requested restart waits for the next checkpoint.
    WaitingForCheckpoint,
    /// Drains do not wait for a checkpoint, because no PodDisruptionBudget can be made.
    DrainsDoNotWait,
    /// The pods of a supervised run have not joined each other, and each trains a model of its own.
    SeparateModels,
    /// A ResourceQuota refuses a child.
    QuotaExceeded,
    /// The API server refuses a request for another reason.
    RequestRefused,
    /// A request keeps failing, is throttled or gets no answer.
    RequestFailing,
    /// Someone else keeps undoing a write.
    WriteUndone,
    /// Another owner's object has a name that the JobSet needs.
    NameTaken,
    /// The Service is not the JobSet's, and gives its pods no DNS names.
    ServiceConflict,
    /// A pod runs on an unhealthy node and is left there, or the nodes cannot be watched.
    NodeUnhealthy,
    /// A pod is on a node that has stopped answering.
    NodeUnreachable,
    /// A stored option or policy cannot be used.
    InvalidSpec,
    /// No ReplicatedJob has a replica.
    NothingToRun,
    /// The JobSet has completed.
    Completed,
    /// The JobSet has failed.
    Failed,
}
