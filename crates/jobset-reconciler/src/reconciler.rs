//! The embedding API.

use std::collections::BTreeSet;
use std::sync::Arc;

use jobset_api::nodes::{HealthRules, RecordKeeper};
use jobset_api::{Config, FeatureGates};
use jobset_syntax::names;
use kube::Client;
use prometheus::Registry;

use crate::agents::Agents;
use crate::agents::registry::AgentRegistry;
use crate::driver::{Driver, Readiness};
use crate::execute::engine::Engine;
use crate::metrics::all::Metrics;
use crate::metrics::runs;
use crate::settings::WriteBudget;
use jobset_planner::Settings;
use jobset_planner::model::key::Scope;

/// Runs JobSets. It elects no leader: see to it that one process at a time runs it.
pub struct Reconciler(Driver);

/// Sets up a [`Reconciler`].
#[must_use]
pub struct ReconcilerBuilder {
    client: Client,
    namespaces: Option<BTreeSet<String>>,
    label_selector: Option<String>,
    settings: Settings,
    default_annotations: Vec<(String, String)>,
    health_rules: Option<HealthRules>,
    agent_registry: Arc<AgentRegistry>,
    budget: WriteBudget,
    registry: Option<Registry>,
    max_jobsets_with_series: usize,
}

/// Why a reconciler cannot be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A setting cannot work.
    #[error("{setting} {problem}")]
    #[non_exhaustive]
    Invalid {
        /// The builder method's name.
        setting: &'static str,
        /// What is wrong.
        problem: String,
    },
    /// The registry already has these metrics. Give each reconciler its own.
    #[error("cannot register the metrics")]
    Metrics(#[source] prometheus::Error),
}

impl Reconciler {
    /// Starts from the cluster's own controller: all namespaces, and the default gates.
    pub fn builder(client: Client) -> ReconcilerBuilder {
        ReconcilerBuilder {
            client,
            namespaces: None,
            label_selector: None,
            settings: Settings::default(),
            default_annotations: Vec::new(),
            health_rules: Some(HealthRules::default()),
            agent_registry: Arc::default(),
            budget: WriteBudget::default(),
            registry: None,
            max_jobsets_with_series: runs::USUAL_LIMIT,
        }
    }

    /// A handle that stays valid while the reconciler runs.
    pub fn readiness(&self) -> Readiness {
        self.0.readiness.clone()
    }

    /// Reconciles until `shutdown` completes, then waits up to three seconds for outstanding replies.
    ///
    /// Errors are logged and retried. Dropping the future stops all requests at once, and is safe.
    pub async fn run(self, shutdown: impl Future) {
        self.0.run(shutdown).await;
    }
}

impl ReconcilerBuilder {
    /// Watches only these namespaces, which then need only Roles.
    pub fn namespaces(mut self, namespaces: impl IntoIterator<Item: Into<String>>) -> Self {
        self.namespaces = Some(namespaces.into_iter().map(Into::into).collect());
        self
    }

    /// Sees only the JobSets that match, as in `team=vision,tier!=test`.
    pub fn label_selector(mut self, selector: impl Into<String>) -> Self {
        self.label_selector = Some(selector.into());
        self
    }

    /// Runs only JobSets with this `spec.managedBy`, which the cluster's own controller leaves alone.
    pub fn managed_by(mut self, name: impl Into<String>) -> Self {
        self.settings.managed_by = Some(name.into().into());
        self
    }

    /// Sets the feature gates and the default options. Give the admission routes the same `config`.
    pub fn config(mut self, config: Config) -> Self {
        self.settings.config = config;
        self
    }

    /// Turns features on or off.
    pub fn feature_gates(mut self, gates: FeatureGates) -> Self {
        self.settings.config.gates = gates;
        self
    }

    /// Gives a `jobset-rs/` annotation to the JobSets that lack it. Call it once for each.
    pub fn default_annotation(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.default_annotations.push((key.into(), value.into()));
        self
    }

