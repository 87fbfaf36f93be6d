//! Warnings for a JobSet that will run, and cannot do what was meant.

use std::collections::{HashMap, HashSet};

use jobset_api::{DependsOnStatus, FailurePolicyRule, JobSetSpec, Operator, ReplicatedJob, keys};
use jobset_syntax::json::{items, text};
use jobset_syntax::pod::containers;
use serde_json::Value;

use super::subject::{Stage, Subject};
use crate::verdict::Verdict;

/// Each rule is compared with those before it.
const MAX_RULES_COMPARED: usize = 64;

pub(super) fn warn(subject: &Subject<'_>, verdict: &mut Verdict) {
    of_names_that_do_not_resolve(subject, verdict);
    of_early_success(&subject.jobset.spec, verdict);
    of_rules_that_never_apply(subject, verdict);
    for stage in subject.stages() {
        of_placement(subject, &stage, verdict);
    }
}

fn of_names_that_do_not_resolve(subject: &Subject<'_>, verdict: &mut Verdict) {
    let jobset = subject.jobset;
    let network = jobset.spec.network.clone().unwrap_or_default();
    // A pod's name ends with its index, and the subdomain follows.
    let suffixes: Vec<String> = (0..10).map(|digit| format!("{digit}.{}", jobset.subdomain())).collect();
    let names_a_peer = |stage: &Stage<'_>| {
        !jobset.subdomain().is_empty()
            && words(stage.pod_spec()).any(|word| suffixes.iter().any(|suffix| word.contains(suffix)))
    };
    let needs_names = jobset.spec.coordinator.is_some() || subject.stages().any(|stage| names_a_peer(&stage));
    if network.enable_dns_hostnames == Some(false) {
        if needs_names && subject.stages().all(|stage| text(&stage.pod_spec()["subdomain"]).is_empty()) {
            let message = "is false, so the pod names that this JobSet uses will not resolve";
            verdict.warn("spec.network.enableDNSHostnames", message);
        }
        return;
    }
    for stage in subject.stages() {
        let pod = stage.pod_spec();
        let path = format!("{}.template.spec.template.spec", stage.path);
        let policy = text(&pod["dnsPolicy"]);
        if pod["hostNetwork"] == true && matches!(policy, "" | "ClusterFirst") {
            let message =
                "must be ClusterFirstWithHostNet on the host's network, or the pods cannot resolve each other";
            verdict.warn(format!("{path}.dnsPolicy"), message);
        } else if policy == "Default" {
            let message = "Default means the node's resolver, so the pods cannot resolve each other; use ClusterFirst";
            verdict.warn(format!("{path}.dnsPolicy"), message);
        }
        if needs_names && !text(&pod["hostname"]).is_empty() {
            let message = "gives every pod the same name, in place of the one by which the others look for it";
            verdict.warn(format!("{path}.hostname"), message);
        }
    }
    let has_probe = |stage: Stage<'_>| containers(stage.pod_spec()).any(|each| each["readinessProbe"].is_object());
    if needs_names && network.publish_not_ready_addresses == Some(false) && subject.stages().any(has_probe) {
        let message = "is false, so a pod has no name until it is ready; pods that get ready together will never meet";
        verdict.warn("spec.network.publishNotReadyAddresses", message);
    }
}

/// The commands, arguments and variables of a pod.
fn words(pod: &Value) -> impl Iterator<Item = &str> {
    containers(pod).flat_map(|container| {
        let variables = items(&container["env"]).iter().map(|variable| &variable["value"]);
        items(&container["command"]).iter().chain(items(&container["args"])).chain(variables).map(text)
    })
}

fn of_early_success(spec: &JobSetSpec, verdict: &mut Verdict) {
    let Some(policy) = &spec.success_policy else { return };
    let named: HashSet<&str> = policy.target_replicated_jobs.iter().map(String::as_str).collect();
    let is_target = |stage: &&ReplicatedJob| named.is_empty() || named.contains(stage.name.as_str());
    let with_jobs = || spec.replicated_jobs.iter().filter(|stage| stage.replicas > 0);
    let targets: HashSet<&str> = with_jobs().filter(is_target).map(|stage| stage.name.as_str()).collect();
    if targets.is_empty() {
        if spec.total_jobs() > 0 && spec.replicated_jobs.iter().any(|stage| is_target(&stage)) {
            let message = "they have no Jobs, so the policy says nothing of the work that does run";
            verdict.warn("spec.successPolicy.targetReplicatedJobs", message);
        }
        return;
    }
    // For each stage, the targets that are complete before it starts. One is enough to know for `Any`.
    let enough = if policy.operator == Operator::Any { 1 } else { targets.len() };
    let mut behind: HashMap<&str, HashSet<&str>> = HashMap::new();
    for stage in &spec.replicated_jobs {
        let mut complete = HashSet::new();
        for dependency in &stage.depends_on {
            let name = dependency.name.as_str();
            complete.extend(behind.get(name).into_iter().flatten().copied());
            if dependency.status == DependsOnStatus::DependencyComplete && targets.contains(name) {
                complete.insert(name);
            }
        }
        if complete.len() >= enough && stage.replicas > 0 {
            let message = format!("is met before {:?} starts, so that never runs", stage.name);
            return verdict.warn("spec.successPolicy", message);
        }
        // Under `All`, a target that waits cannot be early, and a long chain of them would be quadratic.
        if !named.is_empty() || enough == 1 {
            behind.insert(&stage.name, complete);
        }
    }
}

fn of_rules_that_never_apply(subject: &Subject<'_>, verdict: &mut Verdict) {
    let Some(policy) = &subject.jobset.spec.failure_policy else { return };
    for (index, rule) in policy.rules.iter().enumerate().take(MAX_RULES_COMPARED) {
        if let Some(earlier) = policy.rules[..index].iter().find(|earlier| covers(earlier, rule)) {
            let message = format!("never applies, because {:?} comes first and matches all that it does", earlier.name);
            verdict.warn(format!("spec.failurePolicy.rules[{index}]"), message);
        }
    }
}

fn covers(earlier: &FailurePolicyRule, later: &FailurePolicyRule) -> bool {
    // An empty list matches everything.
    let includes = |wide: &[String], narrow: &[String]| {
        let wide: HashSet<&String> = wide.iter().collect();
        wide.is_empty() || (!narrow.is_empty() && narrow.iter().all(|each| wide.contains(each)))
    };
    includes(&earlier.target_replicated_jobs, &later.target_replicated_jobs)
        && includes(&earlier.on_job_failure_reasons, &later.on_job_failure_reasons)
        && includes(&earlier.on_job_failure_message_patterns, &later.on_job_failure_message_patterns)
}

fn of_placement(subject: &Subject<'_>, stage: &Stage<'_>, verdict: &mut Verdict) {
    let is_set = |key: &str| {
        subject.jobset.annotation(key).is_some() || !stage.template["metadata"]["annotations"][key].is_null()
    };
    if is_set(keys::EXCLUSIVE_TOPOLOGY) && !is_set(keys::NODE_SELECTOR_STRATEGY) && !stage.is_indexed() {
        let message = "must be Indexed for exclusive placement, or no pod leads and none is created";
        verdict.warn(format!("{}.template.spec.completionMode", stage.path), message);
    }
}
