//! `cargo xtask image`: OCI images of static binaries, made without a container engine.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use jobset_syntax::json::text;
use jobset_testkit::tools;
use serde_json::{Value, json};

use crate::archive::{Archive, gzip, in_dist, sha256};
use crate::target::Target;

/// Not a version number, so that xpk does not take it for an old upstream release and replace it.
pub const TAG: &str = concat!("rs-", env!("CARGO_PKG_VERSION"));
const MAX_BYTES: usize = 20_000_000;
/// Each program, and its path in its image. Upstream's Deployments run `/manager`.
const PROGRAMS: [(&str, &str); 2] = [("jobset-controller", "manager"), ("jobset-agent", "jobset-agent")];

#[derive(clap::Args)]
pub struct Options {
    /// Also push them, as REGISTRY/jobset-controller and REGISTRY/jobset-agent
    #[arg(long, value_name = "REGISTRY")]
    push: Option<String>,
    /// The images' tag. A push adds a second one, which ends with a digest of this build
    #[arg(long, default_value = TAG)]
    tag: String,
    /// The platforms of each image
    #[arg(long, value_delimiter = ',', default_value = "linux-amd64,linux-arm64")]
    target: Vec<Target>,
}

pub fn run(options: &Options) -> Result<()> {
    let images = build(&options.tag, &options.target)?;
    // Nodes keep an image by its tag, so only a tag that is new for each build is sure to reach them.
    let contents = images.iter().map(|(_, archive)| fs::read(archive)).collect::<Result<Vec<_>, _>>()?;
    let build_tag = format!("{}-{}", options.tag, &sha256(&contents.concat())[..10]);
    for (name, archive) in images {
        println!("{}: {:.1} MB", archive.display(), f64::from(u32::try_from(archive.metadata()?.len())?) / 1e6);
        if let Some(registry) = &options.push {
            let layout = tempfile::tempdir()?;
            tar::Archive::new(fs::File::open(&archive)?).unpack(layout.path())?;
            for tag in [&options.tag, &build_tag] {
                let reference = format!("{}/{name}:{tag}", registry.trim_end_matches('/'));
                tools::run(Command::new(tools::program("crane")?).arg("push").arg(layout.path()).arg(reference))?;
            }
        }
    }
    if options.push.is_some() {
        println!("Install or upgrade with the tag {build_tag}");
    }
    Ok(())
}

/// Leaves the images and this machine's static programs in `dist/`, and returns each image's name and file.
pub fn build(tag: &str, targets: &[Target]) -> Result<Vec<(&'static str, PathBuf)>> {
    ensure!(cfg!(target_os = "linux"), "images are built on Linux; elsewhere, use the Dockerfile");
    ensure!(targets.iter().all(|target| target.os() == "linux"), "images are for Linux only");
    fs::create_dir_all(in_dist(""))?;
    let packages = PROGRAMS.map(|(name, _)| name);
    let folders = targets.iter().map(|target| target.build(&packages)).collect::<Result<Vec<_>>>()?;

    let mut images = Vec::new();
    for (name, path) in PROGRAMS {
        let mut layers = Vec::new();
        for (target, folder) in targets.iter().zip(&folders) {
            let program = fs::read(folder.join(name))?;
            ensure!(program.len() < MAX_BYTES, "{name} has outgrown {MAX_BYTES} bytes");
            if *target == Target::HOST_LINUX {
                fs::copy(folder.join(name), in_dist(name))?;
            }
            let mut layer = Archive::new();
            layer.file(path, &program)?;
            layers.push((*target, layer));
        }
        let file = in_dist(&format!("{name}.tar"));
        let config = json!({"Entrypoint": [format!("/{path}")], "User": "65532:65532"});
        write(&file, &format!("{name}:{tag}"), layers, &config)?;
        images.push((name, file));
    }
    Ok(images)
}

/// Writes an OCI layout of one index as a tar file. `docker load` reads this machine's image from `manifest.json`.
pub fn write(file: &Path, reference: &str, layers: Vec<(Target, Archive)>, config: &Value) -> Result<()> {
    let mut layout = Archive::new();
    let mut manifests = Vec::new();
    let mut for_docker = Vec::new();
    for (target, layer) in layers {
        let files = layer.finish()?;
        let layer = add_blob(&mut layout, "layer.v1.tar+gzip", &gzip(&files)?)?;
        let rootfs = json!({"type": "layers", "diff_ids": [format!("sha256:{}", sha256(&files))]});
        let config = json!({"architecture": target.architecture(), "os": "linux", "config": config, "rootfs": rootfs});
        let config = add_blob(&mut layout, "config.v1+json", config.to_string().as_bytes())?;
        if target == Target::HOST_LINUX {
            for_docker.push(json!({"Config": path_of(&config), "RepoTags": [reference], "Layers": [path_of(&layer)]}));
        }
        let mut manifest = add_document(&mut layout, "manifest.v1+json", json!({"config": config, "layers": [layer]}))?;
        manifest["platform"] = json!({"architecture": target.architecture(), "os": "linux"});
        manifests.push(manifest);
    }
    let mut index = add_document(&mut layout, "index.v1+json", json!({"manifests": manifests}))?;
    // What a kubelet makes of a name with no registry in it.
    index["annotations"] = json!({"io.containerd.image.name": format!("docker.io/library/{reference}")});
    for (name, content) in [
        ("oci-layout", json!({"imageLayoutVersion": "1.0.0"})),
        ("index.json", json!({"schemaVersion": 2, "manifests": [index]})),
        ("manifest.json", json!(for_docker)),
    ] {
        layout.file(name, content.to_string().as_bytes())?;
    }
    Ok(fs::write(file, layout.finish()?)?)
}

fn add_document(layout: &mut Archive, kind: &str, mut document: Value) -> Result<Value> {
    document["schemaVersion"] = json!(2);
    document["mediaType"] = json!(media_type(kind));
    add_blob(layout, kind, document.to_string().as_bytes())
}

/// Returns its descriptor.
fn add_blob(layout: &mut Archive, kind: &str, bytes: &[u8]) -> Result<Value> {
    let digest = format!("sha256:{}", sha256(bytes));
    let descriptor = json!({"mediaType": media_type(kind), "digest": digest, "size": bytes.len()});
    layout.file(&path_of(&descriptor), bytes)?;
    Ok(descriptor)
}

fn media_type(kind: &str) -> String {
    format!("application/vnd.oci.image.{kind}")
}

fn path_of(descriptor: &Value) -> String {
    format!("blobs/{}", text(&descriptor["digest"]).replace(':', "/"))
}
