//! `lint`, and the checked JobSets that `render` and `graph` start from.

use std::path::PathBuf;

use anyhow::Result;
use jobset_api::{Config, JobSet};
use jobset_syntax::yaml::{Document, Position};
use k8s_openapi::Resource;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cli::Form;
use crate::exit::Exit;
use crate::files::{self, Source};
use crate::output::{self, Colour, safe};

/// Of a long line, this many characters around the column are shown.
const EXCERPT: usize = 120;
const ERROR: &str = "error";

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
    #[serde(skip)]
    excerpt: String,
    /// Where in the excerpt the column is.
    #[serde(skip)]
    offset: usize,
}

#[derive(Default)]
struct Report {
    findings: Vec<Finding>,
    checked: usize,
    /// Those with no error, defaulted.
    jobsets: Vec<JobSet>,
}

pub(crate) fn run(files: &[PathBuf], config: &Config, form: Form) -> Result<Exit> {
    let report = Report::of(files, config)?;
    let errors = report.errors();
    if form.is_data() {
        output::print_data(&json!({"jobSets": report.checked, "findings": report.findings}), form)?;
    } else {
        for finding in &report.findings {
            output::print(finding.text())?;
        }
        let count = |number: usize, what: &str| format!("{number} {what}{}", if number == 1 { "" } else { "s" });
        let warnings = count(report.findings.len() - errors, "warning");
        output::print(format!("{} checked: {}, {warnings}", count(report.checked, "JobSet"), count(errors, "error")))?;
    }
    Ok(if errors == 0 { Exit::Success } else { Exit::Error })
}

/// The files' JobSets, or `None` once the errors in them have been printed.
pub(crate) fn valid_jobsets(files: &[PathBuf], config: &Config) -> Result<Option<Vec<JobSet>>> {
    let report = Report::of(files, config)?;
    for finding in &report.findings {
        anstream::eprintln!("{}", finding.text());
    }
    anyhow::ensure!(report.checked > 0 || report.errors() > 0, "there is no JobSet in the input");
    Ok(if report.errors() == 0 { Some(report.jobsets) } else { None })
}

impl Report {
    fn of(files: &[PathBuf], config: &Config) -> Result<Self> {
        let mut report = Self::default();
        for file in files {
            let Source { name, text, documents } = files::read(file)?;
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
            let lines: Vec<&str> = if remarks.is_empty() { Vec::new() } else { text.lines().collect() };
            report.findings.extend(remarks.into_iter().map(|remark| Finding::new(&name, &lines, remark)));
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
        if verdict.is_accepted() {
            self.jobsets.extend(JobSet::deserialize(&manifest).ok());
        }
        let errors = verdict.errors.into_iter().map(|each| remark(ERROR, &each.field, each.message));
        errors.chain(verdict.warnings.into_iter().map(|each| remark("warning", &each.field, each.message))).collect()
    }

    fn errors(&self) -> usize {
        self.findings.iter().filter(|finding| finding.severity == ERROR).count()
    }
}

impl Finding {
    fn new(file: &str, lines: &[&str], Remark { at, severity, field, message }: Remark) -> Self {
        let Position { line, column } = at;
        let text = line.checked_sub(1).and_then(|index| lines.get(index)).copied().unwrap_or_default();
        let skipped = if text.len() > EXCERPT { column.saturating_sub(EXCERPT / 2) } else { 0 };
        let excerpt = text.chars().skip(skipped).take(EXCERPT).collect();
        Self { file: file.to_owned(), line, column, severity, field, message, excerpt, offset: column - skipped }
    }

    fn text(&self) -> String {
        let Self { file, line, column, severity, field, message, excerpt, offset } = self;
        let colour = if *severity == ERROR { Colour::RED } else { Colour::YELLOW };
        let field = if field.is_empty() { String::new() } else { format!("{field}: ") };
        let heading =
            format!("{}:{line}:{column}: {}: {}{}", safe(file), colour.paint(severity), safe(&field), safe(message));
        if excerpt.is_empty() {
            return heading;
        }
        let indent = " ".repeat(offset.saturating_sub(1).min(EXCERPT));
        format!("{heading}\n{line:>5} | {}\n      | {indent}{}", safe(excerpt), colour.paint("^"))
    }
}
