//! Supervised pods. Each runs the real agent on this machine, with a script in place of its worker's command.

use std::collections::HashMap;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use jobset_agent_core::setup::{AUTHORITY_FILE, TOKEN_FILE};
use jobset_api::keys;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::script::{State, setting};
use super::simulate;
use crate::agent::agent_token;
use crate::processes::Spawner;
use crate::{Api, Process, tools};

pub(super) struct Agents {
    spawner: Spawner,
    /// By the UID of their pod, with whether each has been told to stop.
    running: HashMap<String, (Process, bool)>,
}

impl Agents {
    pub(super) fn new(spawner: Spawner) -> Self {
        Self { spawner, running: HashMap::new() }
    }

    /// Starts and stops agents as a kubelet would. Returns the state of each pod that has one, by UID.
    pub(super) async fn tick(&mut self, api: &Api, pods: &[Arc<Pod>]) -> HashMap<String, State> {
        let mut before = std::mem::take(&mut self.running);
        let mut states = HashMap::new();
        for pod in pods.iter().filter(|pod| pod.annotations().contains_key(keys::AGENT_AUTHORITY)) {
            let uid = pod.uid().unwrap_or_default();
            let is_deleted = pod.metadata.deletion_timestamp.is_some();
            let agent = match before.remove(&uid) {
                None if !is_deleted => self.start(api, pod).await.ok().map(|process| (process, false)),
                agent => agent,
            };
            let Some((mut process, was_told)) = agent else { continue };
            let exit_code = process.exit_code();
            let node_stops = std::fs::remove_file(self.spawner.folder.join(&uid).join("node-stops")).is_ok();
            if node_stops {
                let _ = tell_of_shutdown(api, pod).await;
            }
            if (is_deleted || node_stops) && !was_told && exit_code.is_none() {
                let _ = process.signal("TERM");
            }
            states.insert(uid.clone(), exit_code.map_or(State::Ready, State::Exited));
            self.running.insert(uid, (process, is_deleted));
        }
        states
    }

    async fn start(&self, api: &Api, pod: &Pod) -> Result<Process> {
        let folder = self.spawner.folder.join(pod.uid().unwrap_or_default());
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join(TOKEN_FILE), agent_token(api, &json!(pod)).await?)?;
        std::fs::write(folder.join(AUTHORITY_FILE), &pod.annotations()[keys::AGENT_AUTHORITY])?;

        let commands =
            pod.spec.iter().flat_map(|spec| &spec.containers).filter_map(|container| container.command.as_deref());
        let wrapper = commands.filter_map(|command| command.get(1..5)).find(|words| words[0] == "supervise");
        let mut agent = Command::new(tools::binary("jobset-agent")?);
        agent.args(wrapper.context("no container has the agent")?).args([
            "sh",
            "-c",
            include_str!("worker.sh"),
            "worker",
        ]);
        agent.args([setting(pod, simulate::STEPS).unwrap_or("20"), setting(pod, simulate::FAULTS).unwrap_or_default()]);
        agent.env("JOBSET_AGENT_HOME", &folder).env("JOBSET_AGENT_CREDENTIALS", &folder);
        self.spawner.spawn(&pod.name_any(), &mut agent)
    }
}

async fn tell_of_shutdown(api: &Api, pod: &Pod) -> kube::Result<Value> {
    let condition = json!({
        "type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet",
        "message": "the node is shutting down", "lastTransitionTime": Time(Timestamp::now()),
    });
    let path = format!("/api/v1/namespaces/{}/pods/{}/status", pod.namespace().unwrap_or_default(), pod.name_any());
    let others = pod.status.iter().flat_map(|status| status.conditions.iter().flatten()).map(|each| json!(each));
    api.patch(
        &path,
        &json!({"status": {"reason": "Terminated", "conditions": others.chain([condition]).collect::<Value>()}}),
    )
    .await
}
