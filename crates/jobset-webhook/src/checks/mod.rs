//! Validation, with a file for each concern.

mod annotations;
mod cel;
pub(crate) mod claims;
mod names;
mod policies;
pub(crate) mod syntax;
mod templates;
mod update;

use jobset_api::{Feature, FeatureGates, JobSet, MAX_JOBS, ReplicatedJob};
use serde_json::Value;

use crate::Verdict;

/// A JobSet under review, both decoded and as it was sent.
struct Subject<'a> {
    jobset: &'a JobSet,
    spec: &'a Value,
    gates: FeatureGates,
}

/// A ReplicatedJob, its path, and its template's Job spec.
struct Stage<'a> {
    job: &'a ReplicatedJob,
    path: String,
    job_spec: &'a Value,
}

impl<'a> Subject<'a> {
    fn stages(&self) -> impl Iterator<Item = Stage<'a>> {
        let spec = self.spec;
        self.jobset.spec.replicated_jobs.iter().enumerate().map(move |(index, job)| Stage {
            job,
            path: format!("spec.replicatedJobs[{index}]"),
            job_spec: &spec["replicatedJobs"][index]["template"]["spec"],
        })
    }

    /// Refuses `field`, which is in use, unless its gate is on.
    fn require(&self, feature: Feature, field: &str, verdict: &mut Verdict) {
        if !self.gates.enabled(feature) {
            verdict.refuse(field, format!("needs the feature gate {feature}, which is off"));
        }
    }
}

impl Stage<'_> {
    fn is_indexed(&self) -> bool {
        self.job_spec["completionMode"] == "Indexed"
    }

    fn pod_spec(&self) -> &Value {
        &self.job_spec["template"]["spec"]
    }
}

/// The one entry point: every error and warning for a creation, or with `old` an update.
pub(crate) fn all(object: &Value, old: Option<&Value>, gates: FeatureGates) -> Verdict {
    let mut verdict = Verdict::default();
    annotations::check(object, old, &mut verdict);
    // Before decoding, so that a finalizer can be removed from whatever was stored.
    if old.is_some_and(|old| old["spec"] == object["spec"]) {
        return verdict;
    }
    let jobset: JobSet = match serde_path_to_error::deserialize(object) {
        Ok(jobset) => jobset,
        Err(error) => {
            verdict.refuse(error.path().to_string(), error.inner().to_string());
            return verdict;
        }
    };
    let subject = Subject { jobset: &jobset, spec: &object["spec"], gates };
    let had_deadline = old.is_some_and(|old| !old["spec"]["activeDeadlineSeconds"].is_null());
    if jobset.spec.active_deadline_seconds.is_some() && !had_deadline {
        subject.require(Feature::JobSetActiveDeadlineSeconds, "spec.activeDeadlineSeconds", &mut verdict);
    }
    cel::check(&subject, old.map(|old| &old["spec"]), &mut verdict);
    if let Some(old) = old {
        update::check(&subject, old, &mut verdict);
    } else {
        check_size(&subject, &mut verdict);
        names::check(&subject, &mut verdict);
        policies::check(&subject, &mut verdict);
        claims::check(&subject, &mut verdict);
        templates::warn(&subject, &mut verdict);
    }
    verdict
}

fn check_size(subject: &Subject<'_>, verdict: &mut Verdict) {
    match subject.jobset.spec.total_jobs() {
        0 => verdict.warn("spec.replicatedJobs", "there is nothing to run, so the JobSet will never complete"),
        total if total > MAX_JOBS => {
            verdict.refuse("spec.replicatedJobs", format!("has {total} Jobs in all; the limit is {MAX_JOBS}"));
        }
        _ => {}
    }
    for Stage { job, path, job_spec } in subject.stages() {
        if job_spec["parallelism"].as_i64().unwrap_or(1).saturating_mul(job.replicas.into()) > i32::MAX.into() {
            verdict.refuse(format!("{path}.replicas"), format!("times parallelism must be at most {}", i32::MAX));
        }
    }
}
