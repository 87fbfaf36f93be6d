//! A JobSet, its status and its children at one moment.

use std::collections::HashMap;

use jobset_api::options::Options;
use jobset_api::{Feature, JobSet, JobSetSpec, JobSetStatus, Operator, Recovery, ReplicatedJobPhase, RestartStrategy};
use k8s_openapi::jiff::Timestamp;

use crate::model::job::ObservedJob;
use crate::model::observed::Observed;
use crate::model::shape::Shape;
use crate::plan::facts::sort::{Sorted, sort};
use crate::plan::facts::stage::{Slot, Stage};

const NAMES_SHOWN: usize = 3;

pub(crate) struct Facts<'a> {
    pub(crate) jobset: &'a JobSet,
    pub(crate) spec: &'a JobSetSpec,
    /// The stored status, or the one that a transition leads to.
    pub(crate) status: &'a JobSetStatus,
    pub(crate) shape: &'a Shape,
    pub(crate) options: &'a Options,
    pub(crate) observed: &'a Observed,
    pub(crate) now: Timestamp,
    /// In the spec's order.
    pub(crate) stages: Vec<Stage<'a>>,
    pub(crate) jobs: Sorted<'a>,
    pub(crate) has_ended: bool,
    /// See [`Shape::is_clearing`].
    pub(crate) is_clearing: bool,
}

impl<'a> Facts<'a> {
    pub(crate) fn new(
        jobset: &'a JobSet,
        status: &'a JobSetStatus,
        shape: &'a Shape,
        observed: &'a Observed,
        now: Timestamp,
    ) -> Self {
        let spec = &jobset.spec;
        let (mut stages, jobs) = sort(jobset, status, shape, observed);
        let by_name: HashMap<&str, &Stage<'_>> = stages.iter().map(|stage| (stage.spec.name.as_str(), stage)).collect();
        let awaited =
            spec.awaited(|name, status| by_name.get(name).is_some_and(|stage| stage.has_reached(status, spec.is_suspended())));
        for (stage, awaited) in stages.iter_mut().zip(awaited) {
            stage.awaited = awaited;
            stage.phase = stage.phase_under(spec, status);
        }
        Self {
            jobset,
            spec,
            status,
            shape,
            options: &shape.options,
            observed,
            now,
            stages,
            jobs,
            has_ended: status.end().is_some(),
            is_clearing: shape.is_clearing(spec, status),
        }
    }

    pub(crate) fn uid(&self) -> &'a str {
        self.jobset.metadata.uid.as_deref().unwrap_or_default()
    }

    pub(crate) fn has_feature(&self, feature: Feature) -> bool {
        self.observed.settings.gates.enabled(feature)
    }

    pub(crate) fn recovery(&self) -> Option<&'a Recovery> {
        self.status.recovery.as_deref()
    }

    /// Of any attempt, tombstones included.
    pub(crate) fn own_jobs(&self) -> impl Iterator<Item = &'a ObservedJob> {
        let uid = self.uid();
        self.observed.jobs.values().map(AsRef::as_ref).filter(move |job| *job.owner_uid == *uid)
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
