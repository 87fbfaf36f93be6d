//! `cargo xtask demo`.

use std::path::PathBuf;
use std::pin::pin;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::StreamExt;
use jobset_api::wait::Waiter;
use jobset_api::{JobSet, Phase, Progress, Reason};
use jobset_syntax::json::items;
use jobset_testkit::{Cluster, ClusterSetup, ControllerSetup, eventually, tools};
use kube::api::{Patch, PatchParams};
use kubectl_jobset::cluster::Cluster as Connection;
use kubectl_jobset::view::Screen;
use kubectl_jobset::{explain, files, history, output};
use serde_json::Value;
use tokio::time::{Instant, timeout};

/// Simulated pods take seconds, so this long with no progress means that none will come.
const STUCK_AFTER: Duration = Duration::from_secs(15);
const STUCK_RUNNING_AFTER: Duration = Duration::from_secs(45);

/// The demo grows the one stage of `examples/quorum.yaml` to this size, once its lost Job has been replaced.
const GROWN_QUORUM: i32 = 6;

#[derive(clap::Args)]
pub struct Options {
    /// The manifest to apply [default: examples/depends-on.yaml]
    file: Option<PathBuf>,
    /// Leave the cluster up until Ctrl-C, and print its kubeconfig
    #[arg(long)]
    keep: bool,
    /// Run a TrainJob with the example operator
    #[arg(long)]
    trainjob: bool,
}

pub async fn run(options: &Options) -> Result<()> {
    let default =
        if options.trainjob { "examples/trainjob-operator/trainjob.yaml" } else { "examples/depends-on.yaml" };
    let file = options.file.clone().unwrap_or_else(|| tools::root().join(default));
    let objects = files::objects(std::slice::from_ref(&file))?;
    // The simulated nodes run it in each supervised pod.
    tools::binary("jobset-agent")?;
    let controller = ControllerSetup::ours()?.with_all_gates();
    let mut setup = ClusterSetup::default();
    if options.trainjob {
        let crds = tools::output(Command::new(tools::binary("trainjob-operator")?).arg("crds"))?;
        setup.crds.extend_from_slice(items(&serde_json::from_str::<Value>(&crds)?["items"]));
    }

    println!("Starting a real control plane: etcd, the API server, the Job controller and the scheduler.");
    println!("The nodes are simulated: pods are scheduled and report their status, but no container runs.");
    if objects.iter().any(|object| object["metadata"]["annotations"][jobset_api::keys::SUPERVISE].is_string()) {
        println!("Each supervised pod runs the real agent, with a script in place of its worker.");
    }
    let cluster = setup.start().await?;
    for namespace in objects.iter().filter_map(|object| object["metadata"]["namespace"].as_str()) {
        cluster.namespace(namespace).await?;
    }
    let (_process, outcome) = if options.trainjob {
        let mut operator = Command::new(tools::binary("trainjob-operator")?);
        operator.env("KUBECONFIG", cluster.kubeconfig()).env_remove("HTTPS_PROXY").env_remove("https_proxy");
        let process = cluster.spawn("trainjob-operator", &mut operator)?;
        tools::run(cluster.command("kubectl")?.args(["apply", "-f"]).arg(std::path::absolute(&file)?))?;
        (process, follow_trainjobs(&cluster, &objects).await)
    } else {
        let process = controller.start(&cluster).await?.process;
        println!("The controller and its webhook are up, with every feature gate on. Applying {}.\n", file.display());
        (process, follow_jobsets(&cluster, objects).await)
    };

    if options.keep {
        if let Err(error) = &outcome {
            eprintln!("{error:#}");
        }
        println!("\nThe cluster stays up until Ctrl-C. In another terminal:\n");
        println!("  export KUBECONFIG={}", cluster.kubeconfig().display());
        let [kubectl, plugin] = [tools::program("kubectl")?, tools::binary("kubectl-jobset")?];
        println!(
            "  export PATH={}:{}:$PATH",
            kubectl.with_file_name("").display(),
            plugin.with_file_name("").display()
        );
        tokio::signal::ctrl_c().await?;
    }
    outcome
}

