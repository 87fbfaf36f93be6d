//! The two shared clusters, and helpers. Each test has its own namespace.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

pub use anyhow::{Context, Result, ensure};
pub use jobset_api::keys;
pub use jobset_syntax::json::{items, text};
pub use jobset_syntax::yaml;
pub use jobset_testkit::fixtures::{Edit, jobset, manual_stage, stage, supervised};
pub use jobset_testkit::{
    Api, Cluster, ClusterSetup, Controller, ControllerSetup, Record, Space, eventually, simulate, status_of, tools,
};
pub use serde_json::{Value, json};
use tokio::sync::OnceCell;

pub const SYSTEM: &str = "jobset-system";

/// A cluster with pods, whose controller has the install file's ServiceAccount, RBAC and webhooks, and every gate on.
pub async fn installed() -> (&'static Cluster, &'static Controller) {
    static SHARED: OnceCell<(Cluster, Controller)> = OnceCell::const_new();
    let start = async || {
        // The simulated nodes run it in each supervised pod.
        tools::binary("jobset-agent")?;
        let cluster = Cluster::start().await?;
        let controller = install(&cluster).await?;
        anyhow::Ok((cluster, controller))
    };
    let (cluster, controller) = SHARED.get_or_try_init(start).await.unwrap();
    (cluster, controller)
}

pub async fn space(name: &str) -> Result<Space> {
    installed().await.0.namespace(name).await
}

/// A cluster with no controller, webhook or pods, and with the TrainJob CRDs.
pub async fn bare() -> &'static Cluster {
    static SHARED: OnceCell<Cluster> = OnceCell::const_new();
    let mut setup = ClusterSetup::without_pods();
    setup.crds.extend(trainjob_operator::crds());
    SHARED.get_or_try_init(|| setup.start()).await.unwrap()
}

/// A reconciler that minds one namespace.
pub fn scoped(namespace: &str) -> Result<ControllerSetup> {
    let mut setup = ControllerSetup::ours()?.without_webhooks();
    setup.flags.push(format!("--namespaces={namespace}"));
    Ok(setup)
}

/// Applies the install file, with its webhooks pointed at a process in place of the Deployment's pods.
pub async fn install(cluster: &Cluster) -> Result<Controller> {
    let api = cluster.api().await?;
    cluster.namespace(SYSTEM).await?;
    let (webhooks, rest): (Vec<_>, Vec<_>) =
        read("deploy/install.yaml")?.into_iter().partition(|each| each["webhooks"].is_array());
    for object in rest {
        api.apply(&object).await?;
    }
    let mut setup = ControllerSetup { registers_webhooks: false, ..as_installed(cluster).await?.with_all_gates() };
    setup.config["leaderElection"] = json!({"leaderElect": true});
    let controller = setup.start(cluster).await?;
    for mut configuration in webhooks.into_iter().rev() {
        for hook in configuration["webhooks"].as_array_mut().unwrap() {
            let url = format!(
                "https://127.0.0.1:{}{}",
                controller.webhook_port,
                text(&hook["clientConfig"]["service"]["path"])
            );
            hook["clientConfig"] = json!({"url": url, "caBundle": cluster.ca_bundle()?});
        }
        api.apply(&configuration).await?;
    }
    cluster.namespace("default").await?.await_admission().await?;
    Ok(controller)
}

pub async fn as_installed(cluster: &Cluster) -> Result<ControllerSetup> {
    let token = account_token(&cluster.namespace(SYSTEM).await?, "jobset-controller-manager").await?;
    Ok(ControllerSetup { kubeconfig: Some(as_in_a_pod(cluster, &token)?), ..ControllerSetup::ours()? })
}

/// A kubeconfig whose default namespace is the controller's own.
pub fn as_in_a_pod(cluster: &Cluster, token: &str) -> Result<std::path::PathBuf> {
    let file = cluster.kubeconfig_for(token, cluster.port)?;
    let config: Value = serde_json::from_slice(&std::fs::read(&file)?)?;
    std::fs::write(&file, config.with("/contexts/0/context/namespace", SYSTEM).to_string())?;
    Ok(file)
}

pub async fn account_token(space: &Space, account: &str) -> Result<String> {
    let request = json!({"spec": {"expirationSeconds": 86400}});
    let reply = space.api.post(&format!("{}/{account}/token", space.path("ServiceAccount")), &request).await?;
    Ok(text(&reply["status"]["token"]).to_owned())
}

/// Gives a ServiceAccount exactly these rules in its namespace, and returns its token.
pub async fn grant(space: &Space, account: &str, rules: Value) -> Result<String> {
    let object = |api_version, kind| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": account, "namespace": space.name}});
    let rbac = "rbac.authorization.k8s.io/v1";
    let binding = object(rbac, "RoleBinding").with("/roleRef", json!({"kind": "Role", "name": account}));
    space.api.apply(&object("v1", "ServiceAccount")).await?;
    space.api.apply(&object(rbac, "Role").with("/rules", rules)).await?;
    space.api.apply(&binding.with("/subjects", json!([{"kind": "ServiceAccount", "name": account}]))).await?;
    // The authorizer learns of it through a watch.
    pause(500).await;
    account_token(space, account).await
}

pub fn rule(group: &str, resource: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": verbs})
}

pub fn read(file: &str) -> Result<Vec<Value>> {
    Ok(yaml::values(&std::fs::read_to_string(tools::root().join(file))?)?)
}

/// Applies a file under `examples/`, and returns its JobSet's name.
pub async fn apply_example(space: &Space, file: &str) -> Result<String> {
    let mut name = String::new();
    for object in read(&format!("examples/{file}"))? {
        text(&space.create(&object).await?["metadata"]["name"]).clone_into(&mut name);
    }
    Ok(name)
}

