//! The arguments that several commands take.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, Parser, ValueEnum};
use jobset_api::{Config, FeatureGates};

use super::values;

#[derive(Debug, Default, Parser)]
#[command(about = None)]
pub struct Connection {
    /// The namespace [default: the context's]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig context
    #[arg(long, global = true)]
    pub context: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig cluster
    #[arg(long, global = true)]
    pub cluster: Option<String>,
    /// The kubeconfig user
    #[arg(long, global = true)]
    pub user: Option<String>,
    /// The API server's address
    #[arg(short, long, global = true, value_name = "URL")]
    pub server: Option<String>,
    /// A bearer token
    #[arg(long, global = true)]
    pub token: Option<String>,
    /// The certificate that signs the API server's
    #[arg(long, global = true, value_name = "FILE")]
    pub certificate_authority: Option<PathBuf>,
    /// Trust the API server's certificate without checking it
    #[arg(long, global = true, value_name = "BOOL", value_parser = jobset_syntax::go::boolean)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub insecure_skip_tls_verify: Option<bool>,
    /// A user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    pub as_user: Option<String>,
    /// A group to impersonate; repeat it for several
    #[arg(long, global = true, value_name = "GROUP")]
    pub as_group: Vec<String>,
    /// How long to wait for each answer, as in 10s; 0 is no limit
    #[arg(long, global = true, value_name = "DURATION", value_parser = values::request_timeout)]
    pub request_timeout: Option<Duration>,
}

impl Connection {
    /// Whether a flag names a part of the kubeconfig, which may be mistyped.
    pub fn names_something(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some() || self.cluster.is_some() || self.user.is_some()
    }
}

#[derive(Debug, Args)]
pub struct Input {
    /// A file, a folder, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true, value_delimiter = ',')]
    pub files: Vec<PathBuf>,
    /// Also read the folders within folders
    #[arg(short = 'R', long)]
    pub recursive: bool,
}

#[derive(Debug, Args)]
pub struct ControllerFlags {
    /// The controller's feature gates, as in RestartJob=true
    #[arg(long, value_name = "NAME=BOOL", value_delimiter = ',', value_parser = values::gate)]
    feature_gates: Vec<(String, bool)>,
    /// One of the controller's default options; repeat it for several
    #[arg(long, value_name = "KEY=VALUE", value_parser = jobset_api::options::parse_default)]
    default_annotation: Vec<(String, String)>,
}

impl ControllerFlags {
    pub fn config(&self) -> anyhow::Result<Config> {
        let (gates, _) = FeatureGates::from_named(self.feature_gates.iter().map(|(name, on)| (name.as_str(), *on)))?;
        Ok(Config::from(gates).with_default_annotations(&self.default_annotation)?)
    }
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("which").required(true).args(["names", "selector", "files", "all"])))]
pub struct Targets {
    /// The JobSets
    #[arg(value_name = "NAME", value_parser = values::name)]
    pub names: Vec<String>,
    /// Those with these labels, as in team=vision
    #[arg(short = 'l', long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub selector: Option<String>,
    /// Those in a file, a folder, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", value_delimiter = ',')]
    pub files: Vec<PathBuf>,
    /// Also read the folders within folders
    #[arg(short = 'R', long)]
    pub recursive: bool,
    /// All in the namespace
    #[arg(long)]
    pub all: bool,
    /// With -l or --all: in every namespace
    #[arg(short = 'A', long, conflicts_with_all = ["names", "files"])]
    pub all_namespaces: bool,
}

#[derive(Debug, Args)]
pub struct Change {
    /// Change nothing: client only says what would be done, and server asks the cluster too
    #[arg(long, value_name = "WHERE", default_value = "none")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "client")]
    pub dry_run: DryRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum DryRun {
    None,
    Client,
    Server,
}

impl DryRun {
    /// What kubectl adds to the line that reports a change.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Client => " (dry run)",
            Self::Server => " (server dry run)",
        }
    }
}
