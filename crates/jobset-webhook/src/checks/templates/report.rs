//! Saying what is wrong at a place in a template.

use jobset_syntax::names::{self, MAX_LABEL_LENGTH};
use serde_json::Value;

use crate::verdict::Verdict;

/// A place in a template, and the verdict that its warnings go to.
pub(super) struct Report<'a> {
    path: String,
    verdict: &'a mut Verdict,
}

impl<'a> Report<'a> {
    pub(super) fn new(path: String, verdict: &'a mut Verdict) -> Self {
        Self { path, verdict }
    }

    pub(super) fn at(&mut self, field: &str) -> Report<'_> {
        Report { path: format!("{}.{field}", self.path), verdict: self.verdict }
    }

    pub(super) fn item(&mut self, list: &str, index: usize) -> Report<'_> {
        self.at(&format!("{list}[{index}]"))
    }

    pub(super) fn problem(&mut self, field: &str, problem: &str) {
        self.verdict
            .warn_of_doomed_job(&format!("{}.{field}", self.path), &format!("{problem}, or the Job will be refused"));
    }

    pub(super) fn metadata(&mut self, metadata: &Value) {
        for (field, problem) in names::metadata_problems(metadata) {
            self.problem(&format!("metadata.{field}"), &problem);
        }
    }

    /// For the name of a container, a volume or a host.
    pub(super) fn host_label(&mut self, field: &str, name: &str) {
        if name.len() > MAX_LABEL_LENGTH || !names::is_host_label(name) {
            self.problem(field, "must be at most 63 lower-case letters, digits and '-'");
        }
    }

    /// For an optional field that names another object.
    pub(super) fn object_name(&mut self, owner: &Value, field: &str) {
        if owner[field].as_str().is_some_and(|name| !name.is_empty() && !names::is_subdomain(name)) {
            self.problem(field, names::SUBDOMAIN);
        }
    }

    /// For an optional field that takes one of a few words.
    pub(super) fn one_of(&mut self, owner: &Value, field: &str, words: &[&str]) {
        if owner[field].as_str().is_some_and(|word| !word.is_empty() && !words.contains(&word)) {
            self.problem(field, &format!("must be one of {}", words.join(", ")));
        }
    }

    pub(super) fn not_negative(&mut self, owner: &Value, fields: &[&str]) {
        for field in fields {
            if owner[field].as_i64().is_some_and(i64::is_negative) {
                self.problem(field, "must not be negative");
            }
        }
    }

    pub(super) fn required(&mut self, owner: &Value, field: &str) {
        if owner[field].is_null() || owner[field] == "" {
            self.problem(field, "must be set");
        }
    }
}
