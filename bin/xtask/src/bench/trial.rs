//! One controller on its own cluster. Its progress is read from the audit log, which costs the server nothing.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt};
use jobset_testkit::fixtures::{Edit, jobset, training_stage};
use jobset_testkit::{Cluster, ClusterSetup, Controller, ControllerSetup, Process, Record, Relay, Space, tools};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use tokio::time::{Instant, sleep};

/// Added to each reply, as between a pod and a managed control plane.
const LATENCY: Duration = Duration::from_millis(10);
const TIME_LIMIT: Duration = Duration::from_mins(30);

pub fn is_ours(binary: &Path) -> bool {
    binary.ends_with("jobset-controller")
}

pub struct Trial {
    pub controller: Controller,
    pub setup: ControllerSetup,
    _relay: Relay,
    pub cluster: Cluster,
    pub space: Space,
    /// In the audit log.
    position: u64,
    pub writes: u32,
    pub refused_writes: u32,
}

impl Trial {
    pub async fn start(binary: &Path) -> Result<Self> {
        let cluster = ClusterSetup::without_pods().start().await?;
        let relay = Relay::start(cluster.port, LATENCY).await?;
        let kubeconfig = cluster.kubeconfig_for(&cluster.token("controller"), relay.port)?;
        let setup = ControllerSetup {
            kubeconfig: Some(kubeconfig),
            supervises: is_ours(binary),
            ..ControllerSetup::of(binary)
        };
        let controller = setup.start(&cluster).await?;
        let space = cluster.namespace("bench").await?;
        Ok(Self { controller, setup, _relay: relay, cluster, space, position: 0, writes: 0, refused_writes: 0 })
    }

    pub fn process(&self) -> &Process {
        &self.controller.process
    }

    /// Kills the controller, and takes its webhooks out of force.
    pub fn stop_controller(&mut self) -> Result<()> {
        self.controller.process.kill();
        let kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations";
        tools::output(self.cluster.command("kubectl")?.args(["delete", kinds, "--all"]))?;
        Ok(())
    }

    /// Our chart sends only exclusively placed pods to the webhook, and upstream's sends every JobSet's.
    pub fn register_as_installed(&self) -> Result<()> {
        if !is_ours(&self.setup.binary) {
            return Ok(());
        }
        let without_pods = r#"[{"op": "remove", "path": "/webhooks/1"}]"#;
        for kind in ["mutatingwebhookconfiguration", "validatingwebhookconfiguration"] {
            tools::output(self.cluster.command("kubectl")?.args([
                "patch",
                kind,
                "jobset-testkit",
                "--type=json",
                "-p",
                without_pods,
            ]))?;
        }
        Ok(())
    }

    pub fn spawn_controller(&mut self, binary: &Path) -> Result<()> {
        binary.clone_into(&mut self.setup.binary);
        self.setup.supervises = is_ours(binary);
        self.controller = self.setup.spawn(&self.cluster)?;
        Ok(())
    }

    pub fn new_writes(&mut self) -> Result<Vec<Record>> {
        let mut records = self.cluster.audit_from(&mut self.position)?;
        records.retain(Record::is_write);
        for record in &records {
            self.writes += 1;
            self.refused_writes += u32::from(record.code >= 400);
        }
        Ok(records)
    }

    /// Waits for accepted writes to this many objects, and returns the time of the last.
    pub async fn await_writes(&mut self, count: i32, counts: impl Fn(&Record) -> bool) -> Result<Timestamp> {
        let deadline = Instant::now() + TIME_LIMIT;
        let mut names = HashSet::new();
        loop {
            for record in self.new_writes()?.into_iter().filter(|record| record.code < 300 && counts(record)) {
                names.insert(record.name);
                if names.len() == usize::try_from(count)? {
                    return Ok(record.at);
                }
            }
            self.controller.process.check()?;
            ensure!(Instant::now() < deadline, "only {} of {count} writes came", names.len());
            sleep(Duration::from_millis(20)).await;
        }
    }

    /// The seconds from the start of `cause` until this many objects have been written to. Then it settles.
    pub async fn time(
        &mut self,
        cause: impl AsyncFnOnce(&Space) -> Result<()>,
        count: i32,
        counts: impl Fn(&Record) -> bool,
    ) -> Result<f64> {
        let began = Timestamp::now();
        cause(&self.space).await?;
        let ended = self.await_writes(count, counts).await?;
        self.settle().await?;
        Ok(ended.duration_since(began).as_secs_f64())
    }

    /// Waits until two seconds pass with no write.
    pub async fn settle(&mut self) -> Result<()> {
        self.new_writes()?;
        sleep(Duration::from_secs(2)).await;
        while !self.new_writes()?.is_empty() {
            sleep(Duration::from_secs(2)).await;
        }
        Ok(())
    }

    /// Returns the seconds until the Jobs of [`wide_jobset`] exist.
    pub async fn start_wide(&mut self, size: i32) -> Result<f64> {
        let create = async |space: &Space| Ok(space.create(&wide_jobset(size)).await.map(drop)?);
        self.time(create, size, Record::created_a_job).await
    }
}

/// Its Jobs are named `wide-w-0` and so on.
pub fn wide_jobset(size: i32) -> Value {
    jobset("wide", [training_stage("w", size)]).with("/spec/failurePolicy/maxRestarts", 1)
}

/// Copies of `model`, with an index after its name.
pub async fn create_all(space: &Space, indexes: Range<i32>, model: &Value) -> Result<()> {
    let prefix = jobset_syntax::json::text(&model["metadata"]["name"]);
    let copy = |index: i32| model.clone().with("/metadata/name", format!("{prefix}{index}"));
    for_each(indexes, async |index| Ok(space.create(&copy(index)).await.map(drop)?)).await
}

pub async fn for_each(indexes: Range<i32>, action: impl AsyncFn(i32) -> Result<()>) -> Result<()> {
    futures::stream::iter(indexes).map(|index| action(index)).buffer_unordered(16).try_collect().await
}

/// Makes a Job's pods, as running and ready on one node, and has the Job say so.
pub async fn run_job(space: &Space, job: &str, node: &str) -> Result<Vec<Value>> {
    let stored = jobset_testkit::eventually(job, async || Ok(space.get("Job", job).await?)).await?;
    let mut pods = Vec::new();
    for index in 0..stored["spec"]["parallelism"].as_i64().unwrap_or(1) {
        let name = format!("{job}-{index}");
        let pod = pod_of(&stored)
            .with("/metadata/name", &*name)
            .with("/spec/nodeName", node)
            .with("/spec/serviceAccountName", "default");
        space.create(&pod.annotated(jobset_syntax::pod::COMPLETION_INDEX, &index.to_string())).await?;
        let status =
            serde_json::json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
        pods.push(space.patch("Pod", &format!("{name}/status"), &status).await?);
    }
    space.set_job(job, "ready").await?;
    Ok(pods)
}

/// A pod as the Job controller would make it, with a name that lacks its suffix.
pub fn pod_of(job: &Value) -> Value {
    let name = jobset_syntax::json::text(&job["metadata"]["name"]);
    let owner = serde_json::json!({"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job["metadata"]["uid"], "controller": true});
    let pod = job["spec"]["template"].clone().with("/apiVersion", "v1").with("/kind", "Pod");
    pod.with("/metadata/name", format!("{name}-")).with("/metadata/ownerReferences", serde_json::json!([owner]))
}
