//! One container: its name, variables, mounts and ports.

use std::collections::HashSet;

use jobset_syntax::json::{fields, items, text};
use serde_json::Value;

use super::report::Report;
use super::{probes, resources};

/// The pod around a container.
pub(super) struct Context<'a> {
    pub(super) pod: &'a Value,
    pub(super) volumes: &'a HashSet<&'a str>,
    /// It is an init container, and no sidecar.
    pub(super) runs_first: bool,
}

pub(super) fn check(container: &Value, context: &Context<'_>, report: &mut Report<'_>) {
    report.host_label("name", text(&container["name"]));
    report.required(container, "image");
    report.one_of(container, "imagePullPolicy", &["Always", "IfNotPresent", "Never"]);
    report.one_of(container, "terminationMessagePolicy", &["FallbackToLogsOnError", "File"]);
    for (index, variable) in items(&container["env"]).iter().enumerate() {
        check_variable(variable, &mut report.item("env", index));
    }
    resources::check(&container["resources"], context.pod, &mut report.at("resources"));
    check_mounts(container, context.volumes, report);
    check_ports(container, context.pod["hostNetwork"] == true, report);
    probes::check(container, context.runs_first, report);
}

fn check_variable(variable: &Value, report: &mut Report<'_>) {
    let name = text(&variable["name"]);
    if name.is_empty() || !name.chars().all(|c| c != '=' && (' '..='~').contains(&c)) {
        report.problem("name", "must be printable ASCII without '='");
    }
    let source = &variable["valueFrom"];
    if source.is_null() {
        return;
    }
    if !text(&variable["value"]).is_empty() || fields(source).count() != 1 {
        report.problem("valueFrom", "must have one source, and no value beside it");
    }
    for reference in ["configMapKeyRef", "secretKeyRef"] {
        if source[reference].is_object() {
            let mut report = report.at(&format!("valueFrom.{reference}"));
            report.required(&source[reference], "name");
            report.object_name(&source[reference], "name");
            report.required(&source[reference], "key");
        }
    }
    if source["fieldRef"].is_object() && !is_exposed(text(&source["fieldRef"]["fieldPath"])) {
        let problem = "must be a field that a variable can hold, such as metadata.name or metadata.labels['key']";
        report.problem("valueFrom.fieldRef.fieldPath", problem);
    }
}

fn is_exposed(field_path: &str) -> bool {
    const PLAIN: [&str; 11] = [
        "metadata.name",
        "metadata.namespace",
        "metadata.uid",
        "spec.host",
        "spec.nodeName",
        "spec.serviceAccountName",
        "status.hostIP",
        "status.hostIPs",
        "status.podIP",
        "status.podIPs",
        "spec.serviceAccount",
    ];
    let subscript = field_path.strip_suffix("']").and_then(|open| open.split_once("['"));
    match subscript {
        Some(("metadata.labels", key)) => jobset_syntax::names::is_key(key),
        Some(("metadata.annotations", key)) => jobset_syntax::names::is_key(&key.to_lowercase()),
        _ => PLAIN.contains(&field_path),
    }
}

fn check_mounts(container: &Value, volumes: &HashSet<&str>, report: &mut Report<'_>) {
    let mut paths = HashSet::new();
    for (index, mount) in items(&container["volumeMounts"]).iter().enumerate() {
        let mut report = report.item("volumeMounts", index);
        if !volumes.contains(text(&mount["name"])) {
            report.problem("name", "must name a volume or a claim template");
        }
        report.required(mount, "mountPath");
        let is_new = paths.insert(text(&mount["mountPath"]));
        if !is_new {
            report.problem("mountPath", "must be unique");
        }
        for field in ["subPath", "subPathExpr"] {
            let path = text(&mount[field]);
            if path.starts_with('/') || path.split('/').any(|step| step == "..") {
                report.problem(field, "must be a relative path without '..'");
            }
        }
        if !text(&mount["subPath"]).is_empty() && !text(&mount["subPathExpr"]).is_empty() {
            report.problem("subPathExpr", "must be left out beside subPath");
        }
        if mount["mountPropagation"] == "Bidirectional" && container["securityContext"]["privileged"] != true {
            report.problem("mountPropagation", "can be Bidirectional only in a privileged container");
        }
    }
}

fn check_ports(container: &Value, on_host_network: bool, report: &mut Report<'_>) {
    let mut names = HashSet::new();
    for (index, port) in items(&container["ports"]).iter().enumerate() {
        let mut report = report.item("ports", index);
        probes::check_port(&port["containerPort"], "containerPort", &mut report);
        report.one_of(port, "protocol", &["SCTP", "TCP", "UDP"]);
        if port["hostPort"].as_i64().is_some_and(|number| number != 0) {
            probes::check_port(&port["hostPort"], "hostPort", &mut report);
            if on_host_network && port["hostPort"] != port["containerPort"] {
                report.problem("hostPort", "must equal containerPort on the host's network");
            }
        }
        let name = text(&port["name"]);
        if !name.is_empty() {
            probes::check_port(&port["name"], "name", &mut report);
            let is_new = names.insert(name);
            if !is_new {
                report.problem("name", "must be unique");
            }
        }
    }
}
