//! Supervised pods. Each runs the real agent on this machine, with a script in place of its worker's command.

use std::collections::HashMap;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use jobset_agent_core::setup::{AUTHORITY_FILE, TOKEN_FILE};
use jobset_api::keys;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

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
            if is_deleted && !was_told && exit_code.is_none() {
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
        std::fs::write(folder.join(TOKEN_FILE), agent_token(api, &serde_json::json!(pod)).await?)?;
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
