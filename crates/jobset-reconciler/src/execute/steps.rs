//! The requests that carry out one action, and what their replies mean.

use std::sync::Arc;
use std::time::Duration;

use jobset_api::{JobSet, keys};
use serde_json::{Value, json};

use super::request::{Reply, Request, Resource};
use super::{backoff, resume};
use crate::observe::{Cached, Companion, Key, ObservedJob};
use crate::{Action, Child, Observed, render};

/// No Job finishes sooner after its creation.
const SHORTEST_RUN: Duration = Duration::from_millis(500);

/// An action under way.
#[derive(Debug)]
pub(super) struct Step {
    pub(super) action: Action,
    /// Its key among the expectations: a Job's name, or another object's kind and name.
    pub(super) name: Arc<str>,

    pub(super) awaits: Awaits,
    /// The Job's cached version, or for a companion `companions_lost`, when it began.
    pub(super) seen_version: u64,
    pub(super) sent_at: Duration,
    pub(super) tries: u32,
}

/// What the request in flight is for.
#[derive(Debug)]
pub(super) enum Awaits {
    /// The action itself.
    Write,
    /// Finding out whether a creation took effect, after this reply to it.
    Probe(Reply),
    /// The whole Job, to resume it from.
    Job,
    /// The patch that resumes a changed Job.
    Resume { resizes: bool },
    /// A deletion that stands in for the action, or ends it.
    Deletion,
}

pub(super) enum Outcome {
    /// Another request, after a delay.
    Next(Request, Duration),
    /// The Job cache shows the result once it has this version.
    Written(u64),
    /// The result is already recorded in the cache.
    Done,
    /// The object has changed under us, and its watch will say how.
    Superseded,
    Failed {
        why: String,
        is_refusal: bool,
    },
}

impl From<&Reply> for Outcome {
    fn from(reply: &Reply) -> Self {
        Self::Failed { why: reply.message(), is_refusal: reply.is_refusal() }
    }
}

impl Observed {
    fn live_job(&mut self, child: &Child) -> Option<&mut ObservedJob> {
        self.jobs
            .get_mut(&child.name)
            .filter(|job| job.uid == child.uid && !job.deleting && !job.gone)
            .map(AsMut::as_mut)
    }
}

/// The first request, unless the cache has moved on since the plan and shows no need for it.
pub(super) fn start(action: Action, key: &Key, cached: &mut Cached, now: Duration) -> Option<(Step, Request)> {
    let Cached { jobset, observed, version, companions_lost } = cached;
    let (jobset, namespace) = (jobset.as_deref()?, key.namespace());
    let name = name_of(&action, jobset)?;
    if observed.expectations.has(&name) {
        return None;
    }
    let seen_version = observed.jobs.get(&name).map_or((*companions_lost).into(), |job| job.version);
    let (mut creates, mut awaits) = (None, Awaits::Write);
    let job_target = Resource::Jobs.named(namespace, &name);
    let companion = |kind, name: &str| {
        let object = render::companion(jobset, kind, name).filter(|_| !observed.has(kind, name))?;
        Some(Resource::from(kind).create(namespace, &object))
    };
    let request = match &action {
        Action::CreateService(name) => companion(Companion::Service, name)?,
        Action::CreateClaim(name) => companion(Companion::Claim, name)?,
        Action::CreateJob { stage, index } => {
            creates = Some(render::attempt_of(jobset, jobset.spec.replicated_jobs.get(*stage)?, *index));
            if observed.jobs.get(&name).is_some_and(|job| !job.gone || Some(job.attempt) == creates) {
                return None;
            }
            Resource::Jobs.create(namespace, &render::job(jobset, *stage, *index, &observed.settings)?)
        }
        Action::SuspendJob(job) => {
            observed.live_job(job).filter(|job| !job.suspended)?;
            job_target.set_suspend(&job.uid, true)
        }
        Action::ClearStartTime(job) => {
            observed.live_job(job).filter(|job| job.suspended && job.started)?;
            resume::clear_start_time(job_target, &job.uid)
        }
        Action::ScaleJob { job, pods } => {
            observed.live_job(job).filter(|job| (job.parallelism, job.completions) != (Some(*pods), Some(*pods)))?;
            job_target.merge(&job.uid, json!({"spec": {"parallelism": pods, "completions": pods}}))
        }
        Action::ResumeJob { job, stage, .. } => {
            let tracks_executions = observed.settings.tracks_executions();
            let job = observed.live_job(job).filter(|job| job.suspended)?;
            let request;
            (awaits, request) = resume::start(job, jobset, *stage, tracks_executions, job_target)?;
            request
        }
        Action::DeleteJob(job) => {
            awaits = Awaits::Deletion;
            delete_job(namespace, job, observed)?
        }
        Action::ReadNode { node, .. } => Resource::Nodes.named("", node).get(),
        Action::EvictPod(pod) => {
            observed.pods.as_ref()?.get(&pod.name).filter(|cached| cached.uid == pod.uid && !cached.deleting)?;
            // So that a pod failure policy can tell this from the pod's own fault.
            let condition = json!({
                "type": "DisruptionTarget",
                "status": "True",
                "reason": "ExclusivePlacementViolation",
                "message": "the pod is outside its leader's topology domain",
            });
            let target = Resource::Pods.named(namespace, &pod.name).status();
            target.strategic_merge(&pod.uid, json!({"status": {"conditions": [condition]}}))
        }
        Action::DeleteJobSet => {
            // With the version, in case the TTL has just been raised.
            let preconditions = json!({"uid": jobset.metadata.uid, "resourceVersion": version.to_string()});
            Resource::JobSets.named(namespace, key.name()).delete(&preconditions, "Foreground")
        }
    };
    observed.expectations.sent(Arc::clone(&name), creates);
    Some((Step { action, name, awaits, seen_version, sent_at: now, tries: 0 }, request))
}

