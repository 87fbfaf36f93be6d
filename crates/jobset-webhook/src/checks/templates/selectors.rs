//! Selectors, affinities and tolerations.

use jobset_syntax::json::{fields, items, text};
use jobset_syntax::names::{LABEL_VALUE, is_key, is_label_value};
use serde_json::Value;

use super::report::Report;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const KEY: &str = "must be the key of a label";
const SET_OPERATORS: [&str; 4] = ["In", "NotIn", "Exists", "DoesNotExist"];
const NODE_OPERATORS: [&str; 6] = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];

pub(super) fn check_scheduling(pod: &Value, report: &mut Report<'_>) {
    check_labels(pod, "nodeSelector", report);
    for (index, toleration) in items(&pod["tolerations"]).iter().enumerate() {
        check_toleration(toleration, &mut report.item("tolerations", index));
    }
    check_node_affinity(&pod["affinity"]["nodeAffinity"], &mut report.at("affinity.nodeAffinity"));
    for kind in ["podAffinity", "podAntiAffinity"] {
        check_pod_affinity(&pod["affinity"][kind], &mut report.at(&format!("affinity.{kind}")));
    }
    for (index, constraint) in items(&pod["topologySpreadConstraints"]).iter().enumerate() {
        let mut report = report.item("topologySpreadConstraints", index);
        if constraint["maxSkew"].as_i64() < Some(1) {
            report.problem("maxSkew", "must be at least 1");
        }
        report.required(constraint, "topologyKey");
        report.one_of(constraint, "whenUnsatisfiable", &["DoNotSchedule", "ScheduleAnyway"]);
        check_label_selector(&constraint["labelSelector"], &mut report.at("labelSelector"));
    }
    for (index, gate) in items(&pod["schedulingGates"]).iter().enumerate() {
        if !is_key(text(&gate["name"])) {
            report.item("schedulingGates", index).problem("name", "must be a name such as example.com/gate");
        }
    }
}

pub(super) fn check_label_selector(selector: &Value, report: &mut Report<'_>) {
    check_labels(selector, "matchLabels", report);
    check_expressions(selector, &SET_OPERATORS, report);
}

fn check_labels(owner: &Value, field: &str, report: &mut Report<'_>) {
    for (key, value) in fields(&owner[field]) {
        if !is_key(key) {
            report.problem(&format!("{field}[{key}]"), KEY);
        } else if !is_label_value(text(value)) {
            report.problem(&format!("{field}[{key}]"), LABEL_VALUE);
        }
    }
}

fn check_expressions(selector: &Value, operators: &[&str], report: &mut Report<'_>) {
    for (index, expression) in items(&selector["matchExpressions"]).iter().enumerate() {
        let mut report = report.item("matchExpressions", index);
        if !is_key(text(&expression["key"])) {
            report.problem("key", KEY);
        }
        report.one_of(expression, "operator", operators);
        let values = items(&expression["values"]);
        match text(&expression["operator"]) {
            "In" | "NotIn" if values.is_empty() => report.problem("values", "must not be empty under this operator"),
            "Exists" | "DoesNotExist" if !values.is_empty() => {
                report.problem("values", "must be empty under this operator");
            }
            "Gt" | "Lt" if values.len() != 1 => report.problem("values", "must be one number under this operator"),
            "In" | "NotIn" if !values.iter().map(text).all(is_label_value) => {
                report.problem("values", &format!("each {LABEL_VALUE}"));
            }
            _ => {}
        }
    }
}

fn check_toleration(toleration: &Value, report: &mut Report<'_>) {
    let key = text(&toleration["key"]);
    let value = text(&toleration["value"]);
    let matches_any_value = toleration["operator"] == "Exists";
    if key.is_empty() && !matches_any_value {
        report.problem("operator", "must be Exists when there is no key");
    } else if !key.is_empty() && !is_key(key) {
        report.problem("key", KEY);
    }
    if matches_any_value && !value.is_empty() {
        report.problem("value", "must be empty under the operator Exists");
    } else if !is_label_value(value) {
        report.problem("value", LABEL_VALUE);
    }
    report.one_of(toleration, "operator", &["Equal", "Exists", "Gt", "Lt"]);
    report.one_of(toleration, "effect", &["NoExecute", "NoSchedule", "PreferNoSchedule"]);
    if !toleration["tolerationSeconds"].is_null() && toleration["effect"] != "NoExecute" {
        report.problem("effect", "must be NoExecute beside tolerationSeconds");
    }
}

fn check_node_affinity(affinity: &Value, report: &mut Report<'_>) {
    let list = format!("{REQUIRED}.nodeSelectorTerms");
    let terms = items(&affinity[REQUIRED]["nodeSelectorTerms"]);
    if affinity[REQUIRED].is_object() && terms.is_empty() {
        report.problem(&list, "must not be empty");
    }
    for (index, term) in terms.iter().enumerate() {
        check_expressions(term, &NODE_OPERATORS, &mut report.item(&list, index));
    }
    for (index, term) in items(&affinity[PREFERRED]).iter().enumerate() {
        let mut report = report.item(PREFERRED, index);
        check_weight(term, &mut report);
        check_expressions(&term["preference"], &NODE_OPERATORS, &mut report.at("preference"));
    }
}

fn check_pod_affinity(affinity: &Value, report: &mut Report<'_>) {
    for (index, term) in items(&affinity[REQUIRED]).iter().enumerate() {
        check_pod_term(term, &mut report.item(REQUIRED, index));
    }
    for (index, term) in items(&affinity[PREFERRED]).iter().enumerate() {
        let mut report = report.item(PREFERRED, index);
        check_weight(term, &mut report);
        check_pod_term(&term["podAffinityTerm"], &mut report.at("podAffinityTerm"));
    }
}

fn check_pod_term(term: &Value, report: &mut Report<'_>) {
    if !is_key(text(&term["topologyKey"])) {
        report.problem("topologyKey", KEY);
    }
    for field in ["labelSelector", "namespaceSelector"] {
        check_label_selector(&term[field], &mut report.at(field));
    }
}

fn check_weight(term: &Value, report: &mut Report<'_>) {
    if !matches!(term["weight"].as_i64(), Some(1..=100)) {
        report.problem("weight", "must be from 1 to 100");
    }
}
