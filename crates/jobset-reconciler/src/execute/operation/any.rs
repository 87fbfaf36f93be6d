//! Starting any action, and naming what it is about.

use std::sync::Arc;

use jobset_api::JobSet;

use crate::execute::lanes::LaneId;
use crate::execute::operation::contract::Operation;
use crate::execute::operation::{
    companion, create_job, delete_job, delete_jobset, patch_job, read_node, remove_pod, resume, stop_pods,
};
use crate::observe::entries::Cached;
use crate::transport::request::Request;
use jobset_planner::child::identity::attempt_of;
use jobset_planner::model::companion::Kind;
use jobset_planner::model::job::Attempt;
use jobset_planner::model::key::{Key, fingerprint};
use jobset_planner::model::plan::{Action, Child};

const SCHEDULING_EVENT: &str = "SchedulingObjectsReconcileFailed";

/// What an action is about.
#[derive(Debug)]
pub(crate) struct Subject {
    /// Its key among the expectations: a Job's name, or another object's kind and name.
    pub(crate) name: Arc<str>,
    /// What comes before the name in "cannot create Job a".
    pub(crate) verb: &'static str,
    /// The reason of the event that reports its failure.
    pub(crate) event: &'static str,
    creates: Option<Attempt>,
    /// Tells this object from a later one of the same name.
    incarnation: u64,
}

impl Subject {
    pub(crate) fn of(action: &Action, jobset: &JobSet) -> Option<Self> {
        let about = |verb, name: String, event| Self { name: name.into(), verb, event, creates: None, incarnation: 0 };
        let about_child = |verb, name: Arc<str>, child: &Child, event| Self {
            name,
            verb,
            event,
            creates: None,
            incarnation: fingerprint(&child.uid),
        };
        let about_job = |verb, job: &Child, event| about_child(verb, Arc::clone(&job.name), job, event);
        Some(match action {
            Action::CreateJob { stage, index } => {
                let stage = jobset.spec.replicated_jobs.get(*stage)?;
                let creates = Some(attempt_of(jobset, stage, *index));
                let subject = about("create Job", jobset.job_name(&stage.name, *index), "JobCreationFailed");
                Self { creates, incarnation: fingerprint(&creates), ..subject }
            }
            Action::SuspendJob(job) | Action::ClearStartTime(job) => about_job("suspend Job", job, "JobUpdateFailed"),
            Action::ResumeJob { job, .. } => about_job("resume Job", job, "JobUpdateFailed"),
            Action::ScaleJob { job, .. } => about_job("scale Job", job, "JobUpdateFailed"),
            Action::DeleteJob(job) => about_job("delete Job", job, "DeletionFailed"),
            Action::CreateCompanion(wanted) => {
                let event = match wanted.companion.kind {
                    Kind::Service => "HeadlessServiceCreationFailed",
                    Kind::Claim => "PVCCreationFailed",
                    _ => SCHEDULING_EVENT,
                };
                about("create", wanted.companion.to_string(), event)
            }
            Action::UpdateCompanion(wanted) => {
                let event = if wanted.companion.kind.is_for_gangs() { SCHEDULING_EVENT } else { "UpdateFailed" };
                Self { incarnation: wanted.spec_hash, ..about("update", wanted.companion.to_string(), event) }
            }
            Action::DeleteCompanion(companion) => about("delete", companion.deletion(), SCHEDULING_EVENT),
            Action::ReadNode { node, label } => {
                about("read", format!("the label {label} of node {node}"), "NodeLookupFailed")
            }
            Action::EvictPod(pod) | Action::ForceDeletePod(pod) => {
                about_child("delete", format!("pod {}", pod.name).into(), pod, "DeletionFailed")
            }
            Action::StopPods(jobs) => {
                let first = jobs.first()?;
                about_child("delete", format!("the pods of Job {}", first.name).into(), first, "DeletionFailed")
            }
            Action::DeleteJobSet => about("delete", "the JobSet".to_owned(), "DeletionFailed"),
        })
    }

    /// The same for two writes only if the second does what the first did.
    pub(crate) fn fingerprint(&self, lane: LaneId) -> u64 {
        fingerprint(&(lane, &self.name, self.incarnation))
    }
}

/// The first request, unless another is under way for the same name or the cache shows no need for it.
pub(crate) fn start(action: &Action, key: &Key, cached: &mut Cached) -> Option<(Subject, Box<dyn Operation>, Request)> {
    let subject = Subject::of(action, cached.jobset.as_deref()?)?;
    if cached.observed.expectations.has(&subject.name) {
        return None;
    }
    let (operation, request) = match action {
        Action::CreateJob { stage, index } => create_job::start(key, cached, &subject.name, *stage, *index),
        Action::SuspendJob(job) => patch_job::suspend(key, cached, job),
        Action::ClearStartTime(job) => patch_job::clear_start_time(key, cached, job),
        Action::ScaleJob { job, pods } => patch_job::scale(key, cached, job, *pods),
        Action::ResumeJob { job, stage, index } => resume::start(key, cached, job, *stage, *index),
        Action::DeleteJob(job) => delete_job::start(key, &mut cached.observed, job),
        Action::CreateCompanion(wanted) => companion::create(key, cached, wanted),
        Action::DeleteCompanion(companion) => companion::delete(key, cached, companion),
        Action::UpdateCompanion(wanted) => companion::update(key, cached, wanted),
        Action::ReadNode { node, label } => read_node::start(cached, node, label),
        Action::EvictPod(pod) => remove_pod::evict(key, cached, pod),
        Action::ForceDeletePod(pod) => remove_pod::force(key, cached, pod),
        Action::StopPods(jobs) => stop_pods::start(key, cached, jobs),
        Action::DeleteJobSet => delete_jobset::start(key, cached),
    }?;
    cached.observed.expectations.sent(Arc::clone(&subject.name), subject.creates);
    Some((subject, operation, request))
}
