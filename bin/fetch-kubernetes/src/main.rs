//! Usage: `fetch-kubernetes FOLDER (SUBDIR/PACKAGE=SHA256)...`
//!
//! Puts the programs of each conda-forge package into FOLDER.

use std::fs;
use std::io::{Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rattler_conda_types::{Channel, ChannelConfig};
use ureq::tls::{RootCerts, TlsConfig};

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let folder = arguments.next().context("no folder was given")?;
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {folder}"))?;
    for pin in arguments {
        let (package, sha256) = pin.split_once('=').context("a package lacks its checksum")?;
        install(package, sha256, Path::new(&folder)).with_context(|| format!("cannot fetch {package}"))?;
    }
    Ok(())
}

fn install(package: &str, sha256: &str, folder: &Path) -> Result<()> {
    let archive = download(package)?;
    let digest = hex::encode(ring::digest::digest(&ring::digest::SHA256, &archive));
    ensure!(digest == sha256, "its SHA-256 is {digest}, and should be {sha256}");

    // Beside the destination, so that each program appears whole or not at all.
    let scratch = tempfile::tempdir_in(folder)?;
    unpack(package, &archive, scratch.path())?;
    for program in fs::read_dir(scratch.path().join("bin"))? {
        let program = program?;
        fs::rename(program.path(), folder.join(program.file_name()))?;
    }
    Ok(())
}

fn download(package: &str) -> Result<Vec<u8>> {
    let channel = Channel::from_name("conda-forge", &ChannelConfig::default_with_root_dir(std::env::current_dir()?));
    #[allow(deprecated, reason = "it is the provider that kube uses, so it is already built")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider.into());
    let agent = ureq::Agent::config_builder().tls_config(tls.build()).build().new_agent();
    let body = agent.get(channel.base_url.url().join(package)?.as_str()).call()?.into_body();

    eprintln!("Fetching {package}");
    let bar = ProgressBar::new(body.content_length().unwrap_or_default());
    bar.set_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?);
    let mut archive = Vec::new();
    bar.wrap_read(body.into_reader()).read_to_end(&mut archive)?;
    bar.finish_and_clear();
    Ok(archive)
}

/// A package is a tar.bz2, or else a zip file whose programs are in `pkg-*.tar.zst`.
fn unpack(package: &str, archive: &[u8], destination: &Path) -> Result<()> {
    if package.ends_with(".tar.bz2") {
        return Ok(tar::Archive::new(bzip2::read::BzDecoder::new(archive)).unpack(destination)?);
    }
    let stem = Path::new(package).file_stem().context("it has no file name")?;
    let mut zip = zip::ZipArchive::new(Cursor::new(archive))?;
    let programs = zip.by_name(&format!("pkg-{}.tar.zst", stem.display()))?;
    Ok(tar::Archive::new(zstd::Decoder::new(programs)?).unpack(destination)?)
}
