//! Resuming a Job: one write if it has stopped and its template is unchanged; otherwise read, patch
//! and if need be recreate.

use std::time::Duration;

use jobset_api::JobSet;
use serde_json::{Value, json};

use super::request::{Reply, Request, Resource, Target};
use super::steps::{self, Awaits, Outcome, Step};
use crate::observe::{Cached, Key};
use crate::render::origin::{self, Resume};
use crate::{Action, ObservedJob};

/// The Job controller may be writing the same Job's status.
const MAX_REQUESTS: u32 = 8;

pub(super) fn start(
    job: &ObservedJob,
    jobset: &JobSet,
    stage: usize,
    tracks_executions: bool,
    target: Target,
) -> Option<(Awaits, Request)> {
    let template = jobset.spec.replicated_jobs.get(stage)?.template.to_json();
    let execution = jobset.status.as_ref().and_then(|status| status.execution_attempts).unwrap_or(0);
    let is_current = job.origin == Some(origin::fingerprint(&origin::record(&template["spec"]["template"])))
        && (!tracks_executions || job.execution == Some(execution));
    Some(if job.started {
        (Awaits::Job, clear_start_time(target, &job.uid).for_object())
    } else if is_current {
        (Awaits::Write, target.set_suspend(&job.uid, false))
    } else {
        (Awaits::Job, target.get().for_object())
    })
}

/// A start time freezes the pod template, and would count the suspension against the Job's own deadline.
pub(super) fn clear_start_time(target: Target, uid: &str) -> Request {
    target.status().merge(uid, json!({"status": {"startTime": null}}))
}

pub(super) fn on_reply(step: &mut Step, reply: &Reply, key: &Key, cached: &mut Cached) -> Outcome {
    let Action::ResumeJob { job, stage, index } = step.action.clone() else { return Outcome::Superseded };
    let target = Resource::Jobs.named(key.namespace(), &job.name);
    step.tries += 1;
    let (awaits, request) = match step.awaits {
        Awaits::Resume { .. } if reply.code == 409 && step.tries < MAX_REQUESTS => {
            (Awaits::Job, target.get().for_object())
        }
        // This cluster cannot change a Job's resources. The next plan makes a new Job, with no restart charged.
        Awaits::Resume { resizes: true } if reply.code == 422 && reply.message().contains("immutable") => {
            let Some(request) = steps::delete_job(key.namespace(), &job, &mut cached.observed) else {
                return Outcome::Done;
            };
            (Awaits::Deletion, request)
        }
        Awaits::Job if reply.is_success() => {
            let object: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
            let still_wanted = |jobset: &&JobSet| {
                !jobset.spec.is_suspended()
                    && jobset.terminal_state().is_none()
                    && stage < jobset.spec.replicated_jobs.len()
            };
            let Some(jobset) = cached.jobset.as_deref().filter(still_wanted) else {
                return Outcome::Written(reply.version());
            };
            if object["metadata"]["uid"] != *job.uid || object["spec"]["suspend"] != true {
                return Outcome::Written(reply.version());
            }
            let resume = Resume::of(&object, jobset, stage, index, &cached.observed.settings);
            if !object["status"]["startTime"].is_null() && step.tries < MAX_REQUESTS {
                (Awaits::Job, clear_start_time(target, &job.uid).for_object())
            } else {
                (Awaits::Resume { resizes: resume.changes_resources }, target.json_patch(&resume.operations.into()))
            }
        }
        _ => return step.on_patch(reply),
    };
    step.awaits = awaits;
    Outcome::Next(request, Duration::ZERO)
}
