//! The JobSet object, and the names that follow from it.

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize};

use crate::{JobSetSpec, JobSetStatus, Phase, Progress, TerminalState};

/// A group of Jobs that run as one workload.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct JobSet {
    /// The object's name, labels and other metadata.
    #[serde(default)]
    pub metadata: ObjectMeta,
    /// What to run.
    #[serde(default)]
    pub spec: JobSetSpec,
    /// What the controller last saw.
    pub status: Option<JobSetStatus>,
}

impl JobSet {
    /// The name, or an empty string before the API server has generated one.
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    /// The value of one annotation.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    /// How the JobSet ended, if it has.
    pub fn terminal_state(&self) -> Option<TerminalState> {
        self.status.as_ref()?.end().map(|(state, _)| state)
    }

    /// The stored phase, or one worked out from the counters where the controller stores none.
    pub fn phase(&self) -> Phase {
        Progress::of(self).phase
    }

    /// Whether an object, such as a Job, names this JobSet as an owner.
    pub fn owns(&self, child: &ObjectMeta) -> bool {
        child.owner_references.iter().flatten().any(|owner| Some(&owner.uid) == self.metadata.uid.as_ref())
    }

    /// Whether a pod that is labelled with this JobSet's name came from one of its Jobs, as far as the pod shows.
    ///
    /// That rules out a pod of no Job, and one of an earlier JobSet with the same name.
    pub fn is_source_of(&self, pod: &ObjectMeta) -> bool {
        let uid = pod.labels.as_ref().and_then(|labels| labels.get(crate::keys::JOBSET_UID));
        let has_job = pod.owner_references.iter().flatten().any(|owner| owner.kind == "Job");
        has_job && (uid.is_none() || uid == self.metadata.uid.as_ref())
    }

    /// The name of one Job of a ReplicatedJob.
    pub fn job_name(&self, replicated_job: &str, index: i32) -> String {
        format!("{}-{replicated_job}-{index}", self.name())
    }

    /// The name of the claim made from a volume claim template.
    pub fn claim_name(&self, template: &str) -> String {
        format!("{template}-{}", self.name())
    }

    /// The pods' DNS subdomain, which is also the headless Service's name.
    pub fn subdomain(&self) -> &str {
        let chosen = self.spec.network.as_ref().and_then(|network| network.subdomain.as_deref());
        chosen.filter(|name| !name.is_empty()).unwrap_or(self.name())
    }

    /// The coordinator pod's DNS name, if there is a coordinator.
    pub fn coordinator_endpoint(&self) -> Option<String> {
        let coordinator = self.spec.coordinator.as_ref()?;
        let job = self.job_name(&coordinator.replicated_job, coordinator.job_index);
        Some(format!("{job}-{}.{}", coordinator.pod_index, self.subdomain()))
    }
}

impl k8s_openapi::Resource for JobSet {
    const API_VERSION: &'static str = "jobset.x-k8s.io/v1alpha2";
    const GROUP: &'static str = "jobset.x-k8s.io";
    const KIND: &'static str = "JobSet";
    const VERSION: &'static str = "v1alpha2";
    const URL_PATH_SEGMENT: &'static str = "jobsets";
    type Scope = NamespaceResourceScope;
}

impl k8s_openapi::Metadata for JobSet {
    type Ty = ObjectMeta;

    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn metadata_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

impl Serialize for JobSet {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use k8s_openapi::Resource;
        let mut object = serializer.serialize_struct(Self::KIND, 4 + usize::from(self.status.is_some()))?;
        object.serialize_field("apiVersion", Self::API_VERSION)?;
        object.serialize_field("kind", Self::KIND)?;
        object.serialize_field("metadata", &self.metadata)?;
        object.serialize_field("spec", &self.spec)?;
        if let Some(status) = &self.status {
            object.serialize_field("status", status)?;
        }
        object.end()
    }
}
