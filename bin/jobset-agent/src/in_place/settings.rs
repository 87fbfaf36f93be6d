//! The environment variables, which are upstream's.

use anyhow::{Context, Result, bail};

pub const HELP: &str = "With no arguments, it is the agent of InPlaceRestart, and reads these variables:

  JOBSET_NAME                 The pod's JobSet (required)
  POD_NAME                    The pod's own name (required)
  WORKER_COMMAND              A shell command to run once the barrier lifts; without it, the agent is a sidecar
  STARTUP_PROBE_PATH          What a sidecar answers with 200 once the barrier lifts [default: /barrier-is-down]
  STARTUP_PROBE_PORT          Where it does so [default: 8081]
  IN_PLACE_RESTART_EXIT_CODE  The exit code that asks for a restart [default: 1]";

#[derive(Debug)]
pub struct Settings {
    pub jobset: String,
    pub pod: String,
    pub restart_exit_code: i32,
    pub mode: Mode,
}

#[derive(Debug)]
pub enum Mode {
    Wrapper { command: String },
    Sidecar { path: String, port: u16 },
}

impl Settings {
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let get = |name| variable(name).filter(|value| !value.is_empty());
        let required = |name| get(name).with_context(|| format!("{name} must be set"));
        let mode = match (get("WORKER_COMMAND"), get("STARTUP_PROBE_PATH"), get("STARTUP_PROBE_PORT")) {
            (Some(command), None, None) => Mode::Wrapper { command },
            (Some(_), ..) => bail!("WORKER_COMMAND cannot be combined with STARTUP_PROBE_PATH or STARTUP_PROBE_PORT"),
            (None, path, port) => Mode::Sidecar {
                path: path.unwrap_or_else(|| "/barrier-is-down".to_owned()),
                port: port.map_or(Ok(8081), |port| port.parse()).context("STARTUP_PROBE_PORT must be a port number")?,
            },
        };
        let code = get("IN_PLACE_RESTART_EXIT_CODE").map_or(Ok(1), |code| code.parse());
        let restart_exit_code = code.context("IN_PLACE_RESTART_EXIT_CODE must be a number")?;
        Ok(Self { jobset: required("JOBSET_NAME")?, pod: required("POD_NAME")?, restart_exit_code, mode })
    }
}