fn name_of(action: &Action, jobset: &JobSet) -> Option<Arc<str>> {
    Some(match action {
        Action::CreateJob { stage, index } => {
            jobset.job_name(&jobset.spec.replicated_jobs.get(*stage)?.name, *index).into()
        }
        Action::SuspendJob(job)
        | Action::ClearStartTime(job)
        | Action::DeleteJob(job)
        | Action::ResumeJob { job, .. }
        | Action::ScaleJob { job, .. } => Arc::clone(&job.name),
        Action::CreateService(name) => format!("Service {name}").into(),
        Action::CreateClaim(name) => format!("claim {name}").into(),
        Action::ReadNode { node, .. } => format!("node {node}").into(),
        Action::EvictPod(pod) => format!("pod {}", pod.name).into(),
        Action::DeleteJobSet => "the JobSet".into(),
    })
}

pub(super) fn delete_job(namespace: &str, job: &Child, observed: &mut Observed) -> Option<Request> {
    observed.live_job(job)?.deleted_here = true;
    // In the foreground, so that the name stays taken until the pods are gone.
    Some(Resource::Jobs.named(namespace, &job.name).delete(&json!({"uid": job.uid}), "Foreground"))
}

impl Step {
    /// What could not be done, and the reason of the event that says so.
    pub(super) fn describe(&self) -> (String, &'static str) {
        let (verb, reason) = match self.action {
            Action::CreateJob { .. } => ("create Job", "JobCreationFailed"),
            Action::CreateService(_) => ("create", "HeadlessServiceCreationFailed"),
            Action::CreateClaim(_) => ("create", "PVCCreationFailed"),
            Action::SuspendJob(_) | Action::ClearStartTime(_) => ("suspend Job", "JobUpdateFailed"),
            Action::ResumeJob { .. } => ("resume Job", "JobUpdateFailed"),
            Action::ScaleJob { .. } => ("scale Job", "JobUpdateFailed"),
            Action::DeleteJob(_) => ("delete Job", "DeletionFailed"),
            Action::EvictPod(_) | Action::DeleteJobSet => ("delete", "DeletionFailed"),
            Action::ReadNode { .. } => ("read", "NodeLookupFailed"),
        };
        (format!("cannot {verb} {}", self.name), reason)
    }

