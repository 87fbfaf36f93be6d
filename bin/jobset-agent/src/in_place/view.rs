//! The few fields of a JobSet that the agent reads. Nothing else is decoded, so nothing else can stall it.

use jobset_api::JobSet;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::{Metadata, NamespaceResourceScope, Resource};
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct View {
    pub metadata: ObjectMeta,
    pub spec: Spec,
    pub status: Option<Status>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    pub failure_policy: Option<FailurePolicy>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FailurePolicy {
    pub restart_strategy: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Status {
    #[serde(rename = "previousInPlaceRestartAttempt")]
    pub previous: Option<i32>,
    #[serde(rename = "currentInPlaceRestartAttempt")]
    pub current: Option<i32>,
}

impl Resource for View {
    const API_VERSION: &'static str = JobSet::API_VERSION;
    const GROUP: &'static str = JobSet::GROUP;
    const KIND: &'static str = JobSet::KIND;
    const VERSION: &'static str = JobSet::VERSION;
    const URL_PATH_SEGMENT: &'static str = JobSet::URL_PATH_SEGMENT;
    type Scope = NamespaceResourceScope;
}

impl Metadata for View {
    type Ty = ObjectMeta;

    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn metadata_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
