//! Deleting the pods of some Jobs with one request.

use jobset_syntax::pod::JOB_UID;

use crate::execute::operation::contract::{Context, Operation, Outcome, Started};
use crate::observe::entries::Cached;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::Resource;
use jobset_planner::model::key::Key;
use jobset_planner::model::plan::Child;

#[derive(Debug)]
struct StopPods;

/// It is tried once. Whatever it leaves, the garbage collector deletes.
pub(super) fn start(key: &Key, cached: &mut Cached, jobs: &[Child]) -> Started {
    let mut uids = Vec::new();
    for child in jobs {
        let cached = cached.observed.jobs.get_mut(&child.name);
        if let Some(job) = cached.filter(|job| job.uid == child.uid && !job.pods_stopped) {
            job.pods_stopped = true;
            uids.push(&*child.uid);
        }
    }
    if uids.is_empty() {
        return None;
    }
    // By the Jobs' UIDs, because a resume keeps the attempt's number and finished Jobs keep their pods.
    Some((Box::new(StopPods), Resource::Pods.labelled(key.namespace(), JOB_UID, uids.into_iter()).delete_all()))
}

impl Operation for StopPods {
    fn on_reply(&mut self, reply: &Reply, _: &mut Context<'_>) -> Outcome {
        if reply.meaning() == Meaning::Done { Outcome::Done } else { Outcome::Failed(reply.error()) }
    }
}
