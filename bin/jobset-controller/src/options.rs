//! The settings in force: flags over the file over the defaults.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use jobset_api::nodes::{HealthRule, HealthRules};
use jobset_api::{Config, FeatureGates};
use jobset_reconciler::WriteBudget;
use jobset_runtime::{Certificate, Tls};

use crate::address::{Address, address};
use crate::config::Configuration;
use crate::flags::Flags;

const NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

#[derive(Debug)]
pub struct Options {
    pub kubeconfig: Option<String>,
    /// Where this controller is installed.
    pub home_namespace: String,
    pub config: Config,
    pub reconciler: Option<ReconcilerOptions>,
    /// The image of the agent, and the URL that it connects to.
    pub agents: Option<(String, String)>,
    pub webhook: Option<(Address, CertificateSource)>,
    /// With the folder of its certificate, if it has one.
    pub metrics: Option<(Address, Option<PathBuf>)>,
    pub probes: Option<Address>,
    pub readiness_path: String,
    pub liveness_path: String,
    /// `None` allows all.
    tls12_suites: Option<Vec<String>>,
    pub ignored: Vec<String>,
}

#[derive(Debug)]
pub struct ReconcilerOptions {
    pub namespaces: Vec<String>,
    /// `None` if nodes are not to be read.
    pub health_rules: Option<HealthRules>,
    pub budget: WriteBudget,
    pub max_jobsets_with_series: usize,
    pub lease: Option<LeaseOptions>,
}

#[derive(Debug)]
pub struct LeaseOptions {
    pub namespace: String,
    pub name: String,
    pub timing: [Duration; 3],
}

#[derive(Debug, PartialEq, Eq)]
pub enum CertificateSource {
    Managed { service: String, secret: String },
    Files(PathBuf),
}

impl Options {
    pub fn resolve(flags: &Flags, file: Configuration) -> Result<Self> {
        let home_namespace = or(std::fs::read_to_string(NAMESPACE_FILE).unwrap_or_default().trim(), "jobset-system");
        let of_file = file.feature_gates.iter().map(|(name, on)| (name.as_str(), *on));
        let of_flags = flags.feature_gates.iter().map(|(name, on)| (name.as_str(), *on));
        let (gates, unknown_gates) = FeatureGates::from_named(of_file.chain(of_flags))?;
        let mut ignored = ignored(flags, &file);
        ignored.extend(unknown_gates.iter().map(|name| format!("the unknown feature gate {name}")));
        ensure!(
            flags.controllers || flags.webhooks,
            "--controllers and --webhooks are both false, which leaves nothing to do"
        );

        let election = &file.leader_election;
        let lease = flags.leader_elect.or(election.leader_elect).unwrap_or(true).then(|| LeaseOptions {
            namespace: or(&election.resource_namespace, &home_namespace),
            name: or(&election.resource_name, "6d4f6a47.jobset.x-k8s.io"),
            timing: election.timing(),
        });

        let health_rules =
            flags.watch_nodes.then(|| HealthRules::of(&flags.unhealthy_node, flags.default_health_rules));
        let reconciler = ReconcilerOptions {
            namespaces: flags.namespaces.clone(),
            health_rules,
            budget: budget(flags, &file),
            max_jobsets_with_series: flags.max_jobsets_with_series,
            lease,
        };

        let bind = |flag: &Option<String>, name: &str, file: &str, default: &str| {
            address(flag.as_deref().unwrap_or(file), default).map_err(|problem| anyhow!("--{name}: {problem}"))
        };
        let metrics = bind(&flags.metrics_bind_address, "metrics-bind-address", &file.metrics.bind_address, ":8443")?;
        let probes =
            bind(&flags.health_probe_bind_address, "health-probe-bind-address", &file.health.bind_address, ":8081")?;
        let path = |name: &str, default: &str| format!("/{}", or(name.trim_start_matches('/'), default));

        let certificates = file.internal_cert_management;
        let is_managed = certificates.enable.unwrap_or(true);
        let folder = |set: PathBuf| Some(set).filter(|folder| !folder.as_os_str().is_empty());
        let source = if is_managed {
            let service = certificates.webhook_service_name.unwrap_or_else(|| "jobset-webhook-service".to_owned());
            let secret = certificates.webhook_secret_name.unwrap_or_else(|| "jobset-webhook-server-cert".to_owned());
            CertificateSource::Managed { service, secret }
        } else {
            CertificateSource::Files(
                folder(file.webhook.cert_dir).unwrap_or_else(|| "/tmp/k8s-webhook-server/serving-certs".into()),
            )
        };
        let metrics_folder =
            folder(file.metrics.cert_dir).or((!is_managed).then(|| "/tmp/k8s-metrics-server/serving-certs".into()));
        let port = if file.webhook.port == 0 { 9443 } else { file.webhook.port };
        let is_restricted = file.tls.min_version == "VersionTLS13" || !file.tls.cipher_suites.is_empty();
        Ok(Self {
            kubeconfig: flags.kubeconfig.clone().filter(|path| !path.is_empty()),
            home_namespace,
            config: Config::from(gates)
                .with_default_annotations(&flags.default_annotation)?
                .with_worker_output(flags.copy_worker_output)
                .with_max_checkpoint_wait(flags.max_checkpoint_wait),
            reconciler: flags.controllers.then_some(reconciler),
            agents: flags
                .agent_image
                .clone()
                .zip(flags.agent_url.clone())
                .filter(|_| flags.controllers && flags.webhooks),
            webhook: flags.webhooks.then_some(((file.webhook.host, port), source)),
            metrics: metrics.map(|address| (address, metrics_folder)),
            probes,
            readiness_path: path(&file.health.readiness_endpoint_name, "readyz"),
            liveness_path: path(&file.health.liveness_endpoint_name, "healthz"),
            tls12_suites: is_restricted.then_some(file.tls.cipher_suites),
            ignored,
        })
    }

