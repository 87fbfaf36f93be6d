//! Warnings for a supervised command under which each pod would train a model of its own.

use jobset_agent_core::launchers::{self, Launcher};
use jobset_api::supervision;
use jobset_syntax::json::{items, text};
use serde_json::Value;

use super::subject::{Stage, Subject};
use crate::verdict::Verdict;

const ON_ONE_NODE: &str = "torchrun with --standalone or --nnodes=1 trains a separate model in each pod; remove that flag, or give independent Jobs jobset-rs/min-replicas";
const ACCELERATE: &str = "accelerate launch reads no rank from variables, so each pod trains a separate model; add --multi_gpu --num_machines=$(WORLD_SIZE) --machine_rank=$(NODE_RANK) --main_process_ip=$(MASTER_ADDR) --main_process_port=$(MASTER_PORT) and --num_processes, or start the script with torchrun";
const DEEPSPEED: &str =
    "deepspeed knows of no other pod, so each trains a separate model; start the script with torchrun";
const PYTHON: &str = "under plain python each pod trains a separate model, unless the script joins the others as env:// does. Transformers' Trainer needs torchrun, and Lightning needs num_nodes. Start the script with torchrun, or pass it $(WORLD_SIZE)";

pub(super) fn warn(subject: &Subject<'_>, supervised: &[String], verdict: &mut Verdict) {
    let stages = || subject.stages().filter(|stage| supervised.contains(&stage.job.name));
    let has_quorum = |stage: &Stage<'_>| subject.config.defaults.options_of_stage(stage.job).0.min_replicas.is_some();
    let pods_of_job = |stage: &Stage<'_>| stage.job_spec["parallelism"].as_i64().unwrap_or(1);
    let sizes = stages().filter(|stage| !has_quorum(stage));
    let sizes = sizes.map(|stage| pods_of_job(&stage).saturating_mul(stage.job.replicas.into()));
    let pods_together = sizes.fold(0, i64::saturating_add);
    for stage in stages() {
        let world_size = if has_quorum(&stage) { pods_of_job(&stage) } else { pods_together };
        if world_size > 1
            && let Some(worker) = supervision::worker_of(&stage.job_spec["template"])
            && let Some(objection) = objection(&stage.pod_spec()["containers"][worker])
        {
            verdict.warn(format!("{}.template.spec.template.spec.containers[{worker}].command", stage.path), objection);
        }
    }
}

fn objection(worker: &Value) -> Option<&'static str> {
    let words: Vec<&str> = items(&worker["command"]).iter().chain(items(&worker["args"])).map(text).collect();
    let found = launchers::find(&words.join(" "));
    let values = items(&worker["env"]).iter().map(|variable| text(&variable["value"]));
    let mut settings = words.iter().copied().chain(values);
    let is_told_its_place =
        settings.any(|text| ["WORLD_SIZE", "RANK", "NNODES"].iter().any(|name| text.contains(name)));
    if launchers::is_on_one_node(&found) {
        Some(ON_ONE_NODE)
    } else if found.contains(&Launcher::Accelerate { has_rank: false }) {
        Some(ACCELERATE)
    } else if found.contains(&Launcher::DeepSpeed { has_peers: false }) {
        Some(DEEPSPEED)
    } else {
        (launchers::is_plain_python(&found) && !is_told_its_place).then_some(PYTHON)
    }
}
