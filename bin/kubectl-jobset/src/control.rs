//! The commands that follow or change one JobSet.

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, bail};
use futures::StreamExt;
use jobset_api::wait::{WaitError, Waiter};
use jobset_api::{JobSet, Phase, Progress, keys};
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use crate::cli::Form;
use crate::cluster::Cluster;
use crate::output::{self, safe};
use crate::view::{self, Screen};
use crate::{Exit, explain, files};

pub(crate) const KUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

pub(crate) async fn status(cluster: &Cluster, name: &str, watch: bool, form: Form) -> Result<()> {
    let jobset = cluster.get(name).await?;
    match (watch, form) {
        (false, Form::Text) => output::print(view::tree(&jobset).join("\n")),
        (false, _) => output::print_data(&json!(Progress::of(&jobset)), form).map(drop),
        (true, Form::Text) => follow(cluster, jobset).await.map(drop),
        (true, _) => {
            let mut updates = pin!(Waiter::new(cluster.api(), name).progress());
            while let Some(progress) = updates.next().await {
                if form == Form::Yaml {
                    output::print("---")?;
                }
                output::print_data(&json!(progress?), form)?;
            }
            Ok(())
        }
    }
}

/// Shows the JobSet until it ends, and returns it.
async fn follow(cluster: &Cluster, mut jobset: JobSet) -> Result<JobSet> {
    let (mut screen, mut versions) = (Screen::default(), pin!(Waiter::new(cluster.api(), jobset.name()).versions()));
    loop {
        screen.show(&jobset)?;
        // Also when nothing changes, for the age.
        match tokio::time::timeout(Duration::from_secs(1), versions.next()).await {
            Ok(Some(version)) => jobset = version?,
            Ok(None) => return Ok(jobset),
            Err(_) => {}
        }
    }
}

pub(crate) async fn run(cluster: &Cluster, paths: &[PathBuf]) -> Result<Exit> {
    let mut exit = Exit::Success;
    for (cluster, name) in cluster.apply(files::objects(paths)?).await? {
        match follow(&cluster, cluster.get(&name).await?).await {
            Ok(ended) if ended.phase() == Phase::Completed => continue,
            Ok(failed) => eprintln!("{}", explain::text(&explain::causes(&cluster, &failed).await?)),
            Err(error) if matches!(error.downcast_ref(), Some(WaitError::Deleted | WaitError::Replaced)) => {
                eprintln!("error: {error}");
            }
            Err(error) => return Err(error),
        }
        exit = Exit::Ended;
    }
    Ok(exit)
}

pub(crate) async fn wait(cluster: &Cluster, name: &str, phases: &[Phase], timeout: Duration) -> Result<Exit> {
    let outcome = if timeout.is_zero() {
        match Progress::of(&cluster.get(name).await?) {
            progress if phases.contains(&progress.phase) => Ok(progress),
            progress if progress.phase.is_terminal() => Err(WaitError::Ended(progress.into())),
            progress => Err(WaitError::Timeout(Some(progress.into()))),
        }
    } else {
        Waiter::new(cluster.api(), name).wait_for(phases, timeout).await
    };
    let (exit, error) = match outcome {
        Ok(progress) => return output::print(format!("jobset/{name} is {}", progress.phase)).map(|()| Exit::Success),
        Err(error @ WaitError::Timeout(_)) => (Exit::Timeout, error),
        Err(error @ (WaitError::Ended(_) | WaitError::Deleted | WaitError::Replaced)) => (Exit::Ended, error),
        Err(error) => return Err(anyhow::Error::new(error).context(format!("cannot wait for {name}"))),
    };
    eprintln!("error: {name}: {error}");
    if let WaitError::Timeout(Some(progress)) | WaitError::Ended(progress) = error {
        eprintln!("{progress}");
    }
    Ok(exit)
}

pub(crate) async fn set_suspend(cluster: &Cluster, name: &str, suspend: bool) -> Result<()> {
    let jobset = change(cluster, name, json!({"spec": {"suspend": suspend}})).await?;
    if let Some(queue) = jobset.labels().get(KUEUE_LABEL) {
        eprintln!(
            "warning: Kueue (queue {}) decides when this JobSet runs, and may undo this; terminate ends it for good",
            safe(queue)
        );
    }
    output::print(format!("jobset/{name} {}", if suspend { "suspended" } else { "resumed" }))
}

pub(crate) async fn terminate(cluster: &Cluster, name: &str, reason: &str) -> Result<()> {
    change(cluster, name, json!({"metadata": {"annotations": {keys::TERMINATE: reason}}})).await?;
    match Waiter::new(cluster.api(), name).wait_for(&[Phase::Failed], Duration::from_secs(15)).await {
        // A TTL of zero deletes it as it ends.
        Ok(_) | Err(WaitError::Deleted | WaitError::NotFound) => output::print(format!("jobset/{name} terminated")),
        Err(WaitError::Timeout(_)) => {
            bail!("{name} is annotated but has not ended; only a running jobset-rs controller acts on that")
        }
        Err(error) => Err(error.into()),
    }
}

async fn change(cluster: &Cluster, name: &str, mut patch: Value) -> Result<JobSet> {
    let jobset = cluster.get(name).await?;
    if let Some(state) = jobset.terminal_state() {
        bail!("{name} has already ended as {state}");
    }
    patch["metadata"]["uid"] = json!(jobset.metadata.uid);
    Ok(cluster.api().patch(name, &PatchParams::default(), &Patch::Merge(patch)).await?)
}
