//! `cargo xtask plugin` and `krew`: the plugin's archives, and the manifest that lists them.

use std::fs;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use jobset_testkit::tools;
use serde_json::{Value, json};

use crate::archive::{Archive, gzip, in_dist, sha256};
use crate::target::Target;

const PLUGIN: &str = "kubectl-jobset";

fn archive_name(target: Target) -> String {
    format!("{PLUGIN}-{}-{}.tar.gz", target.os(), target.architecture())
}

pub fn build(targets: &[Target]) -> Result<()> {
    fs::create_dir_all(in_dist(""))?;
    for target in targets {
        let folder = target.build(&[PLUGIN])?;
        let mut archive = Archive::new();
        for name in [PLUGIN, "kubectl_complete-jobset"].map(|program| target.file_name(program)) {
            archive.file(&name, &fs::read(folder.join(&name))?)?;
        }
        archive.file("LICENSE", &fs::read(tools::root().join("LICENSE"))?)?;
        let file = in_dist(&archive_name(*target));
        fs::write(&file, gzip(&archive.finish()?)?)?;
        println!("{}", file.display());
    }
    Ok(())
}

/// Lists the archives that are in `dist/`.
pub fn write_krew_manifest(url: &str) -> Result<()> {
    let built = Target::value_variants().iter().filter(|target| in_dist(&archive_name(**target)).exists());
    let platforms = built.map(|target| platform(*target, url)).collect::<Result<Vec<_>>>()?;
    ensure!(!platforms.is_empty(), "dist/ has no archive of the plugin; run `cargo xtask plugin` first");
    let manifest = json!({
        "apiVersion": "krew.googlecontainertools.github.com/v1alpha2",
        "kind": "Plugin",
        "metadata": {"name": "jobset"},
        "spec": {
            "version": concat!("v", env!("CARGO_PKG_VERSION")),
            "shortDescription": "Check, run, explain and steer JobSets",
            "platforms": platforms,
        },
    });
    Ok(fs::write(in_dist("jobset.yaml"), jobset_syntax::yaml::write(&manifest))?)
}

fn platform(target: Target, url: &str) -> Result<Value> {
    let name = archive_name(target);
    Ok(json!({
        "selector": {"matchLabels": {"os": target.os(), "arch": target.architecture()}},
        "uri": format!("{}/{name}", url.trim_end_matches('/')),
        "sha256": sha256(&fs::read(in_dist(&name))?),
        "bin": target.file_name(PLUGIN),
    }))
}
