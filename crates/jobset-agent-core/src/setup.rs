//! What the controller puts in a supervised pod for the agent to find.

use serde::{Deserialize, Serialize};

use crate::protocol::{Launch, Round};

/// One start of a worker.
pub type Start = (Round, Launch);

/// A folder that the agent may write to, and that outlasts its container.
pub const HOME: &str = "/jobset-rs/agent";
/// The agent's own program, which its init container copies there.
pub const PROGRAM: &str = "/jobset-rs/agent/jobset-agent";
/// What the agent writes to the log before each worker's output. The attempt's number follows it.
pub const ATTEMPT_MARK: &str = "jobset-agent: attempt ";
/// A folder that the kubelet keeps up to date, with the two files below.
pub const CREDENTIALS: &str = "/jobset-rs/credentials";
pub const TOKEN_FILE: &str = "token";
pub const AUTHORITY_FILE: &str = "ca.crt";

/// The variable that holds the [`Setup`], as JSON.
pub const SETUP_VARIABLE: &str = "JOBSET_AGENT_SETUP";
/// Each value that the worker gets from a Secret is given to the agent once more, under a name that begins with this.
/// The controller cannot read a Secret, so it does not know which names an `envFrom` stands for.
pub const SECRET_PREFIX: &str = "JOBSET_AGENT_SECRET_";

/// What the pod's spec says, and the agent cannot see from inside its container.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    /// How many GPUs the worker has.
    pub gpus: i64,
    /// The files and folders that come from a Secret, or hold a token.
    pub secret_paths: Vec<String>,
    /// The exit codes that the Job's `podFailurePolicy` ignores. A pod that is told to stop ends with one if its worker does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored_codes: Vec<i32>,
    /// How the Job's first pod starts its worker if no controller answers. Unset where the agent can fail the Job instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unattended_start: Option<Start>,
}
