//! `retry`: an ended JobSet again, under a new name. The old one is left alone.
//!
//! Each file mends one thing that would keep a plain copy from working, or refuses where it cannot.

mod claims;
mod hosts;
mod names;
mod queue;
mod selectors;
mod stages;

use anyhow::{Context, Result, bail, ensure};
use jobset_api::{JobSet, keys};
use kube::api::PostParams;
use serde_json::{Value, json};

use crate::cli::{DryRun, Form, RetryOptions};
use crate::cluster::{Cluster, MANAGER};
use crate::exit::Exit;
use crate::output::{self, warn};
use crate::owner;

/// What belongs to one run.
const DROPPED_ANNOTATIONS: [&str; 3] = [keys::TERMINATE, keys::RESTART, queue::LAST_APPLIED];

pub(crate) async fn run(cluster: &Cluster, options: &RetryOptions, form: &Form) -> Result<Exit> {
    let old = cluster.get(&options.name).await?;
    ensure!(old.terminal_state().is_some(), "{0} has not ended; `kubectl jobset restart {0}` restarts it", old.name());
    if let Some(owner) = owner::of(&old) {
        bail!(
            "{owner} owns {}, and a copy would run outside its control and its queue; run the owner again",
            old.name()
        );
    }
    let mut new = JobSet::default();
    new.metadata.namespace.clone_from(&old.metadata.namespace);
    new.metadata.labels.clone_from(&old.metadata.labels);
    new.metadata.annotations.clone_from(&old.metadata.annotations);
    if let Some(annotations) = &mut new.metadata.annotations {
        annotations.retain(|key, _| !DROPPED_ANNOTATIONS.contains(&key.as_str()));
    }
    new.spec = old.spec.clone();

    queue::take_back(&mut new, &old, cluster).await;
    let retained = claims::retained(&old, cluster).await?;
    if options.skip_completed {
        stages::leave_out_completed(&mut new, &old, &retained)?;
    }
    let name = match &options.new_name {
        Some(name) => name.clone(),
        None => names::next_free(cluster, &old).await?,
    };
    new.metadata.name = Some(name.clone());
    claims::carry_over(&mut new, &old, &retained, cluster).await?;
    hosts::follow_the_name(&mut new, &old, cluster).await?;
    selectors::follow_the_name(&mut new, &old, options.new_name.is_some())?;

    let dry_run = options.change.dry_run;
    let stored = create(cluster, json!(new), dry_run).await.with_context(|| format!("cannot create {name}"))?;
    if form.is_data() {
        output::print_data(&stored, form)?;
    } else {
        output::print(format!("jobset/{name} created{}", dry_run.suffix()))?;
    }
    Ok(Exit::Success)
}

async fn create(cluster: &Cluster, jobset: Value, dry_run: DryRun) -> Result<Value> {
    if dry_run == DryRun::Client {
        return Ok(jobset);
    }
    let params = PostParams { dry_run: dry_run == DryRun::Server, field_manager: Some(MANAGER.to_owned()) };
    cluster.send(cluster.requests::<JobSet>().create(&params, jobset.to_string().into_bytes())?).await?.object()
}

/// Changes each stage's pod template, given the stage's name.
fn edit_pods(jobset: &mut JobSet, mut edit: impl FnMut(&str, &mut Value)) {
    for stage in &mut jobset.spec.replicated_jobs {
        let mut template = stage.template.to_json();
        if let Some(pod) = template.pointer_mut("/spec/template").filter(|pod| pod["spec"].is_object()) {
            edit(&stage.name, pod);
        }
        stage.template = jobset_api::JobTemplate::from_json(&template);
    }
}

/// Each stage's name and pod template.
fn pods(jobset: &JobSet) -> impl Iterator<Item = (&str, Value)> {
    let stages = jobset.spec.replicated_jobs.iter();
    stages.map(|stage| (stage.name.as_str(), stage.template.to_json()["spec"]["template"].clone()))
}
