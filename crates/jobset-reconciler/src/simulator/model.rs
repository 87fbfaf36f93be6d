//! One JobSet's corner of the model cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use jobset_api::JobSet;
use serde_json::Value;

use super::scenario::GRACE;
use super::store::Store;
use super::truth::Truth;
use crate::ObservedJob;
use crate::watched::Change;
use crate::watched::Update;
use crate::watched::Watch;
use jobset_planner::decode::metadata::Decode;
use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::companion::{Companion, ObservedCompanion};
use jobset_planner::model::key::Key;
use jobset_planner::model::pod::{Deletion, Moment, ObservedPod};

#[derive(Clone)]
pub(super) struct Job {
    pub(super) view: ObservedJob,
    /// As created or last patched. `view` has what has happened to it since.
    pub(super) json: Bytes,
}

/// A JobSet that comes and goes under one name, and its children.
#[derive(Clone)]
pub(super) struct Model {
    pub(super) store: Rc<Store>,
    pub(super) key: Key,
    pub(super) jobset: Option<JobSet>,
    /// Every version that a JobSet of this name has had.
    versions: Vec<Rc<JobSet>>,
    pub(super) jobs: BTreeMap<Arc<str>, Job>,
    pub(super) companions: BTreeMap<Companion, Value>,
    pub(super) pods: BTreeMap<Arc<str>, ObservedPod>,
    pub(super) drops_added_status: bool,
    pub(super) truth: Truth,
    /// The features that this run has exercised.
    pub(super) happened: BTreeSet<String>,
}

impl Model {
    pub(super) fn new(store: &Rc<Store>, key: Key) -> Self {
        Self {
            store: Rc::clone(store),
            key,
            jobset: None,
            versions: Vec::new(),
            jobs: BTreeMap::new(),
            companions: BTreeMap::new(),
            pods: BTreeMap::new(),
            drops_added_status: false,
            truth: Truth::default(),
            happened: BTreeSet::new(),
        }
    }

    pub(super) fn note(&mut self, what: &str) {
        if !self.happened.contains(what) {
            self.happened.insert(what.to_owned());
        }
    }

    /// It begins with the JobSet's name, so that a request by selector can be routed.
    pub(super) fn new_uid(&self) -> String {
        format!("{}-uid-{}", self.key.name(), self.store.next_version())
    }

    pub(super) fn jobset_uid(&self) -> &str {
        self.jobset.as_ref().and_then(|jobset| jobset.metadata.uid.as_deref()).unwrap_or("none")
    }

    pub(super) fn store_jobset(&mut self, mut jobset: JobSet, is_deletion: bool) {
        jobset.metadata.resource_version = Some(self.store.next_version().to_string());
        self.store
            .log(self.key.clone(), Ok(as_decoded(&jobset)), is_deletion, |change| Update::JobSets("".into(), change));
        self.versions.push(Rc::new(jobset.clone()));
        self.jobset = if is_deletion { None } else { Some(jobset) };
    }

    /// The versions of the JobSet that the request which is being judged may have been planned from.
    pub(super) fn views(&self) -> Vec<Rc<JobSet>> {
        let known = self.versions.iter().rposition(|each| version_of(each) <= self.truth.sender.jobset_version);
        let since = self.versions[known.unwrap_or(0)..].iter();
        since.filter(|each| each.metadata.uid.as_deref() == Some(self.jobset_uid())).cloned().collect()
    }

    /// By its spec, or by its status.
    pub(super) fn is_suspended(&self) -> bool {
        self.jobset.as_ref().is_some_and(|jobset| jobset.spec.is_suspended() || has_stored_suspension(jobset))
    }

    /// Starts a pod's grace period.
    pub(super) fn delete_pod(&mut self, pod: ObservedPod) {
        if pod.deletion.is_none() {
            let now = self.store.now.get();
            let deletion = Deletion { at: Moment::at(Some(now.as_second())), due: Some(now + GRACE), is_forced: false };
            self.store_pod(ObservedPod { deletion: Some(deletion), ..pod }, false);
        }
    }

