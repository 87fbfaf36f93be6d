//! The agent of upstream's `InPlaceRestart`. One runs in each pod, as a sidecar or as the worker's wrapper.
//!
//! It announces the pod's attempt, holds the worker back until every pod has reached that attempt,
//! and exits, which restarts the container, when another pod has moved on to the next.

mod barrier;
mod client;
mod probe;
pub mod settings;
mod view;

use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::StreamExt;
use jobset_api::keys;
use jobset_syntax::kubeconfig;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use rustix::process::Signal;
use serde_json::json;
use tokio::sync::oneshot;

use self::barrier::Step;
use self::settings::{Mode, Settings};
use self::view::View;
use crate::signals::{Signals, is_a_stop};
use crate::stopping;
use crate::worker::Worker;

pub async fn run() -> Result<i32> {
    let settings = Settings::read(|name| std::env::var(name).ok())?;
    let mut signals = Signals::listen()?;
    let cluster = kubeconfig::load(kubeconfig::Choice::default());
    let cluster = cluster.context("cannot find the cluster; the pod needs its ServiceAccount token")?;
    let client = client::connect(cluster)?;
    let (lift, lifted) = oneshot::channel();
    let mut worker = None;
    let signal = tokio::select! {
        grace = follow(client, &settings, lift) => {
            stop_for_a_peer(worker, grace).await;
            return Ok(settings.restart_exit_code);
        }
        code = work(lifted, &settings.mode, &mut worker) => return code,
        signal = pass_on_until_a_stop(&mut signals) => signal,
    };
    let code = match &mut worker {
        Some(worker) => worker.stop_and_wait(signal).await,
        None => None,
    };
    Ok(code.unwrap_or(128 + signal.as_raw()))
}

async fn pass_on_until_a_stop(signals: &mut Signals) -> Signal {
    loop {
        match signals.next().await {
            signal if is_a_stop(signal) => return signal,
            signal => stopping::pass_on(signal),
        }
    }
}

/// No kubelet is stopping this pod, so the agent gives the worker its SIGTERM and its grace period.
async fn stop_for_a_peer(worker: Option<Worker>, grace: Duration) {
    if let Some(mut worker) = worker {
        let _ = tokio::time::timeout(grace, worker.stop_and_wait(Signal::TERM)).await;
    }
}

/// Once the barrier lifts, runs the command and returns its exit code. A sidecar serves its probe for ever.
async fn work(lifted: oneshot::Receiver<()>, mode: &Mode, worker: &mut Option<Worker>) -> Result<i32> {
    lifted.await?;
    eprintln!("jobset-agent: the barrier is down");
    match mode {
        Mode::Wrapper { command } => Ok(worker.insert(Worker::in_a_shell(command)?).finish().await),
        Mode::Sidecar { path, port } => probe::serve(path.clone(), *port).await.map(|()| 0),
    }
}

/// Completes when the pod must restart, with its grace period.
async fn follow(client: Client, settings: &Settings, lift: oneshot::Sender<()>) -> Duration {
    // A random length, so that thousands of agents that started together do not reconnect together.
    let config = watcher::Config::default()
        .fields(&format!("metadata.name={}", settings.jobset))
        .timeout(fastrand::u32(120..280));
    let mut versions = pin!(watcher(Api::<View>::default_namespaced(client.clone()), config).applied_objects());
    let pods = Api::<Pod>::default_namespaced(client);
    let mut lift = Some(lift);
    let mut attempt = None;
    let mut failures = 0;
    let mut grace = Duration::from_secs(30);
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
                let pod = loop {
                    match pods.patch(&settings.pod, &PatchParams::default(), &patch).await {
                        Ok(pod) => break pod,
                        Err(error) => {
                            pause(&mut failures, &format!("cannot annotate the pod {}", settings.pod), &error).await;
                        }
                    }
                };
                let seconds = pod.spec.and_then(|spec| spec.termination_grace_period_seconds?.try_into().ok());
                grace = seconds.map_or(grace, Duration::from_secs);
                eprintln!("jobset-agent: waiting for every pod to reach attempt {next}");
                attempt = Some(next);
            }
            Step::Restart => {
                eprintln!("jobset-agent: another pod has restarted, so this one does too");
                break;
            }
            Step::Lift => {
                if let Some(lift) = lift.take() {
                    let _ = lift.send(());
                }
            }
            Step::Wait => {}
        }
    }
    grace
}

async fn pause(failures: &mut u32, what: &str, error: &dyn std::error::Error) {
    eprintln!("jobset-agent: {what}: {error}");
    *failures = (*failures + 1).min(5);
    tokio::time::sleep(Duration::from_millis(fastrand::u64(50..500 << *failures))).await;
}
