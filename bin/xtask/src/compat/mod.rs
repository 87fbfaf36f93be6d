//! `cargo xtask compat`: a program written against a release still compiles.

mod surface;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use jobset_testkit::tools;

use self::surface::Surface;

/// The crates whose documented items are promised.
const LIBRARIES: [&str; 4] = ["jobset-api", "jobset-reconciler", "jobset-runtime", "jobset-webhook"];
const EXAMPLE: &str = "examples/trainjob-operator";

pub fn run(release: &str) -> Result<()> {
    let checkout = check_out(release)?;
    let manifest = fs::read_to_string(checkout.join("Cargo.toml"))?;

    // Under another version, its builds cannot be taken for those of today's crates.
    let version = regex::Regex::new(r#"(?m)^(version = "|jobset-.*version = "=)[^"]*"#)?;
    fs::write(checkout.join("Cargo.toml"), &*version.replace_all(&manifest, "${1}0.0.0"))?;
    let promised = surface_of(&checkout)?;
    let broken = surface::broken(&promised, &surface_of(tools::root())?);
    ensure!(broken.is_empty(), "these differ from {release}:\n{}", broken.join("\n"));
    println!("All {} public items of {release} are as they were.", promised.len());

    check_examples(&checkout)?;
    println!("Its examples compile against today's crates.");
    Ok(())
}

fn check_out(release: &str) -> Result<PathBuf> {
    let checkout = tools::target_folder().join("released");
    if checkout.exists() {
        fs::remove_dir_all(&checkout)?;
    }
    let archive = Command::new("git").current_dir(tools::root()).args(["archive", release]).output()?;
    ensure!(archive.status.success(), "git has no commit {release}; is this a shallow clone?");
    tar::Archive::new(archive.stdout.as_slice()).unpack(&checkout)?;
    // The same dependencies, so that they are built once.
    fs::copy(tools::root().join("Cargo.lock"), checkout.join("Cargo.lock"))?;
    Ok(checkout)
}

fn cargo_in(workspace: &Path) -> Command {
    let mut cargo = tools::cargo();
    cargo.current_dir(workspace).env("CARGO_TARGET_DIR", tools::target_folder());
    cargo
}

fn surface_of(workspace: &Path) -> Result<Surface> {
    let names = LIBRARIES.map(|name| name.replace('-', "_"));
    let file = |name: &str| tools::target_folder().join(format!("doc/{name}.json"));
    for stale in names.iter().map(|name| file(name)).filter(|file| file.exists()) {
        fs::remove_file(stale)?;
    }
    // JSON output is unstable. Naming the crates keeps that switch from rebuilding their dependencies.
    let flags = "-Zunstable-options --output-format=json --cap-lints=allow";
    let all = [&names.join(","), "jobset_syntax,jobset_testkit,kubectl_jobset,trainjob_operator"].join(",");
    let mut doc = cargo_in(workspace);
    doc.env("RUSTC_BOOTSTRAP", all).env("RUSTDOCFLAGS", flags);
    tools::run(doc.args(["doc", "--quiet", "--workspace", "--lib", "--no-deps"]))?;

    let mut surface = Surface::new();
    for name in &names {
        surface.extend(surface::of(name, &serde_json::from_slice(&fs::read(file(name))?)?));
    }
    Ok(surface)
}

/// Turns the checkout into a workspace of its examples alone, which depend on today's crates.
fn check_examples(checkout: &Path) -> Result<()> {
    let today = fs::read_to_string(tools::root().join("Cargo.toml"))?
        .replace("path = \"", &format!("path = \"{}/", tools::root().display()));
    let members = regex::Regex::new(r"(?m)^members = .*")?;

    fs::create_dir_all(checkout.join(EXAMPLE).join("examples"))?;
    fs::copy(checkout.join("examples/embed.rs"), checkout.join(EXAMPLE).join("examples/embed.rs"))?;
    // Cargo would take a package at the same path for today's.
    fs::rename(checkout.join(EXAMPLE), checkout.join("example"))?;
    fs::write(checkout.join("Cargo.toml"), &*members.replace(&today, "members = [\"example\"]"))?;
    tools::run(cargo_in(checkout).args(["check", "--quiet", "--bins", "--examples", "--features=jobset-api/client"]))
}
