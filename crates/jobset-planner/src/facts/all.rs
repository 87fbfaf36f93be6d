//! A JobSet, its status and its children at one moment.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jobset_api::{Feature, JobSet, JobSetSpec, JobSetStatus, Operator, Recovery, ReplicatedJobPhase};
use k8s_openapi::jiff::Timestamp;

use crate::facts::fit::FitOf;
use crate::facts::sort::{Sorted, sort, stage_and_index};
use crate::facts::stage::{Slot, Stage};
use crate::facts::workers::{JobWorkers, Sources, Workers};
use crate::facts::{readiness, results};
use crate::model::counts::Generation;
use crate::model::incident::JobId;
use crate::model::job::{JobState, ObservedJob};
use crate::model::observed::Observed;
use crate::model::pod::ObservedPod;
use crate::model::resolved::ResolvedSpec;

const NAMES_SHOWN: usize = 3;
/// A worker that finishes within this time after a peer's crash was finishing anyway, and may have caused the crash.
pub(crate) const TIME_TO_FOLLOW: Duration = Duration::from_secs(2);

pub(crate) struct Facts<'a> {
    pub(crate) jobset: &'a JobSet,
    pub(crate) spec: &'a JobSetSpec,
    /// The stored status, or the one that a decision leads to.
    pub(crate) status: &'a JobSetStatus,
    pub(crate) resolved: &'a ResolvedSpec,
    pub(crate) observed: &'a Observed,
    pub(crate) now: Timestamp,
    /// In the spec's order.
    pub(crate) stages: Vec<Stage<'a>>,
    pub(crate) jobs: Sorted<'a>,
    pub(crate) workers: Workers<'a>,
    pub(crate) has_ended: bool,
    /// A suspension is stored, and its resume is not. Every Job must stop, whatever the spec says by now.
    pub(crate) is_stopping: bool,
    /// By the UID of their Job. Most plans never need it.
    pods: OnceCell<HashMap<&'a str, Vec<&'a ObservedPod>>>,
}

impl<'a> Facts<'a> {
    pub(crate) fn new(
        jobset: &'a JobSet,
        status: &'a JobSetStatus,
        resolved: &'a ResolvedSpec,
        observed: &'a Observed,
        now: Timestamp,
        fit_of: &FitOf<'_>,
    ) -> Self {
        let spec = &jobset.spec;
        let (mut stages, jobs) = sort(jobset, status, resolved, observed, fit_of);
        let has_ended = status.end().is_some();
        let is_stopping = results::suspended_at(status).is_some();
        let workers = Workers::new(&stages, &Sources { jobs: &jobs, status, observed, is_stopping, resolved, now });
        readiness::correct(&mut stages, &workers, observed, now);
        let by_name: HashMap<&str, &Stage<'_>> = stages.iter().map(|stage| (stage.spec.name.as_str(), stage)).collect();
        let awaited = spec.awaited(|name, status| {
            by_name.get(name).is_some_and(|stage| stage.has_reached(status, spec.is_suspended()))
        });
        for (stage, awaited) in stages.iter_mut().zip(awaited) {
            stage.awaited = awaited;
            stage.phase = stage.phase_under(spec, status, workers.are_under_way(stage.position, now));
        }
        Self {
            jobset,
            spec,
            status,
            resolved,
            observed,
            now,
            stages,
            jobs,
            workers,
            has_ended,
            is_stopping,
            pods: OnceCell::new(),
        }
    }