    /// Stores a Job that was taken out of `jobs`, or a new one.
    pub(super) fn store_job(&mut self, mut job: Job, is_deletion: bool) {
        job.view.version = self.store.next_version();
        self.truth.observe(&job.view, self.is_suspended());
        self.store
            .log(self.key.clone(), Box::new(job.view.clone()), is_deletion, |change| Update::Jobs("".into(), change));
        if is_deletion {
            self.jobs.remove(&job.view.name);
        } else {
            self.jobs.insert(Arc::clone(&job.view.name), job);
        }
    }

    pub(super) fn store_companion(&mut self, companion: &Companion, mut object: Value, is_deletion: bool) {
        object["metadata"]["resourceVersion"] = self.store.next_version().to_string().into();
        let seen = decoded(&object);
        self.store
            .log(seen.key, seen.object, is_deletion, |change| Update::Companions("".into(), companion.kind, change));
        if is_deletion {
            self.companions.remove(companion);
        } else {
            self.companions.insert(companion.clone(), object);
        }
    }

    pub(super) fn store_pod(&mut self, mut pod: ObservedPod, is_deletion: bool) {
        let version = self.store.next_version();
        if let Some(placement) = &mut pod.placement {
            placement.since = version;
        }
        self.store.log(self.key.clone(), Box::new(pod.clone()), is_deletion, |change| Update::Pods("".into(), change));
        if is_deletion {
            self.pods.remove(&pod.name);
        } else {
            self.pods.insert(Arc::clone(&pod.name), pod);
        }
    }
}

/// The cache takes a change of metadata for a change of options, and never sees the version there.
fn as_decoded(jobset: &JobSet) -> Box<JobSet> {
    let mut decoded = Box::new(jobset.clone());
    decoded.metadata.resource_version = None;
    decoded.metadata.annotations.get_or_insert_default();
    decoded.metadata.labels.get_or_insert_default();
    decoded
}

fn decoded(companion: &Value) -> Seen<Arc<ObservedCompanion>> {
    Decode::decode(&companion.to_string()).unwrap()
}

/// Everything that one watch covers.
pub(super) fn list(models: &[Model], watch: Watch) -> Update {
    fn of<'a, T, I: Iterator<Item = Seen<T>>>(models: &'a [Model], objects: impl Fn(&'a Model) -> I) -> Change<T> {
        Change::Listed(models.iter().flat_map(objects).collect(), models[0].store.version.get())
    }
    fn seen<T>(model: &Model, version: u64, object: T) -> Seen<T> {
        Seen { key: model.key.clone(), version, object }
    }
    let scope = "".into();
    match watch {
        Watch::JobSets => Update::JobSets(
            scope,
            of(models, |model| model.jobset.iter().map(|each| seen(model, version_of(each), Ok(as_decoded(each))))),
        ),
        Watch::Jobs => Update::Jobs(
            scope,
            of(models, |model| {
                model.jobs.values().map(|job| seen(model, job.view.version, Box::new(job.view.clone())))
            }),
        ),
        Watch::Nodes => {
            Update::Nodes(scope, Change::Listed(models[0].store.list_nodes(), models[0].store.version.get()))
        }
        Watch::Pods => Update::Pods(
            scope,
            of(models, |model| model.pods.values().map(|pod| seen(model, 0, Box::new(pod.clone())))),
        ),
        Watch::Companions(kind) => Update::Companions(
            scope,
            kind,
            of(models, |model| {
                model.companions.iter().filter(move |(each, _)| each.kind == kind).map(|(_, object)| decoded(object))
            }),
        ),
    }
}

pub(super) fn has_stored_suspension(jobset: &JobSet) -> bool {
    let holding = |type_| jobset.status.as_ref()?.true_condition(type_);
    holding("Suspended").is_some()
        && holding("StartupPolicyInProgress").is_none_or(|each| each.message.contains("paused"))
}

pub(super) fn version_of(jobset: &JobSet) -> u64 {
    jobset.metadata.resource_version.as_deref().unwrap().parse().unwrap()
}
