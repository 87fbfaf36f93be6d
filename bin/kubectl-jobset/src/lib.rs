//! `kubectl jobset`: what a JobSet is doing, and why.
//!
//! This is a program. Its library target lets the project's demo show the same views, and is not
//! public API.
//!
//! ```no_run
//! let code: std::process::ExitCode = kubectl_jobset::main();
//! ```

mod cli;
#[doc(hidden)]
pub mod cluster;
mod control;
#[doc(hidden)]
pub mod explain;
#[doc(hidden)]
pub mod files;
mod graph;
mod lint;
mod list;
mod logs;
#[doc(hidden)]
pub mod output;
mod render;
#[doc(hidden)]
pub mod view;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use self::cli::{Cli, Command};
use self::cluster::Cluster;

/// How the program ends. Wrong usage is 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Success = 0,
    Error = 1,
    /// The JobSet failed, was deleted, or ended in a phase that was not awaited.
    Ended = 3,
    Timeout = 4,
}

/// Runs the program with the process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let cli = Cli::read();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let exit = runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(&cli))).unwrap_or_else(|error| {
        // As in `kubectl jobset logs train | head`.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return Exit::Success;
        }
        eprintln!("error: {}", output::describe(&error));
        Exit::Error
    });
    ExitCode::from(exit as u8)
}

async fn run(cli: &Cli) -> Result<Exit> {
    let cluster = async || Cluster::connect(cli).await;
    match &cli.command {
        Command::Lint { input, gates } => return lint::run(&input.files, gates.resolve(), cli.output),
        Command::Render { input, gates } => return render::run(&input.files, gates.resolve(), cli).await,
        Command::Graph { name: None, files } => return graph::of_files(files, cli.output),
        Command::Graph { name: Some(name), .. } => graph::print(&cluster().await?.get(name).await?, true, cli.output)?,
        Command::List(options) => list::run(&cluster().await?, options, cli.output).await?,
        Command::Status { name, watch } => control::status(&cluster().await?, name, *watch, cli.output).await?,
        Command::Explain { name } => explain::run(&cluster().await?, name, cli.output).await?,
        Command::Wait { name, phases, timeout } => {
            return control::wait(&cluster().await?, name, phases, *timeout).await;
        }
        Command::Logs(options) => logs::run(&cluster().await?, options).await?,
        Command::Run { input } => return control::run(&cluster().await?, &input.files).await,
        Command::Suspend { name } => control::set_suspend(&cluster().await?, name, true).await?,
        Command::Resume { name } => control::set_suspend(&cluster().await?, name, false).await?,
        Command::Terminate { name, reason } => control::terminate(&cluster().await?, name, reason).await?,
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "kubectl-jobset", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end())?;
        }
    }
    Ok(Exit::Success)
}