    pub(crate) fn uid(&self) -> &'a str {
        self.jobset.metadata.uid.as_deref().unwrap_or_default()
    }

    pub(crate) fn has_gate(&self, feature: Feature) -> bool {
        self.observed.settings.config.gates.enabled(feature)
    }

    /// Whether every Job that has not succeeded is on its way out, for a suspension that deletes Jobs.
    pub(crate) fn is_deleting_all(&self) -> bool {
        self.is_stopping && self.resolved.deletes_jobs_on_suspend
    }

    pub(crate) fn recovery(&self) -> Option<&'a Recovery> {
        self.status.recovery.as_deref()
    }

    /// Of any attempt, tombstones included.
    pub(crate) fn own_jobs(&self) -> impl Iterator<Item = &'a ObservedJob> {
        let uid = self.uid();
        self.observed.jobs.values().map(AsRef::as_ref).filter(move |job| *job.owner_uid == *uid)
    }

    /// The Jobs of this attempt that have not succeeded, each with its id.
    pub(crate) fn current_jobs(&self) -> impl Iterator<Item = (JobId, &'a ObservedJob)> {
        let failed = self.jobs.failed.iter().map(|failed| (failed.id, failed.job));
        let slots = self
            .stages
            .iter()
            .flat_map(|stage| stage.slots.iter().enumerate().map(|(index, slot)| ((stage.position, index), slot)));
        let running = slots.filter_map(|(id, slot)| match slot {
            Slot::Unfinished(job) if job.whole.failure().is_none() => Some((id, job.whole)),
            _ => None,
        });
        let cut_short = self.jobs.cut_short.iter().filter(|(_, job)| job.state == JobState::Succeeded);
        failed.chain(cut_short.copied()).chain(running)
    }

    /// The pods that a Job controls and that still exist, in the order of their names.
    pub(crate) fn pods_of(&self, job: &ObservedJob) -> &[&'a ObservedPod] {
        let by_job = self.pods.get_or_init(|| {
            let mut by_job: HashMap<&str, Vec<_>> = HashMap::new();
            for pod in self.observed.pods.values() {
                by_job.entry(&pod.job_uid).or_default().push(&**pod);
            }
            by_job
        });
        by_job.get(&*job.uid).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn job_name(&self, (stage, index): JobId) -> String {
        self.jobset.job_name(&self.stages[stage].spec.name, index.try_into().unwrap_or(i32::MAX))
    }

    /// The inverse of [`job_name`](Self::job_name).
    pub(crate) fn id_of(&self, job_name: &str) -> Option<JobId> {
        let (stage, index) = stage_and_index(self.jobset, job_name)?;
        Some((self.stages.iter().position(|each| each.spec.name == stage)?, index))
    }

    /// Our Job of that name, of any attempt.
    pub(crate) fn job_at(&self, id: JobId) -> Option<&'a ObservedJob> {
        let job = self.observed.jobs.get(self.job_name(id).as_str())?;
        (*job.owner_uid == *self.uid()).then_some(job)
    }

    /// Whether a stored restart makes this Job again.
    pub(crate) fn is_superseded(&self, job: &ObservedJob) -> bool {
        self.id_of(&job.name).is_some_and(|(stage, index)| {
            job.generation.is_behind(Generation::oldest_current(self.status, &self.stages[stage].counts, index))
        })
    }

    /// Whether a restart of the whole run makes this Job again, and no agent keeps its workers from the new ones.
    pub(crate) fn is_of_an_earlier_run(&self, job: &ObservedJob) -> bool {
        let attempt = job.generation.of_jobset;
        attempt < self.status.attempt_of_jobs()
            || (attempt < self.status.restarts && !job.is_supervised && self.is_superseded(job))
    }

    pub(crate) fn workers_of(&self, job_name: &str) -> Option<&JobWorkers<'a>> {
        self.workers.of_job(self.id_of(job_name)?)
    }

    /// The Job that controls a pod, whoever owns that Job.
    pub(crate) fn job_of(&self, pod: &ObservedPod) -> Option<&'a ObservedJob> {
        self.observed.jobs.get(&pod.job_name).map(AsRef::as_ref).filter(|job| job.uid == pod.job_uid)
    }

    /// Whether it is a pod of one of our Jobs, and has the agent.
    pub(crate) fn is_supervised(&self, pod: &ObservedPod) -> bool {
        self.job_of(pod).is_some_and(|job| job.is_supervised && *job.owner_uid == *self.uid())
    }

    /// Whether nothing but the workers themselves can explain a worker that does not run.
    pub(crate) fn workers_should_run(&self) -> bool {
        let has_failed_job = !self.jobs.failed.is_empty() || !self.jobs.cut_short.is_empty();
        !self.spec.is_suspended() && !self.is_stopping && !has_failed_job && !self.observed.pods_are_unlisted
    }

    /// Whether the workers that have exited with 0 meet the success policy, and did so before anything went wrong.
    pub(crate) fn workers_have_succeeded(&self) -> bool {
        // A worker that stops when a peer's pod is taken away exits with 0 too, so only a crash gets the benefit of the doubt.
        let deadline = self.workers.first_failure().map(|failure| match failure.exit {
            Some(_) => failure.at.and_then(|at| at.checked_add(TIME_TO_FOLLOW).ok()),
            None => failure.at,
        });
        let mut done: Vec<i32> = self.stages.iter().map(|stage| stage.counts.succeeded).collect();
        let mut is_any_done = false;
        for job in self.workers.jobs.iter().filter(|job| job.is_done() && !job.has_succeeded) {
            done[job.id.0] += i32::from(deadline.is_none_or(|deadline| job.done_at() <= deadline));
            is_any_done = true;
        }
        is_any_done && self.would_meet_success_policy(|stage| done[stage.position])
    }

    pub(crate) fn void_tombstones(&self) -> Vec<Arc<str>> {
        self.jobs.void_tombstones.iter().map(|job| Arc::clone(&job.name)).collect()
    }

    /// Whether this attempt has, or has had, a Job.
    pub(crate) fn has_started(&self) -> bool {
        let ran_before = |stage: &Stage<'_>| stage.counts.succeeded > 0 && !stage.resolved.keeps_successes;
        self.observed.expectations.creations().any(|(_, attempt)| attempt.of_jobset >= self.status.attempt_of_jobs())
            || self.own_jobs().any(|job| job.generation.of_jobset >= self.status.attempt_of_jobs() && !job.deleting)
            || self.stages.iter().any(ran_before)
    }

    /// Whether it has, or is about to have, pods that run.
    pub(crate) fn may_have_pods(&self) -> bool {
        !self.has_ended && (!self.spec.is_suspended() || self.stages.iter().any(|stage| stage.counts.active > 0))
    }

    pub(crate) fn meets_success_policy(&self) -> bool {
        self.would_meet_success_policy(|stage| stage.counts.succeeded)
    }

    /// Whether it would if this many Jobs of each stage had succeeded.
    pub(crate) fn would_meet_success_policy(&self, succeeded: impl Fn(&Stage<'a>) -> i32) -> bool {
        let policy = self.spec.success_policy.as_ref();
        let targets: std::collections::HashSet<&String> =
            policy.iter().flat_map(|policy| &policy.target_replicated_jobs).collect();
        let mut targeted = self.stages.iter().filter(|stage| targets.is_empty() || targets.contains(&stage.spec.name));
        if policy.is_some_and(|policy| policy.operator == Operator::Any) {
            return targeted.any(|stage| succeeded(stage) > 0);
        }
        // A JobSet with nothing to run has not succeeded.
        self.stages.iter().any(|stage| succeeded(stage) > 0)
            && targeted.all(|stage| succeeded(stage) >= stage.spec.replicas)
    }

    /// The first few Jobs that `select` picks, and how many more there are.
    pub(crate) fn job_names(&self, select: impl Fn(&Stage<'a>, Slot<'a>) -> bool) -> Option<String> {
        let places = self.stages.iter().flat_map(|stage| stage.places().map(move |(index, slot)| (stage, index, slot)));
        let mut selected = places.filter(|(stage, _, slot)| select(stage, *slot));
        let name = |(stage, index, _): (&Stage<'_>, i32, _)| self.jobset.job_name(&stage.spec.name, index);
        let shown: Vec<String> = selected.by_ref().take(NAMES_SHOWN).map(name).collect();
        match selected.count() {
            _ if shown.is_empty() => None,
            0 => Some(shown.join(", ")),
            more => Some(format!("{} and {more} more", shown.join(", "))),
        }
    }

    /// The Jobs of released stages that lack ready pods.
    pub(crate) fn unready_jobs(&self) -> Option<String> {
        self.job_names(|stage, slot| stage.phase != ReplicatedJobPhase::Waiting && slot.is_unready())
    }
}
