//! The command line.

mod commands;
mod examples;
mod form;
mod shared;
mod values;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser};

pub use self::commands::{
    Command, DoctorOptions, ListOptions, LogOptions, NodeOptions, RetryOptions, RunOptions, ScaleOptions, Scope,
};
pub use self::form::Form;
pub use self::form::offered_by as forms_of;
pub use self::shared::{Connection, DryRun, Targets};
pub use self::values::PHASES;

/// Says what a JobSet is doing, and why.
#[derive(Debug, Parser)]
#[command(name = "kubectl-jobset", bin_name = "kubectl jobset", version)]
#[command(
    after_help = "Exit codes: 0 success, 1 an error, 2 wrong usage, 3 the JobSet ended otherwise, 4 timed out.\n\
                        Among several JobSets, 1 wins over 3, and 3 over 4."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[arg(skip = Form::Text)]
    pub output: Form,
    #[command(flatten, next_help_heading = "Cluster")]
    pub connection: Connection,
}

impl Cli {
    /// The whole command line, with each command's own `--output`.
    pub fn definition() -> clap::Command {
        let with_output = |command: clap::Command| {
            let forms = form::offered_by(command.get_name());
            let examples = examples::help_of(command.get_name());
            command.arg(form::flag(forms)).after_help(examples)
        };
        Self::command().arg(form::flag(&[])).mut_subcommands(with_output)
    }

    /// Exits with 2 on wrong usage.
    pub fn read() -> Self {
        let mut definition = Self::definition();
        let matches = definition.get_matches_mut();
        let cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        let output = matches.get_one::<Form>("output").cloned().unwrap_or(Form::Text);
        let command = matches.subcommand_name().unwrap_or_default();
        if output != Form::Text && !form::offered_by(command).contains(&output.name()) {
            definition.error(ErrorKind::InvalidValue, format!("{command} has no --output {}", output.name())).exit();
        }
        Self { output, ..cli }
    }
}
