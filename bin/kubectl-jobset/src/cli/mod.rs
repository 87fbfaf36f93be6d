//! The command line.

mod commands;
mod shared;
mod values;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, ValueEnum};

pub use self::commands::{Command, ListOptions, LogOptions, RetryOptions, ScaleOptions, Scope};
pub use self::shared::{Connection, DryRun, Input, Targets};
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
    /// The form of the output
    #[arg(short, long, global = true, alias = "format", value_name = "FORM", default_value = "text")]
    pub output: Form,
    #[command(flatten, next_help_heading = "Cluster")]
    pub connection: Connection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Form {
    Text,
    Json,
    Yaml,
    /// For list
    Wide,
    /// For list
    Name,
    /// For graph
    Mermaid,
    /// For graph
    Dot,
}

impl Form {
    pub fn is_data(self) -> bool {
        matches!(self, Self::Json | Self::Yaml)
    }
}

impl Cli {
    /// Exits with 2 on wrong usage.
    pub fn read() -> Self {
        let cli = Self::parse();
        if !cli.command.offers(cli.output) {
            Self::command().error(ErrorKind::InvalidValue, "this command has no such --output").exit();
        }
        cli
    }
}
