//! The command line: upstream's flags, and a few more.

use std::ffi::OsString;

use clap::{ArgAction, Parser, Subcommand, ValueEnum};
use jobset_api::FeatureGates;
use jobset_api::nodes::HealthRule;
use jobset_api::options::parse_default;
use jobset_syntax::go::{boolean, named_boolean};
use tracing::Level;

/// Runs JobSets (jobset.x-k8s.io/v1alpha2) and serves their admission webhooks.
///
/// A flag overrides the same setting in the configuration file. Flags may also be spelt with one
/// dash, as in Go.
#[derive(Debug, Parser)]
#[command(name = "jobset-controller", version, args_override_self = true)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Flags {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// A Configuration file (config.jobset.x-k8s.io/v1alpha1)
    #[arg(long, value_name = "FILE")]
    pub config: Option<String>,

    /// How to reach the cluster [default: $KUBECONFIG, ~/.kube/config, or the pod's ServiceAccount]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<String>,

    /// Run only the JobSets of these namespaces [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub namespaces: Vec<String>,

    /// Turn features on or off, as in RestartJob=true,ElasticJobSet=true
    #[arg(long, value_name = "NAME=BOOL", value_delimiter = ',', value_parser = gate_setting)]
    pub feature_gates: Vec<(String, bool)>,

    /// A jobset-rs/ annotation for JobSets that lack it; repeat it for several
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_default)]
    pub default_annotation: Vec<(String, String)>,

    /// One more sign of an unhealthy node, as in condition:GpuBroken=True; repeat it for several
    #[arg(long, value_name = "RULE")]
    pub unhealthy_node: Vec<HealthRule>,

    /// Know the marks of the usual health agents; with false, only --unhealthy-node counts
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, value_parser = boolean, default_value = "true")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub default_health_rules: bool,

    /// List and watch nodes when a JobSet needs it; set it to false where the controller has only Roles
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, value_parser = boolean, default_value = "true")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub watch_nodes: bool,

    /// The image from which supervised pods get the agent
    #[arg(long, value_name = "IMAGE", requires = "agent_url")]
    pub agent_image: Option<String>,

    /// How those pods reach this controller's webhook port: its scheme, host and port
    #[arg(long, value_name = "URL", requires = "agent_image")]
    pub agent_url: Option<String>,

    /// Copy a failed worker's last lines, and a supervised run's metrics, into its JobSet's status
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, value_parser = boolean, default_value = "true")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub copy_worker_output: bool,

    /// The longest jobset-rs/checkpoint-wait that a JobSet may ask for; 0 forbids it
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = jobset_syntax::go::duration)]
    pub max_checkpoint_wait: std::time::Duration,

    /// How many unfinished JobSets may have metrics of their own
    #[arg(long, value_name = "COUNT", default_value = "1000")]
    pub max_jobsets_with_series: usize,

    /// Run the reconciler; with false, only serve the webhooks
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, value_parser = boolean, default_value = "true")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub controllers: bool,

    /// Serve the webhooks; with false, only run the reconciler
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, value_parser = boolean, default_value = "true")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub webhooks: bool,

    /// Reconcile only while holding the Lease [default: true]
    #[arg(long, value_name = "BOOL", value_parser = boolean)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub leader_elect: Option<bool>,

    /// Where to serve metrics over TLS, or 0 for nowhere [default: :8443]
    #[arg(long, value_name = "HOST:PORT")]
    pub metrics_bind_address: Option<String>,

    /// Where to serve /healthz and /readyz, or 0 for nowhere [default: :8081]
    #[arg(long, value_name = "HOST:PORT")]
    pub health_probe_bind_address: Option<String>,

    /// Requests a second to the API server; negative for no limit [default: 500]
    #[arg(long, value_name = "QPS", allow_negative_numbers = true)]
    pub kube_api_qps: Option<f64>,

    /// Requests that may go at once after a quiet spell [default: 500]
    #[arg(long, value_name = "COUNT")]
    pub kube_api_burst: Option<u32>,

    /// debug, info, error or panic; or a verbosity, where 3 and above is debug
    #[arg(long, value_name = "LEVEL", default_value = "info", value_parser = level)]
    pub zap_log_level: Level,

    /// The form of log lines
    #[arg(long, value_name = "FORM", default_value = "json", ignore_case = true)]
    pub zap_encoder: Encoder,

    /// Accepted, and has no effect
    #[arg(long, value_name = "BOOL", value_parser = boolean, hide_short_help = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub zap_devel: Option<bool>,

    /// Accepted, and has no effect
    #[arg(long, value_name = "LEVEL", value_parser = ["info", "error", "panic"], ignore_case = true, hide_short_help = true)]
    pub zap_stacktrace_level: Option<String>,

    /// Accepted, and has no effect: times are RFC 3339
    #[arg(long, value_name = "FORM", hide_short_help = true)]
    pub zap_time_encoding: Option<String>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Print the JobSet CustomResourceDefinition
    Crd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Encoder {
    Json,
    Console,
}

impl Flags {
    pub fn from_go_style(arguments: impl IntoIterator<Item: Into<OsString>>) -> Result<Self, clap::Error> {
        Self::try_parse_from(arguments.into_iter().map(Into::into).map(|argument: OsString| {
            match argument.as_encoded_bytes() {
                [b'-', first, _, ..] if first.is_ascii_alphabetic() => ["-".into(), argument].into_iter().collect(),
                _ => argument,
            }
        }))
    }
}

fn gate_setting(text: &str) -> Result<(String, bool), String> {
    let (name, on) = named_boolean(text)?;
    FeatureGates::from_named([(name.as_str(), on)]).map_err(|unknown| unknown.to_string())?;
    Ok((name, on))
}

fn level(text: &str) -> Result<Level, String> {
    match (text.to_lowercase().as_str(), text.parse::<u8>()) {
        ("debug", _) | (_, Ok(3..)) => Ok(Level::DEBUG),
        // Upstream's own manifest sets 2, and gets a line for each decision.
        ("info", _) | (_, Ok(1..=2)) => Ok(Level::INFO),
        ("error" | "panic", _) => Ok(Level::ERROR),
        _ => Err("it must be debug, info, error, panic or a number above 0".to_owned()),
    }
}
