//! The PodDisruptionBudget that holds a supervised run's pods until its next checkpoint.

use jobset_api::{JobSet, keys};
use serde_json::{Value, json};

use crate::child::job::JobRenderer;
use crate::child::object;
use crate::model::companion::{Companion, Kind, Wanted};

pub(crate) fn wanted(jobset: &JobSet, stages: &[&str]) -> Wanted {
    let name = format!("{}-checkpoint", jobset.name());
    let selector = json!({
        "matchLabels": {keys::JOBSET_NAME: jobset.name()},
        "matchExpressions": [{"key": keys::REPLICATED_JOB_NAME, "operator": "In", "values": stages}],
    });
    // A Job has no scale, so only a number can be given. No run has this many pods, whatever its size becomes.
    let spec = json!({"minAvailable": i32::MAX, "selector": selector, "unhealthyPodEvictionPolicy": "AlwaysAllow"});
    let spelling = Kind::Budget.spelling();
    let mut budget = object::from_template(jobset, spelling.api_version, spelling.kind, &name, json!({"spec": spec}));
    object::set_owner(&mut budget, jobset);
    object::set_name_label(&mut budget, jobset);
    Wanted { companion: Companion::new(Kind::Budget, &name), spec_hash: 0, object: Some(budget.into()) }
}

/// The labels of the first pod of a stage's first Job, and of its last, with those that the Job controller adds.
pub(crate) fn labels_of_outer_pods(renderer: &JobRenderer<'_>) -> [Value; 2] {
    let last = renderer.jobset.spec.replicated_jobs[renderer.stage].replicas.max(1) - 1;
    [0, last].map(|index| {
        let mut job = renderer.job(index);
        let mut labels = job["spec"]["template"]["metadata"]["labels"].take();
        labels["job-name"] = job["metadata"]["name"].clone();
        labels["batch.kubernetes.io/job-name"] = job["metadata"]["name"].take();
        labels["batch.kubernetes.io/job-completion-index"] = "0".into();
        labels
    })
}
