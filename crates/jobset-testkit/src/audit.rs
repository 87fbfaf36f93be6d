//! The API server's own record of what the controllers did.

use std::io::{BufRead, BufReader, Seek, SeekFrom};

use anyhow::Result;
use jobset_syntax::json::text;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::Cluster;

/// One request by `controller`, `stranger` or a ServiceAccount.
#[derive(Clone, Debug)]
pub struct Record {
    /// Such as `create` or `watch`.
    pub verb: String,
    /// Such as `jobs` or `jobsets/status`.
    pub resource: String,
    /// Empty for a cluster-wide request.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// The reply's HTTP status.
    pub code: u64,
    /// When it was answered.
    pub at: Timestamp,
}

impl Record {
    /// Whether it changed something, or tried to.
    pub fn is_write(&self) -> bool {
        matches!(self.verb.as_str(), "create" | "update" | "patch" | "delete" | "deletecollection")
    }

    /// Whether it made a Job.
    pub fn created_a_job(&self) -> bool {
        (self.verb.as_str(), self.resource.as_str(), self.code) == ("create", "jobs", 201)
    }
}

impl Cluster {
    /// The records of one namespace so far.
    pub fn audit(&self, namespace: &str) -> Result<Vec<Record>> {
        Ok(self.audit_from(&mut 0)?.into_iter().filter(|record| record.namespace == namespace).collect())
    }

    /// The records after a position in the log, which is moved past them.
    pub fn audit_from(&self, position: &mut u64) -> Result<Vec<Record>> {
        let Ok(mut file) = std::fs::File::open(self.file("audit.log")) else { return Ok(Vec::new()) };
        file.seek(SeekFrom::Start(*position))?;
        let mut reader = BufReader::new(file);
        let mut line = String::new();
        let mut records = Vec::new();
        while reader.read_line(&mut line)? > 0 && line.ends_with('\n') {
            *position += line.len() as u64;
            let entry: Value = serde_json::from_str(&std::mem::take(&mut line))?;
            let of = |field: &str| text(&entry["objectRef"][field]).to_owned();
            records.push(Record {
                verb: text(&entry["verb"]).to_owned(),
                resource: format!("{}/{}", of("resource"), of("subresource")).trim_end_matches('/').to_owned(),
                namespace: of("namespace"),
                name: of("name"),
                code: entry["responseStatus"]["code"].as_u64().unwrap_or(0),
                at: text(&entry["stageTimestamp"]).parse()?,
            });
        }
        Ok(records)
    }
}
