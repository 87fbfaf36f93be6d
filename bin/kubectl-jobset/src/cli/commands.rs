//! Each command, and the arguments that are its own.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, Subcommand};
use jobset_api::Phase;
use jobset_api::nodes::HealthRule;

use super::shared::{Change, ControllerFlags, Input, Targets};
use super::values;
use crate::jsonpath::Path;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Check manifests as a cluster would, without one
    Lint {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        controller: ControllerFlags,
        /// A worker's saved log; say which steps and checkpoints would be read from it
        #[arg(long, value_name = "FILE")]
        log: Option<PathBuf>,
    },
    /// Print the Jobs, Service, claims and PodGroups of every stage
    Render {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        controller: ControllerFlags,
        /// The image from which supervised pods get the agent, as the controller has it
        #[arg(long, value_name = "IMAGE", default_value = concat!("jobset-agent:rs-", env!("CARGO_PKG_VERSION")))]
        agent_image: String,
        /// How those pods reach the controller
        #[arg(long, value_name = "URL", default_value = "https://jobset-webhook-service.jobset-system.svc")]
        agent_url: String,
    },
    /// Draw the dependencies and gangs of a manifest, or of a live JobSet with each stage's phase
    Graph {
        /// A JobSet in the cluster
        #[arg(required_unless_present = "files", conflicts_with = "files", value_parser = values::name)]
        name: Option<String>,
        /// A file, a folder, or - for standard input
        #[arg(short = 'f', long = "filename", value_name = "FILE", value_delimiter = ',')]
        files: Vec<PathBuf>,
        /// Also read the folders within folders
        #[arg(short = 'R', long)]
        recursive: bool,
    },
    /// List JobSets
    #[command(visible_alias = "ls")]
    List(ListOptions),
    /// Show where accelerators sit idle
    Top(Scope),
    /// List the unhealthy and the suspect nodes, with the evidence
    Nodes(NodeOptions),
    /// Show each stage's progress
    Status {
        #[command(flatten)]
        targets: Targets,
        /// Keep showing it until the JobSets end
        #[arg(short, long)]
        watch: bool,
    },
    /// Say why JobSets are not moving, or why they failed
    Explain(Targets),
    /// Show each attempt and what ended it, the restarts that are left, and the goodput
    History {
        /// The JobSet
        #[arg(value_parser = values::name)]
        name: String,
    },
    /// Show where the ranks of a supervised run are now, grouped by their Python stacks
    Stacks {
        /// The JobSet
        #[arg(value_parser = values::name)]
        name: String,
    },
    /// Wait until each JobSet has reached a phase
    Wait {
        #[command(flatten)]
        targets: Targets,
        /// Pending, Running, Restarting, Suspended, Completed or Failed; several mean any of them
        #[arg(long = "for", value_name = "PHASE", required = true, value_delimiter = ',', value_parser = values::phase)]
        phases: Vec<Phase>,
        /// How long to wait for them all, as in 90s or 2h; 0 looks once
        #[arg(long, default_value = "30s", value_parser = jobset_syntax::go::duration)]
        timeout: Duration,
    },
    /// Print the pods' logs, each line with its pod
    Logs(LogOptions),
    /// Apply manifests, follow their JobSets, and exit with the outcome
    Run(RunOptions),
    /// Stop the pods of JobSets until they are resumed
    Suspend {
        #[command(flatten)]
        targets: Targets,
        #[command(flatten)]
        change: Change,
    },
    /// Start the pods of suspended JobSets
    Resume {
        #[command(flatten)]
        targets: Targets,
        #[command(flatten)]
        change: Change,
    },
    /// Restart JobSets once, without charging their budgets
    Restart {
        #[command(flatten)]
        targets: Targets,
        #[command(flatten)]
        change: Change,
        /// Do not wait for a checkpoint, even under jobset-rs/checkpoint-wait
        #[arg(long)]
        now: bool,
    },
    /// End JobSets as Failed, and keep their records
    Terminate {
        #[command(flatten)]
        targets: Targets,
        #[command(flatten)]
        change: Change,
        /// The text for their status
        #[arg(long, default_value = "terminated with kubectl jobset", value_parser = values::reason)]
        reason: String,
    },
    /// Change how many Jobs a stage has
    Scale(ScaleOptions),
    /// Run an ended JobSet again under a new name
    Retry(RetryOptions),
    /// Check the installation, and say how to mend what is wrong with it
    Doctor(DoctorOptions),
    /// Print the plugin's version
    Version {
        /// Accepted as in kubectl; the cluster is never asked
        #[arg(long)]
        client: bool,
    },
    /// Print a completion script for kubectl-jobset
    Completion {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Whether its output is all that it is run for. The exit code of the others answers a question.
    pub fn only_prints(&self) -> bool {
        matches!(
            self,
            Self::Render { .. }
                | Self::Graph { .. }
                | Self::List(_)
                | Self::Top(_)
                | Self::Status { .. }
                | Self::Explain(_)
                | Self::History { .. }
                | Self::Stacks { .. }
                | Self::Logs(_)
                | Self::Version { .. }
                | Self::Completion { .. }
        )
    }
}

