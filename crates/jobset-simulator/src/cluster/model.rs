//! One JobSet's corner of the model cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use jobset_api::JobSet;
use serde_json::Value;

use crate::cluster::store::Store;
use crate::cluster::truth::Truth;
use jobset_planner::decode::metadata::Decode;
use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::companion::{Companion, ObservedCompanion};
use jobset_planner::model::key::Key;
use jobset_planner::model::pod::{Deletion, Moment, ObservedPod};
use jobset_reconciler::ObservedJob;
use jobset_reconciler::internals::Change;
use jobset_reconciler::internals::Update;
use jobset_reconciler::internals::Watch;

#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) view: ObservedJob,
    /// As created or last patched. `view` has what has happened to it since.
    pub(crate) json: Bytes,
}

/// A JobSet that comes and goes under one name, and its children.
#[derive(Clone)]
pub(crate) struct Model {
    pub(crate) store: Rc<Store>,
    pub(crate) key: Key,
    pub(crate) jobset: Option<JobSet>,
    /// Every version that a JobSet of this name has had.
    versions: Vec<Rc<JobSet>>,
    pub(crate) jobs: BTreeMap<Arc<str>, Job>,
    pub(crate) companions: BTreeMap<Companion, Value>,
    pub(crate) pods: BTreeMap<Arc<str>, ObservedPod>,
    pub(crate) drops_added_status: bool,
    /// The grace period of its pods.
    pub(crate) grace: Duration,
    /// Whether each request is held to the invariants of `api_faults`. They know nothing of supervised runs.
    pub(crate) judges_requests: bool,
    pub(crate) truth: Truth,
    /// The features that this run has exercised.
    pub(crate) happened: BTreeSet<String>,
}

impl Model {
    pub(crate) fn new(store: &Rc<Store>, key: Key) -> Self {
        Self {
            store: Rc::clone(store),
            key,
            jobset: None,
            versions: Vec::new(),
            jobs: BTreeMap::new(),
            companions: BTreeMap::new(),
            pods: BTreeMap::new(),
            drops_added_status: false,
            grace: Duration::from_secs(2),
            judges_requests: true,
            truth: Truth::default(),
            happened: BTreeSet::new(),
        }
    }

    pub(crate) fn judge(&mut self, check: impl FnOnce(&mut Self)) {
        if self.judges_requests {
            check(self);
        }
    }

    pub(crate) fn note(&mut self, what: &str) {
        if !self.happened.contains(what) {
            self.happened.insert(what.to_owned());
        }
    }

    /// It begins with the JobSet's name, so that a request by selector can be routed.
    pub(crate) fn new_uid(&self) -> String {
        format!("{}-uid-{}", self.key.name(), self.store.next_version())
    }

    pub(crate) fn jobset_uid(&self) -> &str {
        self.jobset.as_ref().and_then(|jobset| jobset.metadata.uid.as_deref()).unwrap_or("none")
    }

    pub(crate) fn store_jobset(&mut self, mut jobset: JobSet, is_deletion: bool) {
        jobset.metadata.resource_version = Some(self.store.next_version().to_string());
        self.store
            .log(self.key.clone(), Ok(as_decoded(&jobset)), is_deletion, |change| Update::JobSets("".into(), change));
        if self.judges_requests {
            self.versions.push(Rc::new(jobset.clone()));
        }
        self.jobset = if is_deletion { None } else { Some(jobset) };
    }

    /// The versions of the JobSet that the request which is being judged may have been planned from.
    pub(crate) fn views(&self) -> Vec<Rc<JobSet>> {
        let known = self.versions.iter().rposition(|each| version_of(each) <= self.truth.sender.jobset_version);
        let since = self.versions[known.unwrap_or(0)..].iter();
        since.filter(|each| each.metadata.uid.as_deref() == Some(self.jobset_uid())).cloned().collect()
    }

    /// By its spec, or by its status.
    pub(crate) fn is_suspended(&self) -> bool {
        self.jobset.as_ref().is_some_and(|jobset| jobset.spec.is_suspended() || has_stored_suspension(jobset))
    }

    /// Starts a pod's grace period.
    pub(crate) fn delete_pod(&mut self, pod: ObservedPod) {
        if pod.deletion.is_none() {
            let now = self.store.now.get();
            let deletion =
                Deletion { at: Moment::at(Some(now.as_second())), due: Some(now + self.grace), is_forced: false };
            self.store_pod(ObservedPod { deletion: Some(deletion), ..pod }, false);
        }
    }

    /// Stores a Job that was taken out of `jobs`, or a new one.
    pub(crate) fn store_job(&mut self, mut job: Job, is_deletion: bool) {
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

    pub(crate) fn store_companion(&mut self, companion: &Companion, mut object: Value, is_deletion: bool) {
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

    pub(crate) fn store_pod(&mut self, mut pod: ObservedPod, is_deletion: bool) {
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
pub(crate) fn list(models: &[Model], watch: Watch) -> Update {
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

pub(crate) fn has_stored_suspension(jobset: &JobSet) -> bool {
    let holding = |type_| jobset.status.as_ref()?.true_condition(type_);
    holding("Suspended").is_some()
        && holding("StartupPolicyInProgress").is_none_or(|each| each.message.contains("paused"))
}

pub(crate) fn version_of(jobset: &JobSet) -> u64 {
    jobset.metadata.resource_version.as_deref().unwrap().parse().unwrap()
}
