//! What follows from a JobSet's spec and annotations alone. It is worked out once for each change to them.

use jobset_api::options::{OnRestart, Options, StageOptions};
use jobset_api::{JobSetSpec, JobSetStatus, condition};

use crate::model::companion::Wanted;
use crate::model::gang::GangShape;
use crate::model::job::Stamp;

#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub(crate) options: Options,
    /// What is stored and has no effect, in words.
    pub(crate) unusable: Vec<String>,
    pub(crate) deletes_jobs_on_suspend: bool,
    pub(crate) uses_exclusive_placement: bool,
    /// The Service and the claims.
    pub(crate) companions: Vec<Wanted>,
    /// In the spec's order.
    pub(crate) stages: Vec<StageShape>,
    pub(crate) gangs: Option<Box<GangShape>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StageShape {
    pub(crate) options: StageOptions,
    /// What the `origin` of a Job made from this template is.
    pub(crate) origin: u64,
    pub(crate) stamp: Stamp,
    /// The annotations that those two are fingerprints of.
    pub(crate) origin_record: Box<str>,
    pub(crate) stamp_record: Box<str>,
    pub(crate) parallelism: Option<i32>,
    pub(crate) completions: Option<i32>,
    /// The Jobs' own `ttlSecondsAfterFinished`.
    pub(crate) job_ttl: Option<u64>,
}

impl Shape {
    /// Whether a suspension under `DeleteJobs` is stored. From then until the resume is stored, every
    /// Job that has not succeeded is on its way out, and its failure is not charged.
    pub(crate) fn is_clearing(&self, spec: &JobSetSpec, status: &JobSetStatus) -> bool {
        let holds = |type_| status.true_condition(type_).is_some();
        // An `InOrder` resume that began under `KeepJobs` still shows `Suspended`, and must go on.
        let is_resuming = !spec.is_suspended() && holds(condition::STARTUP_IN_PROGRESS);
        self.deletes_jobs_on_suspend && holds(condition::SUSPENDED) && status.end().is_none() && !is_resuming
    }

    /// The restart budget. With none, any failure ends the JobSet.
    pub(crate) fn max_restarts(&self, spec: &JobSetSpec) -> Option<i32> {
        self.options.max_restarts.or(spec.failure_policy.as_ref().map(|policy| policy.max_restarts))
    }
}

impl StageShape {
    /// The template's parallelism, if its completions are the same. Only such a Job can be resized.
    pub(crate) fn uniform_size(&self) -> Option<i32> {
        if self.parallelism == self.completions { self.parallelism } else { None }
    }

    pub(crate) fn keeps_succeeded(&self) -> bool {
        self.options.on_restart == Some(OnRestart::KeepSucceeded)
    }
}
