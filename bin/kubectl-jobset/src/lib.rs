//! `kubectl jobset`: what a JobSet is doing, and why.
//!
//! This is a program. Its library target lets the project's demo show the same views, and is not
//! public API.
//!
//! ```no_run
//! let code: std::process::ExitCode = kubectl_jobset::main();
//! ```

mod apply;
mod change;
mod cli;
#[doc(hidden)]
pub mod cluster;
mod complete;
mod exit;
#[doc(hidden)]
pub mod explain;
#[doc(hidden)]
pub mod files;
mod follow;
mod graph;
#[doc(hidden)]
pub mod history;
mod lint;
mod list;
mod logs;
#[doc(hidden)]
pub mod output;
mod render;
mod retry;
mod scale;
mod status;
mod table;
mod targets;
mod top;
#[doc(hidden)]
pub mod view;
mod wait;

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use self::change::Verb;
use self::cli::{Cli, Command};
use self::cluster::Cluster;
use self::exit::Exit;

/// Runs the program with the process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let exit = match start() {
        Ok(exit) => exit,
        // As in `kubectl jobset logs train | head`.
        Err(error) if output::is_closed(&error) => Exit::Success,
        Err(error) => {
            eprintln!("error: {}", output::describe(&error));
            Exit::Error
        }
    };
    ExitCode::from(exit.code())
}

fn start() -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    match words.split_first() {
        Some((first, rest)) if first == "__complete" => runtime.block_on(complete::run(rest)),
        _ => runtime.block_on(run(&Cli::read())),
    }
}

async fn run(cli: &Cli) -> Result<Exit> {
    let form = cli.output;
    let cluster = || Cluster::connect(&cli.connection);
    let select = async |targets| targets::select(&cluster()?, targets).await;
    match &cli.command {
        Command::Lint { input, controller } => {
            lint::run(&files::expand(&input.files, input.recursive)?, &controller.config()?, form)
        }
        Command::Render { input, controller } => {
            render::run(&files::expand(&input.files, input.recursive)?, controller.config()?, cli)
        }
        Command::Graph { name: None, files, recursive } => graph::of_files(&files::expand(files, *recursive)?, form),
        Command::Graph { name: Some(name), .. } => graph::of_live(&cluster()?.get(name).await?, form),
        Command::List(options) => list::run(&cluster()?, options, form).await,
        Command::Top(scope) => top::run(&cluster()?, scope, form).await,
        Command::Status { targets, watch } => status::run(select(targets).await?, *watch, form).await,
        Command::Explain(targets) => explain::run(select(targets).await?, form).await,
        Command::History { name } => history::run(&cluster()?.get(name).await?, form),
        Command::Wait { targets, phases, timeout } => wait::run(&cluster()?, targets, phases, *timeout).await,
        Command::Logs(options) => logs::run(&cluster()?, options).await,
        Command::Run(input) => apply::run(&cluster()?, input).await,
        Command::Suspend { targets, change } => {
            change::run(select(targets).await?, Verb::Suspend, change.dry_run).await
        }
        Command::Resume { targets, change } => change::run(select(targets).await?, Verb::Resume, change.dry_run).await,
        Command::Restart { targets, change } => {
            change::run(select(targets).await?, Verb::Restart, change.dry_run).await
        }
        Command::Terminate { targets, change, reason } => {
            change::run(select(targets).await?, Verb::Terminate(reason), change.dry_run).await
        }
        Command::Scale(options) => scale::run(&cluster()?, options).await,
        Command::Retry(options) => retry::run(&cluster()?, options, form).await,
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "kubectl-jobset", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end())?;
            Ok(Exit::Success)
        }
    }
}
