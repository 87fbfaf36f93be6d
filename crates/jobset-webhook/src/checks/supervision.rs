//! `jobset-rs/supervise`, and the options that need it.

use jobset_api::supervision::{self, DEFAULT_CONTAINER};
use jobset_api::{FailurePolicyAction, FailurePolicyRule, keys};
use jobset_syntax::go::duration_text;
use jobset_syntax::go_regex;
use jobset_syntax::json::{items, text};
use serde_json::Value;

use super::launchers;
use super::subject::{Stage, Subject};
use crate::verdict::Verdict;

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let Some(names) = &subject.options.supervise else {
        let is_set = |key: &str| subject.jobset.annotation(key).is_some_and(|value| value != "None");
        for key in keys::NEED_SUPERVISION.iter().copied().filter(|key| is_set(key) && !is_set(keys::SUPERVISE)) {
            let field = format!("metadata.annotations[{key}]");
            if key == keys::CHECKPOINT_WAIT {
                verdict.refuse(field, format!("needs {}, because only the agent sees a checkpoint", keys::SUPERVISE));
            } else {
                verdict.warn(field, format!("has no effect without {}", keys::SUPERVISE));
            }
        }
        return;
    };
    let spec = &subject.jobset.spec;
    for (field, problem) in supervision::obstacles(spec, subject.stages().map(|stage| stage.template), names) {
        verdict.refuse(field, problem);
    }
    if subject.spec["network"]["enableDNSHostnames"] == false {
        verdict.warn(
            "spec.network.enableDNSHostnames",
            "is false, so the host name that supervised workers get for their leader will not resolve",
        );
    }
    check_checkpoint_wait(subject, verdict);
    warn_of_no_budget(subject, verdict);
    warn_of_group_names(subject, verdict);
    launchers::warn(subject, names, verdict);
    for stage in subject.stages().filter(|stage| names.contains(&stage.job.name)) {
        let Some(worker) = supervision::worker_of(&stage.job_spec["template"]) else { continue };
        warn_of_doubtful_worker(&stage, worker, verdict);
        warn_of_lost_tries(subject, &stage, verdict);
        for probe in ["livenessProbe", "startupProbe"]
            .into_iter()
            .filter(|probe| !stage.pod_spec()["containers"][worker][probe].is_null())
        {
            let message = format!(
                "can kill the agent while it waits for the other pods; remove it, and set {}",
                keys::STALL_TIMEOUT
            );
            verdict.warn(format!("{}.template.spec.template.spec.containers[{worker}].{probe}", stage.path), message);
        }
    }
}

fn check_checkpoint_wait(subject: &Subject<'_>, verdict: &mut Verdict) {
    let asked = subject.options.checkpoint_wait.filter(|_| subject.jobset.annotation(keys::CHECKPOINT_WAIT).is_some());
    let Some(limit) = subject.config.max_checkpoint_wait.filter(|limit| asked > Some(*limit)) else { return };
    let message = if limit.is_zero() {
        "is forbidden by this cluster's administrator; remove it".to_owned()
    } else {
        format!("is longer than this cluster's administrator allows; write at most {}", duration_text(limit))
    };
    verdict.refuse(format!("metadata.annotations[{}]", keys::CHECKPOINT_WAIT), message);
}

/// Without supervision a Job tries its pods again by itself. With it, each try is a restart of the run.
fn warn_of_no_budget(subject: &Subject<'_>, verdict: &mut Verdict) {
    let policy = subject.jobset.spec.failure_policy.as_ref();
    let is_chosen = subject.options.max_restarts.is_some() || !subject.spec["failurePolicy"]["maxRestarts"].is_null();
    let is_free =
        |rule: &FailurePolicyRule| rule.action != FailurePolicyAction::FailJobSet && !rule.action.is_charged();
    if !is_chosen && !policy.is_some_and(|policy| policy.rules.iter().any(is_free)) {
        let message = format!(
            "there is no restart budget, so the first crash or hang fails the JobSet, whatever its backoffLimit; add {}: LongRun, or {}",
            keys::PROFILE,
            keys::MAX_RESTARTS
        );
        verdict.warn(format!("metadata.annotations[{}]", keys::SUPERVISE), message);
    }
}

/// A `maxRestarts` that was chosen for a Job with tries of its own is too small once each try is a restart.
fn warn_of_lost_tries(subject: &Subject<'_>, stage: &Stage<'_>, verdict: &mut Verdict) {
    let limit = stage.job_spec["backoffLimit"].as_i64().filter(|limit| *limit > 0);
    let restarts = subject.spec["failurePolicy"]["maxRestarts"].as_i64();
    let Some((limit, restarts)) = limit.zip(restarts).filter(|_| subject.options.max_restarts.is_none()) else {
        return;
    };
    let failures = limit.saturating_add(1).saturating_mul(restarts.saturating_add(1)).saturating_sub(1);
    let message = format!(
        "no longer absorbs a worker's failure, because each one spends a restart; set it to 0, or set {} to {} to outlast as many as before",
        keys::MAX_RESTARTS,
        failures.min(i32::MAX.into())
    );
    verdict.warn(format!("{}.template.spec.backoffLimit", stage.path), message);
}

fn warn_of_group_names(subject: &Subject<'_>, verdict: &mut Verdict) {
    let Some(Ok(pattern)) = subject.options.progress_pattern.as_deref().map(go_regex::compile) else { return };
    let names: Vec<&str> = go_regex::group_names(&pattern).collect();
    for meant in ["step", "total", "epoch"].into_iter().filter(|meant| !names.contains(meant)) {
        if let Some(name) = names.iter().find(|name| name.to_lowercase().trim_end_matches('s') == meant) {
            let message = format!("its group {name} is only a metric; name it {meant}");
            verdict.warn(format!("metadata.annotations[{}]", keys::PROGRESS_PATTERN), message);
        }
    }
}

fn warn_of_doubtful_worker(stage: &Stage<'_>, worker: usize, verdict: &mut Verdict) {
    let pod = &stage.job_spec["template"];
    let containers = items(&pod["spec"]["containers"]);
    let with_accelerators = supervision::containers_with_accelerators(pod);
    let is_named = !pod["metadata"]["annotations"][DEFAULT_CONTAINER].is_null();
    let is_plausible = with_accelerators.is_empty() || with_accelerators.contains(&worker);
    if containers.len() == 1 || with_accelerators == [worker] || (is_named && is_plausible) {
        return;
    }
    let why = if is_plausible { "only because it comes first" } else { "although it has no accelerator" };
    let message = format!(
        "the agent supervises the container {} {why}; name the trainer's container in the pod template's annotation {DEFAULT_CONTAINER}",
        text(&containers[worker]["name"])
    );
    verdict.warn(format!("{}.template.spec.template.spec.containers", stage.path), message);
}

pub(super) fn check_update(subject: &Subject<'_>, old: &Value, is_suspended: bool, verdict: &mut Verdict) {
    let value = |jobset: &Value| {
        jobset["metadata"]["annotations"][keys::SUPERVISE]
            .as_str()
            .filter(|text| *text != "None")
            .map(|text| text.replace(' ', ""))
    };
    if !is_suspended && value(subject.object) != value(old) {
        verdict.refuse(
            format!("metadata.annotations[{}]", keys::SUPERVISE),
            "can change only while the JobSet is suspended",
        );
    }
}
