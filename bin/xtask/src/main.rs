//! The project's commands.

mod alerts;
mod archive;
mod bench;
mod demo;
mod e2e;
mod image;
mod package;
mod plugin;
mod real;
mod site;
mod target;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use jobset_testkit::{generated, tools};

/// The programs that tests run.
const TEST_PROGRAMS: [&str; 4] = ["etcd", "kube-apiserver", "kubectl", "helm"];

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "The project's commands")]
enum Task {
    /// Run a JobSet on a local control plane, and show each stage
    Demo(demo::Options),
    /// Run every test
    Test {
        /// Passed to the test programs, such as part of a test's name
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Write the CRD and deploy/install.yaml
    Crd,
    /// Run the fault simulator
    Simulate {
        /// How many seeds to run
        #[arg(long, default_value = "100000")]
        seeds: u64,
        /// The first of them
        #[arg(long, default_value = "0")]
        first: u64,
    },
    /// Measure the controller, and another beside it
    Bench(bench::Options),
    /// Build the controller's and the agent's OCI images into dist/
    Image(image::Options),
    /// Build the plugin's archives into dist/
    Plugin {
        #[arg(required = true)]
        targets: Vec<target::Target>,
    },
    /// Write the krew manifest of those archives into dist/
    Krew {
        /// Where the archives will be published
        url: String,
    },
    /// Refresh the manual's copies of files, build it into site/book, and check its links
    Site,
    /// Test the chart's alert rules
    Alerts {
        /// Prometheus' promtool
        #[arg(default_value = "promtool")]
        promtool: PathBuf,
    },
    /// Package the crates, then install and embed them from outside the checkout
    Package,
    /// Run the image and the examples in real containers; needs root
    E2e,
    /// Be one rank of the light trainer in a benchmark's pod
    #[command(hide = true)]
    Train,
    /// Fetch the Kubernetes programs that tests need, and print their folder
    Assets,
    /// Run a pinned program, such as kubectl or helm
    Tool {
        name: String,
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Task::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(task: Task) -> Result<()> {
    match task {
        Task::Demo(options) => demo::run(&options).await,
        Task::Test { arguments } => {
            TEST_PROGRAMS.into_iter().try_for_each(|name| tools::program(name).map(drop))?;
            tools::Kubernetes::Oldest.program("kube-apiserver")?;
            let mut test = tools::cargo();
            // Most tests are waiting for a cluster, so more of them than cores can run.
            test.env("RUST_TEST_THREADS", std::env::var("RUST_TEST_THREADS").as_deref().unwrap_or("4"));
            tools::run(test.args(["test", "--workspace", "--no-fail-fast", "--"]).args(arguments))
        }
        Task::Crd => {
            std::fs::write(tools::root().join(generated::CRD_FILE), generated::crd())?;
            Ok(std::fs::write(tools::root().join(generated::INSTALL_FILE), generated::install()?)?)
        }
        Task::Simulate { seeds, first } => {
            let mut test = tools::cargo();
            test.env("SIMULATE_SEEDS", seeds.to_string()).env("SIMULATE_FIRST", first.to_string());
            // A few seeds use the build that the tests have made.
            let build =
                if seeds > 50_000 { &["--profile=bench", "--package=jobset-simulator"][..] } else { &["--workspace"] };
            tools::run(test.args(["test", "--quiet"]).args(build).args(["--lib", "::seeds_", "--", "--nocapture"]))
        }
        Task::Bench(options) => bench::run(&options).await,
        Task::Image(options) => image::run(&options),
        Task::Plugin { targets } => plugin::build(&targets),
        Task::Krew { url } => plugin::write_krew_manifest(&url),
        Task::Site => site::run(),
        Task::Alerts { promtool } => alerts::run(&promtool),
        Task::Package => package::run().await,
        Task::E2e => e2e::run().await,
        Task::Train => bench::train().await,
        Task::Tool { name, arguments } => {
            tools::run(std::process::Command::new(tools::program(&name)?).args(arguments))
        }
        Task::Assets => {
            let programs = TEST_PROGRAMS.into_iter().map(tools::program).collect::<Result<Vec<_>>>()?;
            println!("{}", programs[0].with_file_name("").display());
            Ok(())
        }
    }
}
