//! Usage: `fetch-kubernetes FOLDER (SUBDIR/PACKAGE=SHA256)...`
//!
//! Puts the programs of each conda-forge package into FOLDER.

use std::fs;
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
    // Beside the destination, so that each program appears whole or not at all.
    let scratch = tempfile::tempdir_in(folder)?;
    let archive = scratch.path().join(Path::new(package).file_name().context("it has no file name")?);
    download(package, &archive)?;

    let unpacked = scratch.path().join("unpacked");
    let digest = rattler_package_streaming::fs::extract(&archive, &unpacked)?.sha256;
    let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    ensure!(digest == sha256, "its SHA-256 is {digest}, and should be {sha256}");
    for program in fs::read_dir(unpacked.join("bin"))? {
        let program = program?;
        fs::rename(program.path(), folder.join(program.file_name()))?;
    }
    Ok(())
}

fn download(package: &str, destination: &Path) -> Result<()> {
    let channel = Channel::from_name("conda-forge", &ChannelConfig::default_with_root_dir(std::env::current_dir()?));
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let agent = ureq::Agent::config_builder().tls_config(tls).build().new_agent();
    let body = agent.get(channel.base_url.url().join(package)?.as_str()).call()?.into_body();

    eprintln!("Fetching {package}");
    let bar = ProgressBar::new(body.content_length().unwrap_or_default());
    bar.set_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?);
    std::io::copy(&mut bar.wrap_read(body.into_reader()), &mut fs::File::create(destination)?)?;
    bar.finish_and_clear();
    Ok(())
}
