//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use jobset_api::{FeatureGates, Phase};

/// Says what a JobSet is doing, and why.
#[derive(Debug, Parser)]
#[command(name = "kubectl-jobset", bin_name = "kubectl jobset", version)]
#[command(after_help = "Exit codes: 0 success, 1 an error, 2 wrong usage, 3 the JobSet ended otherwise, 4 timed out.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The namespace [default: the context's]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig context
    #[arg(long, global = true)]
    pub context: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The form of the output
    #[arg(short, long, global = true, alias = "format", value_name = "FORM", default_value = "text")]
    pub output: Form,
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

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Check manifests as a cluster would, without one
    Lint {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        gates: Gates,
    },
    /// Print the Jobs, Service and claims of every stage
    Render {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        gates: Gates,
    },
    /// Draw the dependencies of a manifest, or of a live JobSet with each stage's phase
    Graph {
        /// A JobSet in the cluster
        #[arg(required_unless_present = "files", conflicts_with = "files", value_parser = name)]
        name: Option<String>,
        /// A file, a folder, or - for standard input
        #[arg(short = 'f', long = "filename", value_name = "FILE", value_delimiter = ',')]
        files: Vec<PathBuf>,
    },
    /// List JobSets
    #[command(visible_alias = "ls")]
    List(ListOptions),
    /// Show each stage's progress
    Status {
        #[arg(value_parser = name)]
        name: String,
        /// Keep showing it until the JobSet ends
        #[arg(short, long)]
        watch: bool,
    },
    /// Say why a JobSet is not moving, or why it failed
    Explain {
        #[arg(value_parser = name)]
        name: String,
    },
    /// Wait for a phase
    Wait {
        #[arg(value_parser = name)]
        name: String,
        /// Pending, Running, Restarting, Suspended, Completed or Failed; several mean any of them
        #[arg(long = "for", value_name = "PHASE", required = true, value_delimiter = ',', value_parser = phase)]
        phases: Vec<Phase>,
        /// How long to wait, as in 90s or 2h; 0 looks once
        #[arg(long, default_value = "30s", value_parser = jobset_syntax::go::duration)]
        timeout: Duration,
    },
    /// Print the pods' logs, each line with its pod
    Logs(LogOptions),
    /// Apply manifests, follow their JobSets, and exit with the outcome
    Run {
        #[command(flatten)]
        input: Input,
    },
    /// Stop a JobSet's pods until it is resumed
    Suspend {
        #[arg(value_parser = name)]
        name: String,
    },
    /// Start a suspended JobSet's pods
    Resume {
        #[arg(value_parser = name)]
        name: String,
    },
    /// End a JobSet as Failed, and keep its record
    Terminate {
        #[arg(value_parser = name)]
        name: String,
        /// The text for its status
        #[arg(long, default_value = "terminated with kubectl jobset")]
        reason: String,
    },
    /// Print a completion script for kubectl-jobset
    Completion { shell: clap_complete::Shell },
}

#[derive(Debug, Args)]
pub struct Input {
    /// A file, a folder, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true, value_delimiter = ',')]
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Gates {
    /// The cluster's feature gates, as in RestartJob=true
    #[arg(long, value_name = "NAME=BOOL", value_delimiter = ',', value_parser = jobset_syntax::go::named_boolean)]
    feature_gates: Vec<(String, bool)>,
}

#[derive(Debug, Args)]
pub struct ListOptions {
    /// List every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// Only those with these labels, as in team=vision
    #[arg(short = 'l', long)]
    pub selector: Option<String>,
}

#[derive(Debug, Args)]
pub struct LogOptions {
    #[arg(value_parser = name)]
    pub name: String,
    /// Go on through later stages and restarts, until the JobSet ends
    #[arg(short, long)]
    pub follow: bool,
    /// Only the pods of this ReplicatedJob
    #[arg(short, long, value_name = "NAME")]
    pub replicated_job: Option<String>,
    /// Only the pods with these labels
    #[arg(short = 'l', long)]
    pub selector: Option<String>,
    /// Only containers of this name
    #[arg(short, long)]
    pub container: Option<String>,
    /// Only this many of each container's earlier lines
    #[arg(long, value_name = "LINES")]
    pub tail: Option<u32>,
    /// The most containers to follow at once
    #[arg(long, value_name = "COUNT", default_value = "100")]
    pub max_log_requests: std::num::NonZeroUsize,
}

impl Cli {
    /// Exits with 2 on wrong usage.
    pub fn read() -> Self {
        let cli = Self::parse();
        let is_offered = match (&cli.command, cli.output) {
            (_, Form::Text)
            | (Command::List(_), Form::Wide | Form::Name)
            | (Command::Graph { .. }, Form::Mermaid | Form::Dot) => true,
            (command, form) => {
                matches!(form, Form::Json | Form::Yaml)
                    && matches!(
                        command,
                        Command::Lint { .. }
                            | Command::Render { .. }
                            | Command::Graph { .. }
                            | Command::List(_)
                            | Command::Status { .. }
                            | Command::Explain { .. }
                    )
            }
        };
        if !is_offered {
            Self::command().error(ErrorKind::InvalidValue, "this command has no such --output").exit();
        }
        cli
    }
}

impl Gates {
    pub fn resolve(&self) -> FeatureGates {
        jobset_api::support::gates_with(self.feature_gates.iter().map(|(name, on)| (name.as_str(), *on)))
    }
}

/// Also as kubectl prints it: `jobset.jobset.x-k8s.io/train`.
fn name(text: &str) -> Result<String, String> {
    let name = text
        .split_once('/')
        .filter(|(kind, _)| kind.to_lowercase().starts_with("jobset"))
        .map_or(text, |(_, name)| name);
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    is_plain.then(|| name.to_owned()).ok_or_else(|| "that cannot be a JobSet's name".to_owned())
}

fn phase(text: &str) -> Result<Phase, String> {
    let all = [Phase::Pending, Phase::Running, Phase::Restarting, Phase::Suspended, Phase::Completed, Phase::Failed];
    let wanted = text.trim_start_matches("condition=").trim_start_matches("phase=");
    let found = all.into_iter().find(|phase| phase.to_string().eq_ignore_ascii_case(wanted));
    found.ok_or_else(|| format!("the phases are {}", all.map(|phase| phase.to_string()).join(", ")))
}
