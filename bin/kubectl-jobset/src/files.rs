//! Reading what `-f` names.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use jobset_api::JobSet;
use jobset_syntax::json::text;
use jobset_syntax::yaml::{self, Document};
use k8s_openapi::Resource;
use serde_json::Value;

pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) documents: Result<Vec<Document>, yaml::Error>,
}

/// Each file, read as it is needed. A folder stands for the manifests directly in it.
pub(crate) fn sources(paths: &[PathBuf]) -> Result<impl Iterator<Item = Result<Source>>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = path.read_dir().with_context(|| format!("cannot read {}", path.display()))?;
        let mut found = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        found.retain(|file| {
            file.is_file()
                && file
                    .extension()
                    .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|each| extension == *each))
        });
        ensure!(!found.is_empty(), "{} holds no .yaml, .yml or .json file", path.display());
        found.sort();
        files.extend(found);
    }
    Ok(files.into_iter().map(|file| read(&file)))
}

fn read(path: &Path) -> Result<Source> {
    let (name, reader): (_, std::io::Result<Box<dyn Read>>) = if path == "-" {
        ("<stdin>".to_owned(), Ok(Box::new(std::io::stdin())))
    } else {
        (path.display().to_string(), std::fs::File::open(path).map(|file| Box::new(file) as _))
    };
    let mut bytes = Vec::new();
    let read = reader.and_then(|reader| reader.take(yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {name}"))?;
    Ok(match yaml::decode(&bytes) {
        Ok(text) => Source { name, documents: yaml::parse(&text), text },
        Err(error) => Source { name, text: String::new(), documents: Err(error) },
    })
}

/// Every object in the files.
pub fn objects(paths: &[PathBuf]) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for source in sources(paths)? {
        let Source { name, documents, .. } = source?;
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
