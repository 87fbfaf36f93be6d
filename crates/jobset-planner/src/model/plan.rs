//! The planner's output.

use std::sync::Arc;

use jobset_api::{Cause, JobSetStatus};
use k8s_openapi::jiff::Timestamp;

use crate::model::agent::Orders;
use crate::model::companion::{Companion, Kind, Wanted};
use crate::model::counts::Generation;
use crate::model::job::ObservedJob;
use crate::model::pod::ObservedPod;

/// What to do next about one JobSet.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "independent findings of one plan")]
pub struct Plan {
    /// The requests to make, in no particular order. They are safe under the stored status.
    pub actions: Vec<Action>,
    /// The status to store, if it differs.
    pub status: Option<JobSetStatus>,
    /// The events to record once that status is stored.
    pub events: Vec<Event>,
    /// The restarts, or the end, that this status stores.
    pub answers: Vec<Answer>,
    /// When to plan again, even if nothing changes.
    pub look_again_at: Option<Timestamp>,
    /// More than counters and the message differ, so the status should not wait to be coalesced.
    pub is_urgent: bool,
    /// The kinds of companion that it reads.
    pub watches: Vec<Kind>,
    /// What is wrong and will not mend itself. Each is recorded once while it lasts, whatever the status does.
    pub warnings: Vec<Warning>,
    /// It reads pods that are only starting or running, so each change to one calls for a new plan.
    pub follows_pods: bool,
    /// It reads the health of nodes.
    pub watches_nodes: bool,
    /// Its status tells of a failure that the pods have yet to show, and is worth delaying for a moment.
    pub awaits_cause: bool,
    /// What the agents are to do.
    #[doc(hidden)]
    pub orders: Orders,
    /// The tombstones whose outcomes no longer count, and whose names must be free again.
    pub void_tombstones: Vec<Arc<str>>,
}

/// One change to the cluster. `stage` is a position in `spec.replicatedJobs`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Create the Job that [`render::job`](crate::render::job) gives.
    CreateJob { stage: usize, index: i32 },
    /// Suspend a Job.
    SuspendJob(Child),
    /// Remove a stopped Job's `status.startTime`, so that its resume takes one write.
    ClearStartTime(Child),
    /// Bring a Job's scheduling fields up to date, and resume it.
    ResumeJob { job: Child, stage: usize, index: i32 },
    /// Set a Job's parallelism and completions.
    ScaleJob { job: Child, pods: i32 },
    /// Give a Job whose result is stored its template's `ttlSecondsAfterFinished`.
    SetJobTtl { job: Child, seconds: u64 },
    /// Bring the restart counters in a Job's labels up to date, after a restart that has kept it.
    RelabelJob { job: Child, generation: Generation, charged_restarts: i32 },
    /// Delete a Job and its pods.
    DeleteJob(Child),
    /// Find out the topology domain of a leader pod's node.
    ReadNode { node: Arc<str>, label: Arc<str> },
    /// Delete a follower pod that is outside its leader's domain.
    EvictPod(Child),
    /// Delete the JobSet itself.
    DeleteJobSet,
    /// Bring a companion up to date, such as the Service's ports.
    UpdateCompanion(Wanted),
    /// Create the Service, a claim, a PodGroup or a Workload.
    CreateCompanion(Wanted),
    /// Delete a PodGroup or a Workload.
    DeleteCompanion(Companion),
    /// Delete the pods of these Jobs, which are being deleted, ahead of the garbage collector.
    StopPods(Vec<Child>),
    /// Mark a pod that has outstayed its grace period `Failed`, and delete it with no grace.
    ForceDeletePod(Child),
    /// Delete the Workload by which Kueue has admitted the JobSet, and wait until it has gone.
    ReturnAdmission,
    /// Pass a failed pod from its Job to the JobSet, so that it outlasts the Job.
    KeepPod { pod: Child, attempt: i32 },
    /// Delete a pod that was kept, to make room for a later one, or a supervised pod that must be replaced.
    DiscardPod(Child),
    /// Give a supervised pod the controller's present certificates. `authority` is their fingerprint.
    RenewAuthority { pod: Child, authority: u64 },
}

/// One object, and not a later one of the same name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Child {
    /// Its name.
    pub name: Arc<str>,
    /// Its UID.
    pub uid: Arc<str>,
}

impl From<&ObservedJob> for Child {
    fn from(job: &ObservedJob) -> Self {
        Self { name: Arc::clone(&job.name), uid: Arc::clone(&job.uid) }
    }
}

impl Child {
    pub(crate) fn named(name: &str, uid: &str) -> Self {
        Self { name: name.into(), uid: uid.into() }
    }

    pub fn of_pod(pod: &ObservedPod) -> Self {
        Self { name: Arc::clone(&pod.name), uid: Arc::clone(&pod.uid) }
    }
}

/// What was done about one incident.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// `JobSet`, `Job` or `Processes`: what restarts. `None` if the JobSet fails.
    pub restarts: Option<&'static str>,
    /// What began it.
    pub cause: Cause,
    /// When that happened, if it is known.
    pub at: Option<Timestamp>,
}

/// A Kubernetes event about the JobSet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Whether its type is Warning rather than Normal.
    pub is_warning: bool,
    /// Its reason, in CamelCase.
    pub reason: String,
    /// Its text.
    pub note: String,
}

impl Event {
    pub fn normal(reason: impl Into<String>, note: impl Into<String>) -> Self {
        Self { is_warning: false, reason: reason.into(), note: note.into() }
    }

    pub fn warning(reason: impl Into<String>, note: impl Into<String>) -> Self {
        Self { is_warning: true, reason: reason.into(), note: note.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub event: Event,
    /// It is worth an event only where the message, which says the same, cannot be stored.
    pub repeats_message: bool,
}
