//! Reading what `-f` names.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use jobset_api::JobSet;
use jobset_syntax::json::text;
use jobset_syntax::yaml::{self, Document};
use k8s_openapi::Resource;
use serde_json::Value;

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) documents: Result<Vec<Document>, yaml::Error>,
}

/// The files that `-f` names. A folder stands for the manifests in it.
pub(crate) fn expand(paths: &[PathBuf], recursive: bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            let found = manifests_in(path, recursive)?;
            ensure!(!found.is_empty(), "{} holds no .yaml, .yml or .json file", path.display());
            files.extend(found);
        } else {
            files.push(path.clone());
        }
    }
    Ok(files)
}

/// In order of name. A link to a folder is not followed, because it may lead in a circle.
fn manifests_in(folder: &Path, recursive: bool) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let mut found = Vec::new();
    for path in paths {
        if recursive && path.is_dir() && !path.is_symlink() {
            found.extend(manifests_in(&path, true)?);
        } else if path.is_file()
            && path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|each| extension == *each))
        {
            found.push(path);
        }
    }
    Ok(found)
}

pub(crate) fn read(path: &Path) -> Result<Source> {
    let is_stdin = path == "-";
    let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
    let limit = yaml::MAX_BYTES as u64 + 1;
    let mut bytes = Vec::new();
    let read = if is_stdin {
        std::io::stdin().take(limit).read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes))
    };
    read.with_context(|| format!("cannot read {name}"))?;
    Ok(Source { name, documents: yaml::read(&bytes) })
}

/// Every object in the files.
pub fn objects(paths: &[PathBuf]) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for file in expand(paths, false)? {
        let Source { name, documents } = read(&file)?;
        objects
            .extend(documents.map_err(|error| anyhow!("{name}:{error}"))?.into_iter().map(|document| document.value));
    }
    Ok(objects)
}

/// Whether it is meant as a JobSet, even if its kind or version is misspelt.
pub(crate) fn is_jobset(object: &Value) -> bool {
    let group = text(&object["apiVersion"]).split('/').next().unwrap_or_default();
    group == JobSet::GROUP
        || (text(&object["kind"]).eq_ignore_ascii_case(JobSet::KIND)
            && (!group.contains('.') || group.starts_with("jobset")))
}
