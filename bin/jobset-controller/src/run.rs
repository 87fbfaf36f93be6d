//! Wiring. The servers run on one thread and the reconciler on another, so neither can stall the other.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use axum::Router;
use axum::http::{StatusCode, Uri};
use futures::future::{BoxFuture, FutureExt, Shared};
use jobset_reconciler::{Agents, Readiness, Reconciler, ReconcilerBuilder};
use jobset_runtime::{Certificate, LeaderElection, ManagedCertificates, RequestMetrics, serve};
use jobset_syntax::kubeconfig::{self, Choice};
use kube::{Client, Config};
use prometheus::{IntGaugeVec, Opts, Registry};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::address::Address;
use crate::options::{CertificateSource, Options, ReconcilerOptions};
use crate::pace;

const USER_AGENT: &str = concat!("jobset-rs/", env!("CARGO_PKG_VERSION"));
/// The reconciler's thread is held to be stuck when it has not run for this long.
const HEARTBEAT_LIMIT: Duration = Duration::from_mins(1);

type Stop = Shared<BoxFuture<'static, ()>>;

/// What the two threads share.
struct Process {
    config: Config,
    registry: Registry,
    requests: RequestMetrics,
    /// Set while this replica reconciles. Each term as leader starts with fresh metrics.
    term: Mutex<Option<(Readiness, Registry)>>,
    heartbeat: Mutex<Instant>,
    agents: Option<Agents>,
}

pub fn run(options: &Options) -> Result<()> {
    let main = Builder::new_current_thread().enable_all().on_thread_park(pace::on_idle()).build()?;
    let _in_main = main.enter();
    let signal = jobset_runtime::shutdown_signal();
    raise_file_limit();
    let registry = Registry::new();
    #[cfg(target_os = "linux")]
    registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
    let process = Arc::new(Process {
        config: cluster_config(options)?,
        requests: RequestMetrics::new(&registry)?,
        registry,
        term: Mutex::default(),
        agents: options.agents.as_ref().map(|(image, url)| Agents::new(image, url)),
        heartbeat: Mutex::new(Instant::now()),
    });
    tracing::info!(version = env!("CARGO_PKG_VERSION"), server = %process.config.cluster_url, "starting");

    // Each side stops the other by dropping its end of a channel.
    let (servers_up, servers_down) = oneshot::channel::<()>();
    let (reconciler_up, reconciler_down) = oneshot::channel::<()>();
    let stop = futures::future::select(signal.boxed(), servers_down).map(drop).boxed().shared();
    std::thread::scope(|scope| {
        let servers = scope.spawn(|| {
            let _up = servers_up;
            let runtime = Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(run_servers(options, &process, reconciler_down.map(drop).boxed().shared()))
        });
        let reconciled = main.block_on(async {
            tokio::select! {
                outcome = run_reconciler(options, &process, stop) => outcome,
                never = beat(&process) => never,
            }
        });
        drop(reconciler_up);
        reconciled.and(servers.join().map_err(|_| anyhow!("the servers panicked"))?)
    })?;
    tracing::info!("stopped");
    Ok(())
}

/// Each agent holds a connection, and container runtimes often start a process with a soft limit of 1,024 files.
fn raise_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}

async fn beat(process: &Process) -> Result<()> {
    loop {
        *process.heartbeat.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        tokio::time::sleep(HEARTBEAT_LIMIT / 6).await;
    }
}

fn cluster_config(options: &Options) -> Result<Config> {
    let choice = Choice { kubeconfig: options.kubeconfig.as_deref().map(Path::new), ..Choice::default() };
    kubeconfig::load(choice).context("cannot find a cluster; pass --kubeconfig")
}

impl Process {
    fn client(&self) -> Result<Client> {
        Ok(jobset_runtime::client(self.config.clone(), USER_AGENT, Some(self.requests.clone()))?)
    }

