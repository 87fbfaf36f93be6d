//! The fields of a Job's spec, outside its pod.

use jobset_syntax::json::{fields, items, text};
use serde_json::Value;

use super::report::Report;
use super::selectors;

const MAX_INDEXED_PARALLELISM: i64 = 100_000;
const COUNTS: [&str; 7] = [
    "parallelism",
    "completions",
    "backoffLimit",
    "backoffLimitPerIndex",
    "maxFailedIndexes",
    "activeDeadlineSeconds",
    "ttlSecondsAfterFinished",
];

pub(super) fn check(job: &Value, report: &mut Report<'_>) {
    report.not_negative(job, &COUNTS);
    report.one_of(job, "completionMode", &["Indexed", "NonIndexed"]);
    report.one_of(job, "podReplacementPolicy", &["Failed", "TerminatingOrFailed"]);
    check_indexes(job, report);
    check_selector(job, report);
    check_failure_policy(job, report);
    if !matches!(text(&job["template"]["spec"]["restartPolicy"]), "Never" | "OnFailure") {
        report.problem("template.spec.restartPolicy", "must be Never or OnFailure");
    }
}

fn check_indexes(job: &Value, report: &mut Report<'_>) {
    let is_set = |field: &str| !job[field].is_null();
    if job["completionMode"] != "Indexed" {
        for field in ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"] {
            if is_set(field) {
                report.problem(field, "needs completionMode Indexed");
            }
        }
        return;
    }
    if is_set("parallelism") && !is_set("completions") {
        report.problem("completions", "must be set when an Indexed Job sets parallelism");
    }
    if job["parallelism"].as_i64() > Some(MAX_INDEXED_PARALLELISM) {
        report.problem("parallelism", "must be at most 100000 in an Indexed Job");
    }
    if is_set("maxFailedIndexes") && !is_set("backoffLimitPerIndex") {
        report.problem("backoffLimitPerIndex", "must be set beside maxFailedIndexes");
    }
    if job["maxFailedIndexes"].as_i64().unwrap_or(0) > job["completions"].as_i64().unwrap_or(1).max(0) {
        report.problem("maxFailedIndexes", "must be at most completions");
    }
}

fn check_selector(job: &Value, report: &mut Report<'_>) {
    let selector = &job["selector"];
    let is_empty = fields(&selector["matchLabels"]).next().is_none() && items(&selector["matchExpressions"]).is_empty();
    if job["manualSelector"] != true {
        if !is_empty {
            report.problem("selector", "must be left out unless manualSelector is true");
        }
        return;
    }
    report.required(job, "selector");
    selectors::check_label_selector(selector, &mut report.at("selector"));
    let labels = &job["template"]["metadata"]["labels"];
    for (key, value) in fields(&selector["matchLabels"]) {
        // The controller adds its own labels to the pods.
        if labels[key] != *value && !key.starts_with("jobset.sigs.k8s.io/") {
            report.problem(&format!("selector.matchLabels[{key}]"), "must match the pod template's labels");
        }
    }
}

fn check_failure_policy(job: &Value, report: &mut Report<'_>) {
    let policy = &job["podFailurePolicy"];
    if policy.is_null() {
        return;
    }
    let pod = &job["template"]["spec"];
    if pod["restartPolicy"] == "OnFailure" {
        report.problem("template.spec.restartPolicy", "must be Never when there is a podFailurePolicy");
    }
    if job["podReplacementPolicy"] == "TerminatingOrFailed" {
        report.problem("podReplacementPolicy", "must be Failed when there is a podFailurePolicy");
    }
    for (index, rule) in items(&policy["rules"]).iter().enumerate() {
        let mut report = report.item("podFailurePolicy.rules", index);
        report.one_of(rule, "action", &["Count", "FailIndex", "FailJob", "Ignore"]);
        if rule["action"] == "FailIndex" && job["backoffLimitPerIndex"].is_null() {
            report.problem("action", "can be FailIndex only beside backoffLimitPerIndex");
        }
        if rule["onExitCodes"].is_null() == items(&rule["onPodConditions"]).is_empty() {
            report.problem("onExitCodes", "a rule needs exactly one of onExitCodes and onPodConditions");
        } else if !rule["onExitCodes"].is_null() {
            check_exit_codes(&rule["onExitCodes"], pod, &mut report.at("onExitCodes"));
        }
    }
}

fn check_exit_codes(requirement: &Value, pod: &Value, report: &mut Report<'_>) {
    report.one_of(requirement, "operator", &["In", "NotIn"]);
    let name = &requirement["containerName"];
    if !name.is_null() && !jobset_syntax::pod::containers(pod).any(|container| container["name"] == *name) {
        report.problem("containerName", "must name one of the pod's containers");
    }
    let codes: Vec<i64> = items(&requirement["values"]).iter().filter_map(Value::as_i64).collect();
    if codes.is_empty() || !codes.is_sorted_by(|a, b| a < b) {
        report.problem("values", "must list exit codes in rising order, each once");
    } else if requirement["operator"] == "In" && codes.contains(&0) {
        report.problem("values", "must not have 0 under the operator In");
    }
}
