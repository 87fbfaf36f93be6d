//! The success policy, the failure policy and the coordinator.

use std::collections::HashSet;

use jobset_api::{Coordinator, FailurePolicy, Feature, MAX_JOB_COUNTERS, RestartStrategy};
use jobset_syntax::JOB_FAILURE_REASONS;

use super::subject::{Stage, Subject};
use crate::Verdict;

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let spec = &subject.jobset.spec;
    let names: HashSet<&str> = spec.replicated_jobs.iter().map(|job| job.name.as_str()).collect();
    if let Some(policy) = &spec.success_policy {
        check_targets(&policy.target_replicated_jobs, &names, "spec.successPolicy", verdict);
    }
    if let Some(policy) = &spec.failure_policy {
        check_rules(subject, policy, &names, verdict);
    }
    if spec.restart_strategy() == RestartStrategy::InPlaceRestart {
        subject.require(Feature::InPlaceRestart, "spec.failurePolicy.restartStrategy", verdict);
        for stage in subject.stages() {
            check_in_place(&stage, verdict);
        }
    }
    if let Some(coordinator) = &spec.coordinator {
        check_coordinator(subject, coordinator, verdict);
    }
}

fn check_targets(targets: &[String], names: &HashSet<&str>, path: &str, verdict: &mut Verdict) {
    for (index, target) in targets.iter().enumerate().filter(|(_, target)| !names.contains(target.as_str())) {
        verdict
            .refuse(format!("{path}.targetReplicatedJobs[{index}]"), format!("no ReplicatedJob is called {target:?}"));
    }
}

fn check_rules(subject: &Subject<'_>, policy: &FailurePolicy, names: &HashSet<&str>, verdict: &mut Verdict) {
    let mut seen = HashSet::new();
    for (index, rule) in policy.rules.iter().enumerate() {
        let path = format!("spec.failurePolicy.rules[{index}]");
        let is_new = seen.insert(&rule.name);
        if !is_rule_name(&rule.name) {
            let syntax = "must be 1 to 128 letters, digits and '_,:', start with a letter and not end with ',' or ':'";
            verdict.refuse(format!("{path}.name"), format!("{syntax}, unlike {:?}", rule.name));
        } else if !is_new {
            verdict.refuse(format!("{path}.name"), format!("{:?} is used twice", rule.name));
        }
        if rule.action.restarts_one_job() {
            subject.require(Feature::RestartJob, &format!("{path}.action"), verdict);
        }
        check_targets(&rule.target_replicated_jobs, names, &path, verdict);
        for (index, reason) in rule.on_job_failure_reasons.iter().enumerate() {
            if !JOB_FAILURE_REASONS.contains(&reason.as_str()) {
                let message = format!("{reason:?} is not one of {}", JOB_FAILURE_REASONS.join(", "));
                verdict.refuse(format!("{path}.onJobFailureReasons[{index}]"), message);
            }
        }
    }
    if policy.rules.iter().any(|rule| rule.action.restarts_one_job()) {
        for stage in
            subject.stages().filter(|stage| usize::try_from(stage.job.replicas).unwrap_or(0) > MAX_JOB_COUNTERS)
        {
            let message = format!("must be at most {MAX_JOB_COUNTERS} when a rule restarts single Jobs");
            verdict.refuse(format!("{}.replicas", stage.path), message);
        }
    }
}

/// A rule's name becomes part of a condition's reason, so it has that syntax.
fn is_rule_name(name: &str) -> bool {
    name.len() <= 128
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && !name.ends_with([',', ':'])
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_,:".contains(c))
}

fn check_in_place(Stage { path, job_spec, .. }: &Stage<'_>, verdict: &mut Verdict) {
    let requirements = [
        ("backoffLimit", job_spec["backoffLimit"] == i32::MAX, "must be 2147483647"),
        ("podReplacementPolicy", job_spec["podReplacementPolicy"] == "Failed", "must be Failed"),
        (
            "completions",
            !job_spec["completions"].is_null() && job_spec["completions"] == job_spec["parallelism"],
            "must be set and equal to parallelism",
        ),
    ];
    for (field, _, requirement) in requirements.iter().filter(|(_, met, _)| !met) {
        verdict.refuse(format!("{path}.template.spec.{field}"), format!("{requirement} under InPlaceRestart"));
    }
}

fn check_coordinator(subject: &Subject<'_>, coordinator: &Coordinator, verdict: &mut Verdict) {
    let name = &coordinator.replicated_job;
    let Some(stage) = subject.stages().find(|stage| stage.job.name == *name) else {
        return verdict.refuse("spec.coordinator.replicatedJob", format!("no ReplicatedJob is called {name:?}"));
    };
    if !(0..stage.job.replicas).contains(&coordinator.job_index) {
        let message = format!("{name:?} has {} Jobs, so none has index {}", stage.job.replicas, coordinator.job_index);
        verdict.refuse("spec.coordinator.jobIndex", message);
    }
    let pods = if stage.is_indexed() { stage.job_spec["completions"].as_i64() } else { None };
    match pods {
        None => {
            verdict.refuse("spec.coordinator.replicatedJob", format!("{name:?} must be Indexed and set completions"));
        }
        Some(pods) if !(0..pods).contains(&coordinator.pod_index.into()) => {
            let message = format!("a Job of {name:?} has {pods} pods, so none has index {}", coordinator.pod_index);
            verdict.refuse("spec.coordinator.podIndex", message);
        }
        Some(_) => {}
    }
}
