//! Changing a Job with one patch.

use serde_json::json;

use crate::execute::operation::contract::{Context, Operation, Outcome, Started, live_job};
use crate::model::job::ObservedJob;
use crate::model::key::Key;
use crate::model::plan::Child;
use crate::observe::decode::metadata::version_in;
use crate::observe::entries::Cached;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::{Request, Resource, Target};

#[derive(Debug)]
pub(super) struct PatchJob {
    /// The Job's cached version when the patch was made.
    pub(super) version: u64,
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

pub(super) fn target(key: &Key, job: &Child) -> Target {
    Resource::Jobs.named(key.namespace(), &job.name)
}

pub(super) fn patch(job: &ObservedJob, request: Request) -> (Box<dyn Operation>, Request) {
    (Box::new(PatchJob { version: job.version }), request)
}

impl Operation for PatchJob {
    fn on_reply(&mut self, reply: &Reply, _: &mut Context<'_>) -> Outcome {
        match reply.meaning() {
            // Sending it again would go on for ever.
            Meaning::Done if version_in(reply) == self.version => Outcome::refused("an admission webhook undoes the change"),
            Meaning::Done => Outcome::Written(version_in(reply)),
            Meaning::Gone => Outcome::Superseded,
            _ => Outcome::Failed(reply.clone()),
        }
    }
}