/// For showing that something does not happen.
pub async fn pause(milliseconds: u64) {
    tokio::time::sleep(Duration::from_millis(milliseconds)).await;
}

pub fn endless(stage: Value) -> Value {
    stage.simulating(simulate::RUN_FOR, "inf")
}

pub fn quota(hard: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "limit"}, "spec": {"hard": hard}})
}

/// Creates a quota, and waits until it is in force.
pub async fn limit(space: &Space, resource: &str, most: &str) -> Result<()> {
    space.create(&quota(&json!({resource: most}))).await?;
    space
        .await_field("ResourceQuota", "limit", &format!("/status/used/{}", resource.replace('/', "~1")), "0")
        .await
        .map(drop)
}

pub fn condition<'a>(status: &'a Value, type_: &str) -> &'a Value {
    items(&status["conditions"]).iter().find(|each| each["type"] == type_).unwrap_or(&Value::Null)
}

pub fn created_jobs(cluster: &Cluster, space: &Space) -> Result<Vec<String>> {
    Ok(cluster.audit(&space.name)?.into_iter().filter(Record::created_a_job).map(|record| record.name).collect())
}

/// Waits until a Job of this restart attempt exists.
pub async fn await_attempt(space: &Space, job: &str, attempt: i32) -> Result<Value> {
    space.await_field("Job", job, "/metadata/labels/jobset.sigs.k8s.io~1restart-attempt", attempt.to_string()).await
}

/// Waits until this many pods are in a phase, and returns them.
pub async fn await_pods(space: &Space, phase: &str, count: usize) -> Result<Vec<Value>> {
    let in_phase = async || {
        let mut pods = space.list("Pod").await?;
        pods.retain(|pod| pod["status"]["phase"] == phase && pod["metadata"]["deletionTimestamp"].is_null());
        ensure!(pods.len() == count, "there are {}", pods.len());
        Ok(pods)
    };
    eventually(&format!("{count} pods to be {phase}"), in_phase).await
}

/// Makes a simulated pod exit now.
pub async fn finish_pod(space: &Space, pod: &Value) -> Result<()> {
    space.patch("Pod", text(&pod["metadata"]["name"]), &json!({}).annotated(simulate::RUN_FOR, "0")).await?;
    Ok(())
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    /// Standard output, then standard error.
    pub text: String,
    pub stdout: String,
}

/// Runs a command off the runtime's thread, so that the test can act meanwhile.
pub async fn run(mut command: Command, input: impl Into<Vec<u8>>) -> Ran {
    let input = input.into();
    let work = move || {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // It may refuse the input before reading it all.
        let _ = child.stdin.take().unwrap().write_all(&input);
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap_or(-1), text: format!("{stdout}{stderr}"), stdout }
    };
    tokio::task::spawn_blocking(work).await.unwrap()
}

pub fn program(name: &str) -> Command {
    let mut command = Command::new(tools::binary(name).unwrap());
    command
        .current_dir(tools::root())
        .env("KUBECONFIG", "/nonexistent")
        .env_remove("HTTPS_PROXY")
        .env_remove("https_proxy");
    command
}

pub async fn plugin(cluster: &Cluster, space: &Space, arguments: &str, input: &str) -> Ran {
    let mut command = program("kubectl-jobset");
    command.env("KUBECONFIG", cluster.kubeconfig()).args(["-n", &space.name]).args(arguments.split(' '));
    run(command, input).await
}

/// A client for one of the controller's own TLS ports.
pub fn direct(cluster: &Cluster, port: u16, token: Option<&str>) -> Result<kube::Client> {
    let mut config = kube::Config::new(format!("https://127.0.0.1:{port}").parse()?);
    let pem = std::fs::read(cluster.file("ca.crt"))?;
    config.root_cert = Some(vec![
        <rustls::pki_types::CertificateDer as rustls::pki_types::pem::PemObject>::from_pem_slice(&pem)?.to_vec(),
    ]);
    config.auth_info.token = token.map(Into::into);
    Ok(jobset_runtime::client(config, "test", None)?)
}

/// The reply's code and text.
pub async fn exchange(
    client: &kube::Client,
    request: http::request::Builder,
    body: impl Into<Vec<u8>>,
) -> Result<(u16, String)> {
    let (head, body) = client.send(request.body(body.into().into())?).await?.into_parts();
    Ok((head.status.as_u16(), String::from_utf8(body.collect_bytes().await?.into())?))
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// A plain condition, for `eventually`.
pub fn holds(condition: bool) -> Result<()> {
    condition.then_some(()).context("it has not happened")
}

const UPSTREAMS: &str = "conditions restarts restartsCountTowardsMax terminalState replicatedJobsStatus \
    previousInPlaceRestartAttempt currentInPlaceRestartAttempt";
const UPSTREAMS_OF_STAGE: &str = "name ready succeeded failed active suspended jobRestarts jobRestartsCountTowardsMax";

pub fn crd_without_our_status() -> Value {
    let mut crd = jobset_api::crd();
    let version = crd["spec"]["versions"][0].as_object_mut().unwrap();
    version.remove("selectableFields");
    let fields = version["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"].as_object_mut().unwrap();
    fields.retain(|name, _| UPSTREAMS.split_whitespace().any(|kept| kept == name));
    let of_stage = fields["replicatedJobsStatus"]["items"]["properties"].as_object_mut().unwrap();
    of_stage.retain(|name, _| UPSTREAMS_OF_STAGE.split(' ').any(|kept| kept == name));
    crd
}

pub async fn evict(space: &Space, pod: &str) -> Result<()> {
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
    space.api.post(&format!("{}/{pod}/eviction", space.path("Pod")), &eviction).await?;
    Ok(())
}
