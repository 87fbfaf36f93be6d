//! The TrainJob controller, with the JobSet reconciler beside it.

use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use jobset_api::JobSet;
use jobset_reconciler::Reconciler;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams, PostParams};
use kube::runtime::controller::Action;
use kube::runtime::{Controller, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use crate::{MANAGER, RuntimeError, Runtimes, StatusPlugin, TrainJob, TrainJobStatus, jobset};

const RETRY: Duration = Duration::from_secs(2);

/// Runs TrainJobs, and the JobSets that they become.
pub struct Operator {
    context: Context,
    namespace: Option<String>,
    jobsets: Reconciler,
}

struct Context {
    client: Client,
    plugin: Box<dyn StatusPlugin>,
}

/// Sets up an [`Operator`].
#[must_use]
pub struct OperatorBuilder {
    client: Client,
    namespace: Option<String>,
    plugins: Vec<Box<dyn StatusPlugin>>,
}

/// Why an operator cannot start.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// There is no status plugin, or there are several.
    #[error("exactly one status plugin must be registered, and these are: {0:?}")]
    StatusPlugins(Vec<&'static str>),
    /// The JobSet reconciler's settings are wrong.
    #[error(transparent)]
    Reconciler(#[from] jobset_reconciler::BuildError),
}

impl OperatorBuilder {
    /// Watches one namespace rather than all.
    pub fn namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.to_owned()), ..self }
    }

    /// Registers what computes a TrainJob's status.
    pub fn status_plugin(mut self, plugin: impl StatusPlugin) -> Self {
        self.plugins.push(Box::new(plugin));
        self
    }

    /// Checks the setup.
    pub fn build(self) -> Result<Operator, SetupError> {
        let Self { client, namespace, plugins } = self;
        let [plugin] = <[_; 1]>::try_from(plugins)
            .map_err(|all| SetupError::StatusPlugins(all.iter().map(|each| each.name()).collect()))?;
        let mut jobsets = Reconciler::builder(client.clone()).managed_by(MANAGER);
        if let Some(namespace) = &namespace {
            jobsets = jobsets.namespaces([namespace]);
        }
        Ok(Operator { context: Context { client, plugin }, namespace, jobsets: jobsets.build()? })
    }
}

impl Operator {
    /// Starts the setup.
    pub fn builder(client: Client) -> OperatorBuilder {
        OperatorBuilder { client, namespace: None, plugins: Vec::new() }
    }

    /// Runs until `shutdown` completes.
    pub async fn run(self, shutdown: impl Future<Output = ()>) {
        let Self { context, namespace, jobsets } = self;
        let client = context.client.clone();
        let shutdown = shutdown.shared();
        let (trainjobs, owned): (Api<TrainJob>, Api<JobSet>) = match &namespace {
            Some(namespace) => (Api::namespaced(client.clone(), namespace), Api::namespaced(client, namespace)),
            None => (Api::all(client.clone()), Api::all(client)),
        };
        let controller = Controller::new(trainjobs, watcher::Config::default()).owns(owned, watcher::Config::default());
        let outcomes =
            controller.run(reconcile, |_, _, _| Action::requeue(RETRY), Arc::new(context)).take_until(shutdown.clone());
        let log = async |outcome| {
            if let Err(error) = outcome {
                tracing::warn!(?error, "cannot reconcile");
            }
        };
        tokio::join!(jobsets.run(shutdown), outcomes.for_each(log));
    }
}

async fn reconcile(cached: Arc<TrainJob>, context: Arc<Context>) -> kube::Result<Action> {
    let namespace = cached.namespace().unwrap_or_default();
    let name = cached.name_any();
    let trainjobs: Api<TrainJob> = Api::namespaced(context.client.clone(), &namespace);
    let jobsets: Api<JobSet> = Api::namespaced(context.client.clone(), &namespace);
    // The cache may lack our own last write, which would then be repeated.
    let Some(trainjob) = trainjobs.get_opt(&name).await? else { return Ok(Action::await_change()) };
    let stored = trainjob.status.clone().unwrap_or_default();
    let has_ended = stored.conditions.iter().any(|condition| condition.status == "True");
    let is_ours = |jobset: &JobSet| {
        jobset.owner_references().iter().any(|owner| Some(&owner.uid) == trainjob.metadata.uid.as_ref())
    };

    let outcome = match jobsets.get_opt(&name).await? {
        Some(jobset) if is_ours(&jobset) => Ok(jobset),
        _ if has_ended || trainjob.metadata.deletion_timestamp.is_some() => return Ok(Action::await_change()),
        Some(_) => Err(("NameTaken", format!("another owner has a JobSet called {name}"))),
        None => create(&trainjob, &Runtimes::new(context.client.clone(), &namespace), &jobsets).await,
    };
    if outcome.as_ref().is_ok_and(|jobset| jobset.spec.is_suspended() != trainjob.spec.suspend) {
        jobsets
            .patch(&name, &PatchParams::default(), &Patch::Merge(json!({"spec": {"suspend": trainjob.spec.suspend}})))
            .await?;
    }
    let (status, action) = match outcome {
        Ok(jobset) => (context.plugin.status(&jobset), Action::await_change()),
        Err((reason, message)) => (not_created(&stored, reason, message), Action::requeue(RETRY)),
    };
    if status != stored {
        trainjobs.patch_status(&name, &PatchParams::default(), &Patch::Merge(json!({"status": status}))).await?;
    }
    Ok(action)
}

/// The error is a condition's reason and message.
async fn create(
    trainjob: &TrainJob,
    runtimes: &Runtimes,
    jobsets: &Api<JobSet>,
) -> Result<JobSet, (&'static str, String)> {
    let runtime = runtimes.resolve(&trainjob.spec.runtime_ref).await.map_err(|error| match error {
        RuntimeError::NotFound(_) => ("RuntimeNotFound", error.to_string()),
        RuntimeError::Forbidden { .. } => ("RuntimeForbidden", error.to_string()),
        RuntimeError::Api(_) => ("RuntimeUnreadable", error.to_string()),
    })?;
    let jobset = jobset::build(trainjob, &runtime.spec).map_err(|problems| ("InvalidJobSet", problems))?;
    jobsets.create(&PostParams::default(), &jobset).await.map_err(|error| ("JobSetRefused", error.to_string()))
}

fn not_created(stored: &TrainJobStatus, reason: &str, message: String) -> TrainJobStatus {
    let since = stored
        .conditions
        .first()
        .map_or_else(|| Time(Timestamp::now()), |condition| condition.last_transition_time.clone());
    let type_ = "Created".to_owned();
    let status = "False".to_owned();
    let reason = reason.to_owned();
    let condition =
        Condition { type_, status, reason, message, last_transition_time: since, observed_generation: None };
    TrainJobStatus { conditions: vec![condition], jobs_status: Vec::new() }
}
