//! The names that a JobSet gives, and those that its children will get.

use std::collections::HashSet;

use jobset_api::JobSet;

use super::subject::{Stage, Subject};
use crate::Verdict;
use jobset_syntax::names::{self as syntax, MAX_LABEL_LENGTH};

/// Stands for the characters that Kubernetes appends to a generated name.
const RANDOM_SUFFIX: &str = "xxxxx";

/// The JobSet without its Jobs, under the name it has or one as long as it will get.
pub(super) fn named(jobset: &JobSet) -> JobSet {
    let mut named = JobSet::default();
    let prefix = jobset.metadata.generate_name.as_deref().unwrap_or_default();
    let generated = || format!("{}{RANDOM_SUFFIX}", &prefix[..prefix.floor_char_boundary(MAX_LABEL_LENGTH - 5)]);
    // Cut, so that a huge name is not copied for every child; it is too long either way.
    let given = &jobset.name()[..jobset.name().floor_char_boundary(256)];
    named.metadata.name = Some(if given.is_empty() { generated() } else { given.to_owned() });
    named.spec.network.clone_from(&jobset.spec.network);
    named.spec.coordinator.clone_from(&jobset.spec.coordinator);
    named
}

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let spec = &subject.jobset.spec;
    let named = named(subject.jobset);
    let subdomain = spec.network.as_ref().and_then(|network| network.subdomain.as_deref());
    if let Some(subdomain) = subdomain.filter(|subdomain| !subdomain.is_empty()) {
        check_label("spec.network.subdomain", "the subdomain", subdomain, verdict);
    }
    if let Some(manager) = &spec.managed_by
        && (manager.len() > MAX_LABEL_LENGTH || !syntax::is_domain_prefixed_path(manager))
    {
        let rule = "must be a path under a domain, such as example.com/trainer, of at most 63 characters";
        verdict.refuse("spec.managedBy", format!("{manager:?} {rule}"));
    }
    let mut seen = HashSet::new();
    for stage in subject.stages() {
        let Stage { job, path, job_spec, .. } = &stage;
        check_label(&format!("{path}.groupName"), "the group name", &job.group_name, verdict);
        let path = format!("{path}.name");
        let is_new = seen.insert(&job.name);
        if !is_new {
            verdict.refuse(&path, format!("{:?} is used twice", job.name));
        }
        let last_job = named.job_name(&job.name, job.replicas.saturating_sub(1));
        let is_valid = check_label(&path, "the Job name", &last_job, verdict);
        if is_valid
            && stage.is_indexed()
            && let Some(completions) = job_spec["completions"].as_i64()
        {
            let last_pod = format!("{last_job}-{}-{RANDOM_SUFFIX}", completions.saturating_sub(1));
            check_label(&path, "the pod name", &last_pod, verdict);
        }
    }
    if let Some(endpoint) = named.coordinator_endpoint().filter(|endpoint| !syntax::is_label_value(endpoint)) {
        verdict.refuse(
            "spec.coordinator",
            format!("its address {endpoint:?} becomes a label, so it {}", syntax::LABEL_VALUE),
        );
    }
}

fn check_label(path: &str, what: &str, name: &str, verdict: &mut Verdict) -> bool {
    if name.len() > MAX_LABEL_LENGTH {
        verdict
            .refuse(path, format!("{what} is too long, at {} of {MAX_LABEL_LENGTH} characters: {name:?}", name.len()));
    } else if !syntax::is_label(name) {
        verdict.refuse(path, format!("{what} {name:?} {}", syntax::LABEL));
    } else {
        return true;
    }
    false
}
