//! The labels and annotations that tell a Job and its pods who they are.

use jobset_api::{Feature, JobSet, ReplicatedJob, keys};
use jobset_syntax::json::object_at;
use serde_json::{Map, Value};

use crate::model::job::Attempt;
use crate::model::key::digest;
use crate::settings::Settings;

pub struct Identity {
    /// Each is also an annotation.
    pub labels: Map<String, Value>,
    pub annotations: Map<String, Value>,
    pub node_selector: Map<String, Value>,
}

/// The attempt that a Job made now belongs to.
pub fn attempt_of(jobset: &JobSet, stage: &ReplicatedJob, index: i32) -> Attempt {
    let Some(status) = &jobset.status else { return Attempt::default() };
    let counts = status.replicated_jobs_status.iter().find(|each| each.name == stage.name);
    let of_job = counts.zip(usize::try_from(index).ok()).and_then(|(counts, index)| counts.job_restarts.get(index));
    Attempt { of_jobset: status.restarts, of_job: of_job.copied().unwrap_or(0) }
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
    pub fn of(jobset: &JobSet, stage: usize, index: i32, template: &Value, settings: &Settings) -> Self {
        let stages = &jobset.spec.replicated_jobs;
        let own = &stages[stage];
        let count = |stages: &[ReplicatedJob], same_group: bool| -> i64 {
            let counted = stages.iter().filter(|each| !same_group || each.group_name == own.group_name);
            counted.map(|each| i64::from(each.replicas)).sum()
        };
        let position = |same_group| (count(&stages[..stage], same_group) + i64::from(index)).to_string();
        let namespace = jobset.metadata.namespace.as_deref().unwrap_or_default();
        let name = jobset.job_name(&own.name, index);
        let attempt = attempt_of(jobset, own, index);
        let always = [
            (keys::JOBSET_NAME, jobset.name().to_owned()),
            (keys::JOBSET_UID, jobset.metadata.uid.clone().unwrap_or_default()),
            (keys::REPLICATED_JOB_NAME, own.name.clone()),
            (keys::REPLICATED_JOB_REPLICAS, own.replicas.to_string()),
            (keys::JOB_INDEX, index.to_string()),
            (keys::GLOBAL_REPLICAS, count(stages, false).to_string()),
            (keys::JOB_GLOBAL_INDEX, position(false)),
            (keys::GROUP_NAME, own.group_name.clone()),
            (keys::GROUP_REPLICAS, count(stages, true).to_string()),
            (keys::JOB_GROUP_INDEX, position(true)),
            (keys::JOB_KEY, digest(&format!("{namespace}/{name}"), 40)),
            (keys::RESTART_ATTEMPT, attempt.of_jobset.to_string()),
        ];
        // A stored rule is honoured with the gate off, and its Jobs must then carry their attempt.
        let restarts_alone = settings.config.gates.enabled(Feature::RestartJob) || attempt.of_job > 0;
        let labels: Map<String, Value> = (always.into_iter())
            .chain(restarts_alone.then(|| (keys::JOB_RESTART_ATTEMPT, attempt.of_job.to_string())))
            .chain(jobset.coordinator_endpoint().map(|endpoint| (keys::COORDINATOR, endpoint)))
            .map(|(key, value)| (key.to_owned(), value.into()))
            .collect();

        let mut annotations = labels.clone();
        if let Some(execution) = execution_of(jobset, settings) {
            annotations.insert(keys::EXECUTION_ATTEMPT.to_owned(), execution.to_string().into());
        }
        let on_template = |key: &str| template["metadata"]["annotations"][key].as_str();
        let sources = [keys::EXCLUSIVE_TOPOLOGY, keys::NODE_SELECTOR_STRATEGY];
        for [topology, strategy] in [sources.map(|key| jobset.annotation(key)), sources.map(on_template)] {
            let found = sources.into_iter().zip([topology, topology.and(strategy)]);
            annotations.extend(found.filter_map(|(key, value)| Some((key.to_owned(), value?.into()))));
        }
        let mut node_selector = Map::new();
        if sources.iter().all(|key| annotations.contains_key(*key) || on_template(key).is_some()) {
            node_selector.insert(keys::NAMESPACED_JOB.to_owned(), format!("{namespace}_{name}").into());
        }
        Self { labels, annotations, node_selector }
    }

    pub(super) fn mark(&self, object: &mut Value) {
        object_at(object, &["metadata", "labels"]).extend(self.labels.clone());
        object_at(object, &["metadata", "annotations"]).extend(self.annotations.clone());
    }
}
