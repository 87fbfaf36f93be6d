//! `retry`: an ended JobSet again, under a new name. The old one is left alone.

mod claims;
mod names;
mod queue;
mod stages;

use anyhow::{Context, Result, ensure};
use jobset_api::{JobSet, keys};
use kube::api::PostParams;
use serde_json::{Value, json};

use crate::cli::{DryRun, Form, RetryOptions};
use crate::cluster::{Cluster, MANAGER};
use crate::exit::Exit;
use crate::output::{self, safe};

/// What belongs to one run.
const DROPPED_ANNOTATIONS: [&str; 3] = [keys::TERMINATE, keys::RESTART, queue::LAST_APPLIED];

pub(crate) async fn run(cluster: &Cluster, options: &RetryOptions, form: Form) -> Result<Exit> {
    let old = cluster.get(&options.name).await?;
    ensure!(old.terminal_state().is_some(), "{0} has not ended; `kubectl jobset restart {0}` restarts it", old.name());
    let mut new = JobSet::default();
    new.metadata.namespace.clone_from(&old.metadata.namespace);
    new.metadata.labels.clone_from(&old.metadata.labels);
    new.metadata.annotations.clone_from(&old.metadata.annotations);
    if let Some(annotations) = &mut new.metadata.annotations {
        annotations.retain(|key, _| !DROPPED_ANNOTATIONS.contains(&key.as_str()));
    }
    new.spec = old.spec.clone();

    queue::take_back(&mut new, &old, cluster).await;
    if options.skip_completed {
        stages::leave_out_completed(&mut new, &old)?;
    }
    claims::mount_retained(&mut new, &old);
    let name = match &options.new_name {
        Some(name) => name.clone(),
        None => names::next_free(cluster, &old).await?,
    };
    names::rename(&mut new, &old, &name, cluster).await;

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

fn warn(text: &str) {
    eprintln!("warning: {}", safe(text));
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
