//! `scale`.

use anyhow::{Context, Result, bail, ensure};
use jobset_api::JobSet;
use jobset_api::options::{Defaults, OnScale};
use kube::api::{Patch, PatchParams};
use serde_json::json;

use crate::cli::{DryRun, ScaleOptions};
use crate::cluster::Cluster;
use crate::exit::Exit;
use crate::{lint, output, owner};

pub(crate) async fn run(cluster: &Cluster, options: &ScaleOptions) -> Result<Exit> {
    let ScaleOptions { name, stage, replicas, .. } = options;
    let dry_run = options.change.dry_run;
    let jobset = cluster.get(name).await?;
    let stages: Vec<&str> = jobset.spec.replicated_jobs.iter().map(|each| each.name.as_str()).collect();
    let position = stages.iter().position(|each| each == stage);
    let position =
        position.with_context(|| format!("{name} has no ReplicatedJob {stage}; it has {}", stages.join(", ")))?;
    let current = jobset.spec.replicated_jobs[position].replicas;
    if let Some(expected) = options.current_replicas {
        ensure!(current == expected, "{stage} has {current} replicas, and --current-replicas is {expected}");
    }
    if current == *replicas {
        output::print(format!("jobset/{name} unchanged: {stage} has {current} replicas"))?;
        return Ok(Exit::Success);
    }

    if dry_run == DryRun::Client {
        check_here(&jobset, position, *replicas)?;
    } else {
        let field = format!("/spec/replicatedJobs/{position}/replicas");
        let patch = json!([
            {"op": "add", "path": "/metadata/uid", "value": jobset.metadata.uid},
            {"op": "test", "path": field, "value": current},
            {"op": "replace", "path": field, "value": replicas},
        ]);
        let params = PatchParams { dry_run: dry_run == DryRun::Server, ..PatchParams::default() };
        let mut request = cluster.requests::<JobSet>().patch(name, &params, &Patch::Merge(patch))?;
        request.headers_mut().insert(http::header::CONTENT_TYPE, "application/json-patch+json".parse()?);
        cluster
            .send(request)
            .await?
            .object()
            .with_context(|| format!("cannot scale {stage} from {current} replicas"))?;
    }
    output::print(format!("jobset/{name} scaled: {stage} from {current} to {replicas}{}", dry_run.suffix()))?;
    output::print(consequence(&jobset, position))?;
    owner::warn_that_it_will_undo(&jobset);
    Ok(Exit::Success)
}

/// Admission's own checks, without the controller's defaults.
fn check_here(jobset: &JobSet, position: usize, replicas: i32) -> Result<()> {
    let mut scaled = jobset.clone();
    scaled.spec.replicated_jobs[position].replicas = replicas;
    let errors = jobset_webhook::validate(&scaled, Some(jobset), lint::with_all_gates()).errors;
    if !errors.is_empty() {
        bail!("{}", errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "));
    }
    Ok(())
}

fn consequence(jobset: &JobSet, position: usize) -> &'static str {
    let (options, _) = Defaults::default().options_of(jobset);
    let stage = &jobset.spec.replicated_jobs[position];
    let is_supervised = options.supervise.is_some_and(|names| names.contains(&stage.name));
    let shares_a_world = is_supervised && Defaults::default().options_of_stage(stage).0.min_replicas.is_none();
    match options.on_scale {
        _ if jobset.spec.is_suspended() => "It is suspended, and runs at the new size once it is resumed.",
        Some(OnScale::Restart) => "The run will restart, uncharged: every Job is made again with the new totals.",
        Some(_) if shares_a_world => {
            "The workers will restart in their pods, uncharged, because the size of their world has changed."
        }
        Some(_) => "The run will not restart: the other Jobs are left as they are.",
        None => {
            "The controller's default for jobset-rs/on-scale applies. A warning above says so if that is a restart."
        }
    }
}
