//! Every decision, as one pure function. Each policy has its own file.

mod conditions;
mod deadline;
mod dependencies;
mod elastic;
mod executions;
mod failure;
mod in_place;
mod indexes;
mod message;
mod placement;
pub(crate) mod status;
mod success;
pub(crate) mod suspend;
mod tally;
#[cfg(test)]
mod tests;
mod ttl;
mod volumes;

use std::sync::Arc;

use jobset_api::{JobSet, JobSetStatus, MAX_JOBS, keys};
use k8s_openapi::jiff::Timestamp;

use self::tally::Tally;
use crate::{Observed, ObservedJob};

/// What to do next about one JobSet.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// The requests to make, in no particular order. They are safe under the stored status.
    pub actions: Vec<Action>,
    /// The status to store, if it differs.
    pub status: Option<JobSetStatus>,
    /// The events to record once that status is stored.
    pub events: Vec<Event>,
    /// When to plan again, even if nothing changes.
    pub look_again_at: Option<Timestamp>,
    /// More than counters and the message differ, so the status should not wait to be coalesced.
    pub(crate) is_urgent: bool,
    pub(crate) needs_pods: bool,
}

/// One change to the cluster. `stage` is a position in `spec.replicatedJobs`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are explained once, above")]
pub enum Action {
    /// Create the headless Service of this name.
    CreateService(String),
    /// Create the claim of this name.
    CreateClaim(String),
    /// Create the Job that [`render::job`](crate::render::job) gives.
    #[non_exhaustive]
    CreateJob { stage: usize, index: i32 },
    /// Suspend a Job.
    SuspendJob(Child),
    /// Remove a stopped Job's `status.startTime`, so that its resume takes one write.
    ClearStartTime(Child),
    /// Bring a Job's scheduling fields up to date, and resume it.
    #[non_exhaustive]
    ResumeJob { job: Child, stage: usize, index: i32 },
    /// Set a Job's parallelism and completions.
    #[non_exhaustive]
    ScaleJob { job: Child, pods: i32 },
    /// Delete a Job and its pods.
    DeleteJob(Child),
    /// Find out the topology domain of a leader pod's node.
    #[non_exhaustive]
    ReadNode { node: Arc<str>, label: Arc<str> },
    /// Delete a follower pod that is outside its leader's domain.
    EvictPod(Child),
    /// Delete the JobSet itself.
    DeleteJobSet,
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

/// Decides what to do next. It reads no clock, does no I/O, and is linear in the number of Jobs.
pub fn plan(jobset: &JobSet, observed: &Observed, now: Timestamp) -> Plan {
    let no_status = JobSetStatus::default();
    let stored = jobset.status.as_ref().unwrap_or(&no_status);
    let settings = &observed.settings;
    if jobset.metadata.deletion_timestamp.is_some() {
        return Plan::default();
    }
    // Managers such as MultiKueue leave the TTL to the cluster's own controller.
    let manages = settings.manages(jobset);
    let mut plan = Plan::default();
    if manages || settings.controller_name() == keys::CONTROLLER_NAME {
        ttl::apply(jobset, stored, now, &mut plan);
    }
    if !manages || !plan.actions.is_empty() {
        return plan;
    }
    let tally = Tally::new(jobset, stored, observed);
    let mut draft = Draft { jobset, observed, now, stored, status: stored.clone(), tally, plan, obstacle: None };
    decide(&mut draft);
    status::finish(draft)
}

/// A plan in the making.
struct Draft<'a> {
    jobset: &'a JobSet,
    observed: &'a Observed,
    now: Timestamp,
    stored: &'a JobSetStatus,
    status: JobSetStatus,
    tally: Tally<'a>,
    plan: Plan,
    /// What a policy has found in the way, for the message.
    obstacle: Option<String>,
}

/// An end or a restart returns early with no action: it is stored first, and acted on by the next plan.
fn decide(draft: &mut Draft<'_>) {
    if draft.stored.end().is_some() {
        draft.delete_outdated();
        return draft.delete_unfinished();
    }
    if deadline::end_if_due(draft) {
        return;
    }
    let total = draft.jobset.spec.total_jobs();
    if total > MAX_JOBS {
        draft.obstacle = Some(format!("it has {total} Jobs and the limit is {MAX_JOBS}, so none is created"));
        return;
    }
    failure::note_recovery(draft);
    let verdict = failure::apply(draft);
    if verdict == failure::Verdict::Decided || success::apply(draft) || in_place::apply(draft) {
        return;
    }
    draft.delete_outdated();
    placement::repair(draft);
    let may_start = suspend::apply(draft) && verdict != failure::Verdict::AboutToFail;
    if may_start {
        let may_create = volumes::ensure_service_and_claims(draft)
            && !failure::blocks_creation(draft)
            && !draft.tally.lost_successes;
        elastic::scale(draft);
        dependencies::release(draft, may_create);
    }
}

impl Draft<'_> {
    fn delete_outdated(&mut self) {
        let doomed = self.tally.outdated.iter().filter(|job| !job.deleting);
        self.plan.actions.extend(doomed.map(|job| Action::DeleteJob((*job).into())));
    }

    fn delete_unfinished(&mut self) {
        let doomed = self.tally.unfinished.iter().filter(|job| !job.deleting);
        self.plan.actions.extend(doomed.map(|job| Action::DeleteJob((*job).into())));
    }

    /// `now`, as it will read back from the API server.
    fn time(&self) -> k8s_openapi::apimachinery::pkg::apis::meta::v1::Time {
        k8s_openapi::apimachinery::pkg::apis::meta::v1::Time(
            Timestamp::from_second(self.now.as_second()).unwrap_or(self.now),
        )
    }
}

fn seconds_after(time: Timestamp, seconds: i64) -> Timestamp {
    Timestamp::from_second(time.as_second().saturating_add(seconds.max(0))).unwrap_or(Timestamp::MAX)
}