#[derive(Debug, Args)]
pub struct Scope {
    /// In every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// Only those with these labels, as in team=vision
    #[arg(short = 'l', long)]
    pub selector: Option<String>,
    /// Leave out the table's heading
    #[arg(long)]
    pub no_headers: bool,
    /// Sort by a field of the JSON output, as in .metadata.creationTimestamp
    #[arg(long, value_name = "JSONPATH", value_parser = Path::parse_relaxed)]
    pub sort_by: Option<Path>,
}

#[derive(Debug, Args)]
pub struct ListOptions {
    /// Only these JobSets
    #[arg(value_name = "NAME", value_parser = values::name)]
    #[arg(conflicts_with_all = ["all_namespaces", "selector", "field_selector"])]
    pub names: Vec<String>,
    #[command(flatten)]
    pub scope: Scope,
    /// Only those with these fields, as in status.phase=Running
    #[arg(long, value_name = "SELECTOR")]
    pub field_selector: Option<String>,
    /// Then print each change
    #[arg(short, long, conflicts_with = "sort_by")]
    pub watch: bool,
}

#[derive(Debug, Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct LogOptions {
    /// The JobSet
    #[arg(value_parser = values::name)]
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
    /// Only this many of each container's earlier lines; -1 is all of them
    #[arg(long, value_name = "LINES", allow_negative_numbers = true, value_parser = clap::value_parser!(i64).range(-1..))]
    pub tail: Option<i64>,
    /// The run before the current one, of each container that has restarted
    #[arg(short, long, conflicts_with = "follow")]
    pub previous: bool,
    /// Only this attempt: its part of the logs of the pods that are still there, and the pod that was kept from it
    #[arg(long, value_name = "NUMBER", conflicts_with_all = ["follow"])]
    pub attempt: Option<u32>,
    /// Only lines newer than this, as in 10m
    #[arg(long, value_name = "DURATION", value_parser = jobset_syntax::go::duration)]
    pub since: Option<Duration>,
    /// Begin each line with its time
    #[arg(long)]
    pub timestamps: bool,
    /// Begin each line with its pod and container
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, default_value = "true")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub prefix: bool,
    /// Fail rather than follow more containers than this at once [default: no limit]
    #[arg(long, value_name = "COUNT")]
    pub max_log_requests: Option<NonZeroUsize>,
}

#[derive(Debug, Args)]
pub struct NodeOptions {
    /// Forget the failures on this node, so that it is a suspect no more
    #[arg(long, value_name = "NODE")]
    pub clear: Option<String>,
    /// Where the controller is installed [default: look in every namespace]
    #[arg(long, value_name = "NAMESPACE")]
    pub controller_namespace: Option<String>,
    /// One more sign of an unhealthy node, beside the controller's own; repeat it for several
    #[arg(long, value_name = "RULE")]
    pub unhealthy_node: Vec<HealthRule>,
    /// Use the controller's own signs, or the usual ones if its record cannot be read
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, default_value = "true")]
    pub default_health_rules: bool,
}

#[derive(Debug, Args)]
pub struct DoctorOptions {
    /// Also run one small supervised JobSet in the namespace, to see that its pod can pull the agent and reach the controller
    #[arg(long)]
    pub probe: bool,
    /// How long that may take, as in 3m
    #[arg(long, default_value = "90s", value_parser = jobset_syntax::go::duration)]
    pub timeout: Duration,
    /// Where the controller is installed [default: look in every namespace]
    #[arg(long, value_name = "NAMESPACE")]
    pub controller_namespace: Option<String>,
}

#[derive(Debug, Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub input: Input,
    /// Stop following after this long, as in 2h, and leave the JobSets running; 0 is no limit
    #[arg(long, default_value = "0s", value_parser = jobset_syntax::go::duration)]
    pub timeout: Duration,
    #[command(flatten)]
    pub change: Change,
}

#[derive(Debug, Args)]
pub struct ScaleOptions {
    /// The JobSet
    #[arg(value_parser = values::name)]
    pub name: String,
    /// The ReplicatedJob
    pub stage: String,
    /// How many Jobs it is to have
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i32).range(0..))]
    pub replicas: i32,
    /// Fail unless it has this many now
    #[arg(long, value_name = "COUNT")]
    pub current_replicas: Option<i32>,
    #[command(flatten)]
    pub change: Change,
}

#[derive(Debug, Args)]
pub struct RetryOptions {
    /// The JobSet
    #[arg(value_parser = values::name)]
    pub name: String,
    /// The new JobSet's name [default: the old one with -r1, -r2 and so on]
    #[arg(long = "name", value_name = "NEW", value_parser = values::name)]
    pub new_name: Option<String>,
    /// Leave out the stages that had completed
    #[arg(long)]
    pub skip_completed: bool,
    #[command(flatten)]
    pub change: Change,
}
