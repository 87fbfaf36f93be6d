//! Which JobSets can be supervised. Admission and the planner both ask here.

use std::collections::HashMap;

use jobset_syntax::json::{items, only, text};
use jobset_syntax::quantity::Quantity;
use jobset_syntax::{devices, pod};
use serde_json::Value;

use crate::{DependsOnStatus, JobSetSpec, RestartStrategy, keys};

/// The names of what the controller adds to a pod.
pub const INIT_CONTAINER: &str = "jobset-agent";
pub const HOME_VOLUME: &str = "jobset-agent";
pub const CREDENTIALS_VOLUME: &str = "jobset-agent-credentials";

/// The annotation on a pod template that names its main container.
pub const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";
/// Enough to copy one file at once, and less than the whole CPU that would pin a pod to one NUMA node.
const CPU_OF_INSTALLER: &str = "900m";

/// The position of the worker among the containers of a pod template.
///
/// It is the default container, or else the only one with accelerators, or else the first.
pub fn worker_of(pod: &Value) -> Option<usize> {
    let containers = items(&pod["spec"]["containers"]);
    let named = &pod["metadata"]["annotations"][DEFAULT_CONTAINER];
    if !named.is_null() {
        return containers.iter().position(|container| container["name"] == *named);
    }
    match containers_with_accelerators(pod)[..] {
        [only] => Some(only),
        _ => (!containers.is_empty()).then_some(0),
    }
}

/// Their positions.
pub fn containers_with_accelerators(pod: &Value) -> Vec<usize> {
    let containers = items(&pod["spec"]["containers"]).iter().enumerate();
    containers.filter(|(_, container)| devices::has_accelerators(container)).map(|(position, _)| position).collect()
}

/// The init container asks for no more than the worker, so the pod's totals and its QoS class stay as they are.
pub fn resources_of_installer(worker: &Value) -> Value {
    let mut parts = ["requests", "limits"].map(|part| (part, only(&worker["resources"][part], &["cpu", "memory"])));
    let nanos = |amount: &Value| Quantity::from_json(amount).map(Quantity::nanos);
    let most = Value::from(CPU_OF_INSTALLER);
    for cpu in parts.iter_mut().filter_map(|(_, amounts)| amounts.get_mut("cpu")) {
        if nanos(cpu) > nanos(&most) {
            cpu.clone_from(&most);
        }
    }
    parts.into_iter().filter(|(_, amounts)| !amounts.is_empty()).collect()
}

/// How one stage waits for supervised stages, directly or through others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Waits {
    #[default]
    ForNone,
    UntilReady,
    UntilComplete,
}

/// For each stage, in order.
pub fn waits(spec: &JobSetSpec, supervised: &[String]) -> Vec<Waits> {
    let mut by_name: HashMap<&str, Waits> = HashMap::new();
    let mut all = Vec::new();
    let mut follows_one = false;
    for stage in &spec.replicated_jobs {
        let mut waits = if follows_one && spec.starts_in_order() { Waits::UntilReady } else { Waits::ForNone };
        for dependency in &stage.depends_on {
            let direct = match dependency.status {
                _ if !supervised.contains(&dependency.name) => Waits::ForNone,
                DependsOnStatus::DependencyReady => Waits::UntilReady,
                _ => Waits::UntilComplete,
            };
            waits = waits.max(direct).max(by_name.get(dependency.name.as_str()).copied().unwrap_or_default());
        }
        follows_one |= supervised.contains(&stage.name);
        by_name.insert(&stage.name, waits);
        all.push(waits);
    }
    all
}

/// What keeps these stages from being supervised: the path of each field, and what to write there.
///
/// `templates` are the Job templates of all the stages, in order.
pub fn obstacles<'a>(
    spec: &JobSetSpec,
    templates: impl Iterator<Item = &'a Value>,
    supervised: &[String],
) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for name in supervised.iter().filter(|name| !spec.replicated_jobs.iter().any(|stage| stage.name == **name)) {
        let names: Vec<&str> = spec.replicated_jobs.iter().take(10).map(|stage| stage.name.as_str()).collect();
        let problem = format!("{name:?} is no ReplicatedJob; write one or more of {}", names.join(", "));
        found.push((format!("metadata.annotations[{}]", keys::SUPERVISE), problem));
    }
    if spec.restart_strategy() == RestartStrategy::InPlaceRestart {
        let problem = "cannot be InPlaceRestart in a supervised run, whose agent restarts the workers itself; remove the field and your own agent";
        found.push(("spec.failurePolicy.restartStrategy".to_owned(), problem.to_owned()));
    }
    let stages = spec.replicated_jobs.iter().zip(templates).zip(waits(spec, supervised)).enumerate();
    for (position, ((_, template), waits)) in stages.filter(|(_, ((stage, _), _))| supervised.contains(&stage.name)) {
        let mut refuse = |field: &str, problem: &str| {
            found.push((format!("spec.replicatedJobs[{position}].{field}"), problem.to_owned()));
        };
        if waits == Waits::UntilComplete {
            refuse(
                "dependsOn",
                "cannot wait for another supervised stage to complete, because they are one run; supervise only one of them",
            );
        }
        check_job(&template["spec"], &mut refuse);
        check_pod(&template["spec"]["template"], &mut refuse);
    }
    found
}

fn check_job(job: &Value, refuse: &mut impl FnMut(&str, &str)) {
    let parallelism = job["parallelism"].as_i64().unwrap_or(1);
    if job["completions"].as_i64().unwrap_or(1) != parallelism {
        refuse(
            "template.spec.completions",
            &format!("must equal parallelism in a supervised stage, whose pods all run together; write {parallelism}"),
        );
    }
    if job["completionMode"] == "NonIndexed" {
        refuse("template.spec.completionMode", "must be Indexed in a supervised stage, so that each pod has a rank");
    }
    for field in ["backoffLimitPerIndex", "successPolicy"].into_iter().filter(|field| !job[field].is_null()) {
        refuse(
            &format!("template.spec.{field}"),
            "cannot be used in a supervised stage, whose pods fail and succeed together; remove it",
        );
    }
}

fn check_pod(pod: &Value, refuse: &mut impl FnMut(&str, &str)) {
    let spec = &pod["spec"];
    match worker_of(pod) {
        Some(worker) if items(&spec["containers"][worker]["command"]).is_empty() => refuse(
            &format!("template.spec.template.spec.containers[{worker}].command"),
            "is needed in a supervised stage, because the agent cannot read the image's entrypoint; write it out, as in [torchrun, train.py]",
        ),
        Some(_) => {}
        None => refuse(
            &format!("template.spec.template.metadata.annotations[{DEFAULT_CONTAINER}]"),
            "must name one of the pod's containers, which is then the worker",
        ),
    }
    if spec["os"]["name"] == "windows" {
        refuse("template.spec.template.spec.os.name", "must be linux in a supervised stage");
    }
    let has_our_volume =
        items(&spec["volumes"]).iter().any(|volume| [HOME_VOLUME, CREDENTIALS_VOLUME].contains(&text(&volume["name"])));
    if has_our_volume || pod::containers(spec).any(|container| container["name"] == INIT_CONTAINER) {
        refuse(
            "template.spec.template.spec",
            &format!(
                "cannot have a container or a volume named {INIT_CONTAINER} or {CREDENTIALS_VOLUME}, which supervision adds; rename it"
            ),
        );
    }
}
