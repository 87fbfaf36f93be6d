//! The files that are generated and committed. `cargo xtask crd` writes them, and tests compare them.

use std::process::Command;

use anyhow::Result;

use crate::tools;

/// From the repository's root.
pub const CRD_FILE: &str = "crds/jobset.x-k8s.io_jobsets.yaml";
/// From the repository's root.
pub const INSTALL_FILE: &str = "deploy/install.yaml";

/// What [`CRD_FILE`] should hold.
pub fn crd() -> String {
    jobset_syntax::yaml::write(&jobset_api::crd())
}

/// What [`INSTALL_FILE`] should hold.
pub fn install() -> Result<String> {
    let heading = "# Rendered from deploy/chart by `cargo xtask crd`.\n\
        # It has no CRD, Namespace or ConfigMap, so deleting it takes no JobSet and no configuration with it.";
    // Versions of Helm differ in the blank lines that they leave.
    let chart: Vec<String> = chart(&["--set=kustomizeLayout=true,externalConfiguration=true"])?
        .lines()
        .filter(|line| !line.is_empty())
        .map(String::from)
        .collect();
    Ok(format!("{heading}\n{}\n", chart.join("\n")))
}

/// The chart, rendered with these flags of `helm template`.
pub fn chart(flags: &[&str]) -> Result<String> {
    let mut helm = Command::new(tools::program("helm")?);
    helm.current_dir(tools::root()).args(["template", "jobset", "deploy/chart", "--namespace=jobset-system"]);
    tools::output(helm.args(flags))
}
