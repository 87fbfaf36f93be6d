//! The `trainer.example.com/v1alpha1` API.
#![allow(missing_docs, reason = "kube's derive adds undocumented fields")]

use jobset_api::JobTemplate;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResource, CustomResourceExt};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The three CustomResourceDefinitions.
pub fn crds() -> Vec<Value> {
    vec![json!(TrainJob::crd()), json!(TrainingRuntime::crd()), json!(ClusterTrainingRuntime::crd())]
}

/// One training run.
#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(group = "trainer.example.com", version = "v1alpha1", kind = "TrainJob", namespaced, status = "TrainJobStatus")]
#[serde(rename_all = "camelCase")]
pub struct TrainJobSpec {
    /// The runtime that says how to train.
    pub runtime_ref: RuntimeRef,
    /// How many trainer pods to run. By default, what the runtime says.
    pub num_nodes: Option<u16>,
    /// The dataset initializer's `STORAGE_URI`.
    pub dataset_uri: Option<String>,
    /// The model initializer's `STORAGE_URI`.
    pub model_uri: Option<String>,
    /// Stops the pods while true. It is the one field whose change reaches a run that has begun.
    #[serde(default)]
    pub suspend: bool,
}

/// A reference to a runtime.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RuntimeRef {
    /// Its name.
    pub name: String,
    /// By default a TrainingRuntime, or if there is none, a ClusterTrainingRuntime.
    pub kind: Option<RuntimeKind>,
}

/// A runtime's scope: the TrainJob's namespace, or the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RuntimeKind {
    TrainingRuntime,
    ClusterTrainingRuntime,
}

/// How a run is going.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrainJobStatus {
    /// `Complete` or `Failed` at the end; `Created`, False, while the JobSet cannot be made.
    #[serde(default)]
    pub conditions: Vec<Condition>,
    /// The JobSet's ReplicatedJobs, by name.
    #[serde(default)]
    pub jobs_status: Vec<JobStatus>,
}

/// The counters of one ReplicatedJob.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct JobStatus {
    pub name: String,
    pub ready: i32,
    pub succeeded: i32,
    pub failed: i32,
    pub active: i32,
    pub suspended: i32,
}

/// How to train: a Job template for each step.
#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(group = "trainer.example.com", version = "v1alpha1", kind = "TrainingRuntime", namespaced)]
#[serde(rename_all = "camelCase")]
pub struct RuntimeSpec {
    /// Fetches the dataset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub dataset_initializer: Option<JobTemplate>,
    /// Fetches the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub model_initializer: Option<JobTemplate>,
    /// Trains, once both have completed.
    #[schemars(schema_with = "any_object")]
    pub trainer: JobTemplate,
    /// How often a failed run starts again.
    #[serde(default)]
    pub max_restarts: u16,
}

/// A runtime for every namespace.
#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(group = "trainer.example.com", version = "v1alpha1", kind = "ClusterTrainingRuntime")]
pub struct ClusterRuntimeSpec {
    #[serde(flatten)]
    pub runtime: RuntimeSpec,
}

/// The JobSet's own schema checks the templates when they are used.
fn any_object(_: &mut SchemaGenerator) -> Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
