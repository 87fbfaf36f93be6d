//! The run that has the bad day: three pods, each with a node to itself.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jobset_api::keys;
use jobset_testkit::fixtures::{Edit, jobset, stage};
use jobset_testkit::tools;
use serde_json::{Value, json};

use super::trainer::{COLLECTIVE_TIMEOUT, SAVES_EACH_MINUTE, SHARED_FOLDER, STEP_TIME, STEPS_FILE, STEPS_PER_MINUTE};

const RANKS: i32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Saves {
    AlsoAtSigterm,
    /// It has no handler for SIGTERM. `waits` gives it `checkpoint-wait`.
    EachMinute {
        waits: bool,
    },
}

/// `shared` is the host's folder that the pods share. `torch` is a prefix that has PyTorch.
pub(super) fn of(is_ours: bool, shared: &Path, torch: Option<&Path>, saves: Saves) -> Result<Value> {
    let (program, command, mut variables) = match torch {
        Some(prefix) => {
            std::fs::write(shared.join("train.py"), torch_script(saves)?)?;
            let path = json!({"name": "PATH", "value": format!("{}/bin:/bin", prefix.display())});
            // PyTorch names a cache for its user, and the image has no list of users.
            let user = json!({"name": "USER", "value": "root"});
            (prefix.to_owned(), json!(["torchrun", format!("{SHARED_FOLDER}/train.py")]), vec![path, user])
        }
        None => (std::env::current_exe()?, json!([std::env::current_exe()?, "train"]), Vec::new()),
    };
    if saves != Saves::AlsoAtSigterm {
        variables.push(json!({"name": SAVES_EACH_MINUTE, "value": "1"}));
    }
    if !is_ours {
        variables.extend(torch_variables());
    }
    let libraries = ["/lib", "/lib64", "/usr/lib"].map(Path::new).into_iter().filter(|folder| folder.exists());
    let lent = libraries.chain([&*program]).map(|path| (path, path)).chain([(shared, Path::new(SHARED_FOLDER))]);
    let (volumes, mounts): (Vec<Value>, Vec<Value>) = (lent.enumerate())
        .map(|(number, (path, target))| {
            let name = format!("host-{number}");
            (
                json!({"name": name, "hostPath": {"path": path}}),
                json!({"name": name, "mountPath": target, "readOnly": path == target}),
            )
        })
        .unzip();
    let apart = json!([{"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}]);
    let pod = json!({
        "restartPolicy": "Never",
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}},
        "containers": [{"name": "main", "image": "busybox:1.37", "command": command, "env": variables, "volumeMounts": mounts}],
        "volumes": volumes,
    });
    let run = jobset("js", [stage("node", RANKS).with_pod("/spec", pod).with("/template/spec/backoffLimit", 0)]);
    if !is_ours {
        return Ok(run.with("/spec/failurePolicy/maxRestarts", 10));
    }
    Ok(run
        .annotated(keys::PROFILE, "LongRun")
        .annotated(keys::RESTART_BACKOFF, "None")
        .annotated(keys::SUPERVISE, "node")
        .annotated(keys::PROGRESS_PATTERN, r"step (?P<step>\d+)")
        .annotated(keys::CHECKPOINT_PATTERN, r"saved (?P<step>\d+)")
        .annotated(keys::CHECKPOINT_WAIT, if saves == (Saves::EachMinute { waits: true }) { "5m" } else { "None" })
        .annotated(keys::STALL_TIMEOUT, &format!("{}s", COLLECTIVE_TIMEOUT.as_secs())))
}

/// Those that supervision would set.
fn torch_variables() -> [Value; 4] {
    let index = json!({"fieldRef": {"fieldPath": format!("metadata.labels['{}']", keys::JOB_INDEX)}});
    [
        json!({"name": "PET_NNODES", "value": RANKS.to_string()}),
        json!({"name": "PET_NODE_RANK", "valueFrom": index}),
        json!({"name": "PET_MASTER_ADDR", "value": "js-node-0-0.js"}),
        json!({"name": "PET_MASTER_PORT", "value": "29500"}),
    ]
}

/// The manual's recipe, at the light trainer's pace and with its timeout and its record of steps.
fn torch_script(saves: Saves) -> Result<String> {
    let recipe = std::fs::read_to_string(tools::root().join("examples/recipes/pytorch.yaml"))?;
    let (_, indented) = recipe.split_once("train.py: |\n").context("the recipe has no script")?;
    let lines = indented.lines().take_while(|line| *line != "---").map(|line| line.get(4..).unwrap_or_default());
    let mut script = format!("import datetime, time\nBEGAN = time.time_ns()\n{}", lines.collect::<Vec<_>>().join("\n"));
    let record = format!(r#"dist.get_rank() or print(step, BEGAN, file=open("{SHARED_FOLDER}/{STEPS_FILE}", "a"))"#);
    let mut changes = vec![
        ("3000", "30000".to_owned()),
        (r#"("gloo")"#, format!(r#"("gloo", timeout=datetime.timedelta(seconds={}))"#, COLLECTIVE_TIMEOUT.as_secs())),
        ("optimizer.step()", format!("optimizer.step(); time.sleep({}); {record}", STEP_TIME.as_secs_f64())),
    ];
    if saves != Saves::AlsoAtSigterm {
        changes.push(("signal.signal(signal.SIGTERM, lambda *_: stop.set())", String::new()));
        changes.push(("step % 100 == 0", format!("step % {STEPS_PER_MINUTE} == 0")));
    }
    for (old, new) in changes {
        ensure!(script.contains(old), "the recipe no longer has {old}");
        script = script.replace(old, &new);
    }
    Ok(script)
}

#[test]
fn the_recipe_still_takes_the_benchmarks_changes() {
    assert!(
        torch_script(Saves::EachMinute { waits: true }).unwrap().contains("\n    optimizer.step(); time.sleep(0.25); ")
    );
}
