//! `cargo xtask image`: OCI images of static binaries, made without a container engine.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use flate2::write::GzEncoder;
use jobset_testkit::tools;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// Not a version number, so that xpk does not take it for an old upstream release and replace it.
pub const TAG: &str = concat!("rs-", env!("CARGO_PKG_VERSION"));
const MAX_BYTES: u64 = 20_000_000;
/// Each program, and its path in its image. Upstream's Deployments run `/manager`.
const PROGRAMS: [(&str, &str); 2] = [("jobset-controller", "manager"), ("jobset-agent", "jobset-agent")];

#[derive(clap::Args)]
pub struct Options {
    /// Also push them, as REGISTRY/jobset-controller and REGISTRY/jobset-agent
    #[arg(long, value_name = "REGISTRY")]
    push: Option<String>,
    /// The images' tag
    #[arg(long, default_value = TAG)]
    tag: String,
}

pub fn run(options: &Options) -> Result<()> {
    for (name, archive) in build(&options.tag)? {
        println!("{}: {:.1} MB", archive.display(), f64::from(u32::try_from(archive.metadata()?.len())?) / 1e6);
        if let Some(registry) = &options.push {
            let layout = tempfile::tempdir()?;
            tar::Archive::new(fs::File::open(&archive)?).unpack(layout.path())?;
            let reference = format!("{}/{name}:{}", registry.trim_end_matches('/'), options.tag);
            tools::run(Command::new(tools::program("crane")?).arg("push").arg(layout.path()).arg(reference))?;
        }
    }
    Ok(())
}

/// Leaves the static programs and the images in `dist/`, and returns each image's name and file.
pub fn build(tag: &str) -> Result<Vec<(&'static str, PathBuf)>> {
    ensure!(cfg!(target_os = "linux"), "images are built on Linux; elsewhere, use the Dockerfile");
    let (target, dist) = (format!("{}-unknown-linux-gnu", std::env::consts::ARCH), tools::root().join("dist"));
    // Naming the target keeps the flag off build scripts and macros, which cannot be static.
    let mut cargo = tools::cargo();
    cargo.env("RUSTFLAGS", "-C target-feature=+crt-static").args([
        "build",
        "--release",
        "--locked",
        "--target",
        &target,
    ]);
    tools::run(cargo.args(["-p", "jobset-controller", "-p", "jobset-agent"]))?;
    fs::create_dir_all(&dist)?;
    for (name, _) in PROGRAMS {
        fs::copy(tools::target_folder().join(&target).join("release").join(name), dist.join(name))?;
    }
    let image = |(name, path): (&'static str, &str)| {
        ensure!(dist.join(name).metadata()?.len() < MAX_BYTES, "{name} has outgrown {MAX_BYTES} bytes");
        let mut layer = Layer::new();
        layer.file(path, &fs::read(dist.join(name))?)?;
        let (archive, config) =
            (dist.join(format!("{name}.tar")), json!({"Entrypoint": [format!("/{path}")], "User": "65532:65532"}));
        write(&archive, &format!("{name}:{tag}"), layer, &config)?;
        Ok((name, archive))
    };
    PROGRAMS.into_iter().map(image).collect()
}

/// A tar archive with no times or owners in it, so that the same files give the same digest.
pub struct Layer(tar::Builder<Vec<u8>>);

impl Layer {
    pub fn new() -> Self {
        Self(tar::Builder::new(Vec::new()))
    }

    pub fn file(&mut self, path: &str, content: &[u8]) -> Result<()> {
        Ok(self.0.append_data(&mut header(tar::EntryType::Regular, content.len())?, path, content)?)
    }

    pub fn link(&mut self, path: &str, target: &str) -> Result<()> {
        Ok(self.0.append_link(&mut header(tar::EntryType::Symlink, 0)?, path, target)?)
    }
}

fn header(kind: tar::EntryType, size: usize) -> Result<tar::Header> {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(size.try_into()?);
    header.set_mode(0o755);
    header.set_uid(0);
    header.set_gid(0);
    Ok(header)
}

/// Writes an OCI layout as a tar file, with the `manifest.json` that `docker load` reads.
pub fn write(file: &Path, reference: &str, layer: Layer, config: &Value) -> Result<()> {
    let digest = |bytes: &[u8]| format!("sha256:{:x}", Sha256::digest(bytes));
    let path_of =
        |descriptor: &Value| format!("blobs/{}", jobset_syntax::json::text(&descriptor["digest"]).replace(':', "/"));
    let mut layout = Layer::new();
    let mut blob = |kind: &str, bytes: &[u8]| {
        let descriptor = json!({"mediaType": format!("application/vnd.oci.image.{kind}"), "digest": digest(bytes), "size": bytes.len()});
        layout.file(&path_of(&descriptor), bytes).map(|()| descriptor)
    };
    let (files, mut zipped) = (layer.0.into_inner()?, GzEncoder::new(Vec::new(), flate2::Compression::default()));
    zipped.write_all(&files)?;
    let layer = blob("layer.v1.tar+gzip", &zipped.finish()?)?;
    let architecture = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    let rootfs = json!({"type": "layers", "diff_ids": [digest(&files)]});
    let config = json!({"architecture": architecture, "os": "linux", "config": config, "rootfs": rootfs});
    let config = blob("config.v1+json", config.to_string().as_bytes())?;
    let media_type = "application/vnd.oci.image.manifest.v1+json";
    let manifest = json!({"schemaVersion": 2, "mediaType": media_type, "config": config, "layers": [layer]});
    let mut manifest = blob("manifest.v1+json", manifest.to_string().as_bytes())?;
    // What a kubelet makes of a name with no registry in it.
    manifest["annotations"] = json!({"io.containerd.image.name": format!("docker.io/library/{reference}")});
    for (name, content) in [
        ("oci-layout", json!({"imageLayoutVersion": "1.0.0"})),
        ("index.json", json!({"schemaVersion": 2, "manifests": [manifest]})),
        ("manifest.json", json!([{"Config": path_of(&config), "RepoTags": [reference], "Layers": [path_of(&layer)]}])),
    ] {
        layout.file(name, content.to_string().as_bytes())?;
    }
    Ok(fs::write(file, layout.0.into_inner()?)?)
}
