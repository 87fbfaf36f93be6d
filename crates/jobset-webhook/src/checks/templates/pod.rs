//! The fields of a pod's spec, outside its containers.

use std::collections::HashSet;

use jobset_syntax::json::{fields, items, text};
use jobset_syntax::pod::CONTAINER_LISTS;
use serde_json::Value;

use super::report::Report;
use super::{container, selectors};

/// The field that each common kind of volume cannot do without.
const VOLUME_NEEDS: [(&str, &str); 6] = [
    ("configMap", "name"),
    ("secret", "secretName"),
    ("persistentVolumeClaim", "claimName"),
    ("hostPath", "path"),
    ("nfs", "server"),
    ("csi", "driver"),
];

/// `claims` are the volumes that the controller adds.
pub(super) fn check(pod: &Value, claims: &HashSet<&str>, report: &mut Report<'_>) {
    for field in ["hostname", "subdomain"] {
        if !text(&pod[field]).is_empty() {
            report.host_label(field, text(&pod[field]));
        }
    }
    for field in ["serviceAccountName", "priorityClassName", "runtimeClassName", "nodeName"] {
        report.object_name(pod, field);
    }
    report.one_of(pod, "dnsPolicy", &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    if pod["dnsPolicy"] == "None" && items(&pod["dnsConfig"]["nameservers"]).is_empty() {
        report.problem("dnsConfig.nameservers", "must be set when dnsPolicy is None");
    }
    if pod["activeDeadlineSeconds"].as_i64().is_some_and(|seconds| seconds < 1) {
        report.problem("activeDeadlineSeconds", "must be at least 1");
    }
    selectors::check_scheduling(pod, report);
    let mut volumes = check_volumes(pod, report);
    volumes.extend(claims);
    check_containers(pod, &volumes, report);
}

/// Returns their names.
fn check_volumes<'a>(pod: &'a Value, report: &mut Report<'_>) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for (index, volume) in items(&pod["volumes"]).iter().enumerate() {
        let mut report = report.item("volumes", index);
        let name = text(&volume["name"]);
        report.host_label("name", name);
        let is_new = names.insert(name);
        if !is_new {
            report.problem("name", "must be unique");
        }
        if let Some((second, _)) = fields(volume).filter(|(key, _)| *key != "name").nth(1) {
            report.problem(second, "a volume must have only one source");
        }
        for (source, field) in VOLUME_NEEDS {
            if volume[source].is_object() {
                report.at(source).required(&volume[source], field);
            }
        }
    }
    names
}

fn check_containers(pod: &Value, volumes: &HashSet<&str>, report: &mut Report<'_>) {
    if items(&pod["containers"]).is_empty() {
        report.problem("containers", "must not be empty");
    }
    let mut names = HashSet::new();
    for list in CONTAINER_LISTS {
        for (index, each) in items(&pod[list]).iter().enumerate() {
            let mut report = report.item(list, index);
            let is_new = names.insert(text(&each["name"]));
            if !is_new {
                report.problem("name", "must be unique among the containers and init containers");
            }
            let runs_first = list == "initContainers" && each["restartPolicy"] != "Always";
            container::check(each, &container::Context { pod, volumes, runs_first }, &mut report);
        }
    }
    check_host_ports(pod, report);
}

fn check_host_ports(pod: &Value, report: &mut Report<'_>) {
    let mut taken = HashSet::new();
    for (index, container) in items(&pod["containers"]).iter().enumerate() {
        for (port_index, port) in items(&container["ports"]).iter().enumerate() {
            let Some(number @ 1..) = port["hostPort"].as_i64() else { continue };
            let is_free = taken.insert((number, port["protocol"].as_str().unwrap_or("TCP"), text(&port["hostIP"])));
            if !is_free {
                report.item("containers", index).item("ports", port_index).problem("hostPort", "must be unique");
            }
        }
    }
}
