//! `cargo xtask package`: using the crates as someone without the checkout would.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use jobset_testkit::{Cluster, ControllerSetup, generated, tools};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LIBRARIES: [&str; 7] = [
    "jobset-agent-core",
    "jobset-api",
    "jobset-planner",
    "jobset-reconciler",
    "jobset-runtime",
    "jobset-syntax",
    "jobset-webhook",
];
const UNPUBLISHED: [&str; 6] =
    ["fetch-kubernetes", "jobset-simulator", "jobset-testkit", "jobset-tests", "trainjob-operator", "xtask"];

pub async fn run() -> Result<()> {
    let excluded = UNPUBLISHED.map(|name| format!("--exclude={name}"));
    tools::run(tools::cargo().args(["package", "--workspace", "--allow-dirty"]).args(excluded))?;
    let outside = tempfile::tempdir()?;
    let unpacked = |name: &str| outside.path().join(format!("{name}-{VERSION}"));
    for name in LIBRARIES.into_iter().chain(["jobset-controller"]) {
        let file = fs::File::open(tools::target_folder().join(format!("package/{name}-{VERSION}.crate")))?;
        tar::Archive::new(flate2::read::GzDecoder::new(file)).unpack(outside.path())?;
    }
    let cluster = Cluster::start().await?;

    // The packages stand in for the registry that they have not been published to.
    let mut patches = "[patch.crates-io]\n".to_owned();
    for name in LIBRARIES {
        writeln!(patches, "{name}.path = '{}'", unpacked(name).display())?;
    }
    let controller = unpacked("jobset-controller").display().to_string();
    let source = format!("version = '{VERSION}'");
    check(&cluster, &outside.path().join("packages"), &patches, &["--path", &controller], &source).await?;

    let url = format!("file://{}", tools::root().display());
    let install = ["--locked", "--git", &url, "jobset-controller"];
    check(&cluster, &outside.path().join("git"), "", &install, &format!("git = '{url}'")).await
}

async fn check(cluster: &Cluster, folder: &Path, config: &str, install: &[&str], source: &str) -> Result<()> {
    let route = folder.file_name().unwrap_or_default().to_string_lossy();
    fs::create_dir_all(folder)?;
    fs::write(folder.join("patches.toml"), config)?;
    let cargo = || {
        let mut cargo = tools::cargo();
        cargo.current_dir(folder).env_remove("K8S_OPENAPI_ENABLED_VERSION").env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo.env("CARGO_TARGET_DIR", tools::target_folder().join("outside")).args(["--config", "patches.toml"]);
        cargo
    };
    tools::run(cargo().args(["install", "--quiet", "--debug", "--root", "."]).args(install))?;
    let binary = folder.join("bin/jobset-controller");
    ensure!(tools::output(Command::new(&binary).arg("crd"))? == generated::crd(), "the installed CRD differs");
    let apply = async |namespace: &str| {
        let space = cluster.namespace(namespace).await?;
        tools::run(cluster.command("kubectl")?.args(["apply", "-n", namespace, "-f", "examples/depends-on.yaml"]))?;
        anyhow::Ok(space)
    };
    let mut setup = ControllerSetup::of(binary).without_webhooks();
    setup.flags.push(format!("--namespaces={route}"));
    let _controller = setup.start(cluster).await?;
    apply(&route).await?.await_status("chain", "/phase", "Completed").await?;
    println!("from {route}: the installed controller ran depends-on.yaml");

    fs::copy(tools::root().join("examples/embed.rs"), folder.join("main.rs"))?;
    let manifest = format!(
        "package = {{ name = 'embed', edition = '2024' }}
        bin = [{{ name = 'embed', path = 'main.rs' }}]
        [dependencies]
        jobset-api = {{ {source}, features = ['client'] }}
        jobset-reconciler = {{ {source} }}
        k8s-openapi = {{ version = '0.29', features = ['v1_36'] }}
        kube = '5.3'
        tokio = {{ version = '1', features = ['macros', 'rt'] }}"
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    let space = apply("default").await?;
    tools::run(cargo().args(["run", "--quiet"]).env("KUBECONFIG", cluster.kubeconfig()))?;
    space.delete("JobSet", "chain").await?;
    space.await_names("Job", &[]).await?;
    println!("from {route}: a new crate that embeds the reconciler ran depends-on.yaml");
    Ok(())
}
