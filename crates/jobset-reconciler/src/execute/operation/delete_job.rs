//! Deleting a Job.

use serde_json::json;

use crate::execute::operation::contract::{Context, Operation, Outcome, Started, live_job};
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::Resource;
use jobset_planner::model::key::Key;
use jobset_planner::model::observed::Observed;
use jobset_planner::model::plan::Child;

#[derive(Debug)]
struct DeleteJob(Child);

pub(super) fn start(key: &Key, observed: &mut Observed, job: &Child) -> Started {
    live_job(observed, job)?.deleted_here = true;
    // In the foreground, so that the name stays taken until the pods are gone.
    let request = Resource::Jobs.named(key.namespace(), &job.name).delete(&json!({"uid": job.uid}), "Foreground");
    Some((Box::new(DeleteJob(job.clone())), request))
}

impl Operation for DeleteJob {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        if !matches!(reply.meaning(), Meaning::Done | Meaning::Gone) {
            return Outcome::Failed(reply.error());
        }
        if let Some(job) = context.observed().and_then(|observed| live_job(observed, &self.0)) {
            job.deleting = true;
        }
        Outcome::Done
    }
}
