//! Creating a Job. Its expectation stays until it is known whether the Job exists, and whose it is.

use std::sync::Arc;
use std::time::Duration;

use crate::execute::operation::contract::{Context, Operation, Outcome, Started};
use crate::observe::entries::Cached;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::Resource;
use crate::transport::retry::backoff;
use jobset_planner::child::identity::generation_of;
use jobset_planner::child::job::JobRenderer;
use jobset_planner::model::job::ObservedJob;
use jobset_planner::model::key::Key;
use jobset_planner::render;

/// How long to wait for the watch to show a Job that may have been made. A dead watch is back by then.
const LEFT_TO_THE_WATCH: Duration = Duration::from_mins(1);
/// After this many reads without an answer, the failure is reported and the watch is left to tell.
const MAX_PROBES: u32 = 8;

#[derive(Debug)]
struct CreateJob {
    name: Arc<str>,
    /// The reply to the creation, once reads are finding out whether it took effect.
    unclear: Option<Reply>,
    probes: u32,
}

pub(super) fn start(key: &Key, cached: &Cached, stage: usize, index: i32) -> Started {
    let jobset = cached.jobset.as_deref()?;
    let spec = jobset.spec.replicated_jobs.get(stage)?;
    let name: Arc<str> = jobset.job_name(&spec.name, index).into();
    let attempt = generation_of(jobset, spec, index);
    if cached.observed.jobs.get(&name).is_some_and(|job| !job.gone || job.generation == attempt) {
        return None;
    }
    let resolved = cached.observed.resolved.as_ref()?;
    let job = render::job_of(&JobRenderer::of(jobset, resolved, stage, &cached.observed.settings)?, index);
    let operation = CreateJob { name, unclear: None, probes: 0 };
    Some((Box::new(operation), Resource::Jobs.create(key.namespace(), &job)))
}

impl Operation for CreateJob {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        let probe = Resource::Jobs.named(context.key.namespace(), &self.name).get();
        let Some(unclear) = &self.unclear else {
            return match reply.meaning() {
                Meaning::Done => Outcome::Written(reply.version()),
                Meaning::AlreadyExists | Meaning::Unknown => {
                    self.unclear = Some(reply.clone());
                    Outcome::Next(probe, Duration::ZERO)
                }
                _ => Outcome::Failed(reply.error()),
            };
        };
        match reply.object::<Box<ObservedJob>>() {
            Some(found) if found.key == *context.key => Outcome::Written(found.version),
            Some(_) => Outcome::refused("a Job of that name exists and is not this JobSet's"),
            None if reply.meaning() == Meaning::Gone => Outcome::Failed(unclear.error()),
            None if self.probes >= MAX_PROBES => Outcome::FailedUnsurely(reply.error(), LEFT_TO_THE_WATCH),
            None => {
                self.probes += 1;
                Outcome::Next(probe, backoff(self.probes).max(reply.pause()))
            }
        }
    }
}