    fn term(&self) -> std::sync::MutexGuard<'_, Option<(Readiness, Registry)>> {
        self.term.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn run_reconciler(options: &Options, process: &Process, stop: Stop) -> Result<()> {
    let Some(settings) = &options.reconciler else {
        stop.await;
        return Ok(());
    };
    let client = process.client()?;
    // Built before each wait for the Lease, so that a wrong setting stops start-up.
    let prepare = || {
        let (reconciler, registry) = build(&client, options, settings, process.agents.as_ref())?;
        let stop = stop.clone();
        anyhow::Ok(async move {
            *process.term() = Some((reconciler.readiness(), registry));
            reconciler.run(stop).await;
        })
    };
    let Some(lease) = &settings.lease else {
        prepare()?.await;
        return Ok(());
    };
    let [duration, renew, retry] = lease.timing;
    let mut election =
        LeaderElection::new(client.clone(), &lease.namespace, &lease.name).with_timing(duration, renew, retry)?;
    let leading =
        IntGaugeVec::new(Opts::new("leader_election_master_status", "1 while this replica leads."), &["name"])?;
    process.registry.register(Box::new(leading.clone()))?;
    loop {
        let term = prepare()?;
        leading.with_label_values(&[&lease.name]).set(0);
        tokio::select! {
            () = election.acquire() => leading.with_label_values(&[&lease.name]).set(1),
            () = stop.clone() => break,
        }
        tokio::select! {
            biased;
            () = election.hold() => *process.term() = None,
            () = term => break,
        }
    }
    election.release().await;
    Ok(())
}

fn build(
    client: &Client,
    options: &Options,
    settings: &ReconcilerOptions,
    agents: Option<&Agents>,
) -> Result<(Reconciler, Registry)> {
    let registry = Registry::new();
    let mut builder = Reconciler::builder(client.clone())
        .config(options.config.clone())
        .write_budget(settings.budget)
        .max_jobsets_with_series(settings.max_jobsets_with_series)
        .metrics(&registry);
    builder = match settings.health_rules.clone() {
        Some(rules) => builder.health_rules(rules),
        None => builder.without_nodes(),
    };
    builder = agents.into_iter().fold(builder, ReconcilerBuilder::agents);
    if !settings.namespaces.is_empty() {
        builder = builder.namespaces(&settings.namespaces);
    }
    Ok((builder.build()?, registry))
}

async fn run_servers(options: &Options, process: &Arc<Process>, stop: Stop) -> Result<()> {
    let client = process.client()?;
    let webhook_certificate = Certificate::default();
    let mut servers = Vec::new();
    let mut upkeep = vec![std::future::pending().boxed_local()];
    if let Some((address, source)) = &options.webhook {
        let mut routes = jobset_webhook::routes(client.clone(), options.config.clone());
        if let Some(agents) = &process.agents {
            // With a connection of their own, thousands of reviews cannot hold up the reads that admission makes.
            routes = routes.merge(agents.routes(process.client()?));
            upkeep.push(webhook_certificate.follow_authority(|pem| agents.set_authority(pem)).boxed_local());
        }
        servers.push(serve(bind(address).await?, Some(options.tls(&webhook_certificate)), routes, stop.clone()));
        upkeep.push(keep_current(&webhook_certificate, source, client.clone(), &options.home_namespace).boxed_local());
    }
    if let Some((address, folder)) = &options.metrics {
        let process = Arc::clone(process);
        let certificate = Certificate::self_signed()?;
        let gather = move || {
            process.term().iter().map(|(_, term)| term).chain([&process.registry]).flat_map(Registry::gather).collect()
        };
        let routes = jobset_runtime::metrics_routes(client, gather);
        servers.push(serve(bind(address).await?, Some(options.tls(&certificate)), routes, stop.clone()));
        upkeep
            .extend(folder.as_ref().map(|folder| async move { certificate.follow_files(folder).await }.boxed_local()));
    }
    if let Some(address) = &options.probes {
        let routes =
            probes(options, Arc::clone(process), options.webhook.is_some().then(|| webhook_certificate.clone()));
        servers.push(serve(bind(address).await?, None, routes, stop.clone()));
    }
    tokio::select! {
        (served, ()) = futures::future::join(futures::future::try_join_all(servers), stop) => drop(served?),
        _ = futures::future::join_all(upkeep) => {}
    }
    Ok(())
}

async fn keep_current(certificate: &Certificate, source: &CertificateSource, client: Client, namespace: &str) {
    match source {
        CertificateSource::Files(folder) => certificate.follow_files(folder).await,
        CertificateSource::Managed { service, secret } => {
            let managed = ManagedCertificates::new(client, namespace, service, secret);
            let managed =
                managed.inject_into("jobset-mutating-webhook-configuration", "jobset-validating-webhook-configuration");
            managed.run(certificate).await;
        }
    }
}

async fn bind((host, port): &Address) -> Result<TcpListener> {
    let hosts = if host.is_empty() { ["::", "0.0.0.0"] } else { [host.as_str(); 2] };
    let listener = match TcpListener::bind((hosts[0], *port)).await {
        Ok(listener) => listener,
        Err(_) => {
            TcpListener::bind((hosts[1], *port)).await.with_context(|| format!("cannot listen on {host}:{port}"))?
        }
    };
    // Thousands of agents connect at once, and the default queue holds 128. The kernel caps this at `somaxconn`.
    rustix::net::listen(&listener, i32::MAX)?;
    Ok(listener)
}

fn probes(options: &Options, process: Arc<Process>, certificate: Option<Certificate>) -> Router {
    let readiness = options.readiness_path.clone();
    let liveness = options.liveness_path.clone();
    Router::new().fallback(move |uri: Uri| {
        let is_stuck = process.heartbeat.lock().unwrap_or_else(PoisonError::into_inner).elapsed() > HEARTBEAT_LIMIT;
        let down = |why| (StatusCode::SERVICE_UNAVAILABLE, why);
        std::future::ready(match uri.path() {
            path if path != readiness && path != liveness => (StatusCode::NOT_FOUND, "no such probe"),
            _ if is_stuck => down("the reconciler is stuck"),
            path if path == liveness => (StatusCode::OK, "ok"),
            _ if certificate.as_ref().is_some_and(|certificate| !certificate.is_loaded()) => {
                down("the webhook has no certificate yet")
            }
            _ if process.term().as_ref().is_some_and(|(term, _)| !term.is_ready()) => {
                down("the reconciler has not read the cluster yet")
            }
            _ => (StatusCode::OK, "ok"),
        })
    })
}
