//! Starting the control plane.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::ByteString;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

use crate::api::connect;
use crate::processes::Sandbox;
use crate::tools::Kubernetes;
use crate::{Api, Process, Space, eventually_within, free_port, node, tools};

const STARTUP: Duration = Duration::from_mins(3);
/// `stranger` has no permissions; the others have all.
const USERS: [(&str, &str); 3] =
    [("admin", "system:masters"), ("controller", "system:masters"), ("stranger", "strangers")];

/// What kind of cluster to start.
#[derive(Clone, Debug)]
pub struct ClusterSetup {
    /// Installed before the garbage collector starts, which would otherwise find them late.
    pub crds: Vec<Value>,
    /// With false there is no Job controller, scheduler or node, and tests write the Jobs' status.
    pub runs_pods: bool,
    /// With false there is no controller manager at all.
    pub collects_garbage: bool,
    /// With false, pods wait for a real kubelet: every controller runs, pods get their ServiceAccount,
    /// and the API server takes port 443, so the caller needs a network namespace of its own.
    pub simulates_nodes: bool,
    /// More flags for the API server. A later flag overrides an earlier one.
    pub apiserver_flags: Vec<String>,
    /// Which version to run.
    pub kubernetes: Kubernetes,
}

impl Default for ClusterSetup {
    fn default() -> Self {
        Self {
            crds: vec![jobset_api::crd()],
            runs_pods: true,
            collects_garbage: true,
            simulates_nodes: true,
            apiserver_flags: Vec::new(),
            kubernetes: Kubernetes::Newest,
        }
    }
}

/// A running control plane. Dropping it, or the end of the process, removes every trace.
pub struct Cluster {
    _nodes: Option<node::Nodes>,
    others: Vec<Process>,
    apiserver: Mutex<Option<Process>>,
    apiserver_flags: Vec<String>,
    kubernetes: Kubernetes,
    /// The API server's port.
    pub port: u16,
    /// etcd's client port.
    pub etcd_port: u16,
    secret: String,
    sandbox: Sandbox,
}

impl ClusterSetup {
    /// A cluster in which nothing but the test moves a Job.
    pub fn without_pods() -> Self {
        Self { runs_pods: false, ..Self::default() }
    }

    /// Starts it, and waits until it works.
    pub async fn start(mut self) -> Result<Cluster> {
        if self.simulates_nodes {
            let plugins = "ServiceAccount,StorageObjectInUseProtection,TaintNodesByCondition";
            self.apiserver_flags.push(format!("--disable-admission-plugins={plugins}"));
        }
        let mut cluster = Cluster {
            _nodes: None,
            others: Vec::new(),
            apiserver: Mutex::default(),
            apiserver_flags: self.apiserver_flags,
            kubernetes: self.kubernetes,
            port: if self.simulates_nodes { free_port() } else { 443 },
            etcd_port: free_port(),
            secret: format!("{:032x}", fastrand::u128(..)),
            sandbox: Sandbox::new()?,
        };
        cluster.write_credentials()?;
        let url = |port| format!("http://127.0.0.1:{port}");
        let mut etcd = Command::new(tools::program("etcd")?);
        etcd.arg("--data-dir").arg(cluster.file("etcd")).args(["--listen-peer-urls", &url(free_port())]);
        etcd.args([
            "--listen-client-urls",
            &url(cluster.etcd_port),
            "--advertise-client-urls",
            &url(cluster.etcd_port),
        ]);
        cluster.others.push(cluster.spawn("etcd", &mut etcd)?);
        cluster.start_apiserver().await?;
        for crd in &self.crds {
            cluster.install_crd(crd).await?;
        }
        if self.collects_garbage {
            cluster.start_controllers(self.runs_pods, self.simulates_nodes).await?;
        }
        if self.runs_pods && self.simulates_nodes {
            return Ok(Cluster {
                _nodes: Some(node::start(cluster.kubeconfig(), cluster.sandbox.spawner()).await?),
                ..cluster
            });
        }
        Ok(cluster)
    }
}

impl Cluster {
    /// Starts the default kind: our CRD, and pods that run on simulated nodes.
    pub async fn start() -> Result<Self> {
        ClusterSetup::default().start().await
    }

    /// A path in the cluster's scratch folder, which also holds `ca.crt`, `tls.crt` and `tls.key` for 127.0.0.1.
    pub fn file(&self, name: &str) -> PathBuf {
        self.sandbox.folder.join(name)
    }

