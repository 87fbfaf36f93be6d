//! Running a JobSet controller, ours or another, as a process beside the cluster.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use jobset_syntax::json::object_at;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{Cluster, Process, eventually, fixtures, free_port, tools};

/// How to start a controller.
#[derive(Clone, Debug)]
pub struct ControllerSetup {
    /// The program.
    pub binary: PathBuf,
    /// Flags beside `--config`.
    pub flags: Vec<String>,
    /// Sections of the Configuration file, merged over a setup with fixed certificates and no Lease.
    pub config: Value,
    /// By default, the user `controller`.
    pub kubeconfig: Option<PathBuf>,
    /// By default, any that is free.
    pub webhook_port: Option<u16>,
    /// Whether to point the cluster's admission at it.
    pub registers_webhooks: bool,
    /// Whether to give it the flags for supervised runs, which only our controller has.
    pub supervises: bool,
}

/// A running controller. Dropping it kills it.
#[derive(Debug)]
pub struct Controller {
    /// Its process.
    pub process: Process,
    /// Where it serves admission.
    pub webhook_port: u16,
    /// Where it serves metrics.
    pub metrics_port: u16,
    /// Where it serves its probes.
    pub health_port: u16,
    command: Command,
}

impl ControllerSetup {
    /// A program that takes upstream's flags.
    pub fn of(binary: impl Into<PathBuf>) -> Self {
        Self {
            binary: binary.into(),
            flags: Vec::new(),
            config: json!({}),
            kubeconfig: None,
            webhook_port: None,
            registers_webhooks: true,
            supervises: false,
        }
    }

    /// This project's controller.
    pub fn ours() -> Result<Self> {
        Ok(Self { supervises: true, ..Self::of(tools::binary("jobset-controller")?) })
    }

    /// Turns on every feature gate.
    #[must_use]
    pub fn with_all_gates(mut self) -> Self {
        self.config["featureGates"] = json!({"AllAlpha": true});
        self
    }

    /// Runs only the reconciler.
    #[must_use]
    pub fn without_webhooks(mut self) -> Self {
        self.flags.push("--webhooks=false".to_owned());
        Self { registers_webhooks: false, supervises: false, ..self }
    }

    /// Starts it, and waits until it is ready and any webhooks are in force.
    pub async fn start(&self, cluster: &Cluster) -> Result<Controller> {
        let mut controller = self.spawn(cluster)?;
        controller.ready().await?;
        if self.registers_webhooks {
            controller.register(cluster).await?;
        }
        Ok(controller)
    }

    /// Starts it and does not wait.
    pub fn spawn(&self, cluster: &Cluster) -> Result<Controller> {
        let [webhook_port, metrics_port, health_port] =
            [self.webhook_port, None, None].map(|port| port.unwrap_or_else(free_port));
        let mut config = json!({
            "apiVersion": "config.jobset.x-k8s.io/v1alpha1",
            "kind": "Configuration",
            "webhook": {"host": "127.0.0.1", "port": webhook_port, "certDir": cluster.file("")},
            "metrics": {"bindAddress": format!("127.0.0.1:{metrics_port}"), "certDir": cluster.file("")},
            "health": {"healthProbeBindAddress": format!("127.0.0.1:{health_port}")},
            "leaderElection": {"leaderElect": false},
            "internalCertManagement": {"enable": false},
        });
        for (section, settings) in self.config.as_object().into_iter().flatten() {
            object_at(&mut config, &[section]).extend(settings.as_object().cloned().unwrap_or_default());
        }
        let file = cluster.file(&format!("controller-{health_port}.json"));
        std::fs::write(&file, config.to_string())?;
        let kubeconfig = self
            .kubeconfig
            .clone()
            .map_or_else(|| cluster.kubeconfig_for(&cluster.token("controller"), cluster.port), Ok)?;
        let mut command = Command::new(&self.binary);
        command.arg("--config").arg(file).arg("--zap-log-level=info").args(&self.flags).env("KUBECONFIG", kubeconfig);
        if self.supervises {
            command.arg("--agent-image=jobset-agent").arg(format!("--agent-url=https://127.0.0.1:{webhook_port}"));
        }
        command.env_remove("HTTPS_PROXY").env_remove("https_proxy");
        let process = cluster.spawn(&format!("controller-{health_port}"), &mut command)?;
        Ok(Controller { process, webhook_port, metrics_port, health_port, command })
    }
}

impl Controller {
    /// Kills it with SIGKILL, and starts it again on the same ports without waiting.
    pub fn restart(&mut self, cluster: &Cluster) -> Result<()> {
        self.process.kill();
        self.process = cluster.spawn(&format!("controller-{}", self.health_port), &mut self.command)?;
        Ok(())
    }

    /// The HTTP status of a probe, such as `/readyz`.
    pub async fn probe(&self, path: &str) -> Result<u16> {
        let mut stream = tokio::net::TcpStream::connect(("127.0.0.1", self.health_port)).await?;
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await?;
        Ok(reply.split(' ').nth(1).unwrap_or_default().parse()?)
    }

    /// Waits for `/readyz`.
    pub async fn ready(&mut self) -> Result<()> {
        let outcome = eventually("the controller to be ready", async || {
            ensure!(self.process.check().is_err() || self.probe("/readyz").await? == 200, "{}", self.process.log());
            Ok(())
        });
        outcome.await.and(self.process.check())
    }

    /// Points the cluster's four JobSet and pod webhooks at this controller.
    pub async fn register(&self, cluster: &Cluster) -> Result<()> {
        let space = cluster.namespace("default").await?;
        let ca = cluster.ca_bundle()?;
        // Validating first, so that it is in force by the time that defaulting is.
        for (kind, verb) in [("Validating", "validate"), ("Mutating", "mutate")] {
            let hook = |name: &str, path: &str, rule: Value, selector: Value| {
                json!({
                    "name": format!("{name}.jobset.x-k8s.io"),
                    "admissionReviewVersions": ["v1"],
                    "sideEffects": "None",
                    "timeoutSeconds": 30,
                    "clientConfig": {"url": format!("https://127.0.0.1:{}/{verb}-{path}", self.webhook_port), "caBundle": ca},
                    "rules": [rule],
                    "objectSelector": selector,
                })
            };
            let rule = |group: &str, resource: &str, operations: &[&str]| json!({"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": operations});
            let jobset_pods =
                json!({"matchExpressions": [{"key": jobset_api::keys::JOBSET_NAME, "operator": "Exists"}]});
            let webhooks = [
                hook(
                    "jobsets",
                    "jobset-x-k8s-io-v1alpha2-jobset",
                    rule("jobset.x-k8s.io", "jobsets", &["CREATE", "UPDATE"]),
                    json!({}),
                ),
                hook("pods", "-v1-pod", rule("", "pods", &["CREATE"]), jobset_pods),
            ];
            let configuration = json!({
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": format!("{kind}WebhookConfiguration"),
                "metadata": {"name": "jobset-testkit"},
                "webhooks": webhooks,
            });
            space.api.apply(&configuration).await?;
        }
        space.await_admission().await
    }
}

impl crate::Space {
    /// Waits until a new JobSet is defaulted and accepted.
    pub async fn await_admission(&self) -> Result<()> {
        let path = self.path("JobSet") + "?dryRun=All";
        let probe = fixtures::jobset("probe", []);
        eventually("the webhooks to be in force", async || {
            ensure!(!self.api.post(&path, &probe).await?["spec"]["network"].is_null(), "a JobSet was not defaulted");
            Ok(())
        })
        .await
    }
}
