//! Release builds for a platform, which need not be this one.

use std::path::PathBuf;

use anyhow::{Context, Result};
use jobset_testkit::tools;

/// A platform, as Go, OCI and krew name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    LinuxAmd64,
    LinuxArm64,
    DarwinAmd64,
    DarwinArm64,
    WindowsAmd64,
}

impl Target {
    pub const HOST_LINUX: Self = if cfg!(target_arch = "aarch64") { Self::LinuxArm64 } else { Self::LinuxAmd64 };

    pub fn os(self) -> &'static str {
        match self {
            Self::LinuxAmd64 | Self::LinuxArm64 => "linux",
            Self::DarwinAmd64 | Self::DarwinArm64 => "darwin",
            Self::WindowsAmd64 => "windows",
        }
    }

    pub fn architecture(self) -> &'static str {
        if matches!(self, Self::LinuxArm64 | Self::DarwinArm64) { "arm64" } else { "amd64" }
    }

    pub fn file_name(self, program: &str) -> String {
        if self == Self::WindowsAmd64 { format!("{program}.exe") } else { program.to_owned() }
    }

    fn triple(self) -> &'static str {
        match self {
            Self::LinuxAmd64 => "x86_64-unknown-linux-gnu",
            Self::LinuxArm64 => "aarch64-unknown-linux-gnu",
            Self::DarwinAmd64 => "x86_64-apple-darwin",
            Self::DarwinArm64 => "aarch64-apple-darwin",
            Self::WindowsAmd64 => "x86_64-pc-windows-gnu",
        }
    }

    /// Builds the packages, statically for Linux, and returns the folder of their programs.
    pub fn build(self, packages: &[&str]) -> Result<PathBuf> {
        let triple = self.triple();
        let mut cargo = tools::cargo();
        cargo.args(["build", "--release", "--locked", "--target", triple]);
        cargo.args(packages.iter().map(|package| format!("--package={package}")));
        if self.os() == "linux" {
            // Naming the target keeps the flag off build scripts and macros, which cannot be static.
            cargo.env("RUSTFLAGS", "-C target-feature=+crt-static");
        }
        if self.os() == "linux" && self != Self::HOST_LINUX {
            cargo.arg(format!("--config=target.{triple}.linker='{}-gcc'", triple.replace("-unknown", "")));
        }
        tools::run(&mut cargo)
            .with_context(|| format!("cannot build for {triple}, which needs that Rust target and its C compiler"))?;
        Ok(tools::target_folder().join(triple).join("release"))
    }
}
