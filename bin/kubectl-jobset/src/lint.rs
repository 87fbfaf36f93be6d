//! `lint`, and the checked JobSets that `render` and `graph` start from.
//!
//! A finding gives its place and never the line itself, which may hold a password.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jobset_api::{Config, FeatureGates, JobSet};
use jobset_syntax::json::text;
use jobset_syntax::yaml::{Document, Position};
use k8s_openapi::Resource;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cli::Form;
use crate::exit::Exit;
use crate::files::{self, Source};
use crate::output::{self, Colour, count, safe};
use crate::saved_log::{self, Reading};

const ERROR: &str = "error";
const WARNING: &str = "warning";

/// One thing that is wrong or doubtful in a document.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Remark {
    at: Position,
    severity: &'static str,
    field: String,
    message: String,
}

#[derive(Serialize)]
struct Finding {
    file: String,
    line: usize,
    column: usize,
    severity: &'static str,
    field: String,
    message: String,
}

#[derive(Default)]
struct Report {
    findings: Vec<Finding>,
    checked: usize,
    /// Those with no error, defaulted.
    jobsets: Vec<JobSet>,
    /// The severity of a fault for which the API server will refuse a Job, though it accepts the JobSet.
    doomed_job: &'static str,
    /// The JobSet that each claim is for, by the claim's namespace and name.
    claims: HashMap<(Option<String>, String), String>,
}

pub(crate) fn run(files: &[PathBuf], log: Option<&Path>, config: &Config, form: &Form) -> Result<Exit> {
    let report = Report::of(files, config, ERROR)?;
    let log = log.map(saved_log::text_of).transpose()?;
    let readings: Vec<Reading> =
        log.iter().flat_map(|log| report.jobsets.iter().map(|jobset| Reading::of(jobset, config, log))).collect();
    let errors = report.errors();
    if form.is_data() {
        let mut data = json!({"jobSets": report.checked, "findings": report.findings});
        if log.is_some() {
            data["log"] = json!(readings);
        }
        output::print_data(&data, form)?;
    } else {
        for finding in &report.findings {
            output::print(finding.text())?;
        }
        readings.iter().try_for_each(|reading| output::print(reading.in_words()))?;
        let warnings = count(report.findings.len() - errors, "warning");
        output::print(format!("{} checked: {}, {warnings}", count(report.checked, "JobSet"), count(errors, "error")))?;
    }
    Ok(if errors == 0 { Exit::Success } else { Exit::Error })
}

/// For a check that is not told the controller's gates, and must not refuse what they may allow.
pub(crate) fn with_all_gates() -> Config {
    FeatureGates::default().with_named("AllAlpha", true).unwrap_or_default().into()
}

/// The files' JobSets, or `None` once the errors in them have been printed.
pub(crate) fn valid_jobsets(files: &[PathBuf], config: &Config) -> Result<Option<Vec<JobSet>>> {
    let report = Report::of(files, config, WARNING)?;
    for finding in &report.findings {
        anstream::eprintln!("{}", finding.text());
    }
    anyhow::ensure!(report.checked > 0 || report.errors() > 0, "there is no JobSet in the input");
    Ok(if report.errors() == 0 { Some(report.jobsets) } else { None })
}

impl Report {
    fn of(files: &[PathBuf], config: &Config, doomed_job: &'static str) -> Result<Self> {
        let mut report = Self { doomed_job, ..Self::default() };
        for file in files {
            let Source { name, documents } = files::read(file)?;
            let mut remarks = Vec::new();
            match documents {
                Ok(documents) => {
                    for document in documents {
                        remarks.extend(report.check(document, config));
                    }
                }
                Err(error) => {
                    remarks.push(Remark {
                        at: error.at,
                        severity: ERROR,
                        field: String::new(),
                        message: error.problem,
                    });
                }
            }
            remarks.sort();
            report.findings.extend(remarks.into_iter().map(|remark| Finding::new(&name, remark)));
        }
        Ok(report)
    }

    fn check(&mut self, mut document: Document, config: &Config) -> Vec<Remark> {
        let mut manifest = document.value.take();
        let remark = |severity, field: &str, message: String| Remark {
            at: document.position_of(field),
            severity,
            field: field.to_owned(),
            message,
        };
        if !files::is_jobset(&manifest) {
            let missing = ["apiVersion", "kind"].into_iter().find(|field| !manifest[field].is_string());
            return missing
                .map(|field| remark(ERROR, field, "is missing, so this is no Kubernetes object".to_owned()))
                .into_iter()
                .collect();
        }
        self.checked += 1;
        for (field, wanted) in [("apiVersion", JobSet::API_VERSION), ("kind", JobSet::KIND)] {
            if manifest[field] != wanted {
                return vec![remark(ERROR, field, format!("must be {wanted}"))];
            }
        }
        manifest["status"].take();
        let verdict = jobset_webhook::lint(&mut manifest, config.clone());
        let mut remarks = Vec::new();
        if let Some(jobset) = JobSet::deserialize(&manifest).ok().filter(|_| verdict.is_accepted()) {
            remarks.extend(self.claim_taken(&jobset).map(|message| remark(ERROR, "spec.volumeClaimPolicies", message)));
            self.jobsets.push(jobset);
        }
        remarks.extend(verdict.errors.into_iter().map(|each| remark(ERROR, &each.field, each.message)));
        for each in verdict.warnings {
            remarks.push(remark(if each.dooms_job { self.doomed_job } else { WARNING }, &each.field, each.message));
        }
        remarks
    }

    /// Notes the JobSet's claims, and says if an earlier JobSet in the input has the name of one.
    fn claim_taken(&mut self, jobset: &JobSet) -> Option<String> {
        let name = jobset.metadata.name.as_ref()?;
        for template in jobset.spec.volume_claim_policies.iter().flat_map(|policy| &policy.templates) {
            let claim = jobset.claim_name(text(&template.to_json()["metadata"]["name"]));
            let holder = self.claims.entry((jobset.metadata.namespace.clone(), claim.clone())).or_insert(name.clone());
            if holder != name {
                return Some(format!("gives the claim {claim}, and so does the JobSet {holder}; choose another name"));
            }
        }
        None
    }

    fn errors(&self) -> usize {
        self.findings.iter().filter(|finding| finding.severity == ERROR).count()
    }
}

impl Finding {
    fn new(file: &str, Remark { at, severity, field, message }: Remark) -> Self {
        Self { file: file.to_owned(), line: at.line, column: at.column, severity, field, message }
    }

    fn text(&self) -> String {
        let Self { file, line, column, severity, field, message } = self;
        let colour = if *severity == ERROR { Colour::RED } else { Colour::YELLOW };
        let field = if field.is_empty() { String::new() } else { format!("{field}: ") };
        format!("{}:{line}:{column}: {}: {}{}", safe(file), colour.paint(severity), safe(&field), safe(message))
    }
}
