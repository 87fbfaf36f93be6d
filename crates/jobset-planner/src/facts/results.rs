//! An exit that we or the cluster caused is not a result.
//!
//! Trainers answer SIGTERM by saving and exiting with 0, and their peers then crash. Their Jobs
//! complete or fail, and neither says anything about the work.

use std::collections::HashMap;

use jobset_api::{JobSetStatus, condition};
use k8s_openapi::jiff::Timestamp;

use crate::facts::indexes;
use crate::facts::stage::Stage;
use crate::model::incident::JobId;
use crate::model::job::{JobState, ObservedJob};
use crate::model::observed::Observed;

pub(super) struct Results<'a> {
    /// The second of a stored suspension.
    suspended_at: Option<i64>,
    has_ended: bool,
    /// The JobSet has ended, and its last suspension was never followed by a resume.
    ended_while_suspended: bool,
    /// By stage and index, the successes that the status holds.
    recorded: Vec<Vec<bool>>,
    /// By the UID of their Job, and only for those of whose pods there is something to say.
    pods: HashMap<&'a str, EndedPods>,
}

#[derive(Clone, Copy, Default)]
struct EndedPods {
    any_was_cut_short: bool,
    /// These two are of the pods that nobody deleted, and are looked for only during a suspension.
    succeeded: i32,
    any_failed_since: bool,
}

/// As upstream, a suspension leaves `StartupPolicyInProgress` True. This message tells that from a resume, under any CRD.
pub(crate) const STARTUP_PAUSED: &str = "the start is paused by a suspension";

/// When the suspension was stored, until the resume is.
pub(super) fn suspended_at(status: &JobSetStatus) -> Option<Timestamp> {
    // Under `InOrder` the condition outlasts the suspension, until every stage has started again.
    let is_starting =
        status.true_condition(condition::STARTUP_IN_PROGRESS).is_some_and(|each| each.message != STARTUP_PAUSED);
    let is_over = status.end().is_some() || is_starting;
    status.true_condition(condition::SUSPENDED).filter(|_| !is_over).map(|suspension| suspension.last_transition_time.0)
}

impl<'a> Results<'a> {
    pub(super) fn new(status: &JobSetStatus, stages: &[Stage<'_>], observed: &'a Observed) -> Self {
        let suspended_at = suspended_at(status).map(Timestamp::as_second);
        let mut pods: HashMap<&str, EndedPods> = HashMap::new();
        for pod in observed.pods.values().filter(|pod| pod.has_ended()) {
            if pod.was_cut_short() {
                pods.entry(&pod.job_uid).or_default().any_was_cut_short = true;
            } else if suspended_at.is_some() && pod.deletion.is_none() {
                let ended = pods.entry(&pod.job_uid).or_default();
                ended.succeeded += i32::from(pod.succeeded);
                ended.any_failed_since |= pod.failed && pod.stopped >= suspended_at;
            }
        }
        let has_ended = status.end().is_some();
        let ended_while_suspended = has_ended && status.true_condition(condition::SUSPENDED).is_some();
        Self { suspended_at, has_ended, ended_while_suspended, recorded: stages.iter().map(recorded).collect(), pods }
    }

    fn is_recorded(&self, (stage, index): JobId) -> bool {
        self.recorded[stage].get(index).copied().unwrap_or(false)
    }

    /// Where the indexes have been dropped, any Job may be one of those that were counted.
    pub(super) fn may_be_recorded(&self, stage: &Stage<'_>, index: usize) -> bool {
        let has_bare_count = stage.counts.succeeded_indexes.is_none() && stage.counts.succeeded > 0;
        has_bare_count || self.is_recorded((stage.position, index))
    }

    fn pods_of(&self, job: &ObservedJob) -> EndedPods {
        if self.pods.is_empty() { EndedPods::default() } else { self.pods.get(&*job.uid).copied().unwrap_or_default() }
    }

    /// Whether a pod of a lockstep Job exited with 0 after it was evicted or preempted, with its work undone.
    pub(super) fn was_cut_short(&self, job: &ObservedJob, id: JobId) -> bool {
        let has_such_a_pod =
            self.pods_of(job).any_was_cut_short || job.gone_pods.values().any(|pod| pod.was_cut_short());
        // An agent exits with 0 only if its worker had finished before.
        has_such_a_pod
            && !job.is_supervised
            && job.is_lockstep()
            && job.failure().is_none()
            && !(job.has_succeeded() && self.is_recorded(id))
    }

    /// Whether a success shows only after the JobSet's end, and may be the answer to a suspension.
    pub(super) fn is_late_and_doubtful(&self, job: &ObservedJob, id: JobId) -> bool {
        let was_stopped = self.ended_while_suspended || (job.suspended && !job.ended_by_itself);
        self.has_ended && job.state == JobState::Succeeded && was_stopped && !self.is_recorded(id)
    }

    /// Whether a suspension has ended the Job, or a part of it that a resume would not bring back.
    pub(super) fn was_ended_by_suspension(&self, job: &ObservedJob, stage: &Stage<'_>, index: usize) -> bool {
        if self.has_ended || (job.has_succeeded() && self.is_recorded((stage.position, index))) {
            return false;
        }
        let ended_at = match &job.state {
            JobState::Unfinished => return self.has_lost_a_pod(job, stage, index),
            JobState::Failed(failure) => failure.at,
            JobState::Succeeding | JobState::Succeeded => job.succeeded_at,
        };
        let ended_while_suspended = job.suspended && !job.ended_by_itself;
        // Such a Job can end after the resume was stored, while it waits for its turn.
        let Some(suspended_at) = self.suspended_at else { return ended_while_suspended };
        match ended_at.map(Timestamp::as_second) {
            // An earlier suspension ended it, and it has yet to go.
            _ if ended_while_suspended && (job.was_suspended_first || job.deleting) => true,
            Some(ended_at) if ended_at != suspended_at => ended_at > suspended_at,
            // Jobs are told to stop only after the suspension is stored, which settles a tie.
            _ => (job.suspended || job.deleting) && !job.ended_by_itself,
        }
    }

    /// The Job controller would resume a lockstep Job without the pods that have succeeded, and would
    /// count those that have failed against its `backoffLimit`.
    fn has_lost_a_pod(&self, job: &ObservedJob, stage: &Stage<'_>, index: usize) -> bool {
        if self.suspended_at.is_none() || !job.is_lockstep() {
            return false;
        }
        let pods = self.pods_of(job);
        let succeeded_before = stage.counts.succeeded_pods.get(index).copied().unwrap_or(0);
        job.succeeded_pods.max(pods.succeeded) > succeeded_before || pods.any_failed_since
    }
}

fn recorded(stage: &Stage<'_>) -> Vec<bool> {
    let Some(text) = &stage.counts.succeeded_indexes else {
        return if stage.has_counted_every_job() { vec![true; stage.size] } else { Vec::new() };
    };
    let mut recorded = vec![false; stage.size];
    for index in indexes::parse(text, stage.size) {
        recorded[index] = true;
    }
    recorded
}
