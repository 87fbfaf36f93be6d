//! Probes, lifecycle hooks, and the ports that they name.

use jobset_syntax::names::is_host_label;
use serde_json::Value;

use super::report::Report;

const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
const COUNTS: [&str; 5] =
    ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"];
const MAX_PORT_NAME: usize = 15;

pub(super) fn check(container: &Value, runs_first: bool, report: &mut Report<'_>) {
    if runs_first {
        for field in PROBES.into_iter().chain(["lifecycle"]) {
            if container[field].is_object() {
                report.problem(field, "must be left out of an init container, unless its restartPolicy is Always");
            }
        }
        return;
    }
    for field in PROBES {
        let probe = &container[field];
        if !probe.is_object() {
            continue;
        }
        check_action(probe, field, &["exec", "grpc", "httpGet", "tcpSocket"], report);
        let mut report = report.at(field);
        report.not_negative(probe, &COUNTS);
        if field == "readinessProbe" {
            if !probe["terminationGracePeriodSeconds"].is_null() {
                report.problem("terminationGracePeriodSeconds", "must be left out of a readiness probe");
            }
        } else if probe["successThreshold"].as_i64() > Some(1) {
            report.problem("successThreshold", "must be 1");
        }
    }
    for hook in ["postStart", "preStop"] {
        let handler = &container["lifecycle"][hook];
        if handler.is_object() {
            check_action(handler, &format!("lifecycle.{hook}"), &["exec", "httpGet", "sleep", "tcpSocket"], report);
        }
    }
}

fn check_action(handler: &Value, field: &str, kinds: &[&str], report: &mut Report<'_>) {
    let given: Vec<&str> = kinds.iter().copied().filter(|kind| handler[kind].is_object()).collect();
    let [kind] = given[..] else {
        return report.problem(field, &format!("must have exactly one of {}", kinds.join(", ")));
    };
    let action = &handler[kind];
    let mut report = report.at(&format!("{field}.{kind}"));
    match kind {
        "exec" if jobset_syntax::json::items(&action["command"]).is_empty() => report.problem("command", "must be set"),
        "exec" | "sleep" => {}
        _ => {
            check_port(&action["port"], "port", &mut report);
            report.one_of(action, "scheme", &["HTTP", "HTTPS"]);
        }
    }
}

/// A port's number, or its name.
pub(super) fn check_port(port: &Value, field: &str, report: &mut Report<'_>) {
    if let Some(name) = port.as_str() {
        let has_letter = name.contains(|c: char| c.is_ascii_lowercase());
        if name.len() > MAX_PORT_NAME || !is_host_label(name) || !has_letter || name.contains("--") {
            let problem = "is a name, so it must be at most 15 lower-case letters, digits and '-', with a letter";
            report.problem(field, problem);
        }
    } else if !matches!(port.as_i64(), Some(1..=65535)) {
        report.problem(field, "must be from 1 to 65535");
    }
}
