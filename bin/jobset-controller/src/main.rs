//! The JobSet controller: flags and configuration, then wiring.

mod address;
mod config;
mod flags;
mod logging;
mod options;
mod pace;
mod run;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use crate::config::Configuration;
use crate::flags::{Command, Flags};
use crate::options::Options;

/// With the system's allocator, a quarter of the CPU goes to allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match start(&Flags::from_go_style(std::env::args_os()).unwrap_or_else(|error| error.exit())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("jobset-controller: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn start(flags: &Flags) -> Result<()> {
    if let Some(Command::Crd) = flags.command {
        return Ok(std::io::stdout().write_all(jobset_syntax::yaml::write(&jobset_api::crd()).as_bytes())?);
    }
    logging::start(flags);
    let file = flags.config.as_deref().filter(|path| !path.is_empty());
    let configuration = file.map_or_else(|| Ok(Configuration::default()), |path| Configuration::load(path.as_ref()))?;
    let options = Options::resolve(flags, configuration)?;
    for setting in &options.ignored {
        tracing::warn!(setting, "this setting has no effect here");
    }
    run::run(&options)
}