    pub fn tls(&self, certificate: &Certificate) -> Tls {
        let tls = Tls::new(certificate.clone());
        self.tls12_suites.iter().fold(tls, Tls::tls12_suites)
    }
}

fn or(set: &str, default: &str) -> String {
    if set.is_empty() { default } else { set }.to_owned()
}

/// Zero and negative values mean what they do to client-go.
fn budget(flags: &Flags, file: &Configuration) -> WriteBudget {
    let mut budget = WriteBudget::default();
    budget.per_second = match flags.kube_api_qps.or(file.client_connection.qps) {
        Some(0.0) => 5.0,
        Some(..0.0) => f64::INFINITY,
        qps => qps.unwrap_or(budget.per_second),
    };
    budget.burst = match flags.kube_api_burst.or(file.client_connection.burst) {
        Some(0) => 10,
        burst => burst.unwrap_or(budget.burst),
    };
    budget
}

fn ignored(flags: &Flags, file: &Configuration) -> Vec<String> {
    let settings = [
        // The agents connect to the webhook port of the process that reconciles.
        ("--agent-image", flags.agent_image.is_some() && !(flags.controllers && flags.webhooks)),
        ("--zap-devel", flags.zap_devel.is_some()),
        ("--zap-stacktrace-level", flags.zap_stacktrace_level.is_some()),
        ("--zap-time-encoding", flags.zap_time_encoding.is_some()),
        // A managed certificate is read from its Secret, not from a mounted copy that lags behind.
        (
            "webhook.certDir",
            file.internal_cert_management.enable != Some(false) && !file.webhook.cert_dir.as_os_str().is_empty(),
        ),
    ];
    let weak = file
        .tls
        .cipher_suites
        .iter()
        .filter(|suite| !Tls::supports_suite(suite))
        .map(|suite| format!("tls.cipherSuites: {suite}"));
    let useless = flags.unhealthy_node.iter().filter_map(HealthRule::why_it_never_matches);
    let useless = useless.map(|why| format!("an --unhealthy-node rule that can never match: {why}"));
    let unused = settings.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name.to_owned());
    unused.chain(weak).chain(useless).collect()
}
