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
mod doctor;
mod exit;
#[doc(hidden)]
pub mod explain;
#[doc(hidden)]
pub mod files;
mod follow;
mod graph;
#[doc(hidden)]
pub mod history;
mod jsonpath;
mod lint;
mod list;
mod logs;
mod nodes;
#[doc(hidden)]
pub mod output;
mod owner;
mod render;
mod retry;
mod run;
mod saved_log;
mod scale;
mod stacks;
mod status;
mod table;
mod targets;
mod top;
#[doc(hidden)]
mod training;
pub mod view;
mod wait;

use std::process::ExitCode;

use anyhow::{Context, Result};
use jobset_planner::{AgentSettings, Settings};

use self::change::Verb;
use self::cli::{Cli, Command, DryRun};
use self::cluster::Cluster;
use self::exit::Exit;

/// Runs the program with the process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let exit = match start() {
        Ok(exit) => exit,
        Err(error) if output::is_closed(&error) => Exit::Error,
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
        _ => {
            let cli = Cli::read();
            match runtime.block_on(run(&cli)) {
                // As in `kubectl jobset logs train | head`.
                Err(error) if output::is_closed(&error) && cli.command.only_prints() => Ok(Exit::Success),
                outcome => outcome.map_err(|error| cluster::with_the_server(error, &cli.connection)),
            }
        }
    }
}

async fn run(cli: &Cli) -> Result<Exit> {
    let form = &cli.output;
    // Even a command that needs no cluster must not pass over a mistyped name.
    if cli.connection.names_something() {
        cluster::config(&cli.connection).context("cannot find a cluster")?;
    }
    let cluster = || Cluster::connect(&cli.connection);
    let select = async |targets| targets::select(&cluster()?, targets).await;
    match &cli.command {
        Command::Lint { input, controller, log } => {
            lint::run(&files::expand(&input.files, input.recursive)?, log.as_deref(), &controller.config()?, form)
        }
        Command::Render { input, controller, agent_image, agent_url } => {
            let mut settings = Settings::from(controller.config()?);
            settings.agents = Some(AgentSettings::new(agent_image, agent_url).into());
            render::run(&files::expand(&input.files, input.recursive)?, &settings, cli)
        }
        Command::Graph { name: None, files, recursive } => graph::of_files(&files::expand(files, *recursive)?, form),
        Command::Graph { name: Some(name), .. } => graph::of_live(&cluster()?.get(name).await?, form),
        Command::List(options) => list::run(&cluster()?, options, form).await,
        Command::Nodes(options) => nodes::run(&cluster()?, options, form).await,
        Command::Top(scope) => top::run(&cluster()?, scope, form).await,
        Command::Status { targets, watch } => status::run(select(targets).await?, *watch, form).await,
        Command::Explain(targets) => explain::run(select(targets).await?, form).await,
        Command::History { name } => history::run(&cluster()?.get(name).await?, form),
        Command::Stacks { name } => stacks::run(&cluster()?, name, form).await,
        Command::Wait { targets, phases, timeout } => wait::run(&cluster()?, targets, phases, *timeout).await,
        Command::Logs(options) => logs::run(&cluster()?, options).await,
        Command::Doctor(options) => doctor::run(&cluster()?, options, form).await,
        Command::Run(options) if options.change.dry_run == DryRun::Client => run::check(options),
        Command::Run(options) => run::run(&cluster()?, options).await,
        Command::Suspend { targets, change } => {
            change::run(select(targets).await?, Verb::Suspend, change.dry_run).await
        }
        Command::Resume { targets, change } => change::run(select(targets).await?, Verb::Resume, change.dry_run).await,
        Command::Restart { targets, change, now } => {
            change::run(select(targets).await?, Verb::Restart { at_once: *now }, change.dry_run).await
        }
        Command::Terminate { targets, change, reason } => {
            change::run(select(targets).await?, Verb::Terminate(reason), change.dry_run).await
        }
        Command::Scale(options) => scale::run(&cluster()?, options).await,
        Command::Retry(options) => retry::run(&cluster()?, options, form).await,
        Command::Version { .. } => {
            let version = env!("CARGO_PKG_VERSION");
            if form.is_data() {
                output::print_data(&serde_json::json!({"clientVersion": {"gitVersion": format!("v{version}")}}), form)?;
            } else {
                output::print(format!("kubectl-jobset {version}"))?;
            }
            Ok(Exit::Success)
        }
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::definition(), "kubectl-jobset", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end())?;
            Ok(Exit::Success)
        }
    }
}
