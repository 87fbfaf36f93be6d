//! A JobSet, its status and its children at one moment.

use std::collections::HashMap;
use std::sync::Arc;

use jobset_api::options::Options;
use jobset_api::{Feature, JobSet, JobSetSpec, JobSetStatus, Operator, Recovery, ReplicatedJobPhase, RestartStrategy};
use k8s_openapi::jiff::Timestamp;

use crate::child::gang::workload;
use crate::model::companion::{Detail, Wanted};
use crate::model::gang::Run;
use crate::model::job::ObservedJob;
use crate::model::observed::Observed;
use crate::model::resolved::ResolvedSpec;
use crate::plan::facts::gangs::{self, Gangs};
use crate::plan::facts::sort::{Sorted, sort};
use crate::plan::facts::stage::{Slot, Stage};

const NAMES_SHOWN: usize = 3;

pub(crate) struct Facts<'a> {
    pub(crate) jobset: &'a JobSet,
    pub(crate) spec: &'a JobSetSpec,
    /// The stored status, or the one that a transition leads to.
    pub(crate) status: &'a JobSetStatus,
    pub(crate) resolved: &'a ResolvedSpec,
    pub(crate) options: &'a Options,
    pub(crate) observed: &'a Observed,
    pub(crate) now: Timestamp,
    /// In the spec's order.
    pub(crate) stages: Vec<Stage<'a>>,
    pub(crate) jobs: Sorted<'a>,
    /// What its groups are named for.
    pub(crate) run: Run,
    pub(crate) gangs: Gangs,
    pub(crate) has_ended: bool,
    /// See [`ResolvedSpec::is_clearing`].
    pub(crate) is_clearing: bool,
}

impl<'a> Facts<'a> {
    pub(crate) fn new(
        jobset: &'a JobSet,
        status: &'a JobSetStatus,
        resolved: &'a ResolvedSpec,
        observed: &'a Observed,
        now: Timestamp,
    ) -> Self {
        let spec = &jobset.spec;
        let run = if resolved.gangs.is_some() { gangs::run(jobset, status, observed) } else { Run::default() };
        let (mut stages, jobs) = sort(jobset, status, resolved, observed, run);
        let by_name: HashMap<&str, &Stage<'_>> = stages.iter().map(|stage| (stage.spec.name.as_str(), stage)).collect();
        let awaited = spec.awaited(|name, status| {
            by_name.get(name).is_some_and(|stage| stage.has_reached(status, spec.is_suspended()))
        });
        for (stage, awaited) in stages.iter_mut().zip(awaited) {
            stage.awaited = awaited;
            stage.phase = stage.phase_under(spec, status);
        }
        let mut facts = Self {
            jobset,
            spec,
            status,
            resolved,
            options: &resolved.options,
            observed,
            now,
            stages,
            jobs,
            run,
            gangs: Gangs::default(),
            has_ended: status.end().is_some(),
            is_clearing: resolved.is_clearing(spec, status),
        };
        if !facts.has_ended && !facts.is_clearing && !spec.is_suspended() {
            let is_backing_off = facts.backoff_end().is_some();
            facts.gangs =
                gangs::of(jobset, resolved, run, &facts.stages, |stage| stage.awaited.is_empty() && !is_backing_off);
        }
        facts
    }

    pub(crate) fn uid(&self) -> &'a str {
        self.jobset.metadata.uid.as_deref().unwrap_or_default()
    }

    pub(crate) fn has_feature(&self, feature: Feature) -> bool {
        self.observed.settings.config.gates.enabled(feature)
    }

    pub(crate) fn recovery(&self) -> Option<&'a Recovery> {
        self.status.recovery.as_deref()
    }

    /// Of any attempt, tombstones included.
    pub(crate) fn own_jobs(&self) -> impl Iterator<Item = &'a ObservedJob> {
        let uid = self.uid();
        self.observed.jobs.values().map(AsRef::as_ref).filter(move |job| *job.owner_uid == *uid)
    }

    /// When the back-off ends, while there is one.
    pub(crate) fn backoff_end(&self) -> Option<Timestamp> {
        let recovery = self.recovery()?;
        let wait = self.options.restart_backoff?.wait(recovery.restarts_in_a_row);
        let end = recovery.backoff_since.as_ref()?.0.checked_add(wait).unwrap_or(Timestamp::MAX);
        if end > self.now && !self.has_ended { Some(end) } else { None }
    }

    /// What `status.recovery.gangEpoch` should be.
    pub(crate) fn gang_epoch(&self) -> Option<i64> {
        let is_in_names = self.resolved.gangs.as_ref()?.layout.scheduler.can_regroup();
        if is_in_names { Some(self.run.epoch) } else { None }
    }

    pub(crate) fn gang_epoch_is_stored(&self) -> bool {
        self.gang_epoch().is_none_or(|epoch| self.recovery().and_then(|recovery| recovery.gang_epoch) == Some(epoch))
    }

    /// Whether our own object under a Workload differs from what is wanted in a way that no update can mend.
    pub(crate) fn has_drifted(&self, wanted: &Wanted) -> bool {
        let found = self.observed.companions.get(&wanted.companion).filter(|found| found.is_owned_by(self.uid()));
        match (found.map(|found| &found.detail), &wanted.object) {
            (Some(Detail::Scheduled { spec, .. }), Some(object)) if self.spec.scheduling.is_some() => {
                workload::has_drifted(spec, &object["spec"])
            }
            _ => false,
        }
    }

    pub(crate) fn void_tombstones(&self) -> Vec<Arc<str>> {
        let is_filed = |job: &&&ObservedJob| self.observed.jobs.get(&job.name).is_some_and(|filed| filed.gone);
        self.jobs.void_tombstones.iter().filter(is_filed).map(|job| Arc::clone(&job.name)).collect()
    }

    /// Whether this attempt has, or has had, a Job.
    pub(crate) fn has_started(&self) -> bool {
        let ran_before = |stage: &Stage<'_>| stage.counts.succeeded > 0 && !stage.resolved.keeps_succeeded();
        self.observed.expectations.creations().any(|(_, attempt)| attempt.of_jobset >= self.status.restarts)
            || self.own_jobs().any(|job| job.attempt.of_jobset >= self.status.restarts && !job.deleting)
            || self.stages.iter().any(ran_before)
    }

    /// Whether it has, or is about to have, pods that run.
    pub(crate) fn may_have_pods(&self) -> bool {
        !self.has_ended && (!self.spec.is_suspended() || self.stages.iter().any(|stage| stage.counts.active > 0))
    }

    pub(crate) fn restarts_in_place(&self) -> bool {
        self.spec.restart_strategy() == RestartStrategy::InPlaceRestart && self.has_feature(Feature::InPlaceRestart)
    }

    pub(crate) fn meets_success_policy(&self) -> bool {
        let policy = self.spec.success_policy.as_ref();
        let targets: std::collections::HashSet<&String> =
            policy.iter().flat_map(|policy| &policy.target_replicated_jobs).collect();
        let mut targeted = self.stages.iter().filter(|stage| targets.is_empty() || targets.contains(&stage.spec.name));
        if policy.is_some_and(|policy| policy.operator == Operator::Any) {
            return targeted.any(|stage| stage.counts.succeeded > 0);
        }
        // A JobSet with nothing to run has not succeeded.
        self.stages.iter().any(|stage| stage.counts.succeeded > 0)
            && targeted.all(|stage| stage.counts.succeeded >= stage.spec.replicas)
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
