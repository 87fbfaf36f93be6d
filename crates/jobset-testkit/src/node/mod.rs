//! Simulated nodes: what a kubelet and a storage provisioner would tell the API server.

mod agents;
mod examples;
mod logs;
mod script;
pub mod simulate;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, future};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use kube::api::DeleteParams;
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::Instant;

use self::agents::Agents;
use self::script::State;
use crate::api::connect;
use crate::processes::Spawner;
use crate::{Api, free_port};

/// Two to a rack, under the label `example.com/rack`.
const NODES: u32 = 8;
const TICK: Duration = Duration::from_millis(40);

/// Dropping it stops the nodes.
pub(crate) struct Nodes {
    _stop: oneshot::Sender<()>,
}

/// The nodes get their own thread, so that they outlive the runtime of the test that started them.
pub(crate) async fn start(kubeconfig: PathBuf, spawner: Spawner) -> Result<Nodes> {
    let api = connect(&kubeconfig).await?;
    let port = free_port();
    for index in 0..NODES {
        api.post("/api/v1/nodes", &node(index, port)).await?;
    }
    let (stop, stopped) = oneshot::channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::spawn(move || {
        runtime.block_on(async {
            tokio::select! {
                _ = stopped => {}
                Err(error) = async { run(connect(&kubeconfig).await?, port, spawner).await } => {
                    eprintln!("the simulated nodes have stopped: {error:#}");
                }
            }
        });
    });
    Ok(Nodes { _stop: stop })
}

fn node(index: u32, kubelet_port: u16) -> Value {
    let name = format!("simulated-{index}");
    let capacity = json!({
        "cpu": "10k", "memory": "100Ti", "ephemeral-storage": "100Ti", "pods": "1k", "nvidia.com/gpu": "1k", "google.com/tpu": "1k",
    });
    json!({
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, "example.com/rack": format!("rack-{}", index / 2)}},
        "status": {
            "capacity": capacity,
            "conditions": [{"type": "Ready", "status": "True"}],
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
        },
    })
}

async fn run(api: Api, port: u16, spawner: Spawner) -> Result<()> {
    let (pods, pod_writer) = reflector::store::<Pod>();
    let (claims, claim_writer) = reflector::store::<PersistentVolumeClaim>();
    let all = watcher::Config::default();
    let pod_watch = watcher(kube::Api::all(api.client.clone()), all.clone()).default_backoff().reflect(pod_writer);
    let claim_watch = watcher(kube::Api::all(api.client.clone()), all).default_backoff().reflect(claim_writer);
    let kubelet = async {
        let mut running = HashMap::new();
        let mut agents = Agents::new(spawner);
        let mut provisioned = HashSet::new();
        loop {
            tick(&api, &pods, &mut running, &mut agents).await;
            provision(&api, &claims, &mut provisioned).await;
            tokio::time::sleep(TICK).await;
        }
    };
    tokio::select! {
        _ = future::join3(pod_watch.count(), claim_watch.count(), kubelet) => Ok(()),
        outcome = logs::serve(port, pods.clone()) => outcome,
    }
}

/// `running` has, by UID, when each pod arrived and the state last reported for it.
async fn tick(
    api: &Api,
    pods: &Store<Pod>,
    running: &mut HashMap<String, (Instant, Option<State>)>,
    agents: &mut Agents,
) {
    let mut pods = pods.state();
    pods.retain(|pod| {
        pod.spec.as_ref().and_then(|spec| spec.node_name.as_ref()).is_some_and(|node| node.starts_with("simulated-"))
    });
    let of_agents = agents.tick(api, &pods).await;
    let mut before = std::mem::take(running);
    let steps = pods.iter().map(|pod| {
        let uid = pod.uid().unwrap_or_default();
        let (arrived, reported) = before.remove(&uid).unwrap_or((Instant::now(), None));
        let state = of_agents.get(&uid).copied().or_else(|| script::state(pod, arrived.elapsed(), reported));
        async move { (uid, (arrived, advance(api, pod, state, reported).await.unwrap_or(reported))) }
    });
    *running = futures::stream::iter(steps).buffer_unordered(16).collect().await;
}

async fn advance(api: &Api, pod: &Pod, state: Option<State>, reported: Option<State>) -> kube::Result<Option<State>> {
    let Some(state) = state else { return Ok(reported) };
    let namespace = pod.namespace().unwrap_or_default();
    let name = pod.name_any();
    if Some(state) != reported {
        let patch = json!({"metadata": {"uid": pod.uid()}, "status": script::status(pod, state)});
        api.patch(&format!("/api/v1/namespaces/{namespace}/pods/{name}/status"), &patch).await?;
    } else if pod.metadata.deletion_grace_period_seconds.is_some_and(|seconds| seconds > 0)
        && matches!(state, State::Exited(_))
    {
        let preconditions = kube::api::Preconditions { uid: pod.uid(), resource_version: None };
        let now = DeleteParams::default().grace_period(0).preconditions(preconditions);
        kube::Api::<Pod>::namespaced(api.client.clone(), &namespace).delete(&name, &now).await?;
    }
    Ok(Some(state))
}

/// Gives each claim a volume, without which the scheduler would not place its pods.
async fn provision(api: &Api, claims: &Store<PersistentVolumeClaim>, done: &mut HashSet<String>) {
    for claim in claims.state().iter().filter(|claim| done.insert(claim.uid().unwrap_or_default())) {
        let spec = json!(claim.spec);
        let volume = json!({
            "metadata": {"generateName": "simulated-"},
            "spec": {
                "claimRef": {"namespace": claim.namespace(), "name": claim.name_any(), "uid": claim.uid()},
                "accessModes": spec["accessModes"],
                "capacity": spec["resources"]["requests"],
                "storageClassName": spec["storageClassName"],
                "csi": {"driver": "simulated.example.com", "volumeHandle": claim.uid()},
            },
        });
        // A claim that stays unbound shows up in whatever waits for its pods.
        let _ = api.post("/api/v1/persistentvolumes", &volume).await;
    }
}