    /// Says what makes a node unhealthy, in place of the default rules.
    pub fn health_rules(mut self, rules: HealthRules) -> Self {
        self.health_rules = Some(rules);
        self
    }

    /// Never lists or watches nodes, for a reconciler that has only Roles. An unhealthy node then goes unnoticed.
    pub fn without_nodes(mut self) -> Self {
        self.health_rules = None;
        self
    }

    /// Lets it run supervised JobSets. Only one reconciler at a time may run with the same `agents`.
    pub fn agents(mut self, agents: &Agents) -> Self {
        self.settings.agents = Some(Arc::clone(&agents.settings));
        self.agent_registry = Arc::clone(&agents.registry);
        self
    }

    /// Limits the requests to the API server, apart from watches.
    pub fn write_budget(mut self, budget: WriteBudget) -> Self {
        self.budget = budget;
        self
    }

    /// Registers the reconciler's metrics here.
    pub fn metrics(mut self, registry: &Registry) -> Self {
        self.registry = Some(registry.clone());
        self
    }

    /// Limits how many unfinished JobSets have series of their own. The default is 1,000.
    pub fn max_jobsets_with_series(mut self, limit: usize) -> Self {
        self.max_jobsets_with_series = limit;
        self
    }

    /// Checks the settings. It makes no request.
    pub fn build(mut self) -> Result<Reconciler, BuildError> {
        self.check().map_err(|(setting, problem)| BuildError::Invalid { setting, problem })?;
        let config = self.settings.config.with_default_annotations(&self.default_annotations);
        self.settings.config = config
            .map_err(|wrong| BuildError::Invalid { setting: "default_annotation", problem: wrong.to_string() })?;
        let metrics = Metrics::new(&self.registry.unwrap_or_default()).map_err(BuildError::Metrics)?;
        metrics.runs.set_limit(self.max_jobsets_with_series);
        let record_keeper = RecordKeeper::new(self.namespaces.as_ref().map(BTreeSet::len), self.health_rules.as_ref());
        let scopes: Vec<Scope> = match self.namespaces {
            Some(names) => names.into_iter().map(Into::into).collect(),
            None => vec!["".into()],
        };
        Ok(Reconciler(Driver {
            client: self.client,
            label_selector: self.label_selector,
            health_rules: self.health_rules,
            record_keeper,
            agent_registry: self.agent_registry,
            engine: Engine::new(self.settings, self.budget, metrics, scopes),
            readiness: Readiness::default(),
        }))
    }

    fn check(&self) -> Result<(), (&'static str, String)> {
        let is_namespace = |name: &str| name.len() <= names::MAX_LABEL_LENGTH && names::is_host_label(name);
        let WriteBudget { per_second, burst, in_flight } = self.budget;
        if self.namespaces.as_ref().is_some_and(BTreeSet::is_empty) {
            Err(("namespaces", "is empty; leave it out to watch all namespaces".to_owned()))
        } else if let Some(name) = self.namespaces.iter().flatten().find(|name| !is_namespace(name)) {
            Err(("namespaces", format!("has {name:?}, which cannot be a namespace's name")))
        } else if !self.settings.controller_name().contains('/') || self.settings.controller_name().len() > 63 {
            Err(("managed_by", "must be a path such as example.com/trainer, of at most 63 characters".to_owned()))
        } else if self
            .settings
            .agents
            .as_ref()
            .is_some_and(|agents| agents.image.is_empty() || !is_https_address(&agents.url))
        {
            Err(("agents", "needs an image, and a URL such as https://my-service.my-namespace.svc".to_owned()))
        } else if per_second.is_nan() || per_second <= 0.0 || burst == 0 || in_flight == 0 {
            Err(("write_budget", "needs a positive per_second, burst and in_flight".to_owned()))
        } else {
            Ok(())
        }
    }
}

fn is_https_address(url: &str) -> bool {
    url.parse::<http::Uri>()
        .is_ok_and(|url| url.scheme_str() == Some("https") && url.path() == "/" && url.query().is_none())
}
