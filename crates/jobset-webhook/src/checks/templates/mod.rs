//! Warnings for Job templates that the API server will refuse when their turn comes, perhaps hours in.
//!
//! They are no errors, because the rules differ between Kubernetes versions, and another webhook
//! may mend a template before the API server judges it.

mod container;
mod job;
mod pod;
mod probes;
mod report;
mod resources;
mod selectors;

use std::collections::HashSet;

use self::report::Report;
use super::claims;
use super::subject::Subject;
use crate::verdict::Verdict;

pub(super) fn warn(subject: &Subject<'_>, verdict: &mut Verdict) {
    let claims: HashSet<&str> = claims::claims(subject.spec).map(|claim| claim.name).collect();
    for stage in subject.stages() {
        let mut template = Report::new(format!("{}.template", stage.path), verdict);
        template.metadata(&stage.template["metadata"]);
        job::check(stage.job_spec, &mut template.at("spec"));
        let mut pod_template = template.at("spec.template");
        pod_template.metadata(&stage.job_spec["template"]["metadata"]);
        pod::check(stage.pod_spec(), &claims, &mut pod_template.at("spec"));
    }
}
