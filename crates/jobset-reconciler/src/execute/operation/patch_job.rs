//! Changing a Job with one patch.

use std::sync::Arc;
use std::time::Duration;

use jobset_api::keys;
use jobset_planner::child::job::CHARGED_RESTARTS;
use jobset_planner::model::counts::Generation;
use serde_json::json;

use crate::execute::operation::contract::{Context, Operation, Outcome, Started, live_job};
use crate::observe::entries::Cached;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::{Request, Resource, Target};
use crate::transport::retry::backoff;
use jobset_planner::model::job::ObservedJob;
use jobset_planner::model::key::Key;
use jobset_planner::model::plan::Child;

/// After this many reads without an answer, the failure is reported and the watch is left to tell.
const MAX_PROBES: u32 = 8;

#[derive(Debug)]
pub(super) struct PatchJob {
    name: Arc<str>,
    /// The Job's version when the patch was made.
    version: u64,
    /// The reply to the patch, once reads are finding out whether it took effect.
    unclear: Option<Reply>,
    probes: u32,
}

impl PatchJob {
    pub(super) fn new(name: &Arc<str>, version: u64) -> Self {
        Self { name: Arc::clone(name), version, unclear: None, probes: 0 }
    }
}

pub(super) fn suspend(key: &Key, cached: &mut Cached, child: &Child) -> Started {
    let job = live_job(&mut cached.observed, child).filter(|job| !job.suspended)?;
    Some(patch(job, target(key, child).set_suspend(&job.uid, true)))
}

pub(super) fn clear_start_time(key: &Key, cached: &mut Cached, child: &Child) -> Started {
    let job = live_job(&mut cached.observed, child).filter(|job| job.started && job.has_stopped())?;
    // With the version, in case the Job has just come to its end, for which it needs its start time.
    let guarded = json!({"metadata": {"resourceVersion": job.version.to_string()}, "status": {"startTime": null}});
    Some(patch(job, target(key, child).status().merge(&job.uid, guarded)))
}

pub(super) fn scale(key: &Key, cached: &mut Cached, child: &Child, pods: i32) -> Started {
    let job = live_job(&mut cached.observed, child)?;
    if job.parallelism == Some(pods) && job.completions == Some(pods) {
        return None;
    }
    Some(patch(job, target(key, child).merge(&job.uid, json!({"spec": {"parallelism": pods, "completions": pods}}))))
}

pub(super) fn set_ttl(key: &Key, cached: &mut Cached, child: &Child, seconds: u64) -> Started {
    let job = live_job(&mut cached.observed, child).filter(|job| !job.has_ttl)?;
    Some(patch(job, target(key, child).merge(&job.uid, json!({"spec": {"ttlSecondsAfterFinished": seconds}}))))
}

pub(super) fn relabel(key: &Key, cached: &mut Cached, child: &Child, to: Generation, charged_restarts: i32) -> Started {
    let job = live_job(&mut cached.observed, child).filter(|job| job.generation.is_behind(to))?;
    let mut labels = json!({keys::RESTART_ATTEMPT: to.of_jobset.to_string()});
    if to.of_job > 0 {
        labels[keys::JOB_RESTART_ATTEMPT] = to.of_job.to_string().into();
    }
    let mut annotations = labels.clone();
    annotations[CHARGED_RESTARTS] = charged_restarts.to_string().into();
    Some(patch(
        job,
        target(key, child).merge(&job.uid, json!({"metadata": {"labels": labels, "annotations": annotations}})),
    ))
}

pub(super) fn target(key: &Key, job: &Child) -> Target {
    Resource::Jobs.named(key.namespace(), &job.name)
}

pub(super) fn patch(job: &ObservedJob, request: Request) -> (Box<dyn Operation>, Request) {
    (Box::new(PatchJob::new(&job.name, job.version)), request)
}

impl Operation for PatchJob {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        let probe = || Resource::Jobs.named(context.key.namespace(), &self.name).get();
        match (reply.meaning(), &self.unclear) {
            (Meaning::Done, _) if reply.version() != self.version => Outcome::Written(reply.version()),
            (Meaning::Done, Some(unclear)) => Outcome::Failed(unclear.error()),
            // Sending it again would go on for ever.
            (Meaning::Done, None) => Outcome::refused("an admission webhook undoes the change"),
            (Meaning::Gone, _) => Outcome::Superseded,
            (Meaning::Unknown, None) => {
                self.unclear = Some(reply.clone());
                Outcome::Next(probe(), Duration::ZERO)
            }
            (_, Some(_)) if self.probes < MAX_PROBES => {
                self.probes += 1;
                Outcome::Next(probe(), backoff(self.probes).max(reply.pause()))
            }
            _ => Outcome::Failed(reply.error()),
        }
    }
}