    /// Starts a program that ends with the cluster at the latest.
    pub fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        self.sandbox.spawner().spawn(name, command)
    }

    /// The token of `admin`, `controller` or `stranger`.
    pub fn token(&self, user: &str) -> String {
        format!("{user}-{}", self.secret)
    }

    /// The CA that signs this cluster's certificates, as a `caBundle`.
    pub fn ca_bundle(&self) -> Result<Value> {
        Ok(json!(ByteString(std::fs::read(self.file("ca.crt"))?)))
    }

    /// Writes a kubeconfig with this token, for the API server or a relay to it.
    pub fn kubeconfig_for(&self, token: &str, port: u16) -> Result<PathBuf> {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "clusters": [{"name": "local", "cluster": {"server": format!("https://127.0.0.1:{port}"), "certificate-authority": self.file("ca.crt")}}],
            "users": [{"name": "local", "user": {"token": token}}],
        });
        let file = self.file(&format!("kubeconfig-{:08x}", fastrand::u32(..)));
        std::fs::write(&file, config.to_string())?;
        Ok(file)
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.file("kubeconfig")
    }

    /// The administrator's client, bound to the calling runtime.
    pub async fn api(&self) -> Result<Api> {
        connect(&self.kubeconfig()).await
    }

    /// A client with this token.
    pub async fn api_as(&self, token: &str) -> Result<Api> {
        connect(&self.kubeconfig_for(token, self.port)?).await
    }

    /// Creates a namespace.
    pub async fn namespace(&self, name: &str) -> Result<Space> {
        let api = self.api().await?;
        api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})).await?;
        Ok(Space { api, name: name.to_owned() })
    }

    /// kubectl or helm, set up for the administrator.
    pub fn command(&self, program: &str) -> Result<Command> {
        let mut command = Command::new(tools::program(program)?);
        command.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.file("cache")).current_dir(tools::root());
        Ok(command)
    }

    /// Installs or replaces a CRD, and waits until it is served.
    pub async fn install_crd(&self, crd: &Value) -> Result<()> {
        let api = self.api().await?;
        api.apply(crd).await?;
        let part = |pointer| crd.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let path =
            format!("/apis/{}/{}/{}", part("/spec/group"), part("/spec/versions/0/name"), part("/spec/names/plural"));
        eventually_within(STARTUP, "the CRD to be served", async || Ok(api.get(&path).await.map(drop)?)).await
    }

    /// The API server's process.
    pub fn apiserver(&self) -> MutexGuard<'_, Option<Process>> {
        self.apiserver.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts the API server, after killing the one that runs.
    pub async fn start_apiserver(&self) -> Result<()> {
        self.apiserver().take();
        let mut command = Command::new(self.kubernetes.program("kube-apiserver")?);
        let flags = "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
            --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv --authorization-mode=RBAC \
            --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key \
            --service-account-issuer=https://kubernetes.default.svc --service-cluster-ip-range=10.96.0.0/12 \
            --kubelet-preferred-address-types=InternalIP --allow-privileged \
            --audit-policy-file=audit-policy.json --audit-log-path=audit.log --audit-log-maxsize=8192";
        command.current_dir(self.file("")).args(flags.split_whitespace()).arg(format!("--secure-port={}", self.port));
        command.arg(format!("--etcd-servers=http://127.0.0.1:{}", self.etcd_port)).args(&self.apiserver_flags);
        let mut process = self.spawn("kube-apiserver", &mut command)?;
        let api = self.api().await?;
        let ready = async || match process.check() {
            Ok(()) => Ok(Ok(api.get("/readyz").await?)),
            Err(exit) => Ok(Err(exit)),
        };
        eventually_within(STARTUP, "the API server", ready).await??;
        *self.apiserver() = Some(process);
        Ok(())
    }

    async fn start_controllers(&mut self, runs_pods: bool, simulates_nodes: bool) -> Result<()> {
        let for_jobs = "garbagecollector,job,ttl-after-finished,resourcequota,namespace,persistentvolume-binder";
        let all = if simulates_nodes { for_jobs } else { "*" };
        let controllers = format!("--controllers={}", if runs_pods { all } else { "garbagecollector" });
        let root_ca = format!("--root-ca-file={}", self.file("ca.crt").display());
        let programs = [("kube-controller-manager", vec![controllers, root_ca]), ("kube-scheduler", Vec::new())];
        for (name, flags) in programs.into_iter().take(if runs_pods { 2 } else { 1 }) {
            let mut command = Command::new(self.kubernetes.program(name)?);
            command.arg("--kubeconfig").arg(self.kubeconfig()).args(flags);
            command.args(["--secure-port=0", "--leader-elect=false", "--kube-api-qps=5000", "--kube-api-burst=5000"]);
            self.others.push(self.spawn(name, &mut command)?);
        }
        // Only a working garbage collector removes an object whose owner does not exist.
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent"});
        let orphan = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "orphan", "ownerReferences": [owner]}});
        let space = self.namespace("default").await?;
        space.create(&orphan).await?;
        let collected = async || {
            ensure!(
                space.list("ConfigMap").await?.iter().all(|each| each["metadata"]["name"] != "orphan"),
                "it has not run"
            );
            Ok(())
        };
        let outcome = eventually_within(STARTUP, "the garbage collector", collected).await;
        self.others.iter_mut().try_for_each(Process::check).and(outcome)
    }

    fn write_credentials(&self) -> Result<()> {
        let new_key = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
        let mut ca = CertificateParams::default();
        ca.distinguished_name.push(DnType::CommonName, "jobset-testkit");
        ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let ca = CertifiedIssuer::self_signed(ca, new_key()?)?;
        let key = new_key()?;
        // The last is the `kubernetes` Service, for real pods.
        let names = ["127.0.0.1", "localhost", "10.96.0.1"].map(String::from);
        let tokens = USERS.map(|(user, group)| format!("{},{user},{user},{group}\n", self.token(user)));
        let accounts = new_key()?;
        let files = [
            ("ca.crt", ca.pem()),
            ("tls.crt", CertificateParams::new(names)?.signed_by(&key, &ca)?.pem()),
            ("tls.key", key.serialize_pem()),
            ("accounts.key", accounts.serialize_pem()),
            ("accounts.pub", accounts.public_key_pem()),
            ("tokens.csv", tokens.concat()),
            ("audit-policy.json", audit_policy().to_string()),
        ];
        for (name, text) in files {
            std::fs::write(self.file(name), text)?;
        }
        Ok(std::fs::rename(self.kubeconfig_for(&self.token("admin"), self.port)?, self.kubeconfig())?)
    }
}

fn audit_policy() -> serde_json::Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived", "ResponseStarted"],
        "rules": [
            {"level": "Metadata", "users": ["controller", "stranger"]},
            {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
            {"level": "None"},
        ],
    })
}