async fn follow_jobsets(cluster: &Cluster, objects: Vec<Value>) -> Result<()> {
    let applied = Connection::new(cluster.api().await?.client, "default").apply(objects).await;
    for (home, jobset) in applied.map_err(|error| anyhow::anyhow!(output::describe(&error)))? {
        let name = jobset.name();
        let mut screen = Screen::default();
        let last = follow(&home, name, |jobset| screen.show(jobset, Progress::of(jobset))).await?;
        let attempts = last.status.as_ref().map_or(&[][..], |status| &status.attempts);
        if attempts.len() > 1 || attempts.iter().any(|attempt| !attempt.changes.is_empty()) {
            output::print(format!("\n$ kubectl jobset history {name}"))?;
            history::print(&last)?;
        }
    }
    Ok(())
}

async fn follow_trainjobs(cluster: &Cluster, objects: &[Value]) -> Result<()> {
    let trainjob = objects.iter().find(|object| object["kind"] == "TrainJob").context("the file has no TrainJob")?;
    let name = jobset_syntax::json::text(&trainjob["metadata"]["name"]);
    let api = cluster.api().await?;
    let namespace = trainjob["metadata"]["namespace"].as_str().unwrap_or("default");
    let path = format!("/apis/trainer.example.com/v1alpha1/namespaces/{namespace}/trainjobs/{name}");
    let status_with = async |field: &str| {
        let status = api.get(&path).await?["status"].take();
        ensure!(!items(&status[field]).is_empty(), "its status is {status}");
        Ok(status)
    };
    jobset_testkit::eventually_within(STUCK_AFTER, "the TrainJob's JobSet", async || status_with("jobsStatus").await)
        .await?;

    let mut last = None;
    let print = |jobset: &JobSet| match Progress::of(jobset) {
        progress if last.as_ref() == Some(&progress) => Ok(()),
        progress => output::print(format!("\n{}", last.insert(progress))),
    };
    follow(&Connection::new(api.client.clone(), namespace), name, print).await?;
    let status = eventually("the TrainJob to end", async || status_with("conditions").await).await?;
    output::print(format!("\nThe TrainJob's status:\n{}", jobset_syntax::yaml::write(&status).trim_end()))
}

/// Succeeds only if the JobSet completes.
async fn follow(home: &Connection, name: &str, mut show: impl FnMut(&JobSet) -> Result<()>) -> Result<JobSet> {
    let mut jobset = home.get(name).await?;
    let mut moved_at = Instant::now();
    let mut versions = pin!(Waiter::new(home.api(), name).versions());
    let what = loop {
        show(&jobset)?;
        grow_the_quorum_example(home, &jobset).await?;
        if jobset.status.as_ref().is_some_and(|status| status.reason == Some(Reason::BackingOff)) {
            moved_at = Instant::now();
        }
        match jobset.phase() {
            Phase::Completed => return Ok(jobset),
            Phase::Failed => break "has failed",
            Phase::Running if moved_at.elapsed() < STUCK_RUNNING_AFTER => {}
            _ if moved_at.elapsed() > STUCK_AFTER => break "is stuck",
            _ => {}
        }
        if let Ok(Some(version)) = timeout(Duration::from_secs(1), versions.next()).await {
            let before = Progress::of(&std::mem::replace(&mut jobset, version?));
            if before != Progress::of(&jobset) {
                moved_at = Instant::now();
            }
        }
    };
    bail!("{name} {what}\n{}", explain::text(&explain::causes(home, &jobset).await?))
}

async fn grow_the_quorum_example(home: &Connection, jobset: &JobSet) -> Result<()> {
    let counts = jobset.status.as_ref().and_then(|status| status.replicated_jobs_status.first());
    let (Some(counts), [stage]) = (counts, &jobset.spec.replicated_jobs[..]) else { return Ok(()) };
    let is_whole_again = counts.ready == stage.replicas && counts.job_restarts.contains(&1);
    if jobset.name() == "quorum" && is_whole_again && stage.replicas < GROWN_QUORUM {
        let mut scaled = jobset.spec.clone();
        scaled.replicated_jobs[0].replicas = GROWN_QUORUM;
        let patch = Patch::Merge(serde_json::json!({"spec": scaled}));
        home.api::<JobSet>().patch(jobset.name(), &PatchParams::default(), &patch).await?;
    }
    Ok(())
}
