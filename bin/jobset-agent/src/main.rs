//! The in-place restart agent. One runs in each pod, as a sidecar or as the worker's wrapper.
//!
//! It announces the pod's attempt, holds the worker back until every pod has reached that attempt,
//! and exits, which restarts the container, when another pod has moved on to the next.

mod barrier;
mod settings;
mod worker;

use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::StreamExt;
use jobset_api::{JobSet, keys};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use crate::barrier::Step;
use crate::settings::Settings;
use crate::worker::Worker;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let code = match std::env::args().nth(1).as_deref() {
        None => run().await.unwrap_or_else(|error| {
            eprintln!("jobset-agent: {error:#}");
            1
        }),
        Some("--version") => return println!("jobset-agent {}", env!("CARGO_PKG_VERSION")),
        Some("--help" | "-h") => return println!("{}", settings::HELP),
        Some(_) => {
            eprintln!("{}", settings::HELP);
            2
        }
    };
    std::process::exit(code);
}

async fn run() -> Result<i32> {
    let settings = Settings::read(|name| std::env::var(name).ok())?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let client =
        Client::try_default().await.context("cannot reach the cluster; the pod needs its ServiceAccount token")?;
    let (lift, lifted) = tokio::sync::oneshot::channel();
    let mut worker = Worker::default();
    let signal = tokio::select! {
        () = follow(client, &settings, lift) => return Ok(settings.restart_exit_code),
        code = async { lifted.await?; worker.run(&settings.mode).await } => return code,
        _ = terminate.recv() => rustix::process::Signal::TERM,
        _ = interrupt.recv() => rustix::process::Signal::INT,
    };
    worker.stop(signal).await;
    Ok(128 + signal.as_raw())
}

/// Completes when the pod must restart.
async fn follow(client: Client, settings: &Settings, lift: tokio::sync::oneshot::Sender<()>) {
    // A random length, so that thousands of agents that started together do not reconnect together.
    let config = watcher::Config::default()
        .fields(&format!("metadata.name={}", settings.jobset))
        .timeout(fastrand::u32(120..280));
    let mut versions = pin!(watcher(Api::<JobSet>::default_namespaced(client.clone()), config).applied_objects());
    let (pods, mut lift, mut attempt, mut failures) = (Api::<Pod>::default_namespaced(client), Some(lift), None, 0);
    while let Some(version) = versions.next().await {
        let jobset = match version {
            Ok(jobset) => jobset,
            Err(error) => {
                pause(&mut failures, &format!("cannot watch the JobSet {}", settings.jobset), &error).await;
                continue;
            }
        };
        failures = 0;
        match barrier::step(&jobset, attempt) {
            Step::Announce(next) => {
                let patch = Patch::Merge(
                    json!({"metadata": {"annotations": {keys::IN_PLACE_RESTART_ATTEMPT: next.to_string()}}}),
                );
                while let Err(error) = pods.patch_metadata(&settings.pod, &PatchParams::default(), &patch).await {
                    pause(&mut failures, &format!("cannot annotate the pod {}", settings.pod), &error).await;
                }
                eprintln!("jobset-agent: waiting for every pod to reach attempt {next}");
                attempt = Some(next);
            }
            Step::Restart => return eprintln!("jobset-agent: another pod has restarted, so this one does too"),
            Step::Lift => drop(lift.take().map(|lift| lift.send(()))),
            Step::Wait => {}
        }
    }
}

async fn pause(failures: &mut u32, what: &str, error: &dyn std::error::Error) {
    eprintln!("jobset-agent: {what}: {error}");
    *failures = (*failures + 1).min(5);
    tokio::time::sleep(Duration::from_millis(fastrand::u64(50..500 << *failures))).await;
}
