//! Tar archives with no times or owners in them, so that the same files give the same digest.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use flate2::write::GzEncoder;
use jobset_testkit::tools;
use ring::digest::{SHA256, digest};

pub struct Archive(tar::Builder<Vec<u8>>);

impl Archive {
    pub fn new() -> Self {
        Self(tar::Builder::new(Vec::new()))
    }

    pub fn file(&mut self, path: &str, content: &[u8]) -> Result<()> {
        Ok(self.0.append_data(&mut header(tar::EntryType::Regular, content.len())?, path, content)?)
    }

    pub fn link(&mut self, path: &str, target: &str) -> Result<()> {
        Ok(self.0.append_link(&mut header(tar::EntryType::Symlink, 0)?, path, target)?)
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        Ok(self.0.into_inner()?)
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

pub fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut zipped = GzEncoder::new(Vec::new(), flate2::Compression::default());
    zipped.write_all(bytes)?;
    Ok(zipped.finish()?)
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// A file in the folder of what a release publishes.
pub fn in_dist(name: &str) -> PathBuf {
    tools::root().join("dist").join(name)
}
