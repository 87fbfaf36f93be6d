//! The outcome of admission.

use std::collections::HashSet;

use serde::Serialize;

/// Everything that is wrong or doubtful about a JobSet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Verdict {
    /// The causes of a refusal.
    pub errors: Vec<Finding>,
    /// What is accepted, but is unlikely to do what was meant.
    pub warnings: Vec<Finding>,
}

/// One thing that is wrong or doubtful.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The field's path, such as `spec.replicatedJobs[1].dependsOn[0].name`.
    pub field: String,
    /// What is the matter with it.
    pub message: String,
    /// Whether the API server is expected to refuse the Job for it. Admission only warns of that,
    /// because another webhook may mend the Job first.
    pub dooms_job: bool,
}

impl Verdict {
    /// Whether there is no error.
    pub fn is_accepted(&self) -> bool {
        self.errors.is_empty()
    }

    pub(crate) fn extend(&mut self, more: Self) {
        self.errors.extend(more.errors);
        self.warnings.extend(more.warnings);
    }

    /// Leaves only the findings that `other` lacks.
    pub(crate) fn subtract(&mut self, other: &Self) {
        let known: HashSet<&Finding> = other.errors.iter().chain(&other.warnings).collect();
        self.errors.retain(|finding| !known.contains(finding));
        self.warnings.retain(|finding| !known.contains(finding));
    }

    pub(crate) fn refuse(&mut self, field: impl AsRef<str>, message: impl AsRef<str>) {
        self.errors.push(Finding::new(field.as_ref(), message.as_ref()));
    }

    pub(crate) fn warn_of_doomed_job(&mut self, field: &str, message: &str) {
        self.warnings.push(Finding { dooms_job: true, ..Finding::new(field, message) });
    }

    pub(crate) fn warn(&mut self, field: impl AsRef<str>, message: impl AsRef<str>) {
        self.warnings.push(Finding::new(field.as_ref(), message.as_ref()));
    }
}

impl Finding {
    /// Both parts may quote the user's text, of any length and with any characters.
    fn new(field: &str, message: &str) -> Self {
        let one_line = jobset_syntax::one_line;
        Self { field: one_line(field, 512), message: one_line(message, 512), dooms_job: false }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}