    pub(super) fn on_reply(&mut self, reply: &Reply, key: &Key, cached: &mut Cached) -> Outcome {
        let observed = &mut cached.observed;
        let is_settled = reply.is_success() || reply.is_superseded();
        match (self.action.clone(), &self.awaits) {
            (Action::CreateJob { .. }, _) => self.on_creation(reply, key),
            (Action::CreateService(name), _) => self.on_companion(reply, Companion::Service, name, cached),
            (Action::CreateClaim(name), _) => self.on_companion(reply, Companion::Claim, name, cached),
            (Action::DeleteJob(job) | Action::ResumeJob { job, .. }, Awaits::Deletion) if is_settled => {
                observed.live_job(&job).into_iter().for_each(|job| job.deleting = true);
                Outcome::Done
            }
            (Action::ResumeJob { .. }, Awaits::Job | Awaits::Resume { .. }) => {
                resume::on_reply(self, reply, key, cached)
            }
            (
                Action::SuspendJob(_) | Action::ClearStartTime(_) | Action::ResumeJob { .. } | Action::ScaleJob { .. },
                _,
            ) => self.on_patch(reply),
            (Action::ReadNode { node, label }, _) if is_settled => {
                let object: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
                let domain = object["metadata"]["labels"][&*label].as_str().map(str::to_owned);
                observed.domains.insert((node, label), domain);
                Outcome::Done
            }
            // Upstream's role cannot write a pod's status, and the repair matters more than its label.
            (Action::EvictPod(pod), Awaits::Write) if reply.is_success() || reply.code == 403 => {
                self.awaits = Awaits::Deletion;
                let target = Resource::Pods.named(key.namespace(), &pod.name);
                Outcome::Next(target.delete(&json!({"uid": pod.uid}), "Background"), Duration::ZERO)
            }
            (Action::EvictPod(pod), _) if is_settled => {
                let cached = observed.pods.as_mut().and_then(|pods| pods.get_mut(&pod.name));
                cached.filter(|cached| cached.uid == pod.uid).into_iter().for_each(|cached| cached.deleting = true);
                Outcome::Done
            }
            (Action::DeleteJobSet, _) if is_settled => Outcome::Superseded,
            _ => reply.into(),
        }
    }

    pub(super) fn on_patch(&self, reply: &Reply) -> Outcome {
        match reply.version() {
            _ if reply.is_superseded() => Outcome::Superseded,
            _ if !reply.is_success() => reply.into(),
            // Sending it again would go on for ever.
            version if version == self.seen_version => {
                Outcome::Failed { why: "an admission webhook undoes the change".to_owned(), is_refusal: true }
            }
            version => Outcome::Written(version),
        }
    }

    fn on_companion(&self, reply: &Reply, kind: Companion, name: String, cached: &mut Cached) -> Outcome {
        if !reply.is_success() && reply.code != 409 {
            return reply.into();
        }
        if u64::from(cached.companions_lost) == self.seen_version && !cached.observed.has(kind, &name) {
            cached.observed.companions.push((kind, name));
        }
        Outcome::Done
    }

    /// Whether a Job that the probe did not find had the time to run and be removed by its own TTL.
    pub(super) fn may_have_expired(&self, reply: &Reply, jobset: &JobSet, now: Duration) -> bool {
        let (Action::CreateJob { stage, .. }, Awaits::Probe(_), 404) = (&self.action, &self.awaits, reply.code) else {
            return false;
        };
        let template = jobset.spec.replicated_jobs.get(*stage).map(|stage| stage.template.to_json());
        let ttl = template.and_then(|template| template["spec"]["ttlSecondsAfterFinished"].as_u64());
        ttl.is_some_and(|ttl| now.saturating_sub(self.sent_at + SHORTEST_RUN) > Duration::from_secs(ttl))
    }

    /// The expectation stays until it is known whether the Job exists, and whose it is.
    fn on_creation(&mut self, reply: &Reply, key: &Key) -> Outcome {
        let probe = |delay| Outcome::Next(Resource::Jobs.named(key.namespace(), &self.name).get(), delay);
        let Awaits::Probe(first) = &self.awaits else {
            return match reply.code {
                _ if reply.is_success() => Outcome::Written(reply.version()),
                code if code == 409 || reply.is_uncertain() => {
                    let next = probe(Duration::ZERO);
                    self.awaits = Awaits::Probe(reply.clone());
                    next
                }
                _ => reply.into(),
            };
        };
        match reply.decode::<Box<ObservedJob>>() {
            Some(found) if found.key == *key && has_jobset_label(reply) => Outcome::Written(found.version),
            Some(_) => Outcome::Failed {
                why: "a Job of that name exists and is not this JobSet's".to_owned(),
                is_refusal: true,
            },
            None if reply.is_refusal() => Outcome::Failed { why: first.message(), is_refusal: false },
            None => {
                let next = probe(backoff(self.tries));
                self.tries = self.tries.saturating_add(1);
                next
            }
        }
    }
}

/// Without it, the watch will never show the Job.
fn has_jobset_label(reply: &Reply) -> bool {
    serde_json::from_slice(&reply.body)
        .is_ok_and(|job: Value| job["metadata"]["labels"].get(keys::JOBSET_NAME).is_some())
}
