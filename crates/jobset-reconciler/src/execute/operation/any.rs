//! Starting any action, and naming what it is about.

use std::sync::Arc;

use jobset_api::JobSet;

use crate::execute::lanes::LaneId;
use crate::execute::operation::contract::Operation;
use crate::execute::operation::{
    companion, create_job, delete_job, delete_jobset, patch_job, read_node, remove_pod, resume, return_admission,
    settle_pod, stop_pods,
};
use crate::observe::entries::Cached;
use crate::transport::request::Request;
use jobset_planner::child::identity::generation_of;
use jobset_planner::model::companion::Kind;
use jobset_planner::model::counts::Generation;
use jobset_planner::model::expectations::Target;
use jobset_planner::model::key::{Key, fingerprint};
use jobset_planner::model::plan::{Action, Child};

const SCHEDULING_EVENT: &str = "SchedulingObjectsReconcileFailed";

/// What an action is about.
#[derive(Debug)]
pub(crate) struct Subject {
    pub(crate) target: Target,
    /// What comes before the target in "cannot create Job a".
    pub(crate) verb: &'static str,
    /// The reason of the event that reports its failure.
    pub(crate) event: &'static str,
    creates: Option<Generation>,
    /// Tells this object from a later one of the same name.
    incarnation: u64,
}

impl Subject {
    pub(crate) fn of(action: &Action, jobset: &JobSet) -> Option<Self> {
        let about = |verb, target, event| Self { target, verb, event, creates: None, incarnation: 0 };
        let about_child = |verb, target: fn(Arc<str>) -> Target, child: &Child, event| Self {
            incarnation: fingerprint(&child.uid),
            ..about(verb, target(Arc::clone(&child.name)), event)
        };
        let about_job = |verb, job: &Child, event| about_child(verb, Target::Job, job, event);
        Some(match action {
            Action::CreateJob { stage, index } => {
                let stage = jobset.spec.replicated_jobs.get(*stage)?;
                let creates = Some(generation_of(jobset, stage, *index));
                let subject =
                    about("create", Target::Job(jobset.job_name(&stage.name, *index).into()), "JobCreationFailed");
                Self { creates, incarnation: fingerprint(&creates), ..subject }
            }
            Action::SuspendJob(job) | Action::ClearStartTime(job) => about_job("suspend", job, "JobUpdateFailed"),
            Action::ResumeJob { job, .. } => about_job("resume", job, "JobUpdateFailed"),
            Action::ScaleJob { job, .. } => about_job("scale", job, "JobUpdateFailed"),
            Action::SetJobTtl { job, .. } => about_job("set the TTL of", job, "JobUpdateFailed"),
            Action::RelabelJob { job, generation, .. } => {
                Self { incarnation: fingerprint(&(&job.uid, generation)), ..about_job("label", job, "JobUpdateFailed") }
            }
            Action::DeleteJob(job) => about_job("delete", job, "DeletionFailed"),
            Action::CreateCompanion(wanted) => {
                let event = match wanted.companion.kind {
                    Kind::Service => "HeadlessServiceCreationFailed",
                    Kind::Claim => "PVCCreationFailed",
                    Kind::Budget => "PodDisruptionBudgetCreationFailed",
                    _ => SCHEDULING_EVENT,
                };
                about("create", Target::Companion(wanted.companion.clone()), event)
            }
            Action::UpdateCompanion(wanted) => {
                let event = if wanted.companion.kind.is_for_gangs() { SCHEDULING_EVENT } else { "UpdateFailed" };
                Self {
                    incarnation: wanted.spec_hash,
                    ..about("update", Target::Companion(wanted.companion.clone()), event)
                }
            }
            Action::DeleteCompanion(companion) => {
                let event = if companion.kind.is_for_gangs() { SCHEDULING_EVENT } else { "DeletionFailed" };
                about("delete", Target::OldCompanion(companion.clone()), event)
            }
            Action::ReadNode { node, label } => about(
                "read",
                Target::NodeLabel { node: Arc::clone(node), label: Arc::clone(label) },
                "NodeLookupFailed",
            ),
            Action::KeepPod { pod, .. } => about_child("keep", Target::Pod, pod, "UpdateFailed"),
            Action::RenewAuthority { pod, authority } => Self {
                incarnation: fingerprint(&(&pod.uid, authority)),
                ..about_child("update", Target::Pod, pod, "UpdateFailed")
            },
            Action::EvictPod(pod) | Action::ForceDeletePod(pod) | Action::DiscardPod(pod) => {
                about_child("delete", Target::Pod, pod, "DeletionFailed")
            }
            Action::StopPods(jobs) => about_child("delete", Target::PodsOf, jobs.first()?, "DeletionFailed"),
            Action::ReturnAdmission => {
                let incarnation = fingerprint(&jobset.status.as_ref().map(|status| status.restarts));
                Self { incarnation, ..about("delete", Target::Workload, "DeletionFailed") }
            }
            Action::DeleteJobSet => about("delete", Target::JobSet, "DeletionFailed"),
        })
    }

    /// What is done, such as "create Job a".
    pub(crate) fn in_words(&self) -> String {
        format!("{} {}", self.verb, self.target)
    }

    /// The same for two writes only if the second does what the first did.
    pub(crate) fn fingerprint(&self, lane: LaneId) -> u64 {
        fingerprint(&(lane, &self.target, self.incarnation))
    }
}

/// The first request, unless another is under way for the same name or the cache shows no need for it.
pub(crate) fn start(action: &Action, key: &Key, cached: &mut Cached) -> Option<(Subject, Box<dyn Operation>, Request)> {
    let subject = Subject::of(action, cached.jobset.as_deref()?)?;
    if cached.observed.expectations.has(&subject.target) {
        return None;
    }
    let (operation, request) = match action {
        Action::CreateJob { stage, index } => create_job::start(key, cached, *stage, *index),
        Action::SuspendJob(job) => patch_job::suspend(key, cached, job),
        Action::ClearStartTime(job) => patch_job::clear_start_time(key, cached, job),
        Action::ScaleJob { job, pods } => patch_job::scale(key, cached, job, *pods),
        Action::SetJobTtl { job, seconds } => patch_job::set_ttl(key, cached, job, *seconds),
        Action::RelabelJob { job, generation, charged_restarts } => {
            patch_job::relabel(key, cached, job, *generation, *charged_restarts)
        }
        Action::ResumeJob { job, stage, index } => resume::start(key, cached, job, *stage, *index),
        Action::DeleteJob(job) => delete_job::start(key, &mut cached.observed, job),
        Action::CreateCompanion(wanted) => companion::create(key, cached, wanted),
        Action::DeleteCompanion(companion) => companion::delete(key, cached, companion),
        Action::UpdateCompanion(wanted) => companion::update(key, cached, wanted),
        Action::ReadNode { node, label } => read_node::start(cached, node, label),
        Action::EvictPod(pod) => remove_pod::evict(key, cached, pod),
        Action::ForceDeletePod(pod) => remove_pod::force(key, cached, pod),
        Action::KeepPod { pod, attempt } => settle_pod::keep(key, cached, action, pod, *attempt),
        Action::RenewAuthority { pod, .. } => settle_pod::renew_authority(key, cached, action, pod),
        Action::DiscardPod(pod) => settle_pod::discard(key, cached, action, pod),
        Action::StopPods(jobs) => stop_pods::start(key, cached, jobs),
        Action::ReturnAdmission => return_admission::start(key, cached),
        Action::DeleteJobSet => delete_jobset::start(key, cached),
    }?;
    cached.observed.expectations.sent(subject.target.clone(), subject.creates);
    Some((subject, operation, request))
}
