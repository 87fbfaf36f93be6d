//! Finding runtimes in their two scopes.

use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use crate::{ClusterTrainingRuntime, RuntimeKind, RuntimeRef, RuntimeSpec, TrainingRuntime};

/// The runtimes that one namespace can use.
pub struct Runtimes {
    namespaced: Api<TrainingRuntime>,
    cluster_wide: Api<ClusterTrainingRuntime>,
}

/// A runtime of either scope.
#[derive(Clone, Debug)]
pub struct Runtime {
    /// Its name.
    pub name: String,
    /// Its scope.
    pub kind: RuntimeKind,
    /// What it runs.
    pub spec: RuntimeSpec,
}

/// Why there is no runtime to use.
#[derive(Debug, thiserror::Error)]
pub enum RuntimeError {
    /// No runtime of this name exists in any scope that was asked.
    #[error("the runtime {0:?} was not found")]
    NotFound(String),
    /// It may well exist.
    #[error("no permission to read {resource}.trainer.example.com, so the runtime {name:?} cannot be used")]
    Forbidden {
        /// The plural that RBAC rules use.
        resource: &'static str,
        /// The runtime's name.
        name: String,
    },
    /// Any other failure.
    #[error("cannot read the runtimes: {0}")]
    Api(#[from] kube::Error),
}

impl RuntimeKind {
    fn resource(self) -> &'static str {
        match self {
            Self::TrainingRuntime => "trainingruntimes",
            Self::ClusterTrainingRuntime => "clustertrainingruntimes",
        }
    }
}

const IN_ORDER: [RuntimeKind; 2] = [RuntimeKind::TrainingRuntime, RuntimeKind::ClusterTrainingRuntime];

fn code(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error { Some(status.code) } else { None }
}

impl From<TrainingRuntime> for Runtime {
    fn from(runtime: TrainingRuntime) -> Self {
        Self { name: runtime.name_any(), kind: RuntimeKind::TrainingRuntime, spec: runtime.spec }
    }
}

impl From<ClusterTrainingRuntime> for Runtime {
    fn from(runtime: ClusterTrainingRuntime) -> Self {
        Self { name: runtime.name_any(), kind: RuntimeKind::ClusterTrainingRuntime, spec: runtime.spec.runtime }
    }
}

impl Runtimes {
    /// Those of this namespace, and the cluster's.
    pub fn new(client: Client, namespace: &str) -> Self {
        Self { namespaced: Api::namespaced(client.clone(), namespace), cluster_wide: Api::all(client) }
    }

    /// Follows a reference. Only a 404 falls back to the cluster's runtime: after any other error,
    /// the namespace may have its own, and the run would train with the wrong one.
    pub async fn resolve(&self, RuntimeRef { name, kind: wanted }: &RuntimeRef) -> Result<Runtime, RuntimeError> {
        for kind in IN_ORDER.into_iter().filter(|kind| wanted.is_none_or(|wanted| wanted == *kind)) {
            let found = match kind {
                RuntimeKind::TrainingRuntime => self.namespaced.get(name).await.map(Runtime::from),
                RuntimeKind::ClusterTrainingRuntime => self.cluster_wide.get(name).await.map(Runtime::from),
            };
            match found.as_ref().err().and_then(code) {
                Some(404) => {}
                Some(403) => return Err(RuntimeError::Forbidden { resource: kind.resource(), name: name.clone() }),
                _ => return Ok(found?),
            }
        }
        Err(RuntimeError::NotFound(name.clone()))
    }

    /// Lists both scopes. One that is not installed, or is forbidden, is skipped with a warning.
    pub async fn list(&self) -> Result<Vec<Runtime>, RuntimeError> {
        let mut all = Vec::new();
        let params = ListParams::default();
        for kind in IN_ORDER {
            let listed = match kind {
                RuntimeKind::TrainingRuntime => {
                    self.namespaced.list(&params).await.map(|list| all.extend(list.into_iter().map(Runtime::from)))
                }
                RuntimeKind::ClusterTrainingRuntime => {
                    self.cluster_wide.list(&params).await.map(|list| all.extend(list.into_iter().map(Runtime::from)))
                }
            };
            match listed {
                Err(error) if matches!(code(&error), Some(403 | 404)) => {
                    tracing::warn!(%error, "skipping {}", kind.resource());
                }
                other => other?,
            }
        }
        Ok(all)
    }
}
