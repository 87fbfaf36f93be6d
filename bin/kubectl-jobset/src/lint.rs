//! `lint`, and the checked JobSets that `render` and `graph` start from.

use std::path::PathBuf;

use anyhow::Result;
use jobset_syntax::yaml::{Document, Position};
use jobset_api::{FeatureGates, JobSet};
use k8s_openapi::Resource;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Exit;
use crate::cli::Form;
use crate::files::{self, Source};
use crate::output::{self, Colour, safe};

/// Of a long line, this many characters around the column are shown.
const EXCERPT: usize = 120;

#[derive(Serialize)]
struct Finding {
    file: String,
    line: usize,
    column: usize,
    severity: &'static str,
    field: String,
    message: String,
    /// The line, and where in that the column is.
    #[serde(skip)]
    excerpt: (String, usize),
}

#[derive(Default)]
pub(crate) struct Report {
    findings: Vec<Finding>,
    checked: usize,
    /// Those with no error, defaulted.
    pub(crate) jobsets: Vec<JobSet>,
}

pub(crate) fn run(paths: &[PathBuf], gates: FeatureGates, form: Form) -> Result<Exit> {
    let report = Report::of(paths, gates)?;
    if !output::print_data(&json!({"jobSets": report.checked, "findings": report.findings}), form)? {
        for finding in &report.findings {
            output::print(finding.text(Colour::paint))?;
        }
        let count = |number: usize, what: &str| format!("{number} {what}{}", if number == 1 { "" } else { "s" });
        let (errors, warnings) = (report.errors(), report.findings.len() - report.errors());
        output::print(format!(
            "{} checked: {}, {}",
            count(report.checked, "JobSet"),
            count(errors, "error"),
            count(warnings, "warning")
        ))?;
    }
    Ok(if report.errors() == 0 { Exit::Success } else { Exit::Error })
}

/// The files' JobSets, or `None` once the errors in them have been printed.
pub(crate) fn valid_jobsets(paths: &[PathBuf], gates: FeatureGates) -> Result<Option<Vec<JobSet>>> {
    let report = Report::of(paths, gates)?;
    for finding in &report.findings {
        eprintln!("{}", finding.text(|_, text| text.to_owned()));
    }
    anyhow::ensure!(report.checked > 0 || report.errors() > 0, "there is no JobSet in the input");
    Ok((report.errors() == 0).then_some(report.jobsets))
}

impl Report {
    fn of(paths: &[PathBuf], gates: FeatureGates) -> Result<Self> {
        let mut report = Self::default();
        for source in files::sources(paths)? {
            let Source { name, text, documents } = source?;
            let mut found = match documents {
                Ok(documents) => documents.into_iter().flat_map(|document| report.check(document, gates)).collect(),
                Err(error) => vec![(error.at, "error", String::new(), error.problem)],
            };
            found.sort();
            let (mut lines, mut current) = ((1..).zip(text.lines()), (0, ""));
            for (Position { line, column }, severity, field, message) in found {
                while current.0 < line {
                    current = lines.next().unwrap_or((line, ""));
                }
                let skipped = if current.1.len() > EXCERPT { column.saturating_sub(EXCERPT / 2) } else { 0 };
                let excerpt = (current.1.chars().skip(skipped).take(EXCERPT).collect(), column - skipped);
                report.findings.push(Finding { file: name.clone(), line, column, severity, field, message, excerpt });
            }
        }
        Ok(report)
    }

    /// Each finding's position, severity, field and message.
    fn check(&mut self, mut document: Document, gates: FeatureGates) -> Vec<(Position, &'static str, String, String)> {
        let mut manifest = document.value.take();
        let error =
            |field: &str, message: String| vec![(document.position_of(field), "error", field.to_owned(), message)];
        if !files::is_jobset(&manifest) {
            let missing = ["apiVersion", "kind"].into_iter().find(|field| !manifest[field].is_string());
            return missing
                .map_or_else(Vec::new, |field| error(field, "is missing, so this is no Kubernetes object".to_owned()));
        }
        self.checked += 1;
        for (field, wanted) in [("apiVersion", JobSet::API_VERSION), ("kind", JobSet::KIND)] {
            if manifest[field] != wanted {
                return error(field, format!("must be {wanted}"));
            }
        }
        manifest["status"].take();
        let verdict = jobset_webhook::lint(&mut manifest, gates);
        self.jobsets.extend(JobSet::deserialize(&manifest).ok().filter(|_| verdict.is_accepted()));
        let findings = verdict
            .errors
            .into_iter()
            .map(|each| ("error", each))
            .chain(verdict.warnings.into_iter().map(|each| ("warning", each)));
        findings
            .map(|(severity, each)| (document.position_of(&each.field), severity, each.field, each.message))
            .collect()
    }

    fn errors(&self) -> usize {
        self.findings.iter().filter(|finding| finding.severity == "error").count()
    }
}

impl Finding {
    fn text(&self, paint: impl Fn(Colour, &str) -> String) -> String {
        let Self { file, line, column, severity, field, message, excerpt: (excerpt, offset) } = self;
        let colour = if *severity == "error" { Colour::Red } else { Colour::Yellow };
        let field = if field.is_empty() { String::new() } else { format!("{field}: ") };
        let heading =
            format!("{}:{line}:{column}: {}: {}{}", safe(file), paint(colour, severity), safe(&field), safe(message));
        if excerpt.is_empty() {
            return heading;
        }
        format!(
            "{heading}\n{line:>5} | {}\n      | {}{}",
            safe(excerpt),
            " ".repeat(offset.saturating_sub(1).min(EXCERPT)),
            paint(colour, "^")
        )
    }
}
