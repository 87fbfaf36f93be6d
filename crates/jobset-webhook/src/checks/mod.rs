//! Validation, with a file for each concern.

mod annotations;
mod cel;
pub(crate) mod claims;
mod gangs;
mod intent;
mod launchers;
mod names;
mod options;
mod patterns;
mod policies;
mod scaling;
mod scheduling;
mod single_pod_claims;
mod size;
mod subject;
mod supervision;
mod templates;
mod update;

use jobset_api::{Config, Feature, JobSet};
use serde_json::Value;

use self::subject::Subject;
use crate::verdict::Verdict;

/// The one entry point: every error and warning for a creation, or with `old` an update.
pub(crate) fn all(object: &Value, old: Option<&Value>, config: &Config) -> Verdict {
    let mut verdict = Verdict::default();
    annotations::check(object, old, &mut verdict);
    let same_spec = old.is_some_and(|old| old["spec"] == object["spec"]);
    if same_spec && old.is_some_and(|old| !annotations::differ(object, old)) {
        return verdict;
    }
    let jobset: JobSet = match serde_path_to_error::deserialize(object) {
        Ok(jobset) => jobset,
        // Whatever was stored, its metadata can be changed.
        Err(_) if same_spec => return verdict,
        Err(error) => {
            verdict.refuse(error.path().to_string(), error.inner().to_string());
            return verdict;
        }
    };
    let subject = Subject::new(&jobset, object, config);
    check_deadline(&subject, old, &mut verdict);
    if !same_spec {
        cel::check(&subject, old.map(|old| &old["spec"]), &mut verdict);
    }
    let mut findings = of_creation(&subject);
    if let Some(old) = old {
        update::check(&subject, old, &mut verdict);
        drop_inherited(&mut findings, old, config);
    }
    verdict.extend(findings);
    verdict
}

fn of_creation(subject: &Subject<'_>) -> Verdict {
    let mut verdict = Verdict::default();
    size::check(subject, &mut verdict);
    names::check(subject, &mut verdict);
    policies::check(subject, &mut verdict);
    patterns::check(subject, &mut verdict);
    claims::check(subject, &mut verdict);
    single_pod_claims::warn(subject, &mut verdict);
    options::check(subject, &mut verdict);
    supervision::check(subject, &mut verdict);
    gangs::check(subject, &mut verdict);
    scheduling::check(subject, &mut verdict);
    templates::warn(subject, &mut verdict);
    intent::warn(subject, &mut verdict);
    verdict
}

/// An update answers for what it adds. What was stored before must not keep a queue from suspending it.
fn drop_inherited(findings: &mut Verdict, old: &Value, config: &Config) {
    if *findings == Verdict::default() {
        return;
    }
    if let Ok(stored) = <JobSet as serde::Deserialize>::deserialize(old) {
        findings.subtract(&of_creation(&Subject::new(&stored, old, config)));
    }
}

fn check_deadline(subject: &Subject<'_>, old: Option<&Value>, verdict: &mut Verdict) {
    let deadline = &subject.spec["activeDeadlineSeconds"];
    if !deadline.is_null() && old.is_none_or(|old| old["spec"]["activeDeadlineSeconds"] != *deadline) {
        subject.require(Feature::JobSetActiveDeadlineSeconds, "spec.activeDeadlineSeconds", verdict);
    }
}
