//! The labels and annotations that tell a Job and its pods who they are.

use jobset_api::{Feature, JobSet, ReplicatedJob, keys};
use jobset_syntax::json::object_at;
use serde_json::{Map, Value};

use crate::model::counts::Generation;
use crate::model::key::digest;
use crate::settings::Settings;

const PLACEMENT_KEYS: [&str; 2] = [keys::EXCLUSIVE_TOPOLOGY, keys::NODE_SELECTOR_STRATEGY];

pub(crate) struct Identity {
    /// Each is also an annotation.
    pub(crate) labels: Map<String, Value>,
    pub(crate) annotations: Map<String, Value>,
    pub(crate) node_selector: Map<String, Value>,
}

/// The restart counters that a Job made now carries.
pub fn generation_of(jobset: &JobSet, stage: &ReplicatedJob, index: i32) -> Generation {
    let Some(status) = &jobset.status else { return Generation::default() };
    let counts = status.replicated_jobs_status.iter().find(|each| each.name == stage.name);
    let latest =
        counts.zip(usize::try_from(index).ok()).map(|(counts, index)| Generation::latest(status, counts, index));
    latest.unwrap_or(Generation { of_jobset: status.restarts, of_job: 0 })
}

/// The execution attempt that a Job made or resumed now carries. Before the first run there is none.
pub fn execution_of(jobset: &JobSet, settings: &Settings) -> Option<i32> {
    match jobset.status.as_ref().and_then(|status| status.execution_attempts) {
        _ if !settings.tracks_executions() => None,
        None if !jobset.spec.is_suspended() => Some(0),
        stored => stored,
    }
}

impl Identity {
    /// `stage` must be a position in `replicatedJobs`, and `template` its template.
    pub(crate) fn of(jobset: &JobSet, stage: usize, index: i32, template: &Value, settings: &Settings) -> Self {
        let labels = labels(jobset, stage, index, settings);
        let mut annotations = labels.clone();
        if let Some(execution) = execution_of(jobset, settings) {
            annotations.insert(keys::EXECUTION_ATTEMPT.to_owned(), execution.to_string().into());
        }

        // The stage's own topology replaces the JobSet's. A strategy is passed on only beside a topology.
        let on_jobset = |key: &str| jobset.annotation(key);
        let on_template = |key: &str| template["metadata"]["annotations"][key].as_str();
        for [topology, strategy] in [PLACEMENT_KEYS.map(on_jobset), PLACEMENT_KEYS.map(on_template)] {
            let Some(topology) = topology else { continue };
            annotations.insert(keys::EXCLUSIVE_TOPOLOGY.to_owned(), topology.into());
            if let Some(strategy) = strategy {
                annotations.insert(keys::NODE_SELECTOR_STRATEGY.to_owned(), strategy.into());
            }
        }

        let mut node_selector = Map::new();
        let selects_its_nodes =
            PLACEMENT_KEYS.iter().all(|key| annotations.contains_key(*key) || on_template(key).is_some());
        if selects_its_nodes {
            let namespace = jobset.metadata.namespace.as_deref().unwrap_or_default();
            let name = jobset.job_name(&jobset.spec.replicated_jobs[stage].name, index);
            node_selector.insert(keys::NAMESPACED_JOB.to_owned(), format!("{namespace}_{name}").into());
        }
        Self { labels, annotations, node_selector }
    }

    pub(super) fn mark(&self, object: &mut Value) {
        object_at(object, &["metadata", "labels"]).extend(self.labels.clone());
        object_at(object, &["metadata", "annotations"]).extend(self.annotations.clone());
    }
}

fn labels(jobset: &JobSet, stage: usize, index: i32, settings: &Settings) -> Map<String, Value> {
    let all = &jobset.spec.replicated_jobs;
    let own = &all[stage];
    let earlier = &all[..stage];
    let in_group = |each: &&ReplicatedJob| each.group_name == own.group_name;
    let global_index = jobs_in(earlier.iter()) + i64::from(index);
    let group_index = jobs_in(earlier.iter().filter(in_group)) + i64::from(index);
    let namespace = jobset.metadata.namespace.as_deref().unwrap_or_default();
    let name = jobset.job_name(&own.name, index);
    let attempt = generation_of(jobset, own, index);
    let mut labels = vec![
        (keys::JOBSET_NAME, jobset.name().to_owned()),
        (keys::JOBSET_UID, jobset.metadata.uid.clone().unwrap_or_default()),
        (keys::REPLICATED_JOB_NAME, own.name.clone()),
        (keys::REPLICATED_JOB_REPLICAS, own.replicas.to_string()),
        (keys::JOB_INDEX, index.to_string()),
        (keys::GLOBAL_REPLICAS, jobs_in(all.iter()).to_string()),
        (keys::JOB_GLOBAL_INDEX, global_index.to_string()),
        (keys::GROUP_NAME, own.group_name.clone()),
        (keys::GROUP_REPLICAS, jobs_in(all.iter().filter(in_group)).to_string()),
        (keys::JOB_GROUP_INDEX, group_index.to_string()),
        (keys::JOB_KEY, digest(&format!("{namespace}/{name}"), 40)),
        (keys::RESTART_ATTEMPT, attempt.of_jobset.to_string()),
    ];
    // A stored rule is honoured with the gate off, and its Jobs must then carry their attempt.
    if settings.config.gates.enabled(Feature::RestartJob) || attempt.of_job > 0 {
        labels.push((keys::JOB_RESTART_ATTEMPT, attempt.of_job.to_string()));
    }
    if let Some(endpoint) = jobset.coordinator_endpoint() {
        labels.push((keys::COORDINATOR, endpoint));
    }
    labels.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect()
}

fn jobs_in<'a>(stages: impl Iterator<Item = &'a ReplicatedJob>) -> i64 {
    stages.map(|stage| i64::from(stage.replicas)).sum()
}
