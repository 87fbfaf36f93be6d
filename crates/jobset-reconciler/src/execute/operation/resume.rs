//! Resuming a Job: one write if it has stopped and its template is unchanged. Otherwise it is read and
//! patched, and made again only if the API server refuses the patch.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::execute::operation::contract::{Context, Operation, Outcome, Started, live_job};
use crate::execute::operation::delete_job;
use crate::execute::operation::patch_job::{self, PatchJob, target};
use crate::observe::entries::Cached;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::Request;
use jobset_planner::child::identity::execution_of;
use jobset_planner::child::job::JobRenderer;
use jobset_planner::child::resume::Resume;
use jobset_planner::model::gang::GroupMembership;
use jobset_planner::model::job::{JobState, ObservedJob};
use jobset_planner::model::key::Key;
use jobset_planner::model::plan::Child;

/// The Job controller may be writing the same Job's status.
const MAX_REQUESTS: u32 = 8;

#[derive(Debug)]
struct ResumeJob {
    job: Child,
    stage: usize,
    index: i32,
    /// The JobSet's, when the resume was planned.
    generation: Option<i64>,
    /// The group that the plan made sure of.
    membership: Option<GroupMembership>,
    /// The Job's version when it was last seen.
    version: u64,
    /// It had run, and its status may still be from before the suspension.
    had_started: bool,
    awaits: Awaits,
    requests: u32,
}

#[derive(Debug)]
enum Awaits {
    /// The whole Job, to resume it from.
    Job,
    /// The patch. `needs_new_job` is about the fields that only newer clusters can change.
    Patch { needs_new_job: bool, has_pods: bool },
    /// Another operation has taken over.
    Other(Box<dyn Operation>),
}

pub(super) fn start(key: &Key, cached: &mut Cached, child: &Child, stage: usize, index: i32) -> Started {
    let jobset = cached.jobset.as_deref()?;
    let resolved = cached.observed.resolved.as_ref()?;
    let membership = JobRenderer::of(jobset, resolved, stage, &cached.observed.settings)?.membership(index);
    let scheduling_hash = resolved.stages[stage].scheduling_hash;
    let execution = execution_of(jobset, &cached.observed.settings);
    let job = live_job(&mut cached.observed, child).filter(|job| job.suspended)?;
    let is_current = job.scheduling_hash == Some(scheduling_hash)
        && job.membership.as_deref() == membership.as_ref()
        && (execution.is_none() || job.execution == execution);
    if is_current && !job.started {
        return Some(patch_job::patch(job, target(key, child).set_suspend(&job.uid, false)));
    }
    let request = if job.started { clear_start_time(key, child, job.version) } else { read(key, child) };
    let operation = ResumeJob {
        job: child.clone(),
        stage,
        index,
        generation: jobset.metadata.generation,
        membership,
        version: job.version,
        had_started: job.started,
        awaits: Awaits::Job,
        requests: 0,
    };
    Some((Box::new(operation), request))
}

fn read(key: &Key, job: &Child) -> Request {
    target(key, job).get().for_object()
}

/// A start time freezes the pod template, and would count the suspension against the Job's own deadline.
fn clear_start_time(key: &Key, job: &Child, version: u64) -> Request {
    let patch = json!({"metadata": {"resourceVersion": version.to_string()}, "status": {"startTime": null}});
    target(key, job).status().merge(&job.uid, patch).for_object()
}

impl Operation for ResumeJob {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        self.requests += 1;
        let is_immutable = reply.code == 422 && reply.says("immutable");
        match (&mut self.awaits, reply.meaning()) {
            (Awaits::Other(operation), _) => operation.on_reply(reply, context),
            (_, Meaning::Conflict) if self.requests < MAX_REQUESTS => {
                self.next(Awaits::Job, read(context.key, &self.job))
            }
            (Awaits::Job, Meaning::Done) => self.on_job(reply, context).unwrap_or(Outcome::Written(reply.version())),
            // Even a cluster that can resize a Job does so only once its pods have gone.
            (Awaits::Patch { needs_new_job: true, has_pods: true }, Meaning::Refused) if is_immutable => {
                Outcome::Superseded
            }
            // The next plan makes a new Job, with no restart charged.
            (Awaits::Patch { needs_new_job: true, .. }, Meaning::Refused) if is_immutable => {
                let key = context.key;
                let deletion = context.observed().and_then(|observed| delete_job::start(key, observed, &self.job));
                deletion.map_or(Outcome::Done, |(deletion, request)| self.next(Awaits::Other(deletion), request))
            }
            _ => {
                self.awaits = Awaits::Other(Box::new(PatchJob::new(&self.job.name, self.version)));
                self.on_reply(reply, context)
            }
        }
    }
}

impl ResumeJob {
    fn next(&mut self, awaits: Awaits, request: Request) -> Outcome {
        self.awaits = awaits;
        Outcome::Next(request, Duration::ZERO)
    }

    /// `None` if the Job is not to be resumed after all.
    fn on_job(&mut self, reply: &Reply, context: &mut Context<'_>) -> Option<Outcome> {
        let object: Value = serde_json::from_slice(&reply.body).ok()?;
        let job = ObservedJob::deserialize(&object).ok()?;
        let Cached { jobset: Some(jobset), observed, .. } = context.cache.get(context.key)? else { return None };
        let renderer = JobRenderer::of(jobset, observed.resolved.as_ref()?, self.stage, &observed.settings)?;
        // The plan that asked for this says nothing of another spec, group or attempt.
        let is_wanted = jobset.metadata.generation == self.generation
            && renderer.membership(self.index) == self.membership
            && job.generation.of_jobset >= jobset.status.as_ref().map_or(0, jobset_api::JobSetStatus::attempt_of_jobs)
            && jobset.terminal_state().is_none();
        let is_resumable = job.uid == self.job.uid && job.suspended && job.state == JobState::Unfinished;
        if !is_wanted || !is_resumable {
            return None;
        }
        self.version = job.version;
        self.had_started |= job.started;
        if job.started && self.requests < MAX_REQUESTS {
            return Some(self.next(Awaits::Job, clear_start_time(context.key, &self.job, job.version)));
        }
        let mut resume = Resume::of(&object, &renderer, self.index);
        if self.had_started && object["status"]["ready"].as_i64() > Some(0) {
            resume.distrust_ready_pods();
        }
        let awaits = Awaits::Patch { needs_new_job: resume.changes_resources, has_pods: job.active };
        Some(self.next(awaits, target(context.key, &self.job).json_patch(&resume.operations.into())))
    }
}
