//! What kubectl runs to complete `kubectl jobset`. It asks the plugin beside it.

use std::process::{Command, ExitCode};

fn main() -> std::io::Result<ExitCode> {
    let plugin = std::env::current_exe()?.with_file_name(format!("kubectl-jobset{}", std::env::consts::EXE_SUFFIX));
    let status = Command::new(plugin).arg("__complete").args(std::env::args_os().skip(1)).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
